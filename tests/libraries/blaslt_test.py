"""cuBLASLt."""

import itertools
import unittest

import numpy as np

from support import CODES, F16, F32, F64, Device, Library, LibraryTest, N, Padded, T, asked, assert_close
from support import exact, made_by, nans, numbers, operated, ours_only, zeros

lt = Library("cublasLt", 13)
handle = made_by(lt.Create)
INVALID, UNSUPPORTED = 7, 15
COMPUTE = {F32: 68, F64: 70, np.dtype("c8"): 68, np.dtype("i4"): 72}
ORDER, BATCH_COUNT, BATCH_STRIDE, BATCH_MODE = 1, 5, 6, 8
POINTER_MODE, TRANSA, TRANSB, EPILOGUE, BIAS, AUX, AUX_LD, A_SCALE = 2, 3, 4, 7, 8, 11, 12, 17
RELU, HAS_BIAS, DRELU, SUMS, GELU, DGELU, HAS_AUX, BGRADA, BGRADB = 2, 4, 136, 16, 32, 192, 128, 256, 512
M, COLUMNS, K = 40, 24, 20


def put(setter, descriptor, attributes):
    for number, value in attributes.items():
        value = np.array(value.address) if isinstance(value, Device) else value
        value = np.array(value, "i4") if isinstance(value, int) else np.array(value)
        setter(descriptor, number, value, value.nbytes)
    return descriptor


class Operand(Padded):
    def __init__(self, values, is_by_rows=False):
        self.turn = T if is_by_rows else N
        super().__init__(operated(self.turn, values), 4)
        self.layout = made_by(lt.MatrixLayoutCreate, CODES[values.dtype], *values.shape[:2], self.ld)
        batch = (
            {BATCH_COUNT: values.shape[2], BATCH_STRIDE: np.int64(self.stride)} if values.ndim == 3 else {}
        )
        put(lt.MatrixLayoutSetAttribute, self.layout, {ORDER: int(is_by_rows), **batch})

    def get(self):
        return operated(self.turn, super().get())


def matmul(attributes, alpha, a, b, beta, c, d, scale=F32, compute=None):
    operation = made_by(lt.MatmulDescCreate, compute or COMPUTE[np.dtype(scale)], CODES[np.dtype(scale)])
    put(lt.MatmulDescSetAttribute, operation, attributes)
    preference, results = made_by(lt.MatmulPreferenceCreate), np.zeros((3, 96), "u1")
    layouts = [each.layout for each in (a, b, c, d)]
    assert asked("i4", lt.MatmulAlgoGetHeuristic, handle, operation, *layouts, preference, 3, results) >= 1
    alpha, beta = (each if isinstance(each, Device) else np.array(each, scale) for each in (alpha, beta))
    pa, pb, pc, pd = ((getattr(each, "list", each), each.layout) for each in (a, b, c, d))
    lt.Matmul(handle, operation, alpha, *pa, *pb, beta, *pc, *pd, results, None, 0, 0)
    lt.MatmulPreferenceDestroy(preference)
    lt.MatmulDescDestroy(operation)
    return d.get()


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


class Lt(LibraryTest):
    def operands(self, dtype, *batch):
        self.a, self.b, self.c = (
            numbers(dtype, *shape, *batch) for shape in ((M, K), (K, COLUMNS), (M, COLUMNS))
        )
        self.product = np.einsum("ik...,kj...->ij...", exact(self.a), exact(self.b))
        return Operand(self.a), Operand(self.b)

    def test_layouts_and_batches(self):
        for dtype, is_by_rows, trans, is_in_place in itertools.product(
            (F16, F32, F64, "c8"), (False, True), (N, T), (False, True)
        ):
            self.operands(dtype, 2)
            a, b = Operand(operated(trans, self.a), is_by_rows), Operand(operated(trans, self.b))
            c = Operand(self.c, is_by_rows)
            d = c if is_in_place else Operand(nans(dtype, *self.c.shape), is_by_rows)
            actual = matmul({TRANSA: trans, TRANSB: trans}, 2, a, b, 3, c, d, F32 if dtype == F16 else dtype)
            assert_close(actual, 2 * self.product + 3 * self.c)

    def test_lists_of_pointers(self):
        every = (*self.operands(F32, 3), Operand(nans(F32, M, COLUMNS, 3)))
        for each in every:
            each.pointers()
            put(lt.MatrixLayoutSetAttribute, each.layout, {BATCH_MODE: 1})
        assert_close(matmul({}, 1, *every[:2], 0, every[2], every[2]), self.product)

    def test_integers(self):
        a, b = self.operands("i1")
        wide, narrow = Operand(nans("i4", M, COLUMNS)), Operand(self.c)
        assert_close(matmul({}, 1, a, b, 0, wide, wide, "i4"), self.product)
        actual = matmul({}, 2**-8, a, b, 1, narrow, narrow, F32, 72)
        assert_close(actual, np.clip(np.rint(self.product / 256 + self.c), -128, 127))

    def test_pointer_modes(self):
        a, b = self.operands(F32)
        alphas, betas = numbers(F32, M, 1), numbers(F32, M, 1)
        for mode, (alpha, beta) in {
            1: (alphas[0], betas[0]),
            2: (alphas, betas),
            3: (alphas, 0),
            4: (alphas, 5),
        }.items():
            c = Operand(self.c)
            actual = matmul(
                {POINTER_MODE: mode}, Device(alpha), a, b, Device(beta) if mode < 3 else beta, c, c
            )
            assert_close(actual, alpha * self.product + beta * self.c)

    def test_forward_epilogues(self):
        for dtype, has_bias, activation in itertools.product((F16, F32, F64), (0, HAS_BIAS), (0, RELU, GELU)):
            a, b = self.operands(dtype)
            bias, c, d = numbers(dtype, M, 1), Operand(self.c), Operand(nans(dtype, M, COLUMNS))
            attributes = {EPILOGUE: has_bias | activation or 1, BIAS: (kept := Device(bias))}
            actual = matmul(attributes, 2, a, b, 1, c, d, F64 if dtype == F64 else F32)
            before = 2 * self.product + self.c + (kept.host if has_bias else 0)
            assert_close(actual, {0: before, RELU: np.maximum(before, 0), GELU: gelu(before)}[activation])

    def test_backward_epilogues_use_what_forward_ones_kept(self):
        a, b = self.operands(F32)
        slope = (gelu(self.product + 1e-6) - gelu(self.product - 1e-6)) / 2e-6
        for forward, backward, expected in (RELU, DRELU, self.product > 0), (GELU, DGELU, slope):
            kept, sums, d = (
                Device(nans(F32, 128, COLUMNS)),
                Device(nans(F32, M)),
                Operand(nans(F32, M, COLUMNS)),
            )
            common = {AUX: kept, AUX_LD: np.int64(128), BIAS: sums}
            matmul(common | {EPILOGUE: forward | HAS_AUX}, 1, a, b, 0, d, d)
            assert_close(
                matmul(common | {EPILOGUE: backward | SUMS}, 3, a, b, 0, d, d), 3 * self.product * expected
            )
            assert_close(sums.get(), (3 * self.product * expected).sum(1))
        for epilogue, expected in (BGRADA, self.a.sum(1)), (BGRADB, self.b.sum(0)):
            assert_close(matmul({EPILOGUE: epilogue, BIAS: sums}, 1, a, b, 0, d, d), self.product)
            assert_close(sums.get()[: len(expected)], expected)

    def test_transform(self):
        a, b, c = Operand(numbers(F16, 9, 33)), Operand(numbers(F32, 33, 9), True), Operand(nans(F32, 33, 9))
        conversion = put(lt.MatrixTransformDescSetAttribute, made_by(lt.MatrixTransformDescCreate, 0), {2: T})
        lt.MatrixTransform(
            handle, conversion, np.array(2, F32), a, a.layout, np.array(3, F32), b, b.layout, c, c.layout, 0
        )
        assert_close(c.get(), 2 * exact(a.get()).T + 3 * b.get())
        lt.MatrixTransformDescDestroy(conversion)
        lt.MatrixLayoutDestroy(a.layout)

    def test_descriptors_in_the_program_s_memory(self):
        memory = np.zeros(32, "u8")
        for name, arguments, number, value in (
            ("MatrixLayout", (0, 2, 3, 4), 3, np.array(7)),
            ("MatmulDesc", (68, 0), EPILOGUE, np.array(GELU, "i4")),
            ("MatrixTransformDesc", (0,), 3, np.array(T, "i4")),
            ("MatmulPreference", (), 1, np.array(1 << 40)),
        ):
            lt[name + "Init_internal"](memory, memory.nbytes, *arguments)
            lt[name + "SetAttribute"](memory, number, value, value.nbytes)
            back = np.zeros_like(value)
            self.assertEqual(
                asked("u8", lt[name + "GetAttribute"], memory.copy(), number, None, 0), value.nbytes
            )
            lt[name + "GetAttribute"](memory.copy(), number, back, back.nbytes, None)
            self.assertEqual(back, value)
            with self.refused(INVALID):
                lt[name + "SetAttribute"](memory, number, value, 3)

    def test_an_algorithm_by_its_number(self):
        a, b = self.operands(F32)
        c, types = Operand(self.c), (68, 0, 0, 0, 0, 0)
        found, algorithm, result, value = np.zeros(1, "i4"), np.zeros(8, "u8"), np.zeros(12, "u8"), nans("i4")
        self.assertEqual(asked("i4", lt.MatmulAlgoGetIds, handle, *types, 1, found), 1)
        lt.MatmulAlgoInit(handle, *types, found[0], algorithm)
        lt.MatmulAlgoConfigSetAttribute(algorithm, 2, np.array(1, "i4"), 4)
        lt.MatmulAlgoConfigGetAttribute(algorithm, 0, value, 4, None)
        self.assertEqual(value, found[0])
        lt.MatmulAlgoCapGetAttribute(algorithm, 3, value, 4, None)
        self.assertEqual(value, 1)
        lt.MatmulAlgoCheck(
            handle,
            made_by(lt.MatmulDescCreate, 68, 0),
            a.layout,
            b.layout,
            c.layout,
            c.layout,
            algorithm,
            result,
        )
        self.assertEqual(lt.GetVersion() // 10000, asked("i4", lt.GetProperty, 0))
        self.assertEqual(
            (lt.GetCudartVersion() // 1000, lt.GetStatusName(INVALID)), (13, b"CUBLAS_STATUS_INVALID_VALUE")
        )
        self.assertNotEqual(lt.GetStatusString(INVALID), lt.GetStatusString(UNSUPPORTED))
        lt.Destroy(made_by(lt.Create))

    def test_bad_arguments(self):
        a, b = self.operands(F32)
        c = Operand(self.c)
        for attributes in {TRANSA: T}, {EPILOGUE: 3}, {EPILOGUE: HAS_BIAS}:
            with self.refused(INVALID):
                matmul(attributes, 1, a, b, 0, c, c)
        np.testing.assert_array_equal(c.get(), self.c)

    @ours_only
    def test_what_is_not_built_is_refused(self):
        a, b = self.operands(F32)
        with self.refused(UNSUPPORTED, "8-bit floats"):
            matmul({A_SCALE: zeros(F32, 1)}, 1, a, b, 0, a, a)
        put(lt.MatrixLayoutSetAttribute, a.layout, {ORDER: 2})
        with self.refused(UNSUPPORTED, "tiled"):
            matmul({}, 1, a, b, 0, a, a)


if __name__ == "__main__":
    unittest.main()

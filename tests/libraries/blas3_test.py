"""cuBLAS's level 3 and its batches. Whatever a function should not read is NaN."""

import ctypes
import itertools
import unittest

import numpy as np
from blas import INVALID, UNSUPPORTED, blas, device_scalars, factors, handle, run

from support import BF16, C32, CODES, F16, F32, F64, LOWER, UPPER, C, Device, LibraryTest, N, Padded, Strided
from support import T, asked, assert_close, captured, cuda, cuda_made, dominant, exact, for_precisions
from support import from_bf16, half, made_by, nans, numbers, only, operated, ours_only, to_bf16, zeros

LEFT, RIGHT = range(2)
COMPUTE_16F, COMPUTE_32F, COMPUTE_64F, COMPUTE_32I = 64, 68, 70, 72
SHAPES = [
    (0, 3, 2),
    (3, 4, 0),
    (1, 1, 1),
    (1, 70, 33),
    (70, 2, 33),
    (9, 11, 5),
    (67, 131, 45),
    (20, 17, 3001),
]


def stored(operation, matrix):
    """What gives the matrix after the operation."""
    there = Padded(operated(operation, matrix))
    return there, there.ld


def product(a, b):
    return np.einsum("ik...,kj...->ij...", exact(a), exact(b), optimize=True)


class Products(LibraryTest):
    @for_precisions()
    def test_gemm(self, p, dtype):
        alpha, beta = factors(dtype)
        for (m, n, k), transa, transb in itertools.product(SHAPES, (N, T, C), (N, T, C)):
            a, b, c = numbers(dtype, m, k), numbers(dtype, k, n), numbers(dtype, m, n)
            factor = beta if transa == transb else 0
            dc = Padded(c if factor else nans(dtype, m, n))
            name = p + ("gemm3m" if p in "CZ" and transb == T else "gemm")
            run(
                name,
                transa,
                transb,
                m,
                n,
                k,
                alpha,
                *stored(transa, a),
                *stored(transb, b),
                factor,
                dc,
                dc.ld,
                wide=transa == T,
            )
            assert_close(dc.get(), alpha * product(a, b) + factor * c, slack=2)

    def test_a_large_product(self):
        a, b, c = numbers(F32, 380, 50), numbers(F32, 50, 510), Padded(nans(F32, 380, 510))
        for transa, transb in (N, N), (T, T):
            run("Sgemm", transa, transb, 380, 510, 50, 1, *stored(transa, a), *stored(transb, b), 0, c, c.ld)
            assert_close(c.get(), product(a, b))

    @ours_only
    def test_large_narrow_products_in_every_layout(self):
        """The paddings make every column start at a multiple of four elements, or only some."""
        m, n, k = 381, 510, 42
        a, b = (np.rint(3 * numbers(F32, *shape)) for shape in ((m, k), (k, n)))
        forms = [(F16, F32, COMPUTE_32F), ("i1", "i4", COMPUTE_32I)]
        for (narrow, wide, compute), trans, odd in itertools.product(forms, (N, T), (0, 1)):
            da, db = (
                Padded(x.astype(narrow), -len(x) % 4 + odd) for x in (operated(trans, a), operated(trans, b))
            )
            dc = Padded(np.zeros((m, n), wide))
            pa, pb, pc = ((each, CODES[each.host.dtype], each.ld) for each in (da, db, dc))
            alpha, beta = np.array([[1], [0]], wide)
            run("GemmEx", trans, trans, m, n, k, alpha, *pa, *pb, beta, *pc, compute, -1)
            np.testing.assert_array_equal(dc.get(), a @ b)

    def test_few_columns_along_an_aligned_depth(self):
        for dtype, (m, n, k) in itertools.product((F32, F16), [(45, 1, 68), (70, 11, 132), (5, 3, 5000)]):
            a, b, c = numbers(dtype, m, k, 2), numbers(dtype, k, n, 2), numbers(F32, m, n, 2)
            da, db, dc = Padded(operated(T, a), 4), Padded(b, 8), Padded(c)
            pa, pb, pc = ((each, CODES[each.host.dtype], each.ld, each.stride) for each in (da, db, dc))
            alpha, beta = np.array([[2], [-1]], F32)
            run("GemmStridedBatchedEx", T, N, m, n, k, alpha, *pa, *pb, beta, *pc, 2, COMPUTE_32F, -1)
            assert_close(dc.get(), 2 * product(a, b) - c, slack=2)

    def test_nothing_is_read_for_a_zero_alpha(self):
        for size in 3, 40:
            c = numbers(F32, size, size)
            bad, dc, db = Device(nans(F32, size, size)), Device(c), Device(c)
            run("Sgemm", N, N, size, size, size, 0, bad, size, bad, size, 2, dc, size)
            with device_scalars(F32) as scalar:
                run("Sgemm", N, N, size, size, size, scalar(0), bad, size, bad, size, scalar(2), dc, size)
                run("Sgemv", N, size, size, scalar(0), bad, size, bad, 1, scalar(1), dc, 1)
                run("Strsm", LEFT, LOWER, N, 0, size, size, scalar(0), bad, size, db, size)
            np.testing.assert_array_equal([dc.get(), db.get()], [4 * c, 0 * c])

    def test_batches(self):
        forms = {"Sgemm": F32, "Dgemm": F64, "Cgemm": C32, "Cgemm3m": C32, "Zgemm": "c16", "Hgemm": F16}
        for (name, dtype), (m, n, k), wide in itertools.product(
            forms.items(), [(3, 2, 4), (33, 21, 18)], (False, True)
        ):
            a, b, c = numbers(dtype, m, k, 5), numbers(dtype, k, n, 5), numbers(dtype, m, n, 5)
            (da, lda), (db, ldb), dc = stored(T, a), stored(N, b), Padded(c)
            run(
                name + "Batched",
                T,
                N,
                m,
                n,
                k,
                2,
                da.pointers(),
                lda,
                db.pointers(),
                ldb,
                1,
                dc.pointers(),
                dc.ld,
                5,
                wide=wide,
            )
            assert_close(dc.get(), 2 * product(a, b) + c)
            run(
                name + "StridedBatched",
                T,
                N,
                m,
                n,
                k,
                1,
                da,
                lda,
                0,
                db,
                ldb,
                db.stride,
                0,
                dc,
                dc.ld,
                dc.stride,
                5,
                wide=wide,
            )
            assert_close(dc.get(), product(a[..., :1], b))

    def test_mixed_types(self):
        def make(dtype, *shape):
            if dtype == "bf16":
                return (*to_bf16(numbers(F32, *shape)), BF16)
            values = numbers(dtype, *shape)
            return values, values, CODES[values.dtype]

        forms = [(F16, F16, F16, COMPUTE_16F), (F16, F16, F32, COMPUTE_32F), (F16, F32, F32, COMPUTE_32F)]
        forms += [
            ("bf16", "bf16", F32, COMPUTE_32F),
            ("bf16", F32, F32, COMPUTE_32F),
            ("i1", F32, F32, COMPUTE_32F),
        ]
        forms += [("i1", "i4", "i4", COMPUTE_32I), (F64, F64, F64, COMPUTE_64F), (C32, C32, C32, COMPUTE_32F)]
        for (given, wanted, scale, compute), (m, n, k) in itertools.product(
            forms, [(40, 1, 64), (68, 36, 52), (256, 256, 8)]
        ):
            with self.subTest((given, wanted, m)):
                (sa, a, code), (sb, b, _), (sc, c, out) = (
                    make(given, m, k, 2),
                    make(given, k, n, 2),
                    make(wanted, m, n, 2),
                )
                da, db = Padded(operated(T, sa), 4), Padded(sb, 4)
                alpha, beta, expected = np.array(2, scale), np.array(-1, scale), 2 * product(a, b) - c
                for name, wide in itertools.product(
                    ("GemmEx", "GemmBatchedEx", "GemmStridedBatchedEx"), (False, True)
                ):
                    dc = Padded(sc, 4)
                    pa, pb, pc = (
                        (
                            each.pointers() if name == "GemmBatchedEx" else each,
                            its,
                            each.ld,
                            *[each.stride] * ("Strided" in name),
                        )
                        for each, its in ((da, code), (db, code), (dc, out))
                    )
                    count = 1 if name == "GemmEx" else 2
                    run(
                        name,
                        T,
                        N,
                        m,
                        n,
                        k,
                        alpha,
                        *pa,
                        *pb,
                        beta,
                        *pc,
                        *[2] * (count - 1),
                        compute,
                        -1,
                        wide=wide,
                    )
                    actual = from_bf16(dc.get()) if wanted == "bf16" else dc.get()
                    assert_close(
                        actual[..., :count],
                        expected[..., :count],
                        epsilon=2**-11 if wanted == "bf16" else None,
                    )

    def test_sums_of_bytes_are_exact(self):
        a, c = np.full((24, 2100), -128, "i1"), zeros("i4", 24, 24)
        a[:, ::3] = numbers("i1", 24, 700)
        operand, one = (Device(a.T), CODES[a.dtype], 2100), np.ones((), "i4")
        run(
            "GemmEx",
            T,
            N,
            24,
            24,
            2100,
            one,
            *operand,
            *operand,
            one,
            c,
            CODES[one.dtype],
            24,
            COMPUTE_32I,
            -1,
        )
        np.testing.assert_array_equal(c.get(), product(a, a.T))

    def test_a_large_triangle(self):
        a, b, c = numbers(F32, 300, 300), numbers(F32, 300, 300), zeros(F32, 300, 300)
        for side, fill_mode in itertools.product((LEFT, RIGHT), (LOWER, UPPER)):
            run("Strmm", side, fill_mode, N, 0, 300, 300, 1, Device(a), 300, Device(b), 300, c, 300)
            assert_close(c.get(), product(*[a * half(fill_mode, a), b][:: -1 if side else 1]))

    def test_older_mixed_forms(self):
        forms = {"SgemmEx": (F16, F32), "CgemmEx": (C32, C32), "Cgemm3mEx": (C32, C32), "Hgemm": (F16, F16)}
        for (name, (given, wanted)), wide in itertools.product(forms.items(), (False, True)):
            a, c = numbers(given, 20, 20), Device(nans(wanted, 20, 20))
            operand, result = (
                (each, *[CODES[each.host.dtype]] * (name != "Hgemm"), 20) for each in (Device(a), c)
            )
            run(name, N, T, 20, 20, 20, 1, *operand, *operand, 0, *result, wide=wide)
            assert_close(c.get(), product(a, a.T))
        pairs, c = numbers("i1", 2, 20, 20), Device(nans(C32, 20, 20))
        run("CgemmEx", N, C, 20, 20, 20, 1, *2 * (Device(pairs), 7, 20), 0, c, CODES[C32], 20)
        a = pairs[0] + 1j * pairs[1]
        assert_close(c.get(), a @ a.conj().T)

    def test_groups(self):
        for name, wide in itertools.product(
            ("SgemmGroupedBatched", "DgemmGroupedBatched", "GemmGroupedBatchedEx"), (False, True)
        ):
            dtype = F64 if name[0] == "D" else F32
            a = numbers(dtype, 6, 6, 3)
            da, dc = Padded(a), Padded(np.zeros_like(a))
            code = [0] if "Ex" in name else []
            operand, sizes, plain = (da.pointers(), *code, [9, 9]), [6, 4], np.zeros(2, "i4")
            run(
                name,
                plain,
                plain,
                sizes,
                sizes,
                sizes,
                np.array([1, 2], dtype),
                *operand,
                *operand,
                np.zeros(2, dtype),
                dc.pointers(),
                *code,
                [9, 9],
                2,
                [2, 1],
                *[COMPUTE_32F] * len(code),
                wide=wide,
            )
            assert_close(dc.get()[..., :2], product(a, a)[..., :2])
            assert_close(dc.get()[:4, :4, 2], 2 * product(a[:4, :4, 2], a[:4, :4, 2]))

    @for_precisions()
    def test_symm(self, p, dtype):
        alpha, beta = factors(dtype)
        names = ["symm"] + ["hemm"] * (p in "CZ")
        for name, (m, n), side, fill_mode in itertools.product(
            names, [(0, 2), (3, 2), (37, 50)], (LEFT, RIGHT), (LOWER, UPPER)
        ):
            a = numbers(dtype, *2 * [n if side else m])
            a, b, c = a + operated(C if name == "hemm" else T, a), numbers(dtype, m, n), numbers(dtype, m, n)
            dc = Padded(c)
            run(
                p + name,
                side,
                fill_mode,
                m,
                n,
                alpha,
                *stored(N, only(half(fill_mode, a), a)),
                *stored(N, b),
                beta,
                dc,
                dc.ld,
                wide=side == LEFT,
            )
            assert_close(dc.get(), alpha * (product(b, a) if side else product(a, b)) + beta * c)

    @for_precisions()
    def test_rank_updates(self, p, dtype):
        names = [kind + rest for kind in ["sy"] + ["he"] * (p in "CZ") for rest in ("rk", "rkx", "r2k")]
        names += [kind + rest for kind in ("sy", "he") for rest in ("rkEx", "rk3mEx") if p == "C"]
        for name, (n, k), fill_mode, turns in itertools.product(
            names, [(0, 1), (4, 0), (7, 3), (201, 9)], (LOWER, UPPER), (False, True)
        ):
            turn = C if name[0] == "h" else T
            trans = turn if turns else N
            alpha, beta = factors(dtype)
            is_one = not name.endswith(("rkx", "r2k"))
            alpha, beta = (alpha.real if is_one else alpha, beta.real) if turn == C else (alpha, beta)
            a, c = numbers(dtype, n, k), numbers(dtype, n, n)
            b = a if is_one else numbers(dtype, n, k)
            code = [CODES[dtype]] * name.endswith("Ex")
            (da, lda), dc = stored(trans, a), Padded(only(half(fill_mode, c), c))
            run(
                p + name,
                fill_mode,
                trans,
                n,
                k,
                alpha,
                da,
                *code,
                lda,
                *([] if is_one else stored(trans, b)),
                beta,
                dc,
                *code,
                dc.ld,
                wide=turns,
            )
            update = alpha * product(a, operated(turn, b))
            expected = update + (operated(turn, update) if name.endswith("2k") else 0) + beta * c
            if turn == C:
                np.fill_diagonal(expected, expected.diagonal().real)
            assert_close(dc.get(), only(half(fill_mode, c), expected))

    @for_precisions()
    def test_trmm_and_trsm(self, p, dtype):
        alpha = factors(dtype)[0]
        for (m, n), side, fill_mode, trans, is_unit in itertools.product(
            [(0, 2), (5, 1), (139, 70)], (LEFT, RIGHT), (LOWER, UPPER), (N, T, C), (0, 1)
        ):
            a, b = dominant(dtype, n if side else m), numbers(dtype, m, n)
            matrix = exact(a) * half(fill_mode, a)
            if is_unit:
                np.fill_diagonal(matrix, 1)
                np.fill_diagonal(a, np.nan)
            head = side, fill_mode, trans, is_unit, m, n, alpha, *stored(N, only(half(fill_mode, a), a))
            for name, left in (
                ("trmm", operated(trans, matrix)),
                ("trsm", np.linalg.inv(operated(trans, matrix))),
            ):
                db = Padded(b)
                result = Padded(nans(dtype, m, n)) if name == "trmm" and is_unit else db
                run(
                    p + name,
                    *head,
                    db,
                    db.ld,
                    *((result, result.ld) if name == "trmm" else ()),
                    wide=trans == T,
                )
                assert_close(result.get(), alpha * (b @ left if side else left @ b))

    @for_precisions()
    def test_trsm_batched(self, p, dtype):
        for size, wide in (6, False), (70, True):
            a, b = np.dstack([dominant(dtype, size) for _ in range(3)]), numbers(dtype, size, 9, 3)
            da, db = Padded(a), Padded(b)
            run(
                p + "trsmBatched",
                LEFT,
                UPPER,
                N,
                0,
                size,
                9,
                1,
                da.pointers(),
                da.ld,
                db.pointers(),
                db.ld,
                3,
                wide=wide,
            )
            assert_close(product(a * half(UPPER, a)[..., None], db.get()).astype(dtype), b)

    @for_precisions()
    def test_geam_and_dgmm(self, p, dtype):
        alpha, beta = factors(dtype)
        for (m, n), transa, transb in itertools.product(
            [(0, 1), (1, 40), (37, 45), (800, 3)], (N, T, C), (N, C)
        ):
            a, b, c = numbers(dtype, m, n), numbers(dtype, m, n), Padded(nans(dtype, m, n))
            run(
                p + "geam",
                transa,
                transb,
                m,
                n,
                alpha,
                *stored(transa, a),
                beta,
                *stored(transb, b),
                c,
                c.ld,
                wide=transb == C,
            )
            assert_close(c.get(), alpha * a + beta * b)
            run(p + "geam", transa, N, m, n, 1, *stored(transa, a), 0, None, c.ld, c, c.ld)
            np.testing.assert_array_equal(c.get(), a)
            side, increment = transb // 2, (1, -2, 3)[transa]
            x = numbers(dtype, n if side else m)
            run(
                p + "dgmm",
                side,
                m,
                n,
                *stored(N, a),
                Strided(x, increment),
                increment,
                c,
                c.ld,
                wide=transa == T,
            )
            assert_close(c.get(), a * (x if side else x[:, None]))

    def test_bad_arguments(self):
        x = zeros(F32, 64)
        for name, *arguments in (
            ("Sgemm", N, N, 2, -2, 2, 1, x, 2, x, 2, 0, x, 2),
            ("Sgemm", T, N, 2, 2, 3, 1, x, 2, x, 3, 0, x, 2),
            ("Sgemm", N, N, 2, 2, 2, 1, x, 2, x, 2, 0, x, 1),
            ("Sgemm", N, N, 2, 2, 2, None, x, 2, x, 2, 0, x, 2),
            ("SgemmStridedBatched", N, N, 2, 2, 2, 1, x, 2, 0, x, 2, 0, 0, x, 2, 0, -1),
            ("Strsm", 2, LOWER, N, 0, 2, 2, 1, x, 2, x, 2),
            ("Cherk", LOWER, T, 2, 2, 1, x, 2, 0, x, 2),
            ("Sgeam", T, N, 2, 2, 1, x, 2, 1, x, 2, x, 2),
        ):
            with self.subTest((name, arguments)), self.refused(INVALID):
                run(name, *arguments)
        with self.refused(UNSUPPORTED, "f16 and f32"):
            run("GemmEx", N, N, 2, 2, 2, nans(F32), x, 2, 2, x, 0, 2, nans(F32), x, 0, 2, COMPUTE_32F, -1)

    @for_precisions()
    def test_matrices_in_the_host_s_memory(self, p, dtype):
        own, (a, b, c) = made_by(blas.XtCreate), (np.asfortranarray(numbers(dtype, 30, 20)) for _ in "abc")
        blas.XtDeviceSelect(own, 1, [0])
        blas.XtSetBlockDim(own, 64)
        self.assertEqual(asked("i4", blas.XtGetBlockDim, own), 64)
        expected = np.vstack([2 * product(operated(C, a), b) + c[:20], c[20:]])
        blas[f"Xt{p}gemm"](own, C, N, 20, 20, 30, 2, a, 30, Device(b), 30, 1, c, 30)
        assert_close(c, expected)
        blas.XtDestroy(own)

    def test_a_graph_reads_its_scalars_when_it_runs(self):
        for workspace in None, zeros("u1", 1 << 20):
            a = numbers(F16, 48, 48)
            da, dc = Device(a), Device(nans(F16, 48, 48))
            with device_scalars(F16) as scalar:
                alpha, beta = scalar(0), scalar(0)
                with captured(lambda stream: blas.SetStream(handle, stream)) as graph:
                    run("SetWorkspace", workspace, 1 << 20 if workspace else 0)
                    run("Hgemm", N, N, 48, 48, 48, alpha, da, 48, da, 48, beta, dc, 48)
            self.assertTrue(np.isnan(dc.get()).all())
            for factor in 1, -2:
                alpha.put(factor)
                graph[0]()
                assert_close(dc.get(), factor * product(a, a), slack=0.2)


class Graphs(LibraryTest):
    def test_a_product_in_a_conditional_node(self):
        a, graph, context = numbers(F32, 20, 20), cuda_made("cuGraphCreate", 0), cuda_made("cuCtxGetCurrent")
        da, dc, stream = Device(a), zeros(F32, 20, 20), cuda_made("cuStreamCreate", 1)
        # A CUgraphNodeParams for an `if` with one body, whose condition starts true.
        node = np.zeros(32, "u8")
        node[:6] = (
            13,
            0,
            cuda_made("cuGraphConditionalHandleCreate", graph, context, 1, 1),
            1 << 32,
            0,
            context,
        )
        cuda_made("cuGraphAddNode_v2", graph, 0, 0, 0, node.ctypes.data)
        cuda("cuStreamBeginCaptureToGraph", stream, ctypes.c_uint64.from_address(int(node[4])), 0, 0, 0, 0)
        blas.SetStream(own := made_by(blas.Create), stream)
        blas.Sscal(own, 400, 3, da, 1)
        blas.Sgemm(own, N, N, 20, 20, 20, 1, da, 20, da, 20, 0, dc, 20)
        cuda("cuStreamEndCapture", stream, nans("u8", 1).ctypes)
        cuda("cuGraphLaunch", cuda_made("cuGraphInstantiateWithFlags", graph, 0), stream)
        assert_close(dc.get(), 9 * product(a, a))


class Factorisations(LibraryTest):
    @for_precisions()
    def test_lu_and_what_follows(self, p, dtype):
        for n, has_pivots in itertools.product((0, 1, 13), (True, False)):
            a = np.dstack([dominant(dtype, n)[:: -1 if has_pivots else 1] for _ in range(3)])
            da, info, host_info = Padded(a), Device(nans("i4", 3)), nans("i4")
            pivots, identity = zeros("i4", n, 3) if has_pivots else None, np.dstack([np.eye(n)] * 3)
            inverse = Padded(nans(dtype, n, n, 3))
            run(p + "matinvBatched", n, da.pointers(), da.ld, inverse.pointers(), inverse.ld, info, 3)
            assert_close(product(a, inverse.get()).astype(dtype), identity)
            run(p + "getrfBatched", n, da.list, da.ld, pivots, info, 3)
            self.assertFalse(n and info.get().any())
            inverse.put(np.nan)
            run(p + "getriBatched", n, da.list, da.ld, pivots, inverse.list, inverse.ld, info, 3)
            assert_close(product(a, inverse.get()).astype(dtype), identity)
            for trans in N, T, C:
                b = numbers(dtype, n, 2, 3)
                db = Padded(b)
                run(
                    p + "getrsBatched",
                    trans,
                    n,
                    2,
                    da.list,
                    da.ld,
                    pivots,
                    db.pointers(),
                    db.ld,
                    host_info,
                    3,
                )
                self.assertEqual(host_info, 0)
                assert_close(product(operated(trans, a), db.get()).astype(dtype), b)

    def test_singular_matrices_are_reported(self):
        a = np.dstack([np.eye(4), np.diag([1, 2, 0, 4])]).astype(F32)
        for pivots in zeros("i4", 4, 2), None:
            da, inverse, info = Padded(a), Padded(a), zeros("i4", 2)
            run("SgetrfBatched", 4, da.pointers(), da.ld, pivots, info, 2)
            self.assertEqual(list(info.get()), [0, 3])
            info.put(9)
            run("SgetriBatched", 4, da.list, da.ld, pivots, inverse.pointers(), inverse.ld, info, 2)
            self.assertEqual(list(info.get()), [0, 3])

    @for_precisions()
    def test_qr_and_least_squares(self, p, dtype):
        a, b = numbers(dtype, 9, 4, 2), numbers(dtype, 9, 3, 2)
        da, tau, host_info = Padded(a), Padded(nans(dtype, 4, 1, 2)), nans("i4")
        run(p + "geqrfBatched", 9, 4, da.pointers(), da.ld, tau.pointers(), host_info, 2)
        reflectors, scales = np.linalg.qr(exact(a[..., 1]), "raw")
        assert_close(da.get()[..., 1], reflectors.T)
        assert_close(tau.get()[:, 0, 1], scales)
        da, db, info = Padded(a), Padded(b), Device(nans("i4", 2))
        run(p + "gelsBatched", N, 9, 4, 3, da.pointers(), da.ld, db.pointers(), db.ld, host_info, info, 2)
        assert_close(db.get()[:4, :, 1], np.linalg.lstsq(exact(a[..., 1]), b[..., 1])[0])
        self.assertEqual([host_info, *info.get()], [0, 0, 0])


if __name__ == "__main__":
    unittest.main()

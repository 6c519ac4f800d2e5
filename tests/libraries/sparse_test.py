"""cuSPARSE, against dense arithmetic."""

import itertools
import unittest

import numpy as np

from support import (
    CODES,
    F16,
    F32,
    LOWER,
    UPPER,
    C,
    Device,
    Library,
    LibraryTest,
    N,
    Padded,
    Status,
    T,
    asked,
    assert_close,
    captured,
    dominant,
    exact,
    for_precisions,
    half,
    made_by,
    nans,
    numbers,
    operated,
    ours_only,
    random,
    zeros,
)

sparse = Library("cusparse", 12)
handle = made_by(sparse.Create)
general = made_by(sparse.CreateMatDescr)
INVALID, ZERO_PIVOT = 3, 9
FORMATS = "Csr", "Csc", "Coo"
work = zeros("u1", 1 << 24)


def run(name, *arguments):
    sparse[name](handle, *arguments)


def thinned(values, share=0.2):
    return (values * (random.random(values.shape) < share)).astype(values.dtype)


def parts(values, form="Csr", index="i4", base=0, pattern=None):
    """The three arrays of a format."""
    pattern = values != 0 if pattern is None else pattern
    values, pattern = (values.T, pattern.T) if form == "Csc" else (values, pattern)
    lines, places = np.nonzero(pattern)
    major = lines if form == "Coo" else np.searchsorted(lines, range(len(values) + 1))
    return (major + base).astype(index), (places + base).astype(index), values[lines, places]


class Sparse:
    def __init__(self, values, form="Csr", index="i4", base=0, prefix=""):
        self.arrays = [Device(each) for each in parts(values, form, index, base)]
        self.count = len(self.arrays[2].host)
        types = [2 if index == "i4" else 3] * (1 if form == "Coo" else 2)
        self.descriptor = made_by(
            sparse["Create" + prefix + form],
            *values.shape,
            self.count,
            *self.arrays,
            *types,
            base,
            CODES[values.dtype],
        )
        self.old = self.arrays[2], *self.arrays[:2]  # In the order of the older functions.

    def resize(self, form):
        """Gives it memory for as many entries as it now has."""
        self.count = asked("i8", sparse.SpMatGetSize, self.descriptor, nans("i8"), nans("i8"))
        for which in range(0 if form == "Coo" else 1, 3):
            self.arrays[which] = Device(nans(self.arrays[which].host.dtype, self.count))
        sparse[form + "SetPointers"](self.descriptor, *self.arrays)

    def assert_holds(self, expected):
        for actual, wanted in zip(self.arrays, expected, strict=True):
            assert_close(actual.get(), wanted)


class Dense(Padded):
    def __init__(self, values, is_by_rows=False, prefix=""):
        self.turn = T if is_by_rows else N
        super().__init__(operated(self.turn, values))
        self.descriptor = made_by(
            sparse[f"Create{prefix}DnMat"],
            *values.shape[:2],
            self.ld,
            self,
            CODES[values.dtype],
            1 + is_by_rows,
        )
        if values.ndim == 3:
            sparse.DnMatSetStridedBatch(self.descriptor, values.shape[2], self.stride)

    def get(self):
        return operated(self.turn, super().get())


class Vector(Device):
    def __init__(self, values, prefix=""):
        super().__init__(values)
        self.descriptor = made_by(sparse[f"Create{prefix}DnVec"], len(values), self, CODES[values.dtype])


def factors(dtype):
    return (
        np.array(each if np.dtype(dtype).kind == "c" else each.real, dtype) for each in (2 - 0.5j, -1 + 0.25j)
    )


class Products(LibraryTest):
    @for_precisions()
    def test_spmv(self, p, dtype):
        alpha, beta = factors(dtype)
        for (m, n, share), form, trans in itertools.product(
            [(5, 3, 0), (1, 1, 1), (131, 70, 0.05), (37, 150, 0.6)], FORMATS, (N, T, C)
        ):
            a = thinned(numbers(dtype, m, n), share)
            matrix = operated(trans, exact(a))
            x, y = numbers(dtype, matrix.shape[1]), numbers(dtype, len(matrix))
            da, dx = Sparse(a, form, "i8" if trans == T else "i4", trans % 2, "Const"), Vector(x, "Const")
            for factor, before in (beta, y), (np.zeros((), dtype), nans(dtype, len(y))):
                dy = Vector(before)
                arguments = trans, alpha, da.descriptor, dx.descriptor, factor, dy.descriptor, CODES[dtype], 0
                self.assertLess(asked("u8", sparse.SpMV_bufferSize, handle, *arguments), 1 << 24)
                run("SpMV_preprocess", *arguments, work)
                run("SpMV", *arguments, work)
                assert_close(dy.get(), alpha * matrix @ x + factor * y)

    def test_spmm(self):
        types = [(each, each, each) for each in (F32, "f8", "c8", "c16")] + [
            (F16, F16, F32),
            ("i1", "i4", "i4"),
        ]
        for (given, wanted, compute), form, (op_a, op_b), is_by_rows in itertools.product(
            types, FORMATS, [(N, N), (C, T)], (False, True)
        ):
            alpha, beta = factors(compute)
            a, b, c = thinned(numbers(given, 45, 38)), numbers(given, 38, 21, 2), numbers(wanted, 45, 21, 2)
            da, db, dc = (
                Sparse(operated(op_a, a), form),
                Dense(operated(op_b, b), is_by_rows, "Const"),
                Dense(c, is_by_rows),
            )
            for name in "SpMM_preprocess", "SpMM":
                run(
                    name,
                    op_a,
                    op_b,
                    alpha,
                    da.descriptor,
                    db.descriptor,
                    beta,
                    dc.descriptor,
                    CODES[np.dtype(compute)],
                    0,
                    work,
                )
            assert_close(dc.get(), alpha * np.einsum("ik,kjb->ijb", exact(a), b) + beta * c)

    def test_a_batch_of_sparse_matrices(self):
        first = thinned(numbers(F32, 9, 9))
        a, b = np.dstack([first, 2 * first.T]), numbers(F32, 9, 3, 2)
        for form in "Csr", "Coo":
            da, db, dc = Sparse(first, form), Dense(b), Dense(nans(F32, 9, 3, 2))
            both = [
                Device(np.concatenate(each))
                for each in zip(parts(a[..., 0], form), parts(a[..., 1], form), strict=True)
            ]
            sparse[form + "SetPointers"](da.descriptor, *both)
            sparse[form + "SetStridedBatch"](da.descriptor, 2, *[10] * (form == "Csr"), da.count)
            self.assertEqual(asked("i4", sparse.SpMatGetStridedBatch, da.descriptor), 2)
            run(
                "SpMM",
                N,
                N,
                np.ones((), F32),
                da.descriptor,
                db.descriptor,
                np.zeros((), F32),
                dc.descriptor,
                0,
                0,
                work,
            )
            assert_close(dc.get(), np.einsum("ikb,kjb->ijb", exact(a), b))

    @for_precisions()
    def test_sddmm(self, p, dtype):
        alpha, beta = factors(dtype)
        for trans in N, T:
            a, b, c = numbers(dtype, 31, 9), numbers(dtype, 9, 40), thinned(numbers(dtype, 31, 40))
            da, db, dc = Dense(operated(trans, a)), Dense(operated(trans, b), True), Sparse(c)
            for name in "SDDMM_preprocess", "SDDMM":
                run(
                    name,
                    trans,
                    trans,
                    alpha,
                    da.descriptor,
                    db.descriptor,
                    beta,
                    dc.descriptor,
                    CODES[dtype],
                    0,
                    work,
                )
            dc.assert_holds(parts(alpha * exact(a) @ b + beta * c, pattern=c != 0))

    @for_precisions()
    def test_vectors(self, p, dtype):
        alpha, beta = factors(dtype)
        places, x, y = np.array([0, 3, 4, 90], "i4"), numbers(dtype, 4), numbers(dtype, 100)
        whole = np.zeros(100, dtype)
        whole[places] = x
        indices, values, dy, result = Device(places + 1), Device(x), Vector(y), nans(dtype)
        dx = made_by(sparse.CreateSpVec, 100, 4, indices, values, 2, 1, CODES[dtype])
        run("SpVV", C, dx, dy.descriptor, result, CODES[dtype], work)
        assert_close(result, np.vdot(whole, y))
        run("Axpby", alpha, dx, beta, dy.descriptor)
        assert_close(y := dy.get(), alpha * whole + beta * dy.host)
        run("Rot", np.array(0.6, dtype), np.array(0.8, dtype), dx, dy.descriptor)
        assert_close(
            np.array([values.get(), dy.get()[places]]), [0.6 * x + 0.8 * y[places], 0.6 * y[places] - 0.8 * x]
        )
        dy.put(y)
        run("Gather", dy.descriptor, dx)
        np.testing.assert_array_equal(values.get(), y[places])
        dy.put(0)
        run("Scatter", dx, dy.descriptor)
        np.testing.assert_array_equal(dy.get(), y * (whole != 0))

    @for_precisions()
    def test_spgemm(self, p, dtype):
        alpha, zero = next(factors(dtype)), np.zeros((), dtype)
        for share, index in (0, "i4"), (0.05, "i8"), (0.5, "i4"):
            a, b = thinned(numbers(dtype, 70, 45), share), thinned(numbers(dtype, 45, 60), 0.1)
            da, db, dc = (Sparse(each, "Csr", index, 1) for each in (a, b, np.zeros((70, 60), dtype)))
            product, size = made_by(sparse.SpGEMM_createDescr), nans("u8")
            arguments = (
                N,
                N,
                alpha,
                da.descriptor,
                db.descriptor,
                zero,
                dc.descriptor,
                CODES[dtype],
                0,
                product,
            )
            for name, buffer in itertools.product(("workEstimation", "compute"), (False, True)):
                run(
                    "SpGEMM_" + name,
                    *arguments,
                    size,
                    (zeros("u1", int(size)) if name[0] == "w" else work) if buffer else None,
                )
            run("SpGEMM_estimateMemory", *arguments, 0.2, size, None, nans("u8"))
            self.assertLess(size, 1 << 24)
            dc.resize("Csr")
            run("SpGEMM_copy", *arguments)
            dc.assert_holds(parts(alpha * exact(a) @ b, "Csr", index, 1))
            sparse.SpGEMM_destroyDescr(product)

    @for_precisions()
    def test_sums(self, p, dtype):
        alpha, beta = factors(dtype)
        a, b = thinned(numbers(dtype, 70, 45)), thinned(numbers(dtype, 70, 45))
        da, db, dc, total = Sparse(a), Sparse(b), Sparse(np.ones_like(a) * ((a != 0) | (b != 0))), nans("i4")
        for each in dc.arrays:
            each.put(0)
        run(
            "Xcsrgeam2Nnz",
            70,
            45,
            general,
            da.count,
            *da.old[1:],
            general,
            db.count,
            *db.old[1:],
            general,
            dc.old[1],
            total,
            work,
        )
        self.assertEqual(total, dc.count)
        run(
            p + "csrgeam2",
            70,
            45,
            alpha,
            general,
            da.count,
            *da.old,
            beta,
            general,
            db.count,
            *db.old,
            general,
            *dc.old,
            work,
        )
        dc.assert_holds(parts(alpha * exact(a) + beta * b))

    def test_in_a_graph_with_scalars_on_the_device(self):
        a, x = thinned(numbers(F32, 20, 30)), numbers(F32, 20)
        da, dx, dy, alpha, beta = Sparse(a), Vector(x), Vector(nans(F32, 30)), zeros(F32), zeros(F32)
        own = made_by(sparse.Create)
        sparse.SetPointerMode(own, 1)
        with captured(lambda stream: sparse.SetStream(own, stream)) as graph:
            sparse.SpMV(own, T, alpha, da.descriptor, dx.descriptor, beta, dy.descriptor, 0, 0, work)
        for factor in 1, 3:
            alpha.put(factor)
            graph[0]()
            assert_close(dy.get(), factor * x @ exact(a))
        self.assertEqual(
            (asked("i4", sparse.GetPointerMode, own), asked("i8", sparse.GetStream, own)), (1, 0)
        )
        sparse.Destroy(own)


class Solves(LibraryTest):
    def triangle(self, a, form, fill_mode, is_unit):
        there = Sparse(a, form)
        for attribute, value in enumerate((fill_mode, is_unit)):
            sparse.SpMatSetAttribute(there.descriptor, attribute, np.array(value, "i4"), 4)
            sparse.SpMatGetAttribute(there.descriptor, attribute, back := nans("i4"), 4)
            self.assertEqual(back, value)
        matrix = exact(a) * half(fill_mode, a)
        if is_unit:
            np.fill_diagonal(matrix, 1)
        return there, matrix

    @for_precisions()
    def test_spsm(self, p, dtype):
        alpha = next(factors(dtype))
        for form, fill_mode, trans, is_unit in itertools.product(FORMATS, (LOWER, UPPER), (N, T, C), (0, 1)):
            da, matrix = self.triangle(
                thinned(dominant(dtype, 90)) + np.eye(90, dtype=dtype), form, fill_mode, is_unit
            )
            b, solver = numbers(dtype, 90, 3), made_by(sparse.SpSM_createDescr)
            db, dx = Dense(operated(is_unit, b)), Dense(nans(dtype, 90, 3), trans == T)
            arguments = (
                trans,
                is_unit,
                alpha,
                da.descriptor,
                db.descriptor,
                dx.descriptor,
                CODES[dtype],
                0,
                solver,
            )
            asked("u8", sparse.SpSM_bufferSize, handle, *arguments)
            run("SpSM_analysis", *arguments, work)
            run("SpSM_solve", *arguments)
            assert_close(dx.get(), alpha * np.linalg.solve(operated(trans, matrix), b))
            if not is_unit:
                run("SpSM_updateMatrix", solver, Device(2 * da.arrays[2].host), 0)
                run("SpSM_solve", *arguments)
                assert_close(dx.get(), alpha * np.linalg.solve(operated(trans, 2 * matrix), b))
            sparse.SpSM_destroyDescr(solver)

    def test_spsv_with_wide_levels_and_new_values(self):
        a = thinned(numbers(F32, 2500, 2500), 0.0004) + 3 * np.eye(2500, dtype=F32)
        (da, matrix), solver = self.triangle(a, "Csr", LOWER, 0), made_by(sparse.SpSV_createDescr)
        x = Vector(numbers(F32, 2500))
        arguments = N, np.ones((), F32), da.descriptor, x.descriptor, x.descriptor, 0, 0, solver
        asked("u8", sparse.SpSV_bufferSize, handle, *arguments)
        run("SpSV_analysis", *arguments, work)
        doubled = 2 * matrix
        for values, part, now in (
            (None, 0, matrix),
            (2 * parts(a)[2], 0, doubled),
            (a.diagonal() * 5, 1, doubled + 3 * np.diag(a.diagonal())),
        ):
            if values is not None:
                run("SpSV_updateMatrix", solver, Device(values), part)
            x.put(x.host)
            run("SpSV_solve", *arguments)
            assert_close((now @ x.get()).astype(F32), x.host)
        sparse.SpSV_destroyDescr(solver)

    @for_precisions()
    def test_incomplete_factors_agree_on_the_pattern(self, p, dtype):
        a = thinned(dominant(dtype, 40))
        a = a + a.conj().T + 3 * np.eye(40, dtype=dtype)
        for name in "csrilu02", "csric02":
            da, info = Sparse(a), made_by(sparse[f"CreateC{name[1:]}Info"])
            arguments = 40, da.count, general, *da.old, info
            asked("i4", sparse[p + name + "_bufferSize"], handle, *arguments)
            run(p + name + "_analysis", *arguments, 0, work)
            run(p + name, *arguments, 0, work)
            self.assertEqual(asked("i4", sparse[f"X{name}_zeroPivot"], handle, info), -1)
            both = np.zeros_like(a)
            both[a != 0] = da.arrays[2].get()
            lower = np.tril(exact(both))
            product = (
                lower @ lower.conj().T
                if name == "csric02"
                else (np.tril(lower, -1) + np.eye(40)) @ np.triu(both)
            )
            assert_close(product[a != 0].astype(dtype), a[a != 0])
            sparse[f"DestroyC{name[1:]}Info"](info)

    @for_precisions()
    def test_a_zero_pivot_is_reported_or_replaced(self, p, dtype):
        for is_boosted in False, True:
            da, info, position = (
                Sparse(np.ones((2, 2), dtype)),
                made_by(sparse.CreateCsrilu02Info),
                nans("i4"),
            )
            run(p + "csrilu02_numericBoost", info, int(is_boosted), 1e-3, 7)
            for stage in "_analysis", "":
                run(p + "csrilu02" + stage, 2, 4, general, *da.old, info, 0, work)
            if is_boosted:
                self.assertEqual(da.arrays[2].get()[3], 7)
                continue
            with self.assertRaises(Status) as caught:
                run("Xcsrilu02_zeroPivot", info, position)
            self.assertEqual((*caught.exception.args, position), (ZERO_PIVOT, 1))

    @for_precisions()
    def test_tridiagonal(self, p, dtype):
        below, diagonal, above, b = numbers(dtype, 4, 12, 3)
        below[0], diagonal, above[-1] = 0, diagonal + 4, 0
        matrices = [
            np.diag(below[1:, k], -1) + np.diag(diagonal[:, k]) + np.diag(above[:-1, k], 1) for k in range(3)
        ]
        for name in "gtsv2", "gtsv2_nopivot":
            x = Padded(b)
            run(p + name, 12, 3, *map(Device, (below, diagonal, above)), x, x.ld, work)
            assert_close(x.get(), np.linalg.solve(exact(matrices[0]), b))
        expected = np.array(
            [np.linalg.solve(exact(each), side) for each, side in zip(matrices, b.T, strict=True)]
        ).T
        run(p + "gtsv2StridedBatch", 12, *map(Device, (below, diagonal, above)), x := Device(b), 3, 12, work)
        assert_close(x.get(), expected)
        run(
            p + "gtsvInterleavedBatch",
            1,
            12,
            *map(Device, (below.T, diagonal.T, above.T)),
            x := Device(b.T),
            3,
            work,
        )
        assert_close(x.get().T, expected)


class Conversions(LibraryTest):
    def test_to_and_from_dense(self):
        for dtype, form, (m, n), is_by_rows in itertools.product(
            (F16, F32, "c16", "i1"), FORMATS, [(0, 3), (1100, 7)], (False, True)
        ):
            a = thinned(numbers(dtype, m, n))
            source, result, back = (
                Dense(a, is_by_rows),
                Sparse(np.zeros_like(a), form, base=1),
                Dense(nans(dtype, m, n), is_by_rows),
            )
            run("DenseToSparse_analysis", source.descriptor, result.descriptor, 0, work)
            result.resize(form)
            run("DenseToSparse_convert", source.descriptor, result.descriptor, 0, work)
            result.assert_holds(parts(a, form, base=1))
            run("SparseToDense", result.descriptor, back.descriptor, 0, work)
            np.testing.assert_array_equal(back.get(), a)

    def test_between_formats(self):
        for dtype, base, share in itertools.product((F16, F32, "c16"), (0, 1), (0, 0.3)):
            a = thinned(numbers(dtype, 61, 83), share)
            csr, csc, coo = (Sparse(a, form, base=base) for form in FORMATS)
            for each in *csc.arrays, coo.arrays[0]:
                each.put(0)
            run("Csr2cscEx2", 61, 83, csr.count, *csr.old, *csc.old, CODES[a.dtype], 1, base, 1, work)
            csc.assert_holds(parts(a, "Csc", base=base))
            run("Xcsr2coo", csr.arrays[0], csr.count, 61, coo.arrays[0], base)
            coo.assert_holds(parts(a, "Coo", base=base))
            csr.arrays[0].put(7)
            run("Xcoo2csr", coo.arrays[0], csr.count, 61, csr.arrays[0], base)
            csr.assert_holds(parts(a, base=base))

    def test_sorts_are_stable(self):
        for count, name in itertools.product(
            (0, 1, 33, 5001), ("coosortByRow", "coosortByColumn", "csrsort", "cscsort")
        ):
            lines, places = random.integers(0, 50, (2, count), "i4")
            lines = lines if "coo" in name else np.sort(lines)
            major = Device(lines if "coo" in name else np.searchsorted(lines, range(51)).astype("i4"))
            minor, permutation, order = Device(places), Device(nans("i4", count)), np.lexsort((places, lines))
            run("CreateIdentityPermutation", count, permutation)
            indices = (
                (minor, major)
                if "Column" in name
                else (major, minor)
                if "coo" in name
                else (general, major, minor)
            )
            run("X" + name, 50, 50, count, *indices, permutation, work)
            np.testing.assert_array_equal([permutation.get(), minor.get()], [order, places[order]])
            np.testing.assert_array_equal(major.get(), lines[order] if "coo" in name else major.host)

    @for_precisions()
    def test_counting_and_dropping(self, p, dtype):
        a, total = thinned(numbers(dtype, 40, 50)), nans("i4")
        for direction in 0, 1:
            there, counts = Padded(a), zeros("i4", a.shape[direction])
            run(p + "nnz", direction, 40, 50, general, there, there.ld, counts, total)
            np.testing.assert_array_equal(
                [total, *counts.get()], [(a != 0).sum(), *(a != 0).sum(1 - direction)]
            )
        large = a * (abs(a) > 0.5)
        da, dc, counts = Sparse(a), Sparse(large), zeros("i4", 40)
        for each in dc.arrays:
            each.put(0)
        run(p + "nnz_compress", 40, general, *da.old[:2], counts, total, 0.5)
        self.assertEqual(total, dc.count)
        run(
            p + "csr2csr_compress", 40, 50, general, *da.arrays[::-1], da.count, counts, *dc.arrays[::-1], 0.5
        )
        dc.assert_holds(parts(large))


class Descriptors(LibraryTest):
    def told(self, name, descriptor, count):
        values = [np.zeros((), "i8") for _ in range(count)]
        sparse[name](descriptor, *values)
        return values

    def test_they_report_what_they_hold(self):
        for (number, form), prefix in itertools.product(enumerate(FORMATS, 1), ("", "Const")):
            there = Sparse(np.eye(3, 4), form, "i8", 1)
            expected = [
                3,
                4,
                3,
                *(each.address for each in there.arrays),
                *[3] * (1 if form == "Coo" else 2),
                1,
                1,
            ]
            self.assertEqual(self.told(f"{prefix}{form}Get", there.descriptor, len(expected)), expected)
            self.assertEqual(
                self.told("SpMatGetFormat", there.descriptor, 1)
                + self.told("SpMatGetIndexBase", there.descriptor, 1),
                [number, 1],
            )
        for prefix in "", "Const":
            matrix, vector = Dense(np.eye(3, 4), True), Vector(np.ones(5))
            entries = made_by(sparse[f"Create{prefix}SpVec"], 9, 2, work, vector, 2, 1, 1)
            self.assertEqual(
                self.told(prefix + "DnMatGet", matrix.descriptor, 6), [3, 4, 7, matrix.address, 1, 2]
            )
            self.assertEqual(self.told(prefix + "DnVecGet", vector.descriptor, 3), [5, vector.address, 1])
            self.assertEqual(
                self.told(prefix + "SpVecGet", entries, 7), [9, 2, work.address, vector.address, 2, 1, 1]
            )
            self.assertEqual(
                self.told("SpVecGetIndexBase", entries, 1)
                + self.told("DnMatGetStridedBatch", matrix.descriptor, 2),
                [1, 1, 0],
            )
            owners = {
                "SpMat": Sparse(np.eye(2)).descriptor,
                "SpVec": entries,
                "DnMat": matrix.descriptor,
                "DnVec": vector.descriptor,
            }
            for name, descriptor in owners.items():
                sparse[name + "SetValues"](descriptor, work)
                self.assertEqual(self.told(f"{prefix}{name}GetValues", descriptor, 1), [work.address])
                sparse["Destroy" + name](descriptor)
        own = made_by(sparse.CreateMatDescr)
        for name in "Type", "FillMode", "DiagType", "IndexBase":
            sparse["SetMat" + name](own, 1)
            self.assertEqual(sparse["GetMat" + name](own), 1)
        sparse.DestroyMatDescr(own)
        self.assertEqual(sparse.GetErrorName(INVALID), b"CUSPARSE_STATUS_INVALID_VALUE")
        self.assertNotEqual(sparse.GetErrorString(INVALID), sparse.GetErrorString(ZERO_PIVOT))
        self.assertEqual(asked("i4", sparse.GetVersion, handle) // 1000, asked("i4", sparse.GetProperty, 0))

    def test_bad_arguments(self):
        a, x, one = Sparse(np.eye(3, 4, dtype=F32)), Vector(np.ones(3, F32)), np.ones((), F32)
        for call in (
            lambda: made_by(sparse.CreateCsr, -1, 2, 0, work, work, work, 2, 2, 0, 0),
            lambda: made_by(sparse.CreateCoo, 2, 2, 0, work, work, work, 2, 5, 0),
            lambda: made_by(sparse.CreateDnMat, 4, 2, 3, work, 0, 1),
            lambda: run("SpMV", N, one, a.descriptor, x.descriptor, one, x.descriptor, 0, 0, work),
            lambda: run("SpMV", N, one, None, x.descriptor, one, x.descriptor, 0, 0, work),
            lambda: sparse.CooSetPointers(a.descriptor, work, work, work),
        ):
            with self.refused(INVALID):
                call()

    @ours_only
    def test_an_index_outside_a_triangle_s_matrix(self):
        a, x, solver = Sparse(np.eye(3, dtype=F32)), Vector(np.ones(3, F32)), made_by(sparse.SpSV_createDescr)
        a.arrays[1].put([0, 1, 3])
        with self.refused(INVALID, "outside"):
            run(
                "SpSV_analysis",
                N,
                np.ones((), F32),
                a.descriptor,
                x.descriptor,
                x.descriptor,
                0,
                0,
                solver,
                work,
            )


if __name__ == "__main__":
    unittest.main()

"""cuSPARSE's products and solves, against dense arithmetic."""

import itertools
import unittest

import numpy as np
from sparse import FORMATS, ZERO_PIVOT, Dense, Sparse, Vector, factors, general, handle, parts, run, sparse
from sparse import thinned, work

from support import CODES, F16, F32, LOWER, UPPER, C, Device, LibraryTest, N, Padded, Status, T, asked
from support import assert_close, captured, dominant, exact, for_precisions, half, made_by, nans, numbers
from support import operated, zeros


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


if __name__ == "__main__":
    unittest.main()

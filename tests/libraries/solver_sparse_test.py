"""cusolverSp and cusolverRf."""

import itertools
import unittest

import numpy as np
from solver import adjoint, assert_product, solver, work

from support import F64, Device, Library, LibraryTest, asked, for_precisions, made_by, nans, numbers, random


class SparseSystems(LibraryTest):
    def setUp(self):
        self.own, self.general = made_by(solver.SpCreate), made_by(Library("cusparse", 12).CreateMatDescr)
        self.addCleanup(solver.SpDestroy, self.own)

    def by_rows(self, a, place=np.array):
        """The number of entries, the description, and the three arrays."""
        rows, columns = np.nonzero(a)
        arrays = a[rows, columns], np.searchsorted(rows, range(len(a) + 1)).astype("i4"), columns.astype("i4")
        return len(rows), self.general, *map(place, arrays)

    def chain(self, dtype, size):
        """A tridiagonal matrix with its unknowns shuffled."""
        upper, order = np.diag(numbers(dtype, size - 1), 1), random.permutation(size)
        return (upper + adjoint(upper) + 4 * np.eye(size, dtype=dtype))[order][:, order]

    @for_precisions()
    def test_in_one_call(self, p, dtype):
        for name in "qr", "qrHost", "luHost", "chol", "cholHost":
            a, b, place = self.chain(dtype, 40), numbers(dtype, 40), np.array if "Host" in name else Device
            a = a if "chol" in name else a[::-1].copy()
            for is_singular in False, True:
                a[:, 7] *= not is_singular
                x, solve = place(nans(dtype, 40)), solver[f"Sp{p}csrlsv{name}"]
                found = asked("i4", solve, self.own, 40, *self.by_rows(a, place), place(b), 1e-6, 1, x)
                self.assertEqual(found >= 0, is_singular)
                if not is_singular:
                    assert_product(dtype, b, a, x if "Host" in name else x.get())

    @for_precisions()
    def test_in_steps(self, p, dtype):
        for kind, side in itertools.product(("chol", "qr"), ("", "Host")):
            a, b, place = self.chain(dtype, 30), numbers(dtype, 30), np.array if side else Device
            sizes, info, x = (
                [30] * (1 + (kind == "qr")),
                made_by(solver[f"SpCreateCsr{kind}Info{side}"]),
                place(nans(dtype, 30)),
            )
            count, general, *arrays = matrix = self.by_rows(a, place)
            solver[f"SpXcsr{kind}Analysis{side}"](self.own, *sizes, count, general, *arrays[1:], info)
            buffer = place(
                np.zeros(
                    asked(
                        "u8",
                        solver[f"Sp{p}csr{kind}BufferInfo{side}"],
                        self.own,
                        *sizes,
                        *matrix,
                        info,
                        nans("u8"),
                    ),
                    "u1",
                )
            )
            if kind == "qr":
                solver[f"Sp{p}csrqrSetup" + side](self.own, *sizes, *matrix, 0.5, info)
                a -= np.eye(30, dtype=dtype) / 2
            solver[f"Sp{p}csr{kind}Factor{side}"](
                self.own, *sizes, *((count, None, None) if kind == "qr" else matrix), info, buffer
            )
            small = [
                asked("i4", solver[f"Sp{p}csr{kind}ZeroPivot{side}"], self.own, info, limit)
                for limit in (0.5, 9)
            ]
            self.assertEqual([each >= 0 for each in small], [False, True])
            solver[f"Sp{p}csr{kind}Solve{side}"](self.own, *sizes, place(b), x, info, buffer)
            assert_product(dtype, b, a, x if side else x.get())
            solver[f"SpDestroyCsr{kind}Info{side}"](info)

    @for_precisions()
    def test_lu_factors(self, p, dtype):
        a, b, x = self.chain(dtype, 30)[::-1].copy(), numbers(dtype, 30), nans(dtype, 30)
        matrix, info, counts = (
            self.by_rows(a),
            made_by(solver.SpCreateCsrluInfoHost),
            (nans("i4"), nans("i4")),
        )
        solver.SpXcsrluAnalysisHost(self.own, 30, *matrix[:2], *matrix[3:], info)
        buffer = np.zeros(
            asked("u8", solver[f"Sp{p}csrluBufferInfoHost"], self.own, 30, *matrix, info, nans("u8")), "u1"
        )
        solver[f"Sp{p}csrluFactorHost"](self.own, 30, *matrix, info, 1, buffer)
        self.assertEqual(asked("i4", solver[f"Sp{p}csrluZeroPivotHost"], self.own, info, 1e-3), -1)
        solver[f"Sp{p}csrluSolveHost"](self.own, 30, b, x, info, buffer)
        assert_product(dtype, b, a, x)
        solver.SpXcsrluNnzHost(self.own, *counts, info)
        rows, columns = nans("i4", 2, 30)
        halves = [
            (self.general, nans(dtype, int(count)), nans("i4", 31), nans("i4", int(count)))
            for count in counts
        ]
        solver[f"Sp{p}csrluExtractHost"](self.own, rows, columns, *halves[0], *halves[1], info, buffer)
        lower, upper = np.eye(30, dtype=dtype), np.zeros_like(a)
        for dense, (_, values, starts, places) in zip((lower, upper), halves, strict=True):
            dense[np.repeat(range(30), np.diff(starts)), places] = values
        assert_product(dtype, a[rows][:, columns], np.tril(lower), np.triu(upper))
        solver.SpDestroyCsrluInfoHost(info)

    def test_refactoring(self):
        for setup, place in ("Host", np.array), ("Device", Device):
            a, own, order = np.triu(self.chain(F64, 30)), made_by(solver.RfCreate), np.arange(30, dtype="i4")
            solver.RfSetMatrixFormat(own, 0, 0)
            solver.RfSetNumericProperties(own, 0, 0)
            solver.RfSetAlgs(own, 0, 1)
            solver.RfSetResetValuesFastMode(own, 1)

            def given(matrix, put):
                count, _, values, starts, columns = self.by_rows(matrix, put)
                return count, starts, columns, values

            solver["RfSetup" + setup](
                30,
                *given(a, place),
                *given(np.eye(30), place),
                *given(a, place),
                place(order),
                place(order),
                own,
            )
            solver.RfAnalyze(own)
            solver.RfResetValues(30, *given(3 * a, Device), there := Device(order), there, own)
            solver.RfRefactor(own)
            solver.RfSolve(own, there, there, 1, work, 30, x := Device(b := numbers(F64, 30)), 30)
            assert_product(F64, b, 3 * a, x.get())
            solver.RfDestroy(own)

    def test_orders(self):
        for name in "symrcm", "symmdq", "symamd", "metisnd":
            count, general, values, starts, columns = self.by_rows(a := self.chain(F64, 50))
            order, moved = nans("i4", 50), np.arange(count, dtype="i4")
            solver[f"SpXcsr{name}Host"](
                self.own, 50, count, general, starts, columns, *[None] * (name == "metisnd"), order
            )
            ordered = a[order][:, order]
            self.assertLess(np.count_nonzero(np.linalg.cholesky(ordered)), 110 if name == "symrcm" else 150)
            solver.SpXcsrpermHost(
                self.own, 50, 50, count, general, starts, columns, order, order, moved, np.zeros(9999)
            )
            for actual, expected in zip(
                (values[moved], starts, columns), self.by_rows(ordered)[2:], strict=True
            ):
                np.testing.assert_array_equal(actual, expected)
        for matrix in a, np.tril(a):
            count, general, _, starts, columns = self.by_rows(matrix)
            self.assertEqual(
                asked(
                    "i4", solver.SpXcsrissymHost, self.own, 50, count, general, starts, starts[1:], columns
                ),
                matrix is a,
            )


if __name__ == "__main__":
    unittest.main()

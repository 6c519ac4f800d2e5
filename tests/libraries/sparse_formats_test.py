"""cuSPARSE's descriptors, conversions and sorts."""

import itertools
import unittest

import numpy as np
from sparse import FORMATS, INVALID, ZERO_PIVOT, Dense, Sparse, Vector, general, handle, parts, run, sparse
from sparse import thinned, work

from support import CODES, F16, F32, Device, LibraryTest, N, Padded, asked, for_precisions, made_by, nans
from support import numbers, ours_only, random, zeros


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

    @ours_only
    def test_no_buffer_is_empty_or_large(self):
        for name, size in sparse.sizes_of_buffers(handle):
            self.assertIn(size, range(1, 256), name)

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

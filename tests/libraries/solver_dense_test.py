"""cuSOLVER's dense functions. Each factorisation is checked by what defines it."""

import itertools
import unittest

import numpy as np
from support import cuda_made
from solver import BUFFERS, INVALID, WORK, adjoint, assert_orthonormal, assert_product, handle, jacobi
from solver import jacobi_svd, named, params, plain, positive, run, solver, typed, work

from support import CODES, F32, LOWER, UPPER, C, Device, LibraryTest, N, Padded, T, asked, assert_close
from support import captured, dominant, exact, for_precisions, half, made_by, nans, numbers, only, operated
from support import ours_only, real, zeros


class Linear(LibraryTest):
    @for_precisions()
    def test_cholesky(self, p, dtype):
        for n, fill_mode, is_typed in itertools.product((0, 1, 70), (LOWER, UPPER), (False, True)):
            a, b = positive(dtype, n), numbers(dtype, n, 3)
            stored = half(fill_mode, a)
            da, db = Padded(only(stored, a)), Padded(b)
            if is_typed:
                run("Xpotrf", params, fill_mode, n, *typed(da), CODES[dtype], *BUFFERS)
                run("Xpotrs", params, fill_mode, n, 3, *typed(da), *typed(db))
            else:
                run(p + "potrf", fill_mode, n, *plain(da), *WORK)
                run(p + "potrs", fill_mode, n, 3, *plain(da), *plain(db))
            factor = np.linalg.cholesky(exact(a), upper=fill_mode == UPPER)
            assert_close(da.get(), only(stored, factor))
            assert_product(dtype, b, a, db.get())
            if is_typed:
                run("Xtrtri", fill_mode, 0, n, *typed(da), *BUFFERS)
                run(p + "lauum", fill_mode, n, *plain(da), *WORK)
            else:
                run(p + "potri", fill_mode, n, *plain(da), *WORK)
            assert_close(da.get(), only(stored, np.linalg.inv(exact(a))))

    @for_precisions()
    def test_cholesky_batched(self, p, dtype):
        a, b = (
            np.dstack([positive(dtype, 6), np.diag([1, 1, -1, 1, 1, 1]).astype(dtype)]),
            numbers(dtype, 6, 1, 2),
        )
        da, db = Padded(a), Padded(b)
        run(p + "potrfBatched", LOWER, 6, da.pointers(), da.ld, after=[2], expected=[0, 3])
        run(p + "potrsBatched", LOWER, 6, 1, da.list, da.ld, db.pointers(), db.ld, after=[1])
        assert_product(dtype, b[..., 0], a[..., 0], db.get()[..., 0])

    @for_precisions()
    def test_lu(self, p, dtype):
        for (m, n), pivot_type in itertools.product([(0, 0), (9, 5), (5, 9), (70, 70)], ("i4", "i8", None)):
            size = min(m, n)
            a = dominant(dtype, max(m, n))[:m, :n][:: -1 if pivot_type else 1]
            da, pivots = Padded(a), zeros(pivot_type, size) if pivot_type else None
            if pivot_type == "i8":
                run("Xgetrf", params, m, n, *typed(da), pivots, CODES[dtype], *BUFFERS)
            else:
                run(p + "getrf", m, n, *plain(da), work, pivots)
            exchanged = a.copy()
            for row, other in enumerate(pivots.get() - 1 if pivots else []):
                exchanged[[row, other]] = exchanged[[other, row]]
            assert_product(
                dtype, exchanged, np.tril(da.get(), -1)[:, :size] + np.eye(m, size), np.triu(da.get())[:size]
            )
            if pivot_type == "i4" and size:
                solver[f"Dn{p}laswp"](handle, n, *plain(again := Padded(a)), 1, size, pivots, 1)
                np.testing.assert_array_equal(again.get(), exchanged)
            for trans in (N, T, C) if m == n else ():
                db = Padded(b := numbers(dtype, n, 2))
                if pivot_type == "i8":
                    run("Xgetrs", params, trans, n, 2, *typed(da), pivots, *typed(db))
                else:
                    run(p + "getrs", trans, n, 2, *plain(da), pivots, *plain(db))
                assert_product(dtype, b, operated(trans, a), db.get())
        run(p + "getrf", 3, 3, *plain(Padded(np.ones((3, 3), dtype))), work, zeros("i4", 3), expected=2)

    @for_precisions()
    def test_symmetric_indefinite(self, p, dtype):
        for fill_mode in LOWER, UPPER:
            a, b = dominant(dtype, 12)[::-1], numbers(dtype, 12, 2)
            a = a + a.T
            da, db, pivots = Padded(only(half(fill_mode, a), a)), Padded(b), zeros("i4", 12)
            run(p + "sytrf", fill_mode, 12, *plain(da), pivots, *WORK)
            run(
                "Xsytrs",
                fill_mode,
                12,
                2,
                *typed(da),
                Device(pivots.get().astype("i8")),
                *typed(db),
                *BUFFERS,
            )
            assert_product(dtype, b, a, db.get())
            run(p + "sytri", fill_mode, 12, *plain(da), pivots, *WORK)
            assert_close(da.get(), only(half(fill_mode, a), np.linalg.inv(exact(a))))

    @for_precisions()
    def test_whole_systems(self, p, dtype):
        for lower in {"S": "SHBX", "D": "DSHBX", "C": "CKEY", "Z": "ZCKEY"}[p]:
            a, b, steps = dominant(dtype, 9), numbers(dtype, 9, 2), nans("i4")
            da, db, x = Padded(a), Padded(b), Padded(nans(dtype, 9, 2))
            run(p + lower + "gesv", 9, 2, *plain(da), zeros("i4", 9), *plain(db), *plain(x), *WORK, steps)
            assert_product(dtype, b, a, x.get())
            run(p + lower + "gels", 9, 5, 2, *plain(da), *plain(db), *plain(x), *WORK, steps)
            assert_close(x.get()[:5], np.linalg.lstsq(exact(a[:, :5]), b)[0])
            self.assertGreaterEqual(steps, 0)


class Large(LibraryTest):
    def test_factorisations_on_all_threads_beside_products(self):
        a, b = positive(F32, 500), numbers(F32, 500, 2)
        other = made_by(solver.DnCreate)
        solver.DnSetStream(other, cuda_made("cuStreamCreate", 1))
        lu, factor, x, y, pivots, info = *map(Device, (a, a, b, b)), zeros("i4", 500), zeros("i4")
        solver.DnSpotrf(other, LOWER, 500, factor, 500, *WORK, info)
        solver.DnSpotrs(other, LOWER, 500, 2, factor, 500, y, 500, info)
        run("Sgetrf", 500, 500, lu, 500, work, pivots)
        run("Sgetrs", N, 500, 2, lu, 500, pivots, x, 500)
        for solution in x, y:
            assert_product(F32, b, a, solution.get())


class Orthogonal(LibraryTest):
    @for_precisions()
    def test_qr(self, p, dtype):
        for (m, n), is_typed in itertools.product([(0, 0), (1, 1), (70, 41)], (False, True)):
            da, tau = Padded(a := numbers(dtype, m, n)), zeros(dtype, n)
            if is_typed:
                run("Xgeqrf", params, m, n, *typed(da), *typed(tau), CODES[dtype], *BUFFERS)
            else:
                run(p + "geqrf", m, n, *plain(da), tau, *WORK)
            r = np.triu(da.get())
            for side, trans, given, expected in (
                (0, N, r, a),
                (0, T if p in "SD" else C, a, r),
                (1, N, adjoint(a), adjoint(r)),
            ):
                dc = Padded(given)
                run(
                    named(p, "ormqr", "unmqr"),
                    side,
                    trans,
                    *given.shape,
                    n,
                    *plain(da),
                    tau,
                    *plain(dc),
                    *WORK,
                )
                assert_close(dc.get(), expected)
            run(named(p, "orgqr", "ungqr"), m, n, n, *plain(da), tau, *WORK)
            assert_orthonormal(da.get())
            assert_product(dtype, a, da.get(), r[:n])

    @for_precisions()
    def test_bidiagonal(self, p, dtype):
        dq, sizes, taus = (
            Padded(a := numbers(dtype, 9, 6)),
            [zeros(real(dtype), n) for n in (6, 5)],
            [zeros(dtype, 6) for _ in "qp"],
        )
        run(p + "gebrd", 9, 6, *plain(dq), *sizes, *taus, *WORK)
        dp = Padded(dq.get()[:6])
        run(named(p, "orgbr", "ungbr"), 0, 9, 6, 6, *plain(dq), taus[0], *WORK)
        run(named(p, "orgbr", "ungbr"), 1, 6, 6, 9, *plain(dp), taus[1], *WORK)
        assert_product(dtype, a, dq.get(), np.diag(sizes[0].get()) + np.diag(sizes[1].get(), 1), dp.get())

    @for_precisions()
    def test_tridiagonal(self, p, dtype):
        for fill_mode in LOWER, UPPER:
            da, d, e, tau = (
                Padded(a := positive(dtype, 8)),
                zeros(real(dtype), 8),
                zeros(real(dtype), 7),
                zeros(dtype, 7),
            )
            run(named(p, "sytrd", "hetrd"), fill_mode, 8, *plain(da), d, e, tau, *WORK)
            dc = Padded((np.diag(d.get()) + np.diag(e.get(), 1) + np.diag(e.get(), -1)).astype(dtype))
            run(named(p, "ormtr", "unmtr"), 0, fill_mode, N, 8, 8, *plain(da), tau, *plain(dc), *WORK)
            run(named(p, "orgtr", "ungtr"), fill_mode, 8, *plain(da), tau, *WORK)
            assert_product(dtype, a, dc.get(), adjoint(da.get()))


class Spectral(LibraryTest):
    def assert_svd(self, a, values, u, v):
        assert_close(values, np.linalg.svd(exact(a), compute_uv=False))
        assert_orthonormal(u)
        assert_orthonormal(v)
        assert_product(a.dtype, a, u[:, : len(values)] * values, adjoint(v[:, : len(values)]))

    @for_precisions()
    def test_gesvd(self, p, dtype):
        for jobs, is_typed in itertools.product(("AA", "SS", "OA", "NN"), (False, True)):
            da, s = Padded(a := numbers(dtype, 11, 7)), zeros(real(dtype), 7)
            u, vt = Padded(nans(dtype, 11, 11 if jobs == "AA" else 7)), Padded(nans(dtype, 7, 7))
            if is_typed:
                run(
                    "Xgesvd",
                    params,
                    *jobs.encode(),
                    11,
                    7,
                    *typed(da),
                    *typed(s),
                    *typed(u),
                    *typed(vt),
                    CODES[dtype],
                    *BUFFERS,
                )
            else:
                run(p + "gesvd", *jobs.encode(), 11, 7, *plain(da), s, *plain(u), *plain(vt), *WORK, None)
            if jobs == "NN":
                assert_close(s.get(), np.linalg.svd(exact(a), compute_uv=False))
            else:
                self.assert_svd(a, s.get(), (da if jobs == "OA" else u).get(), adjoint(vt.get()))

    @for_precisions()
    def test_svd_with_v_itself(self, p, dtype):
        for (m, n), is_economical, is_typed in itertools.product([(11, 7), (4, 9)], (0, 1), (False, True)):
            da, s = Padded(a := numbers(dtype, m, n)), zeros(real(dtype), min(m, n))
            u, v = (Padded(nans(dtype, side, min(m, n) if is_economical else side)) for side in (m, n))
            if is_typed:
                run(
                    "Xgesvdp",
                    params,
                    1,
                    is_economical,
                    m,
                    n,
                    *typed(da),
                    *typed(s),
                    *typed(u),
                    *typed(v),
                    CODES[dtype],
                    *BUFFERS,
                    after=[nans("f8")],
                )
            else:
                run(
                    p + "gesvdj",
                    1,
                    is_economical,
                    m,
                    n,
                    *plain(da),
                    s,
                    *plain(u),
                    *plain(v),
                    *WORK,
                    after=[jacobi_svd],
                )
            self.assert_svd(a, s.get(), u.get(), v.get())

    @for_precisions()
    def test_svd_batched(self, p, dtype):
        a, s, residuals = numbers(dtype, 6, 4, 3), zeros(real(dtype), 4, 3), nans("f8", 3)
        da, u, v = Padded(a), Padded(nans(dtype, 6, 6, 3)), Padded(nans(dtype, 4, 4, 3))
        operands = *plain(da), da.stride, s, 4, *plain(u), u.stride, *plain(v), v.stride
        run(p + "gesvdaStridedBatched", 1, 2, 6, 4, *operands, *WORK, after=[residuals, 3], expected=[0] * 3)
        assert_product(dtype, u.get()[:, :2, 2] * s.get()[:2, 2], a[..., 2], v.get()[:, :2, 2])
        self.assertLess(max(residuals), 100 * np.finfo(dtype).eps)
        run(
            p + "gesvdjBatched",
            1,
            6,
            4,
            *plain(da),
            s,
            *plain(u),
            *plain(v),
            *WORK,
            after=[jacobi_svd, 3],
            expected=[0] * 3,
        )
        self.assert_svd(a[..., 2], s.get()[:, 2], u.get()[..., 2], v.get()[..., 2])

    @for_precisions()
    def test_eigenvalues(self, p, dtype):
        kind = named(p, "sy", "he")
        for name, fill_mode, n in itertools.product(
            ("evd", "evj", "Xsyevd", "gvd", "gvj"), (LOWER, UPPER), (0, 15)
        ):
            a, b = positive(dtype, n), positive(dtype, n) if "g" in name else np.eye(n, dtype=dtype)
            da, db, w = Padded(only(half(fill_mode, a), a)), Padded(b), zeros(real(dtype), n)
            if name[0] == "X":
                run(name, params, 1, fill_mode, n, *typed(da), *typed(w), CODES[dtype], *BUFFERS)
            else:
                operands = (
                    (1, 1, fill_mode, n, *plain(da), *plain(db))
                    if "g" in name
                    else (1, fill_mode, n, *plain(da))
                )
                run(kind + name, *operands, w, *WORK, after=[jacobi] * ("j" in name))
            assert_close(w.get(), np.sort(np.linalg.eigvals(np.linalg.solve(exact(b), a)).real), slack=4)
            assert_product(dtype, np.diag(w.get()), adjoint(da.get()), a, da.get())

    @for_precisions()
    def test_eigenvalues_batched(self, p, dtype):
        a = np.dstack([positive(dtype, 5) for _ in range(3)])
        for is_typed in False, True:
            da, w = Padded(a), zeros(real(dtype), 5, 3)
            if is_typed:
                run(
                    "XsyevBatched",
                    params,
                    0,
                    LOWER,
                    5,
                    *typed(da),
                    *typed(w),
                    CODES[dtype],
                    *BUFFERS,
                    after=[3],
                    expected=[0] * 3,
                )
            else:
                run(
                    named(p, "syevjBatched", "heevjBatched"),
                    1,
                    UPPER,
                    5,
                    *plain(da),
                    w,
                    *WORK,
                    after=[jacobi, 3],
                    expected=[0] * 3,
                )
            assert_close(w.get().T, np.linalg.eigvalsh(exact(a).transpose(2, 0, 1)))

    @for_precisions()
    def test_some_eigenvalues(self, p, dtype):
        a = positive(dtype, 10)
        every = np.linalg.eigvalsh(exact(a))
        bounds = every[2:4].mean(), every[6:8].mean()
        for name, chosen in itertools.product(("evdx", "gvdx", "Xsyevdx"), (1002, 1003)):
            da, w, found = Padded(a), zeros(real(dtype), 10), nans("i8" if name[0] == "X" else "i4")
            if name[0] == "X":
                limits = (np.array(each, real(dtype)) for each in bounds)
                run(
                    name,
                    params,
                    1,
                    chosen,
                    LOWER,
                    10,
                    *typed(da),
                    *limits,
                    4,
                    7,
                    found,
                    *typed(w),
                    CODES[dtype],
                    *BUFFERS,
                )
            else:
                form, b = ([1], plain(Padded(np.eye(10, dtype=dtype)))) if name[0] == "g" else ([], [])
                run(
                    named(p, "sy", "he") + name,
                    *form,
                    1,
                    chosen,
                    LOWER,
                    10,
                    *plain(da),
                    *b,
                    *bounds,
                    4,
                    7,
                    found,
                    w,
                    *WORK,
                )
            self.assertEqual(found, 4)
            assert_close(w.get()[:4], every[3:7])
            assert_product(dtype, da.get()[:, :4] * every[3:7], a, da.get()[:, :4])

    @for_precisions()
    def test_geev(self, p, dtype):
        da, w, v = (
            Padded(a := numbers(dtype, 8, 8)),
            zeros(np.result_type(dtype, "c8"), 8),
            Padded(nans(dtype, 8, 8)),
        )
        run(
            "Xgeev",
            params,
            0,
            1,
            8,
            *typed(da),
            *typed(w),
            CODES[dtype],
            None,
            1,
            *typed(v),
            CODES[dtype],
            *BUFFERS,
        )
        values, vectors = w.get(), v.get().astype("c16")
        for first in np.flatnonzero(values.imag > 0) if p in "SD" else []:
            vectors[:, first : first + 2] = vectors[:, [first]] + vectors[:, [first + 1]] * [1j, -1j]
        assert_product(values.dtype, vectors * values, a, vectors)
        assert_close(np.linalg.norm(vectors, axis=0).astype(real(dtype)), 1)

    def test_a_nan_gives_nans(self):
        a, w, info = numbers(F32, 4, 4), zeros(F32, 4), zeros("i4")
        a[2, 1] = np.nan
        solver.DnSsyevd(handle, 1, LOWER, 4, Device(a), 4, w, *WORK, info)
        self.assertTrue(np.isnan(w.get()).any() or info.get() > 0)
        solver.DnSgesvd(handle, *b"NN", 4, 4, Device(a), 4, w, None, 4, None, 4, *WORK, None, info)
        self.assertTrue(np.isnan(w.get()).any() or info.get() > 0)


class Handle(LibraryTest):
    def test_sizes_and_settings(self):
        self.assertGreater(asked("i4", solver.DnSpotrf_bufferSize, handle, LOWER, 9, work, 9), 0)
        sizes = nans("u8"), nans("u8")
        solver.DnXgetrf_bufferSize(handle, params, 9, 9, 0, work, 9, 0, *sizes)
        self.assertNotIn(99, sizes)
        own = made_by(solver.DnCreate)
        for name, dtype in (
            ("Stream", "i8"),
            ("DeterministicMode", "i4"),
            ("MathMode", "i4"),
            ("EmulationStrategy", "i4"),
        ):
            solver["DnSet" + name](own, 2)
            self.assertEqual(asked(dtype, solver["DnGet" + name], own), 2)
        solver.DnDestroy(own)
        solver.SpSetStream(own := made_by(solver.SpCreate), 2)
        self.assertEqual(asked("i8", solver.SpGetStream, own), 2)
        self.assertEqual(asked("i4", solver.GetVersion) // 1000, asked("i4", solver.GetProperty, 0))
        solver.DnSetAdvOptions(own := made_by(solver.DnCreateParams), 0, 0)
        solver.DnDestroyParams(own)

    def test_jacobi_s_settings_and_reports(self):
        a = positive(F32, 6)
        for kind, sizes in ("Syevj", (LOWER, 6)), ("Gesvdj", (0, 6, 6)):
            own, prefix, values = made_by(solver[f"DnCreate{kind}Info"]), "DnX" + kind.lower(), zeros(F32, 6)
            for name, value in ("Tolerance", 1e-7), ("MaxSweeps", 30), ("SortEig", 1):
                solver[f"{prefix}Set{name}"](own, value)
            run(
                "S" + kind.lower(),
                0,
                *sizes,
                Device(a),
                6,
                values,
                *[work, 6] * 2 * (kind == "Gesvdj"),
                *WORK,
                after=[own],
            )
            assert_close(np.sort(values.get()), np.linalg.eigvalsh(exact(a)))
            self.assertLess(asked("f8", solver[prefix + "GetResidual"], handle, own), 1e-5)
            self.assertIn(asked("i4", solver[prefix + "GetSweeps"], handle, own), range(31))
            solver[f"DnDestroy{kind}Info"](own)

    @ours_only
    def test_no_buffer_is_empty_or_large(self):
        for name, size in solver.sizes_of_buffers(handle):
            self.assertIn(size, range(1, 256), name)

    def test_bad_arguments(self):
        for name, *arguments in (
            ("Spotrf", LOWER, -1, work, 1, *WORK),
            ("Spotrf", 4, 2, work, 2, *WORK),
            ("Sgetrf", 4, 4, work, 3, work, work),
            ("Sorgqr", 2, 3, 1, work, 2, work, *WORK),
            ("Ssyevd", 2, LOWER, 2, work, 2, work, *WORK),
            ("Sgesvd", *b"XA", 2, 2, work, 2, work, work, 2, work, 2, *WORK, None),
        ):
            with self.subTest(name), self.refused(INVALID):
                run(name, *arguments)

    def test_in_a_graph(self):
        da, db, pivots, info = zeros(F32, 5, 5), zeros(F32, 5, 1), zeros("i4", 5), zeros("i4")
        with captured(lambda stream: solver.DnSetStream(handle, stream)) as graph:
            solver.DnSgetrf(handle, 5, 5, da, 5, work, pivots, info)
            solver.DnSgetrs(handle, N, 5, 1, da, 5, pivots, db, 5, info)
        for _ in range(2):
            da.put(a := dominant(F32, 5))
            db.put(b := numbers(F32, 5, 1))
            graph[0]()
            assert_product(F32, b, a, db.get())


if __name__ == "__main__":
    unittest.main()

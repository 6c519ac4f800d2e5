"""cuBLAS's level 2. Whatever a function should not read is NaN."""

import itertools
import unittest

import numpy as np
from blas import INVALID, factors, run

from support import F16, F32, LOWER, UPPER, C, Device, LibraryTest, N, Padded, Strided, T, assert_close
from support import dominant, exact, for_precisions, from_bf16, half, nans, numbers, only, operated, to_bf16
from support import zeros

# A size, two increments, and whether to call the 64-bit form.
CASES = [(0, 1, 1, False), (1, 1, 1, False), (9, -2, 3, True), (131, 1, 1, False)]


def in_band(matrix, below, above):
    return np.triu(np.tril(matrix, above), -below)


def banded(matrix, below, above):
    storage = nans(matrix.dtype, below + above + 1, matrix.shape[1])
    rows, columns = np.nonzero(in_band(np.ones(matrix.shape), below, above))
    storage[above + rows - columns, columns] = matrix[rows, columns]
    return Padded(storage)


def halves(matrix, fill_mode, storage, width=2):
    """The arguments after n that give one triangle, in full, as a band or packed."""
    if storage == "packed":
        return (Device(matrix.T[half(fill_mode, matrix).T]),)
    if storage == "band":
        there = banded(matrix, *((width, 0) if fill_mode == LOWER else (0, width)))
    else:
        there = Padded(only(half(fill_mode, matrix), matrix))
    return there, there.ld


def symmetric(dtype, size, is_hermitian):
    matrix = numbers(dtype, size, size)
    return matrix + (matrix.conj() if is_hermitian else matrix).T


def kinds(p, *names):
    """Each name's symmetric form for a real type, and its Hermitian one for a complex type."""
    for name, storage in names:
        if p in "CZ" and storage == "full":
            yield p + "s" + name, storage, False
        yield p + ("s" + name if p in "SD" else "h" + name.replace("y", "e")), storage, True


class Level2(LibraryTest):
    @for_precisions()
    def test_gemv_and_gbmv(self, p, dtype):
        alpha, beta = factors(dtype)
        for (n, incx, incy, wide), trans, is_band in itertools.product(CASES[1:], (N, T, C), (False, True)):
            a = numbers(dtype, n + 4, n)
            there = banded(a, 3, 1) if is_band else Padded(a)
            matrix = operated(trans, exact(in_band(a, 3, 1) if is_band else a))
            x, y = numbers(dtype, matrix.shape[1]), numbers(dtype, matrix.shape[0])
            for factor, before in (beta, y), (0, nans(dtype, len(y))):
                dy = Strided(before, incy)
                name, sizes = ("gbmv", (*a.shape, 3, 1)) if is_band else ("gemv", a.shape)
                run(
                    p + name,
                    trans,
                    *sizes,
                    alpha,
                    there,
                    there.ld,
                    Strided(x, incx),
                    incx,
                    factor,
                    dy,
                    incy,
                    wide=wide,
                )
                assert_close(dy.get(), alpha * matrix @ x + factor * y)

    def test_a_long_sum_and_an_empty_one(self):
        a, x, y = numbers(F32, 50001, 3), numbers(F32, 50001), Device(nans(F32, 3))
        run("Sgemv", T, *a.shape, 1, Device(a), 50001, Device(x), 1, 0, y, 1)
        assert_close(y.get(), exact(a).T @ x, slack=16)
        before = y.get()
        run("Sgemv", N, 3, 0, 1, None, 3, None, 1, 5, y, 1)
        np.testing.assert_array_equal(y.get(), before)

    def test_batches(self):
        forms = {p: (dtype, dtype) for p, dtype in zip("SDCZ", ("f4", "f8", "c8", "c16"), strict=True)}
        forms |= {"HSH": (F16, F16), "HSS": (F16, F32), "TST": ("bf16", "bf16"), "TSS": ("bf16", F32)}

        def make(dtype, *shape):
            return to_bf16(numbers(F32, *shape)) if dtype == "bf16" else 2 * (numbers(dtype, *shape),)

        for (p, (given, wanted)), trans, is_list in itertools.product(forms.items(), (N, T), (False, True)):
            with self.subTest((p, trans, is_list)):
                made = make(given, 19, 19, 3), make(given, 19, 1, 3), make(wanted, 19, 1, 3)
                (da, dx, dy), (a, x, y) = (
                    [Padded(each[0]) for each in made],
                    [exact(each[1]) for each in made],
                )
                if is_list:
                    operands = da.pointers(), da.ld, dx.pointers(), 1, 2, dy.pointers(), 1
                else:
                    operands = da, da.ld, da.stride, dx, 1, dx.stride, 2, dy, 1, dy.stride
                run(
                    p + ("gemvBatched" if is_list else "gemvStridedBatched"),
                    trans,
                    19,
                    19,
                    0.5,
                    *operands,
                    3,
                    wide=trans == T,
                )
                expected = np.einsum("ikb,kjb->ijb", operated(trans, a), x) / 2 + 2 * y
                if wanted == "bf16":
                    assert_close(from_bf16(dy.get()), expected, epsilon=2**-11)
                else:
                    assert_close(dy.get(), expected)

    @for_precisions()
    def test_symmetric_products(self, p, dtype):
        alpha, beta = factors(dtype)
        forms = kinds(p, ("ymv", "full"), ("bmv", "band"), ("pmv", "packed"))
        for (name, storage, is_hermitian), (n, incx, incy, wide), fill_mode in itertools.product(
            forms, CASES, (LOWER, UPPER)
        ):
            a, x, y = symmetric(dtype, n, is_hermitian), numbers(dtype, n), numbers(dtype, n)
            sizes = (n, 2) if storage == "band" else (n,)
            stored = a + (1j * np.eye(n, dtype=dtype) if is_hermitian and p in "CZ" else 0)
            dy = Strided(y, incy)
            run(
                name,
                fill_mode,
                *sizes,
                alpha,
                *halves(stored, fill_mode, storage),
                Strided(x, incx),
                incx,
                beta,
                dy,
                incy,
                wide=wide,
            )
            assert_close(dy.get(), alpha * exact(in_band(a, 2, 2) if storage == "band" else a) @ x + beta * y)

    @for_precisions()
    def test_triangular_products_and_solves(self, p, dtype):
        forms = {"tr": "full", "tb": "band", "tp": "packed"}.items()
        for (name, storage), (n, incx, _, wide), fill_mode, trans, is_unit in itertools.product(
            forms, CASES, (LOWER, UPPER), (N, T, C), (0, 1)
        ):
            a, x = dominant(dtype, n), numbers(dtype, n)
            matrix = exact(in_band(a, 2, 2) if storage == "band" else a) * half(fill_mode, a)
            if is_unit:
                np.fill_diagonal(matrix, 1)
                np.fill_diagonal(a, np.nan)
            sizes = (n, 2) if storage == "band" else (n,)
            for action, reference in ("mv", np.matmul), ("sv", np.linalg.solve):
                dx = Strided(x, incx)
                run(
                    p + name + action,
                    fill_mode,
                    trans,
                    is_unit,
                    *sizes,
                    *halves(a, fill_mode, storage),
                    dx,
                    incx,
                    wide=wide,
                )
                assert_close(dx.get(), reference(operated(trans, matrix), x))

    @for_precisions()
    def test_ger(self, p, dtype):
        alpha = factors(dtype)[0]
        for (n, incx, incy, wide), name in itertools.product(
            CASES, ["ger"] if p in "SD" else ["geru", "gerc"]
        ):
            a, x, y = numbers(dtype, n + 2, n), numbers(dtype, n + 2), numbers(dtype, n)
            da = Padded(a)
            run(
                p + name,
                n + 2,
                n,
                alpha,
                Strided(x, incx),
                incx,
                Strided(y, incy),
                incy,
                da,
                da.ld,
                wide=wide,
            )
            assert_close(da.get(), a + alpha * np.outer(exact(x), y.conj() if name == "gerc" else y))

    @for_precisions()
    def test_symmetric_updates(self, p, dtype):
        forms = kinds(p, ("yr", "full"), ("yr2", "full"), ("pr", "packed"), ("pr2", "packed"))
        for (name, storage, is_hermitian), (n, incx, incy, wide), fill_mode in itertools.product(
            forms, CASES, (LOWER, UPPER)
        ):
            a, x, y = symmetric(dtype, n, is_hermitian), numbers(dtype, n), numbers(dtype, n)
            alpha = 0.75 if is_hermitian and name[-1] == "r" else factors(dtype)[0]
            turn = np.conj if is_hermitian else np.asarray
            vectors = (Strided(x, incx), incx) + ((Strided(y, incy), incy) if name[-1] == "2" else ())
            there = halves(a, fill_mode, storage)
            run(name, fill_mode, n, alpha, *vectors, *there, wide=wide)
            update = alpha * np.outer(exact(x), turn(y if name[-1] == "2" else x))
            expected = (a + update + (turn(update.T) if name[-1] == "2" else 0)).astype(dtype)
            assert_close(there[0].get(), halves(expected, fill_mode, storage)[0].get())

    @for_precisions()
    def test_packing(self, p, dtype):
        for fill_mode in LOWER, UPPER:
            a = numbers(dtype, 41, 41)
            (packed,), full = halves(a, fill_mode, "packed"), Padded(nans(dtype, 41, 41))
            run(p + "tpttr", fill_mode, 41, packed, full, full.ld)
            np.testing.assert_array_equal(full.get(), only(half(fill_mode, a), a))
            again = zeros(dtype, 41 * 21)
            run(p + "trttp", fill_mode, 41, full, full.ld, again)
            np.testing.assert_array_equal(again.get(), packed.get())

    def test_bad_arguments(self):
        x = zeros(F32, 16)
        for name, *arguments in (
            ("Sgemv", N, -1, 2, 1, x, 4, x, 1, 0, x, 1),
            ("Sgemv", N, 4, 2, 1, x, 3, x, 1, 0, x, 1),
            ("Sgemv", N, 4, 2, 1, x, 4, x, 0, 0, x, 1),
            ("Sgemv", 9, 4, 2, 1, x, 4, x, 1, 0, x, 1),
            ("Sgbmv", N, 4, 4, 1, 1, 1, x, 2, x, 1, 0, x, 1),
            ("Ssymv", 5, 4, 1, x, 4, x, 1, 0, x, 1),
            ("Strsv", LOWER, N, 2, 4, x, 4, x, 1),
            ("Stbmv", LOWER, N, 0, 4, -1, x, 4, x, 1),
            ("Sger", 2, 2, 1, x, 1, x, 0, x, 2),
        ):
            with self.subTest((name, arguments)), self.refused(INVALID):
                run(name, *arguments)
        self.assertFalse(x.get().any())


if __name__ == "__main__":
    unittest.main()

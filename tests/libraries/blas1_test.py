"""cuBLAS's handle, transfers and level 1."""

import itertools
import unittest

import numpy as np
from blas import INVALID, UNSUPPORTED, blas, device_scalars, factors, handle, run

from support import CODES, F16, F32, F64, Device, LibraryTest, Padded, Strided, asked, assert_close, exact
from support import for_precisions, made_by, nans, numbers, ours_only, real, zeros

# A length, two increments, and whether to call the 64-bit form.
CASES = [(0, 1, 1, False), (1, 1, 1, True), (37, 2, -3, False), (1031, -1, 1, True), (20011, 1, 1, False)]
SIZED = {"S": "S", "D": "D", "C": "Sc", "Z": "Dz"}
BY_REAL = {"S": "S", "D": "D", "C": "Cs", "Z": "Zd"}


def pairs(dtype):
    for n, incx, incy, wide in CASES:
        x, y = numbers(dtype, n), numbers(dtype, n)
        dx, dy = Strided(x, incx), Strided(y, incy)
        yield exact(x), exact(y), dx, dy, n, (dx, incx, dy, incy), wide


class Handle(LibraryTest):
    def test_settings_are_reported_back(self):
        own = made_by(blas.Create)
        for name in "PointerMode", "MathMode", "AtomicsMode", "SmCountTarget", "EmulationStrategy":
            self.assertEqual(asked("i4", blas["Get" + name], own), 0)
            blas["Set" + name](own, 1)
            self.assertEqual(asked("i4", blas["Get" + name], own), 1)
            with self.refused(INVALID):
                blas["Set" + name](own, -5)
        blas.SetStream(own, 2)
        self.assertEqual(asked("i8", blas.GetStream, own), 2)
        self.assertEqual(asked("i4", blas.GetVersion, own) // 10000, asked("i4", blas.GetProperty, 0))
        self.assertEqual(blas.GetCudartVersion() // 1000, 13)
        self.assertEqual(blas.GetStatusName(7), b"CUBLAS_STATUS_INVALID_VALUE")
        self.assertNotEqual(blas.GetStatusString(7), blas.GetStatusString(15))
        blas.Destroy(own)
        with self.refused(1, "null"):
            blas.Sscal(None, 1, 2, zeros(F32, 1), 1)

    def test_transfers(self):
        for later, wide in itertools.product(("", "Async"), ("", "_64")):
            stream = [0] if later else []
            matrix, back = np.asfortranarray(numbers(F64, 7, 5)), nans(F64, 5, 9)
            there = Padded(nans(F64, 6, 5))
            blas["SetMatrix" + later + wide](6, 5, 8, matrix, 7, there, there.ld, *stream)
            blas["GetMatrix" + later + wide](6, 5, 8, there, there.ld, back, 9, *stream)
            np.testing.assert_array_equal(there.get(), matrix[:6])
            np.testing.assert_array_equal(back.T[:6], matrix[:6])
            row = Strided(nans(F64, 5), 2)
            blas["SetVector" + later + wide](5, 8, matrix, 7, row, 2, *stream)
            blas["GetVector" + later + wide](5, 8, row, 2, back, 1, *stream)
            np.testing.assert_array_equal(row.get(), matrix[0])
            np.testing.assert_array_equal(back[0, :5], matrix[0])
        with self.refused(INVALID):
            blas.SetVector(5, 8, matrix, 0, row, 1)


class Level1(LibraryTest):
    @for_precisions()
    def test_axpy_copy_and_swap(self, p, dtype):
        alpha = factors(dtype)[0]
        for x, y, dx, dy, n, both, wide in pairs(dtype):
            run(p + "swap", n, *both, wide=wide)
            np.testing.assert_array_equal([dx.get(), dy.get()], [y, x])
            run(p + "axpy", n, alpha, *both, wide=wide)
            assert_close(dy.get(), x + alpha * y)
            run(p + "copy", n, *both, wide=wide)
            np.testing.assert_array_equal(dy.get(), y)

    @for_precisions()
    def test_scal(self, p, dtype):
        alpha = factors(dtype)[0]
        for x, _, dx, _, n, _, wide in pairs(dtype):
            run(p + "scal", n, alpha, dx, dx.inc, wide=wide)
            run(BY_REAL[p] + "scal", n, 3, dx, dx.inc, wide=wide)
            assert_close(dx.get(), 3 * alpha * x if dx.inc > 0 else x)

    @for_precisions()
    def test_dot(self, p, dtype):
        for x, y, _, _, n, both, wide in pairs(dtype):
            for name, left in [("dot", x)] if p in "SD" else [("dotu", x), ("dotc", x.conj())]:
                result = nans(dtype)
                run(p + name, n, *both, result, wide=wide)
                assert_close(result, left @ y, slack=8)

    @for_precisions()
    def test_sizes(self, p, dtype):
        for x, _, dx, _, n, _, wide in pairs(dtype):
            seen = x if dx.inc > 0 else x[:0]
            sizes = abs(seen.real) + abs(seen.imag)
            result, place = nans(real(dtype)), nans("i8" if wide else "i4")
            for name, expected in ("asum", sizes.sum()), ("nrm2", np.linalg.norm(seen)):
                run(SIZED[p] + name, n, dx, dx.inc, result, wide=wide)
                assert_close(result, expected)
            for name, find in ("amax", np.argmax), ("amin", np.argmin):
                run("I" + p.lower() + name, n, dx, dx.inc, place, wide=wide)
                self.assertEqual(place, find(sizes) + 1 if len(seen) else 0)

    def test_the_first_of_equals_is_found(self):
        x = np.ones(30000, F32)
        x[[9000, 9001, 20000]] = -5, 5, 5
        self.assertEqual(asked("i4", blas.Isamax, handle, len(x), Device(x), 1), 9001)
        self.assertEqual(asked("i4", blas.Isamin, handle, len(x), Device(x), 1), 1)

    @for_precisions("SD")
    def test_norms_neither_overflow_nor_vanish(self, p, dtype):
        for size in np.finfo(dtype).max / 8, np.finfo(dtype).tiny * 8:
            x = Device(np.array([3 * size, 0, -4 * size], dtype))
            self.assertAlmostEqual(asked(dtype, blas[p + "nrm2"], handle, 3, x, 1) / size, 5, 5)
        self.assertTrue(
            np.isnan(asked(dtype, blas[p + "nrm2"], handle, 2, Device(np.array([np.nan, 1], dtype)), 1))
        )

    @for_precisions()
    def test_rot(self, p, dtype):
        for name, sine in (p, factors(dtype)[0]), (BY_REAL[p], 0.8):
            for x, y, dx, dy, n, both, wide in pairs(dtype):
                run(name + "rot", n, *both, 0.6, sine, wide=wide)
                assert_close(dx.get(), 0.6 * x + sine * y)
                assert_close(dy.get(), 0.6 * y - np.conj(sine) * x)

    @for_precisions("SD")
    def test_rotm(self, p, dtype):
        forms = {-1: (2, 3, 4, 5), 0: (1, 3, 4, 1), 1: (2, -1, 1, 5), -2: (1, 0, 0, 1)}
        for flag, (h00, h10, h01, h11) in forms.items():
            for x, y, dx, dy, n, both, wide in pairs(dtype):
                run(p + "rotm", n, *both, [flag, 2, 3, 4, 5], wide=wide)
                assert_close(np.array([dx.get(), dy.get()]), [h00 * x + h01 * y, h10 * x + h11 * y])

    @for_precisions()
    def test_rotg_on_either_side(self, p, dtype):
        first, second = factors(dtype)
        host = [np.array(first, dtype), np.array(second, dtype), nans(real(dtype)), nans(dtype)]
        there = [Device(each) for each in host]
        run(p + "rotg", *host)
        r, _, cosine, sine = host
        assert_close(r, cosine * first + sine * second)
        assert_close(cosine * second - sine.conj() * first, 0)
        with device_scalars(dtype):
            run(p + "rotg", *there)
        self.assertEqual([each.get() for each in there], host)

    @for_precisions("SD")
    def test_rotmg_clears_the_second_part(self, p, dtype):
        d1, d2, x1, parameters = (
            np.array(2, dtype),
            np.array(3, dtype),
            np.array(5, dtype),
            np.zeros(5, dtype),
        )
        run(p + "rotmg", d1, d2, x1, 7, parameters)
        x, y = Device(np.array([5], dtype)), Device(np.array([7], dtype))
        run(p + "rotm", 1, x, 1, y, 1, parameters)
        assert_close(np.array([x.get()[0], y.get()[0], d1 * x1**2]), [x1, 0, 2 * 25 + 3 * 49])

    def test_scalars_on_the_device(self):
        x, y = numbers(F64, 9000), numbers(F64, 9000)
        dx, dy, empty = Device(x), Device(y), Device(nans(F64))
        with device_scalars(F64) as scalar:
            product = scalar(0)
            run("Ddot", 9000, dx, 1, dy, 1, product)
            run("Daxpy", 9000, product, dx, 1, dy, 1)
            run("Dasum", 0, dx, 1, empty)
        assert_close(dy.get(), y + (x @ y) * x, slack=8)
        self.assertEqual(empty.get(), 0)

    def test_forms_with_types(self):
        h, f = CODES[F16], CODES[F32]
        for wide in False, True:
            x, y = numbers(F16, 301), numbers(F16, 301)
            dx, dy, result, place = Device(x), Device(y), nans(F16), nans("i8" if wide else "i4")
            one, both = (301, dx, h, 1), (301, dx, h, 1, dy, h, 1)
            x, y = exact(x), exact(y)
            for name, operands, expected in (
                ("DotEx", both, x @ y),
                ("DotcEx", both, x @ y),
                ("Nrm2Ex", one, np.linalg.norm(x)),
                ("AsumEx", one, abs(x).sum()),
            ):
                run(name, *operands, result, h, f, wide=wide)
                assert_close(result, expected, slack=0.1)
            for name, expected in ("IamaxEx", abs(x).argmax()), ("IaminEx", abs(x).argmin()):
                run(name, *one, place, wide=wide)
                self.assertEqual(place, expected + 1)
            run("SwapEx", *both, wide=wide)
            run("ScalEx", 301, np.array(2, F32), f, dx, h, 1, f, wide=wide)
            run("AxpyEx", 301, np.array(0.5, F32), f, *both[1:], f, wide=wide)
            run("RotEx", *both, np.array(0, F16), np.array(1, F16), h, f, wide=wide)
            assert_close(np.array([dx.get(), dy.get()]), [x + y, -2 * y], slack=0.1)
            run("CopyEx", *both, wide=wide)
            np.testing.assert_array_equal(dx.get(), dy.get())
            dx, dy = Device(np.ones(2, F32)), Device(np.ones(2, F32))
            run("RotmEx", 2, dx, f, 1, dy, f, 1, np.array([-1, 2, 3, 4, 5], F32), f, f, wide=wide)
            self.assertEqual((dx.get()[1], dy.get()[1]), (6, 8))
        a, b, cosine, sine = (np.array(each, F32) for each in (3, 4, 0, 0))
        run("RotgEx", a, b, f, cosine, sine, f, f)
        assert_close(np.array([a, cosine, sine]), [5, 0.6, 0.8])
        typed, plain = ([np.array(each, F32) for each in (2, 3, 5, 7, [0] * 5)] for _ in range(2))
        run("RotmgEx", *itertools.chain(*((each, f) for each in typed)), f)
        run("Srotmg", *plain)
        np.testing.assert_array_equal(typed[4], plain[4])

    @ours_only
    def test_types_that_do_not_go_together(self):
        x = zeros(F64, 4)
        with self.refused(UNSUPPORTED, "mixture"):
            run("DotEx", 4, x, CODES[F32], 1, x, CODES[F64], 1, nans(F32), CODES[F32], CODES[F32])


if __name__ == "__main__":
    unittest.main()

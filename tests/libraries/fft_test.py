"""cuFFT."""

import ctypes as c
import itertools
import unittest

import numpy as np

from support import C32, C64, F16, F32, F64, Device, Library, LibraryTest, asked, assert_close, captured
from support import cuda, exact, made_by, nans, numbers, ours_only, zeros

fft = Library("cufft", 12)
TYPES = {"C2C": 0x29, "R2C": 0x2A, "C2R": 0x2C, "Z2Z": 0x69, "D2Z": 0x6A, "Z2D": 0x6C}
HOLDS = {"C": C32, "Z": C64, "R": F32, "D": F64}
INVALID_PLAN, INVALID_TYPE, INVALID_VALUE, INVALID_SIZE, NO_WORKSPACE = 1, 3, 4, 8, 13


def planned(function, *arguments):
    plan = c.c_int()
    function(c.byref(plan), *arguments)
    return plan.value


def example(name, batch, sizes, direction=-1):
    """An input and its transform, with the batch the slowest axis."""
    axes = range(1, 1 + len(sizes))
    signal = numbers(HOLDS[name[0] if name[2] in "CZ" else name[2]], batch, *sizes)
    if name[0] != name[2]:
        spectrum = np.fft.rfftn(exact(signal), axes=axes)
        return (
            (signal, spectrum)
            if name[2] in "CZ"
            else (spectrum.astype(HOLDS[name[0]]), exact(signal) * np.prod(sizes))
        )
    return signal, (np.fft.fftn if direction < 0 else lambda *a, **k: np.fft.ifftn(*a, **k, norm="forward"))(
        exact(signal), axes=axes
    )


def execute(name, plan, source, destination, direction=-1):
    fft["Exec" + name](plan, source, destination, *[direction] * (name[0] == name[2]))


class Transforms(LibraryTest):
    def check(self, name, batch, sizes, direction=-1, is_in_place=False):
        with self.subTest((name, batch, sizes, direction, is_in_place)):
            given, expected = example(name, batch, sizes, direction)
            plan = planned(fft.PlanMany, len(sizes), sizes, None, 1, 0, None, 1, 0, TYPES[name], batch)
            if is_in_place and name[0] in "RD":
                given = np.concatenate([given, nans(given.dtype, *given.shape[:-1], 2 - sizes[-1] % 2)], -1)
            source = Device(given.T)
            destination = source if is_in_place else Device(nans(HOLDS[name[2]], *expected.T.shape))
            execute(name, plan, source, destination, direction)
            actual = np.ascontiguousarray(destination.get().T).view(HOLDS[name[2]])
            assert_close(actual[..., : expected.shape[-1]], expected)
            if not is_in_place and name[2] in "CZ":
                np.testing.assert_array_equal(source.get().T, given)
            fft.Destroy(plan)

    def test_every_radix_first_and_later(self):
        for radix in *range(1, 18), 61:
            self.check("C2C", 3, [radix, radix], (-1, 1)[radix % 2])

    def test_lengths(self):
        for length, name in itertools.product((60, 67, 1024, 1001, 4099), ("C2C", "Z2Z")):
            self.check(name, 2, [length], 1 if length < 1000 else -1, is_in_place=length % 2 == 0)

    def test_a_batch_that_takes_several_chunks(self):
        self.check("C2C", 301, [1024], is_in_place=True)
        self.check("R2C", 301, [2048])

    def test_real(self):
        for sizes, name, is_in_place in itertools.product(
            ([1], [2], [15], [134], [67], [3, 2], [4, 15], [3, 4, 30]), ("R2C", "C2R"), (False, True)
        ):
            self.check(name, 3, sizes, is_in_place=is_in_place)
        for sizes, name in itertools.product(([15], [4, 120]), ("D2Z", "Z2D")):
            self.check(name, 2, sizes)

    def test_several_dimensions_with_a_large_prime(self):
        self.check("C2C", 2, [67, 3, 4], 1)

    def test_strides_and_embeddings(self):
        for name, sizes in itertools.product(("C2C", "R2C", "C2R"), ([15], [4, 30], [3, 4, 30])):
            given, expected = example(name, 3, sizes)
            arguments, arrays = [], []
            for values, dtype, stride in (given, given.dtype, 2), (expected, HOLDS[name[2]], 3):
                whole = nans(dtype, 3, *(size + 1 for size in values.shape[1:]), stride)
                arrays.append((whole, (*map(slice, values.shape), 0)))
                arguments += [whole.shape[1:-1], stride, whole[0].size]
            (source, inner), (destination, wanted) = arrays
            source[inner] = given
            there = Device(destination.T)
            execute(
                name,
                planned(fft.PlanMany, len(sizes), sizes, *arguments, TYPES[name], 3),
                Device(source.T),
                there,
            )
            destination[wanted] = expected
            assert_close(there.get().T, destination)

    def test_interleaved_batches(self):
        for name in "C2C", "R2C":
            given, expected = example(name, 5, [60])
            there = Device(nans(C32, *expected.shape))
            execute(
                name,
                planned(fft.PlanMany, 1, [60], [60], 5, 1, [60], 5, 1, TYPES[name], 5),
                Device(given),
                there,
            )
            assert_close(there.get(), expected)

    def test_halves(self):
        given, expected = example("R2C", 2, [64])
        source, spectrum = Device(given.T.astype(F16)), zeros(F16, 2, 33, 2)
        for types, ends in ((2, 6), (source, spectrum)), ((6, 2), (spectrum, source)):
            plan = planned(fft.Create)
            fft.XtMakePlanMany(plan, 1, [64], None, 1, 0, types[0], None, 1, 0, types[1], 2, nans("u8"), 6)
            fft.XtExec(plan, *ends, -1)
            if types[0] == 2:
                assert_close(spectrum.get().T, np.stack([expected.real, expected.imag], -1), slack=0.2)
        assert_close(source.get().T, 64 * given, slack=0.2)


class Plans(LibraryTest):
    def test_each_way_to_make_one(self):
        many = (2, [4, 4], None, 1, 0, None, 1, 0, TYPES["C2C"], 1)
        forms = [("1d", (16, 0x29, 1), [16]), ("2d", (4, 4, 0x29), [4, 4]), ("3d", (4, 4, 4, 0x29), [4] * 3)]
        for suffix, arguments, sizes in *forms, ("Many", many, [4, 4]), ("Many64", many, [4, 4]):
            given, expected = example("C2C", 1, sizes)
            own = planned(fft.Create)
            fft.SetAutoAllocation(own, 0)
            most = asked("u8", fft["GetSize" + suffix], own, *arguments)
            size = asked("u8", fft["MakePlan" + suffix], own, *arguments)
            self.assertEqual(asked("u8", fft.GetSize, own), size)
            self.assertLessEqual(
                size, min(most, asked("u8", fft["Estimate" + suffix.rstrip("64")], *arguments))
            )
            work = Device(nans("u1", size + 64))
            fft.SetWorkArea(own, work)
            for plan in own, planned(fft["Plan" + suffix.rstrip("64")], *arguments):
                data = Device(given.T)
                execute("C2C", plan, data, data)
                assert_close(data.get().T, expected)
            np.testing.assert_array_equal(work.get()[size:], 99)
        self.assertEqual(asked("i4", fft.GetVersion) // 1000, asked("i4", fft.GetProperty, 0))
        fft.SetPlanPropertyInt64(own := planned(fft.Create), 2, 3)
        self.assertEqual(asked("i8", fft.GetPlanPropertyInt64, own, 2), 3)
        fft.ResetPlanProperty(own, 2)
        typed = (
            fft.XtGetSizeMany(own, 1, [16], None, 1, 0, 4, None, 1, 0, 4, 1, size := nans("u8"), 4) or size
        )
        self.assertEqual(typed, asked("u8", fft.GetSize1d, own, 16, 0x29, 1))

    def test_in_a_graph(self):
        plan, data = planned(fft.Plan1d, 60, TYPES["C2C"], 1), zeros(C32, 60)
        with captured(lambda stream: fft.SetStream(plan, stream)) as graph:
            execute("C2C", plan, data, data)
        given, expected = example("C2C", 1, [60])
        data.put(given[0])
        graph[0]()
        assert_close(data.get(), expected[0])

    @ours_only
    def test_data_on_several_devices(self):
        for name, batch, sizes in ("C2C", 1, [60]), ("C2C", 5, [16]), ("C2C", 1, [3, 4]), ("Z2Z", 1, [4, 15]):
            given, expected = example(name, batch, sizes)
            plan, result = planned(fft.Create), np.zeros_like(given)
            fft.XtSetGPUs(plan, 2, [0, 0])
            fft.MakePlanMany(
                plan, len(sizes), sizes, None, 1, 0, None, 1, 0, TYPES[name], batch, nans("u8", 2)
            )
            spread, natural = (made_by(lambda into, plan=plan: fft.XtMalloc(plan, into, 2)) for _ in range(2))
            fft.XtMemcpy(plan, spread, given, 0)
            fft["XtExecDescriptor" + name](plan, spread, spread, -1)
            fft.XtMemcpy(plan, natural, spread, 2)
            fft.XtMemcpy(plan, result, natural, 1)
            assert_close(result, expected)
            if (
                len(sizes) == 2
            ):  # The first device now has the first columns. Its pointer follows 66 integers.
                columns = result[0, :, : (sizes[1] + 1) // 2].copy()
                first = c.c_uint64.from_address(c.c_uint64.from_address(spread + 8).value + 264).value
                cuda("cuMemcpyDtoH_v2", columns.ctypes.data, first, columns.nbytes)
                assert_close(columns, expected[0, :, : columns.shape[1]])
            fft.XtExecDescriptor(plan, spread, spread, 1)
            fft.XtMemcpy(plan, result, spread, 1)
            assert_close(result, given * np.prod(sizes))
            fft.XtFree(spread)

    def test_bad_arguments(self):
        plan, data = planned(fft.Plan1d, 16, TYPES["C2C"], 1), zeros(C32, 16)
        for status, call in (
            (INVALID_SIZE, lambda: planned(fft.Plan1d, 0, TYPES["C2C"], 1)),
            (
                INVALID_SIZE,
                lambda: planned(fft.PlanMany, 4, [2] * 4, None, 1, 0, None, 1, 0, TYPES["C2C"], 1),
            ),
            (INVALID_TYPE, lambda: planned(fft.Plan2d, 2, 2, 7)),
            (INVALID_PLAN, lambda: execute("C2C", 123456, data, data)),
            (INVALID_PLAN, lambda: execute("C2C", planned(fft.Create), data, data)),
            (INVALID_VALUE, lambda: execute("C2C", plan, None, data)),
            (INVALID_VALUE, lambda: execute("C2C", plan, data, data, 0)),
        ):
            with self.refused(status):
                call()

    @ours_only
    def test_misuse_that_would_give_wrong_results(self):
        plan, data = planned(fft.Create), zeros(C64, 16)
        fft.SetAutoAllocation(plan, 0)
        asked("u8", fft.MakePlan1d, plan, 16, TYPES["C2C"], 1)
        with self.refused(NO_WORKSPACE, "cufftSetWorkArea"):
            execute("C2C", plan, data, data)
        with self.refused(INVALID_VALUE, "another type"):
            execute("Z2Z", plan, data, data)


if __name__ == "__main__":
    unittest.main()

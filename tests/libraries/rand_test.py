"""cuRAND, against NVIDIA's device API and against the distributions' laws."""

import ctypes as c
import itertools
import math
import os
import statistics
import unittest
from pathlib import Path

import numpy as np

from support import F32, F64, Device, Library, LibraryTest, asked, assert_close, captured, cuda, cuda_made
from support import made_by, nans, ours_only, zeros

rand = Library("curand", 10)
XORWOW, MRG, MTGP, MT, PHILOX, SOBOL, SCRAMBLED, SOBOL64, SCRAMBLED64 = EVERY = (
    101,
    121,
    141,
    142,
    161,
    201,
    202,
    203,
    204,
)
LEGACY = 103
TYPE_ERROR, OUT_OF_RANGE, NOT_MULTIPLE = 103, 104, 105
SEED = 0x123456789ABCDEF
# In the order of device_api.cu's kinds.
KINDS = [
    ("", "u4", ()),
    ("Uniform", F32, ()),
    ("Normal", F32, (0, 1)),
    ("UniformDouble", F64, ()),
    ("NormalDouble", F64, (0, 1)),
]
module = cuda_made("cuModuleLoadData", Path(os.environ["TEST_DEVICE_API"]).read_bytes())


def device_api(name, first, kind, threads, count):
    out = zeros(KINDS[kind][1], count, threads)
    values = np.array([first, kind, out.address, count], "u8")
    pointers = values.ctypes.data + 8 * np.arange(4)
    function = cuda_made("cuModuleGetFunction", module, name.encode())
    cuda("cuLaunchKernel", function, 1, 1, 1, threads, 1, 1, 0, 0, pointers.ctypes.data, 0)
    return out.get()


class Generator:
    def __init__(self, kind, is_on_host=False, **settings):
        self.is_on_host = is_on_host
        self.handle = made_by(rand.CreateGeneratorHost if is_on_host else rand.CreateGenerator, kind)
        if kind < SOBOL:
            rand.SetPseudoRandomGeneratorSeed(self.handle, SEED)
        for name, value in settings.items():
            rand["Set" + name](self.handle, value)

    def draw(self, name, dtype, count, *parameters):
        values = nans(dtype, count + 1)
        there = values if self.is_on_host else Device(values)
        rand["Generate" + name](self.handle, there, count, *parameters)
        result = values if self.is_on_host else there.get()
        np.testing.assert_array_equal(result[count], nans(dtype), "it wrote past the end")
        return result[:count]


def table(function, dtype, count, *arguments):
    address = made_by(function, *arguments)
    return np.frombuffer(c.string_at(address, count * np.dtype(dtype).itemsize), dtype)


class Bits(LibraryTest):
    def test_sequences_take_turns(self):
        for (kind, name, sequences, settings), (number, (form, dtype, parameters)) in itertools.product(
            [
                (XORWOW, "xorwow", 4096, {}),
                (MRG, "mrg32k3a", 81920, {}),
                (MRG, "mrg32k3a", 4096, {"GeneratorOrdering": LEGACY}),
            ],
            enumerate(KINDS),
        ):
            with self.subTest((name, sequences, form)):
                pair = 2 if parameters else 1
                values = Generator(kind, **settings).draw(form, dtype, 4 * sequences, *parameters)
                actual = values.reshape(-1, sequences, pair).swapaxes(1, 2).reshape(4, sequences)[:, :32]
                expected = device_api(name, SEED, number, 32, 4)
                assert_close(actual, expected, slack=2) if parameters else np.testing.assert_array_equal(
                    actual, expected
                )

    def test_philox(self):
        for number, (form, dtype, parameters) in enumerate(KINDS[:3]):
            values = Generator(PHILOX).draw(form, dtype, 8 * 65536, *parameters)
            actual = values.reshape(2, 65536, 4).swapaxes(1, 2).reshape(8, 65536)[:, :32]
            assert_close(actual, device_api("philox", SEED, number, 32, 8), slack=2 if parameters else 0)

    def test_sobol(self):
        vectors = Device(table(rand.GetDirectionVectors32, "u4", 32 * 20, 101))
        for number, (form, dtype, parameters) in enumerate(KINDS):
            values = Generator(SOBOL, QuasiRandomGeneratorDimensions=20).draw(
                form, dtype, 20 * 33, *parameters
            )
            assert_close(
                values.reshape(20, 33).T,
                device_api("sobol", vectors.address, number, 20, 33),
                slack=4 if parameters else 0,
            )

    def test_sobol_points_are_joe_and_kuo_s(self):
        points = (
            Generator(SOBOL64, QuasiRandomGeneratorDimensions=4).draw("LongLong", "u8", 32).reshape(4, 8)
            >> 61
        )
        expected = [
            [0, 4, 6, 2, 3, 7, 5, 1],
            [0, 4, 2, 6, 3, 7, 1, 5],
            [0, 4, 2, 6, 5, 1, 7, 3],
            [0, 4, 2, 6, 7, 3, 5, 1],
        ]
        np.testing.assert_array_equal(points, expected)

    def test_sobol_follows_its_tables_and_fills_every_interval(self):
        for kind, bits, chosen in (SCRAMBLED, 32, 102), (SOBOL64, 64, 103), (SCRAMBLED64, 64, 104):
            dtype = f"u{bits // 8}"
            vectors = table(rand[f"GetDirectionVectors{bits}"], dtype, 20000 * bits, chosen).reshape(-1, bits)
            constants = table(rand[f"GetScrambleConstants{bits}"], dtype, 20000) * (kind != SOBOL64)
            generator = Generator(kind, QuasiRandomGeneratorDimensions=20000, GeneratorOffset=16)
            points = generator.draw("LongLong" * (bits == 64), dtype, 20000 * 16).reshape(-1, 16)
            np.testing.assert_array_equal(points[:, 0], constants ^ vectors[:, 3] ^ vectors[:, 4])
            self.assertTrue((np.sort(points >> bits - 4) == np.arange(16)).all())

    def test_calls_and_offsets_go_on_where_the_last_ended(self):
        for kind in XORWOW, MRG, MTGP, MT, PHILOX, SOBOL, SCRAMBLED:
            with self.subTest(kind):
                whole, parts = Generator(kind).draw("", "u4", 400_003), Generator(kind)
                np.testing.assert_array_equal(
                    np.concatenate([parts.draw("", "u4", n) for n in (0, 5, 300_001, 99_997)]), whole
                )
                np.testing.assert_array_equal(Generator(kind, is_on_host=True).draw("", "u4", 400_003), whole)
                if kind < SOBOL:
                    rand.SetPseudoRandomGeneratorSeed(parts.handle, SEED)
                    rand.GenerateSeeds(parts.handle)
                    np.testing.assert_array_equal(parts.draw("", "u4", 9), whole[:9])
                if kind not in (MTGP, MT):
                    rand.SetGeneratorOffset(parts.handle, 200_003)
                    np.testing.assert_array_equal(parts.draw("", "u4", 200_000), whole[200_003:])
                rand.DestroyGenerator(parts.handle)


class Distributions(LibraryTest):
    def assert_follows(self, values, distribution):
        """By Kolmogorov's test, which true samples fail once in a million."""
        points, counts = np.unique(values, return_counts=True)
        step = max(len(points) // 500, 1)
        worst = max(
            abs(np.cumsum(counts)[::step] / len(values) - [distribution(float(x)) for x in points[::step]])
        )
        self.assertLess(worst * len(values) ** 0.5, 2.7)

    def poisson(self, mean):
        terms = np.cumsum(
            [math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(int(2 * mean) + 50)]
        )
        return lambda value: terms[int(value)]

    def test_each_generator_s_distributions(self):
        normal = statistics.NormalDist(1, 0.5).cdf
        for kind, (suffix, dtype) in itertools.product(EVERY, (("", F32), ("Double", F64))):
            with self.subTest((kind, suffix)):
                generator, twin = Generator(kind), Generator(kind, is_on_host=True)
                uniform = generator.draw("Uniform" + suffix, dtype, 50000)
                self.assertTrue(uniform.min() > 0 and uniform.max() <= 1)
                self.assert_follows(uniform, lambda x: x)
                np.testing.assert_array_equal(twin.draw("Uniform" + suffix, dtype, 50000), uniform)
                count = 50000 if kind in (XORWOW, MRG) else 50001
                self.assert_follows(values := generator.draw("Normal" + suffix, dtype, count, 1, 0.5), normal)
                assert_close(np.log(twin.draw("LogNormal" + suffix, dtype, count, 1, 0.5)), values)
                self.assert_follows(
                    np.log(generator.draw("LogNormal" + suffix, dtype, count, 1, 0.5)), normal
                )

    def test_poisson(self):
        for kind, mean in itertools.product((XORWOW, MRG, PHILOX, SOBOL64), (0.01, 4.5, 3000)):
            self.assert_follows(Generator(kind).draw("Poisson", "u4", 50000, mean), self.poisson(mean))
        values = Generator(XORWOW).draw("PoissonMethod", "u4", 50000, 1e9, 0)
        self.assert_follows(values, statistics.NormalDist(1e9, 1e9**0.5).cdf)

    def test_poisson_for_the_device_api(self):
        for mean in 0.3, 700:
            distribution = np.zeros((), "u8")
            rand.CreatePoissonDistribution(mean, distribution)
            self.assert_follows(device_api("discrete", distribution, 0, 32, 1000).ravel(), self.poisson(mean))
            rand.DestroyDistribution(int(distribution))

    @ours_only
    def test_each_launch_of_a_graph_gives_new_numbers(self):
        for kind in XORWOW, MT, PHILOX, SOBOL:
            generator, values = Generator(kind), zeros(F32, 100)
            with captured(lambda stream, handle=generator.handle: rand.SetStream(handle, stream)) as graph:
                rand.GenerateUniform(generator.handle, values, 100)
            for expected in Generator(kind).draw("Uniform", F32, 200).reshape(2, 100):
                graph[0]()
                np.testing.assert_array_equal(values.get(), expected)

    def test_bad_arguments(self):
        pseudo, quasi, values = (
            Generator(XORWOW).handle,
            Generator(SOBOL, QuasiRandomGeneratorDimensions=3).handle,
            zeros(F64, 8),
        )
        for status, name, *arguments in (
            (TYPE_ERROR, "CreateGenerator", nans("u8"), 5),
            (TYPE_ERROR, "SetPseudoRandomGeneratorSeed", quasi, 1),
            (TYPE_ERROR, "SetQuasiRandomGeneratorDimensions", pseudo, 1),
            (TYPE_ERROR, "GenerateLongLong", quasi, values, 3),
            (OUT_OF_RANGE, "SetQuasiRandomGeneratorDimensions", quasi, 20001),
            (OUT_OF_RANGE, "SetGeneratorOrdering", pseudo, 201),
            (OUT_OF_RANGE, "GeneratePoisson", pseudo, values, 4, -1),
            (NOT_MULTIPLE, "GenerateNormal", pseudo, values, 5, 0, 1),
            (NOT_MULTIPLE, "Generate", quasi, values, 4),
        ):
            with self.subTest(name), self.refused(status):
                rand[name](*arguments)
        self.assertEqual(asked("i4", rand.GetVersion) // 1000, asked("i4", rand.GetProperty, 0))


if __name__ == "__main__":
    unittest.main()

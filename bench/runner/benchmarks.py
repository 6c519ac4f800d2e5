"""Each benchmark's inputs, launches and reference result.

The small size stays in a CPU's caches; the large one leaves them, or computes for milliseconds.
"""

import hashlib
import math
import zlib
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from .workload import Array, Benchmark, Expectation, Texture, Workload, launch

BENCHMARKS: list[Benchmark] = []

TILE = (16, 16)
STRIDING_THREADS = 128 * 256
CLOSE = 1e-5

Maker = Callable[[Generator, int], Workload]


def benchmark(
    small: int, large: int, cuda_only: bool = False, held_aside: bool = False
) -> Callable[[Maker], Maker]:
    def register(make: Maker) -> Maker:
        sizes = {"small": small, "large": large}
        BENCHMARKS.append(Benchmark(make.__name__, sizes, make, cuda_only, held_aside))
        return make

    return register


def floats(random: Generator, *shape: int, low: float = 0, high: float = 1) -> Array:
    return low + (high - low) * random.random(shape, np.float32)


def zeros(*shape: int) -> Array:
    return np.zeros(shape, np.float32)


def wide(array: Array) -> Array:
    return array.astype(np.float64)


@benchmark(50_000, 8_000_000)
def vector_add(random: Generator, count: int) -> Workload:
    a, b, out = floats(random, count), floats(random, count), zeros(count)
    return Workload([launch("vector_add", count, 256, a, b, out, count)], [Expectation(out, a + b)])


@benchmark(100_000, 8_000_000)
def saxpy(random: Generator, count: int) -> Workload:
    x, y = floats(random, count), floats(random, count)
    step = launch("saxpy", STRIDING_THREADS, 256, 2.5, x, y, count)
    return Workload([step], [Expectation(y, 2.5 * x + y, CLOSE)])


@benchmark(30_000, 4_000_000)
def triad_f64(random: Generator, count: int) -> Workload:
    a, b, c = np.zeros(count), random.random(count), random.random(count)
    step = launch("triad_f64", count, 256, a, b, c, np.float64(0.4), count)
    return Workload([step], [Expectation(a, b + 0.4 * c, 1e-14)])


@benchmark(20_000, 2_000_000)
def move_particles(random: Generator, count: int) -> Workload:
    positions, velocities = floats(random, count, 4), floats(random, count, 4, low=-1)
    moved = positions + velocities * np.array([0.125, 0.125, 0.125, 0], np.float32)
    moved[:, 1] = np.maximum(moved[:, 1], 0)
    step = launch("move_particles", count, 256, positions, velocities, 0.125, count)
    return Workload([step], [Expectation(positions, moved, CLOSE)])


@benchmark(250, 2500)
def transpose_naive(random: Generator, side: int) -> Workload:
    matrix, out = floats(random, side, side), zeros(side, side)
    step = launch("transpose_naive", (side, side), TILE, matrix, out, side, side)
    return Workload([step], [Expectation(out, matrix.T)])


@benchmark(256, 2560)
def transpose_tiled(random: Generator, side: int) -> Workload:
    matrix, out = floats(random, side, side), zeros(side, side)
    step = launch("transpose_tiled", (side, side // 4), (32, 8), matrix, out, side, side)
    return Workload([step], [Expectation(out, matrix.T)])


@benchmark(256, 2800)
def stencil_2d(random: Generator, side: int) -> Workload:
    grid, out = floats(random, side, side), zeros(side, side)
    inner = (grid[1:-1, :-2] + grid[1:-1, 2:] + grid[:-2, 1:-1] + grid[2:, 1:-1]) / 4
    step = launch("stencil_2d", (side, side), TILE, grid, out, side, side)
    return Workload([step], [Expectation(out, np.pad(inner, 1), CLOSE)])


@benchmark(48, 192)
def stencil_3d(random: Generator, side: int) -> Workload:
    cube, out = floats(random, side, side, side), zeros(side, side, side)
    heat = 0.4 * cube
    for axis in range(3):
        heat += 0.1 * (np.roll(cube, 1, axis) + np.roll(cube, -1, axis))
    step = launch("stencil_3d", (side, side), (32, 8), cube, out, side)
    return Workload([step], [Expectation(out, np.pad(heat[1:-1, 1:-1, 1:-1], 1), CLOSE)])


@benchmark(128, 1000)
def convolution_2d(random: Generator, side: int) -> Workload:
    image, weights, out = floats(random, side, side), floats(random, 5, 5), zeros(side, side)
    windows = sliding_window_view(np.pad(image, 2, "edge"), (side, side))
    step = launch("convolution_2d", (side, side), TILE, image, weights, out, side, side, 2)
    return Workload([step], [Expectation(out, np.einsum("ji,jiyx->yx", weights, windows), CLOSE)])


@benchmark(1 << 16, 1 << 22)
def convolution_shared(random: Generator, count: int) -> Workload:
    signal, out = floats(random, count), zeros(count)
    smooth = np.convolve(signal, [math.comb(8, k) / 256 for k in range(9)], "same")
    step = launch("convolution_shared", count, 256, signal, out, count)
    return Workload([step], [Expectation(out, smooth, CLOSE)])


@benchmark(1 << 16, 1 << 22)
def reduce_sum(random: Generator, count: int) -> Workload:
    values, sums = floats(random, count), zeros(count // 256)
    step = launch("reduce_sum", count, 256, values, sums, count)
    return Workload([step], [Expectation(sums, values.reshape(-1, 256).sum(1, np.float64), CLOSE)])


@benchmark(1 << 17, 1 << 23)
def dot_product(random: Generator, count: int) -> Workload:
    a, b, sums = floats(random, count), floats(random, count), zeros(STRIDING_THREADS // 256)
    step = launch("dot_product", STRIDING_THREADS, 256, a, b, sums, count)
    reference = (a * b).reshape(-1, sums.size, 256).sum((0, 2), np.float64)
    return Workload([step], [Expectation(sums, reference, CLOSE)])


@benchmark(50_000, 2_000_000)
def scan(random: Generator, count: int) -> Workload:
    def scan_into(values: Array, out: Array) -> Workload:
        totals = np.zeros(-(-values.size // 256), np.int32)
        steps = [launch("scan_blocks", values.size, 256, values, out, totals, values.size)]
        if totals.size > 1:
            offsets = np.zeros_like(totals)
            steps += scan_into(totals, offsets).launches
            steps.append(launch("scan_offsets", values.size, 256, out, offsets, values.size))
        return Workload(steps, [Expectation(out, values.cumsum())])

    return scan_into(random.integers(0, 100, count, np.int32), np.zeros(count, np.int32))


def matrix_product(kernel: str, random: Generator, side: int) -> Workload:
    a, b, c = floats(random, side, side), floats(random, side, side), zeros(side, side)
    step = launch(kernel, (side, side), TILE, a, b, c, side)
    return Workload([step], [Expectation(c, wide(a) @ wide(b), CLOSE)])


@benchmark(100, 500)
def matmul_naive(random: Generator, side: int) -> Workload:
    return matrix_product("matmul_naive", random, side)


@benchmark(128, 512)
def matmul_tiled(random: Generator, side: int) -> Workload:
    return matrix_product("matmul_tiled", random, side)


@benchmark(128, 768, cuda_only=True)
def matmul_mma(random: Generator, side: int) -> Workload:
    a, b = floats(random, 2, side, side, low=-1).astype(np.float16)
    c = zeros(side, side)
    step = launch("matmul_mma", (side // 2, side // 16), (32, 4), a, b, c, side)
    return Workload([step], [Expectation(c, wide(a) @ wide(b).T, CLOSE)])


@benchmark(20_000, 1_000_000, cuda_only=True)
def filter_f16(random: Generator, count: int) -> Workload:
    samples = floats(random, count + 15, 2, low=-1).astype(np.float16)
    taps = floats(random, 16, 2, low=-1).astype(np.float16)
    out = np.zeros((count, 2), np.float16)
    reference = out
    for tap, weights in enumerate(wide(taps)):
        reference = (samples[tap : tap + count] * weights + reference).astype(np.float16)
    step = launch("filter_f16", count, 256, samples, taps, out, count)
    return Workload([step], [Expectation(out, reference)])


@benchmark(500, 3500)
def matvec_rows(random: Generator, side: int) -> Workload:
    matrix, x, y = floats(random, side, side), floats(random, side), zeros(side)
    step = launch("matvec_rows", side, 128, matrix, x, y, side)
    return Workload([step], [Expectation(y, matrix @ x, CLOSE)])


@benchmark(500, 3500)
def matvec_columns(random: Generator, side: int) -> Workload:
    matrix, x, y = floats(random, side, side), floats(random, side), zeros(side)
    step = launch("matvec_columns", side, 128, matrix, x, y, side)
    return Workload([step], [Expectation(y, x @ matrix, CLOSE)])


@benchmark(5_000, 300_000)
def sparse_matvec(random: Generator, rows: int) -> Workload:
    starts = np.pad(random.integers(4, 29, rows).cumsum(), (1, 0)).astype(np.int32)
    columns = random.integers(0, rows, starts[-1], np.int32)
    values, x, y = floats(random, columns.size), floats(random, rows), zeros(rows)
    step = launch("sparse_matvec", rows, 128, starts, columns, values, x, y, rows)
    return Workload([step], [Expectation(y, np.add.reduceat(values * x[columns], starts[:-1]), CLOSE)])


@benchmark(200_000, 8_000_000)
def histogram_shared(random: Generator, count: int) -> Workload:
    data, bins = random.integers(0, 256, count, np.uint8), np.zeros(256, np.int32)
    step = launch("histogram_shared", STRIDING_THREADS, 256, data, bins, count)
    return Workload([step], [Expectation(bins, np.bincount(data, minlength=bins.size))])


@benchmark(30_000, 1_000_000)
def histogram_global(random: Generator, count: int) -> Workload:
    values, bins = floats(random, count), np.zeros(4096, np.int32)
    reference = np.bincount((values * bins.size).astype(np.int32), minlength=bins.size)
    step = launch("histogram_global", count, 256, values, bins, bins.size, count)
    return Workload([step], [Expectation(bins, reference)])


@benchmark(1 << 13, 1 << 19)
def bitonic_sort(random: Generator, count: int) -> Workload:
    keys, out = random.integers(-(10**9), 10**9, count, np.int32), np.zeros(count, np.int32)
    step = launch("bitonic_sort", count, 256, keys, out)
    return Workload([step], [Expectation(out, np.sort(keys.reshape(-1, 256)))])


@benchmark(10_000, 400_000)
def binary_search(random: Generator, count: int) -> Workload:
    table, keys = (
        np.sort(random.integers(0, 10**9, count, np.int32)),
        random.integers(0, 10**9, count, np.int32),
    )
    places = np.zeros(count, np.int32)
    step = launch("binary_search", count, 256, table, count, keys, places, count)
    return Workload([step], [Expectation(places, np.searchsorted(table, keys))])


@benchmark(128, 768)
def mandelbrot(_: Generator, side: int) -> Workload:
    limit = 200
    axis = 3 * np.arange(side) / side
    c = ((axis - 2) + 1j * (axis[:, None] - 1.5)).ravel()
    z, pixels, reference = np.zeros_like(c), np.arange(c.size), np.full(c.size, limit)
    for count in range(1, limit):
        z = z * z + c
        inside = z.real**2 + z.imag**2 <= 4
        reference[pixels[~inside]] = count
        z, c, pixels = z[inside], c[inside], pixels[inside]
    steps = np.zeros(side * side, np.int32)
    step = launch("mandelbrot", (side, side), TILE, steps, side, limit)
    return Workload([step], [Expectation(steps, reference, outliers=0.003)])


@benchmark(5_000, 200_000)
def nearest_centre(random: Generator, count: int) -> Workload:
    points, centres, labels = floats(random, 12, count), floats(random, 16, 12), np.zeros(count, np.int32)
    distances = (wide(centres) ** 2).sum(1)[:, None] - 2 * wide(centres) @ wide(points)
    step = launch("nearest_centre", count, 256, points, centres, labels, count, *centres.shape)
    return Workload([step], [Expectation(labels, distances.argmin(0), outliers=1e-4)])


def squared_distances(points: Array) -> Array:
    """Between all pairs of rows."""
    lengths = (points**2).sum(1)
    squared: Array = lengths[:, None] + lengths - 2 * points @ points.T
    return squared


@benchmark(512, 4096)
def nbody(random: Generator, count: int) -> Workload:
    bodies, out = floats(random, count, 4), zeros(count, 4)
    places = wide(bodies[:, :3])
    softened = squared_distances(places) + 0.01
    pulls = bodies[:, 3] / (softened * np.sqrt(softened))
    reference = np.pad(pulls @ places - pulls.sum(1)[:, None] * places, ((0, 0), (0, 1)))
    return Workload([launch("nbody", count, 256, bodies, out, count)], [Expectation(out, reference, 1e-4)])


@benchmark(8, 14)
def lennard_jones_f64(random: Generator, side: int) -> Workload:
    count, cutoff_squared = side**3, 6.25
    atoms = 1.1 * np.indices((side,) * 3).reshape(3, count) + 0.1 * random.random((3, count))
    squared = squared_distances(atoms.T)
    np.fill_diagonal(squared, np.inf)
    own, other = np.nonzero(squared < cutoff_squared)
    near = squared[own, other]
    energies = np.zeros(count)
    step = launch("lennard_jones_f64", count, 128, *atoms, energies, np.float64(cutoff_squared), count)
    return Workload([step], [Expectation(energies, np.bincount(own, 4 * (near**-6 - near**-3)), 1e-10)])


@benchmark(10_000, 500_000)
def black_scholes(random: Generator, count: int) -> Workload:
    prices, strikes = floats(random, count, low=5, high=30), floats(random, count, low=1, high=100)
    years, calls, puts = floats(random, count, low=0.25, high=10), zeros(count), zeros(count)
    rate, volatility = 0.02, 0.3

    def normal(d: Array) -> Array:
        return np.array([math.erfc(x) / 2 for x in (-d / math.sqrt(2)).tolist()])

    spread = volatility * np.sqrt(wide(years))
    d = (np.log(wide(prices) / strikes) + (rate + volatility**2 / 2) * years) / spread
    discounted = strikes * np.exp(-rate * wide(years))
    call = prices * normal(d) - discounted * normal(d - spread)
    step = launch("black_scholes", count, 128, prices, strikes, years, calls, puts, rate, volatility, count)
    return Workload(
        [step], [Expectation(calls, call, 1e-4), Expectation(puts, call - prices + discounted, 1e-4)]
    )


@benchmark(32, 2000)
def softmax(random: Generator, rows: int) -> Workload:
    width = 1000
    scores, out = floats(random, rows, width, low=-4, high=4), zeros(rows, width)
    weights = np.exp(wide(scores))
    step = launch("softmax", rows * 128, 128, scores, out, width)
    return Workload([step], [Expectation(out, weights / weights.sum(1)[:, None], CLOSE)])


@benchmark(30_000, 2_000_000)
def gelu(random: Generator, count: int) -> Workload:
    values, out = floats(random, count, low=-4, high=4), zeros(count)
    x = wide(values)
    reference = x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x)))
    return Workload([launch("gelu", count, 256, values, out, count)], [Expectation(out, reference, CLOSE)])


@benchmark(10_000, 1_000_000)
def box_muller(random: Generator, count: int) -> Workload:
    u, v, first, second = 1 - floats(random, count), floats(random, count), zeros(count), zeros(count)
    points = np.sqrt(-2 * np.log(wide(u))) * np.exp(2j * math.pi * wide(v))
    step = launch("box_muller", count, 256, u, v, first, second, count)
    return Workload([step], [Expectation(first, points.real, 1e-4), Expectation(second, points.imag, 1e-4)])


@benchmark(1 << 10, 1 << 15)
def monte_carlo(random: Generator, count: int) -> Workload:
    trials = 500
    seeds, hits = random.integers(1, 1 << 32, count, np.uint32), np.zeros(count, np.int32)
    state, reference = seeds.copy(), hits.copy()
    for _ in range(trials):
        state ^= state << 13
        state ^= state >> 17
        state ^= state << 5
        reference += (state & 0xFFF) ** 2 + (state >> 20) ** 2 < 1 << 24
    return Workload([launch("monte_carlo", count, 256, seeds, hits, trials)], [Expectation(hits, reference)])


@benchmark(4_000, 200_000)
def sha1(random: Generator, count: int) -> Workload:
    text = random.bytes(16 * count)
    digests = b"".join(hashlib.sha1(text[i : i + 16]).digest() for i in range(0, len(text), 16))
    messages, out = np.frombuffer(text, ">u4").astype(np.uint32), np.zeros(5 * count, np.uint32)
    step = launch("sha1", count, 256, messages, out, count)
    return Workload([step], [Expectation(out, np.frombuffer(digests, ">u4"))])


@benchmark(50_000, 4_000_000)
def hash_buckets(random: Generator, count: int) -> Workload:
    keys, buckets = random.integers(0, 1 << 64, count, np.uint64), np.zeros(count, np.uint32)
    mixed = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> 27) * np.uint64(0x94D049BB133111EB)
    step = launch("hash_buckets", count, 256, keys, buckets, 1_000_003, count)
    return Workload([step], [Expectation(buckets, (mixed ^ mixed >> 31).astype(np.uint32) % 1_000_003)])


@benchmark(180, 2160)
def rgb_to_grey(random: Generator, height: int) -> Workload:
    width = height * 16 // 9
    rgb, grey = random.integers(0, 256, (height, width, 3), np.uint8), np.zeros((height, width), np.uint8)
    thousandths = rgb @ np.array([299, 587, 114], np.int32)
    step = launch("rgb_to_grey", (width, height), TILE, rgb, grey, width, height)
    # One pixel in a thousand is a whole number, which f32 may miss from below.
    return Workload([step], [Expectation(grey, thousandths // 1000, outliers=0.001)])


@benchmark(180, 2160)
def sobel(random: Generator, height: int) -> Workload:
    width = height * 16 // 9
    image, out = random.integers(0, 128, (height, width), np.uint8), np.zeros((height, width), np.uint8)

    def slope(pixels: Array) -> Array:
        smooth = pixels[:-2] + 2 * pixels[1:-1] + pixels[2:]
        steepness: Array = np.abs(smooth[:, 2:] - smooth[:, :-2])
        return steepness

    signed = image.astype(np.int16)
    edges = np.minimum(slope(signed) + slope(signed.T).T, 255)
    step = launch("sobel", (width, height), TILE, image, out, width, height)
    return Workload([step], [Expectation(out, np.pad(edges, 1))])


@benchmark(256, 2048, cuda_only=True)
def rotate_texture(random: Generator, side: int) -> Workload:
    image, out = floats(random, side, side), zeros(side, side)
    cosine, sine = 239 / 256, 91 / 256  # Every position then has a weight of eight bits.
    v, u = np.indices((side, side)) - side // 2
    x, y = (
        np.clip(at + side // 2 - 0.5, 0, side - 1) for at in (u * cosine - v * sine, u * sine + v * cosine)
    )
    left, top, padded = x.astype(int), y.astype(int), np.pad(image, (0, 1))
    upper, lower = (
        padded[row, left] * (1 - x % 1) + padded[row, left + 1] * (x % 1) for row in (top, top + 1)
    )
    step = launch("rotate_texture", (side, side), TILE, Texture(image), out, side, cosine, sine)
    return Workload([step], [Expectation(out, upper * (1 - y % 1) + lower * (y % 1), CLOSE)])


@benchmark(16, 1024)
def max_pool(random: Generator, planes: int) -> Workload:
    side = 56
    values, out = floats(random, planes, side, side), zeros(planes, side // 2, side // 2)
    windows = sliding_window_view(np.pad(values, ((0, 0), (0, 1), (0, 1))), (3, 3), (1, 2))
    step = launch("max_pool", out.size, 512, values, out, side, side // 2, out.size)
    return Workload([step], [Expectation(out, windows[:, ::2, ::2].max((3, 4)))])


@benchmark(20_000, 1_000_000)
def graph_frontier(random: Generator, count: int) -> Workload:
    degrees = random.integers(1, 12, count)
    starts = np.pad(degrees.cumsum(), (1, 0)).astype(np.int32)
    edges, levels = random.integers(0, count, starts[-1], np.int32), random.integers(-3, 3, count, np.int32)
    reached, reference = np.zeros((2, count), np.int32)
    reference[edges[(levels == 2).repeat(degrees)]] = 1
    step = launch("graph_frontier", count, 512, starts, edges, levels, reached, 2, count)
    return Workload([step], [Expectation(reached, reference * (levels < 0))])


@benchmark(2, 128)
def batch_norm(random: Generator, batch: int) -> Workload:
    channels, area = 128, 14 * 14
    values, out = floats(random, batch, channels, area, low=-1), zeros(batch, channels, area)
    means, variances = floats(random, channels, 1, low=-1), floats(random, channels, 1, low=0.5)
    reference = np.maximum((wide(values) - means) / np.sqrt(wide(variances) + 1e-5), 0)
    step = launch("batch_norm", out.size, 256, values, means, variances, out, area, channels, out.size)
    return Workload([step], [Expectation(out, reference, CLOSE)])


@benchmark(1_000, 40_000)
def edit_distance(random: Generator, count: int) -> Workload:
    length = 24
    words, query = random.integers(0, 4, (count, length), np.uint8), random.integers(0, 4, length, np.uint8)
    row = [np.full(count, j) for j in range(length + 1)]
    for i in range(length):
        above, row = row, [np.full(count, i + 1)]
        for j in range(length):
            changed = above[j] + (words[:, i] != query[j])
            row.append(np.minimum(changed, np.minimum(above[j + 1], row[j]) + 1))
    distances = np.zeros(count, np.int32)
    step = launch("edit_distance", count, 128, words, query, distances, length, count)
    return Workload([step], [Expectation(distances, row[-1])])


@benchmark(1 << 11, 1 << 16)
def crc32(random: Generator, count: int) -> Workload:
    words = 24
    records, sums = random.integers(0, 1 << 32, (count, words), np.uint32), np.zeros(count, np.uint32)
    remainders = np.array([zlib.crc32(bytes([n]), 0xFFFFFFFF) ^ 0xFFFFFFFF for n in range(256)], np.uint32)
    reference = np.array([zlib.crc32(record.tobytes()) for record in records])
    step = launch("crc32", count, 256, records, remainders, sums, words)
    return Workload([step], [Expectation(sums, reference)])

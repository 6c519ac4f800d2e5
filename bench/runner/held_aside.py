"""Benchmarks that the compiler was not tuned on. Their mean says what to expect of a kernel not yet seen.

Once one has been profiled, or its code read, move it to benchmarks.py and write another in its place.
"""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from . import benchmarks
from .benchmarks import CLOSE, TILE, floats, wide, zeros
from .workload import Expectation, Workload, launch

benchmark = partial(benchmarks.benchmark, held_aside=True)


@benchmark(64, 4096)
def layer_norm(random: Generator, rows: int) -> Workload:
    width = 768
    values, out = floats(random, rows, width, low=-1), zeros(rows, width)
    gain, bias = floats(random, width), floats(random, width)
    centred = wide(values) - wide(values).mean(1)[:, None]
    reference = centred / np.sqrt(centred.var(1)[:, None] + 1e-5) * gain + bias
    step = launch("layer_norm", rows * 256, 256, values, gain, bias, out, width)
    return Workload([step], [Expectation(out, reference, CLOSE)])


@benchmark(112, 896)
def resize_bilinear(random: Generator, side: int) -> Workload:
    ratio = 1.625
    source = int(side * ratio)
    picture, out = random.integers(0, 256, (source, source, 3), np.uint8), zeros(3, side, side)
    at = np.arange(side) * ratio
    first, weight = at.astype(int), (at % 1)[:, None]
    reference = wide(picture.transpose(2, 0, 1)) / 255
    for _ in range(2):
        reference = (reference[:, first] * (1 - weight) + reference[:, first + 1] * weight).swapaxes(1, 2)
    step = launch("resize_bilinear", (side, side), (32, 8), picture, source, out, side, ratio)
    return Workload([step], [Expectation(out, reference, CLOSE)])


@benchmark(128, 4096)
def quantized_matvec(random: Generator, rows: int) -> Workload:
    words = 256
    weights = random.integers(0, 1 << 32, (rows, words), np.uint32)
    scales, x, y = floats(random, rows, words // 4), floats(random, words * 8), zeros(rows)
    nibbles = (weights[..., None] >> np.arange(0, 32, 4, dtype=np.uint32) & 15).reshape(rows, -1)
    step = launch("quantized_matvec", rows * 64, 64, weights, scales, x, y, words)
    return Workload([step], [Expectation(y, (nibbles - 8.0) * scales.repeat(32, 1) @ x, 1e-4)])


@benchmark(300, 10_000)
def count_triangles(random: Generator, count: int) -> Workload:
    offsets = np.arange(64)
    linked = random.random((count, len(offsets))) < random.uniform(0.05, 0.4, (count, 1))
    linked &= np.arange(count)[:, None] + offsets < count
    sources, steps = (each.astype(np.int32) for each in linked.nonzero())
    starts = np.pad(linked.sum(1).cumsum(), (1, 0)).astype(np.int32)
    targets, counts = sources + steps, np.zeros(len(sources), np.int32)
    shifted = np.pad(linked, ((0, 0), (0, len(offsets))))[sources[:, None], steps[:, None] + offsets]
    step = launch("count_triangles", len(counts), 128, starts, sources, targets, counts, len(counts))
    return Workload([step], [Expectation(counts, (shifted & linked[targets]).sum(1))])


@benchmark(96, 1000)
def lattice_boltzmann(random: Generator, side: int) -> Workload:
    cells, out = floats(random, 9, side, side, low=0.5), zeros(9, side, side)
    dy, dx = (np.indices((3, 3)) - 1).reshape(2, 9, 1, 1)
    f = wide(np.stack([np.roll(cells[k], (k // 3 - 1, k % 3 - 1), (0, 1)) for k in range(9)]))
    density = f.sum(0)
    u, v = (dx * f).sum(0) / density, (dy * f).sum(0) / density
    along, weight = 3 * (dx * u + dy * v), (4 - 3 * dx * dx) * (4 - 3 * dy * dy) / 36
    rest = weight * density * (1 + along + along**2 / 2 - 1.5 * (u * u + v * v))
    step = launch("lattice_boltzmann", (side, side), (32, 4), cells, out, side, 0.75)
    return Workload([step], [Expectation(out, f + 0.75 * (rest - f), CLOSE)])


@benchmark(96, 640)
def trace_spheres(random: Generator, side: int) -> Workload:
    count = 24
    spheres = floats(random, count, 4) * np.array([4, 4, 2, 0.4], np.float32)
    spheres += np.array([-2, -2, 4, 0.2], np.float32)
    centres, radii, image = wide(spheres[:, :3]), wide(spheres[:, 3]), zeros(side, side)
    y, x = np.indices((side, side)).reshape(2, -1) / side - 0.5
    rays = np.stack([x, y, np.ones_like(x)], 1) / np.sqrt(x * x + y * y + 1)[:, None]
    along = rays @ centres.T
    inside = along**2 - (centres**2).sum(1) + radii**2
    distances = np.where(inside < 0, 1e30, along - np.sqrt(np.abs(inside)))
    hit, nearest = distances.argmin(1), distances.min(1)
    lit = 0.2 + np.maximum((nearest * rays[:, 1] - centres[hit, 1]) / radii[hit], 0)
    step = launch("trace_spheres", (side, side), (8, 8), spheres, count, image, side)
    return Workload([step], [Expectation(image, np.where(nearest < 1e30, lit, 0.1), 1e-2, outliers=0.002)])


@benchmark(16, 1024)
def fft_shared(random: Generator, batch: int) -> Workload:
    signals, out = floats(random, batch, 1024, low=-1), zeros(batch, 1024)
    roots = np.exp(-2j * np.pi * np.arange(256) / 512).astype(np.complex64)
    reference = np.fft.fft(wide(signals).view(np.complex128)).view(np.float64)
    step = launch("fft_shared", batch * 256, 256, signals, roots, out)
    return Workload([step], [Expectation(out, reference, CLOSE)])


@benchmark(150, 1500)
def median_filter(random: Generator, side: int) -> Workload:
    image, out = random.integers(0, 1 << 16, (side, side), np.uint16), np.zeros((side, side), np.uint16)
    windows = sliding_window_view(np.pad(image, 1, "reflect"), (3, 3)).reshape(-1, 9)
    step = launch("median_filter", (side, side), TILE, image, out, side)
    return Workload([step], [Expectation(out, np.sort(windows)[:, 4])])


@benchmark(16, 1024)
def rotary_embedding(random: Generator, tokens: int) -> Workload:
    heads, pairs = 12, 32
    features, out = floats(random, tokens, heads, 2 * pairs, low=-1), zeros(tokens, heads, 2 * pairs)
    positions = random.integers(0, 512, tokens, np.int32)
    angles = positions[:, None, None] * 10000.0 ** (-np.arange(pairs) / pairs)
    reference = (wide(features).view(np.complex128) * np.exp(1j * angles)).view(np.float64)
    step = launch("rotary_embedding", tokens * 128, 128, features, positions, out, heads, pairs)
    return Workload([step], [Expectation(out, reference, 1e-3)])


@benchmark(50_000, 4_000_000)
def find_pattern(random: Generator, places: int) -> Workload:
    length = 12
    text, pattern = (
        random.integers(0, 4, places + length - 1, np.uint8),
        random.integers(0, 4, length, np.uint8),
    )
    matched = np.zeros(places, np.uint8)
    reference = np.logical_and.accumulate(sliding_window_view(text, length) == pattern, 1).sum(1)
    step = launch("find_pattern", places, 256, text, pattern, matched, length, places)
    return Workload([step], [Expectation(matched, reference)])


@benchmark(128, 8192)
def embedding_bag(random: Generator, bags: int) -> Workload:
    width = 128
    table, sums = floats(random, 8 * bags, width), zeros(bags, width)
    starts = np.pad(random.integers(1, 32, bags).cumsum(), (1, 0)).astype(np.int32)
    rows = random.integers(0, len(table), starts[-1], np.int32)
    step = launch("embedding_bag", bags * 64, 64, table, starts, rows, sums, width)
    return Workload([step], [Expectation(sums, np.add.reduceat(table[rows], starts[:-1]), CLOSE)])


@benchmark(30_000, 3_000_000)
def adam_step(random: Generator, count: int) -> Workload:
    gradients, means, weights = (floats(random, count, low=-1) for _ in range(3))
    squares, rate = floats(random, count, low=0.1), 0.125
    new_means = 0.9 * wide(means) + 0.1 * gradients
    new_squares = 0.999 * wide(squares) + 0.001 * wide(gradients) ** 2
    reference = weights - rate * new_means / (np.sqrt(new_squares) + 1e-8)
    step = launch("adam_step", count, 256, gradients, means, squares, weights, rate, count)
    return Workload([step], [Expectation(weights, reference, CLOSE)])

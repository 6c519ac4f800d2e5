"""What a benchmark is: launches on buffers, and what the buffers must hold afterwards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, int]


@dataclass
class Texture:
    """Floats that a kernel samples with a linear filter, clamped at the edges."""

    pixels: Array


# An array is a buffer, an int is 32 bits wide, and a float is an f32 unless it is a np.float64.
Argument = Array | Texture | int | float


@dataclass
class Launch:
    kernel: str
    grid: Shape
    block: Shape
    arguments: tuple[Argument, ...]


@dataclass
class Expectation:
    buffer: Array
    reference: Array
    tolerance: float = 0.0  # Of the reference's mean size plus the element's own.
    outliers: float = 0.0  # The share of elements that may differ, where one rounding can flip a decision.

    def problem(self, result: Array) -> str | None:
        reference = self.reference.ravel()
        if self.tolerance:
            size = np.abs(reference)
            right = np.abs(result - reference) <= self.tolerance * (size + size.mean())
        else:
            right = result == reference
        wrong = np.flatnonzero(~right)
        if wrong.size <= self.outliers * reference.size:
            return None
        first = wrong[0]
        return (
            f"{wrong.size} of {reference.size} elements are wrong; "
            f"element {first} is {result[first]}, not {reference[first]}"
        )


@dataclass
class Workload:
    launches: list[Launch]
    expectations: list[Expectation]


@dataclass
class Benchmark:
    name: str
    sizes: dict[str, int]
    make: Callable[[np.random.Generator, int], Workload]
    cuda_only: bool = False  # OpenCL has no twin of it, so it counts towards no mean.
    held_aside: bool = False  # The compiler was not tuned on it.


def launch(kernel: str, threads: int | Shape, block: int | Shape, *arguments: Argument) -> Launch:
    """A launch with enough blocks for that many threads."""
    width, height = (threads, 1) if isinstance(threads, int) else threads
    shape = (block, 1) if isinstance(block, int) else block
    return Launch(kernel, (-(-width // shape[0]), -(-height // shape[1])), shape, arguments)

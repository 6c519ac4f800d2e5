# conda: python=3.12 pip
# pip: numpy triton==3.9.0
# mypy: allow-untyped-decorators
"""Triton, which runs its own ptxas for a cubin, against NumPy. `Tensor` stands in for PyTorch."""

import ctypes
import unittest
from typing import Any

import numpy as np
import triton
import triton.language as tl
from numpy.typing import NDArray

random = np.random.default_rng(1)
cuda = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    if result := getattr(cuda, name)(*arguments):
        raise RuntimeError(f"{name} gave error {result}")


class Tensor:
    """A copy of an array on the device, with the two members that Triton asks of an argument."""

    def __init__(self, array: NDArray[Any]) -> None:
        triton.runtime.driver.active.get_current_stream(0)  # Makes a context current.
        self.dtype, self.shape = array.dtype, array.shape
        self.address, self.bytes = ctypes.c_void_p(), ctypes.c_size_t(array.nbytes)
        call("cuMemAlloc_v2", ctypes.byref(self.address), self.bytes)
        call("cuMemcpyHtoD_v2", self.address, array.ctypes, self.bytes)

    def data_ptr(self) -> int | None:
        return self.address.value

    def get(self) -> NDArray[Any]:
        array = np.empty(self.shape, self.dtype)
        call("cuMemcpyDtoH_v2", array.ctypes, self.address, self.bytes)
        return array


@triton.jit
def add(out: tl.tensor, a: tl.tensor, b: tl.tensor, size: tl.tensor, block: tl.constexpr) -> None:
    index = tl.program_id(0) * block + tl.arange(0, block)
    inside = index < size
    tl.store(out + index, tl.load(a + index, inside) + tl.load(b + index, inside), inside)


@triton.jit
def softmax(out: tl.tensor, rows: tl.tensor, width: tl.tensor, block: tl.constexpr) -> None:
    column = tl.arange(0, block)
    index = tl.program_id(0) * width + column
    row = tl.load(rows + index, column < width, -float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + index, weights / tl.sum(weights), column < width)


@triton.jit
def multiply(
    out: tl.tensor, a: tl.tensor, b: tl.tensor, depth: tl.tensor, width: tl.tensor, tile: tl.constexpr
) -> None:
    rows = (tl.program_id(0) * tile + tl.arange(0, tile))[:, None]
    columns = (tl.program_id(1) * tile + tl.arange(0, tile))[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, depth, 32):
        steps = start + tl.arange(0, 32)
        left = tl.load(a + rows * depth + steps[None, :], steps[None, :] < depth, 0)
        right = tl.load(b + steps[:, None] * width + columns, steps[:, None] < depth, 0)
        total = tl.dot(left, right, total)
    tl.store(out + rows * width + columns, total)


class Triton(unittest.TestCase):
    def test_add(self) -> None:
        a, b = random.standard_normal((2, 100_003), dtype=np.float32)
        out = Tensor(np.zeros_like(a))
        add[(triton.cdiv(a.size, 1024),)](out, Tensor(a), Tensor(b), a.size, 1024)
        np.testing.assert_array_equal(out.get(), a + b)

    def test_softmax(self) -> None:
        rows = random.standard_normal((67, 781), dtype=np.float32)
        out = Tensor(np.zeros_like(rows))
        softmax[(67,)](out, Tensor(rows), 781, 1024)
        np.testing.assert_allclose(out.get(), np.exp(rows) / np.exp(rows).sum(1, keepdims=True), rtol=1e-5)

    def multiplies(self, kind: type[np.floating[Any]]) -> None:
        # Both half precision and TF32, which Triton picks for float32, hold these exactly.
        a = (random.integers(-64, 64, (128, 112)) / 16).astype(kind)
        b = (random.integers(-64, 64, (112, 192)) / 16).astype(kind)
        out = Tensor(np.zeros((128, 192), np.float32))
        multiply[(2, 3)](out, Tensor(a), Tensor(b), 112, 192, 64)
        np.testing.assert_array_equal(out.get(), a.astype(float) @ b.astype(float))

    def test_matrix_product_of_halves(self) -> None:
        self.multiplies(np.float16)

    def test_matrix_product_of_floats(self) -> None:
        self.multiplies(np.float32)

# conda: python=3.12 pip
# pip: numpy<2.5 numba-cuda[cu13]==0.30.4 nvidia-ml-py
"""Numba-CUDA, which asks nvJitLink for cubins, against NumPy; and NVIDIA's Python binding of NVML."""

import math
import unittest
from typing import Any

import numpy as np
import pynvml
from numba import cuda, float32
from numpy.typing import NDArray

Array = NDArray[Any]

random = np.random.default_rng(1)
A, B = random.standard_normal((2, 96, 96), dtype=np.float32)
TILE = 16


def blend(out: Array, a: Array, b: Array) -> None:
    for index in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[index] = math.exp(a[index]) + math.sin(b[index])


def multiply(out: Array, a: Array, b: Array) -> None:
    left = cuda.shared.array((TILE, TILE), float32)
    right = cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        left[y, x] = a[row, start + x]
        right[y, x] = b[start + y, column]
        cuda.syncthreads()
        for step in range(TILE):
            total += left[y, step] * right[step, x]
        cuda.syncthreads()
    out[row, column] = total


def count(bins: Array, values: Array) -> None:
    index = cuda.grid(1)
    if index < values.size:
        cuda.atomic.add(bins, values[index], 1)


class Numba(unittest.TestCase):
    def test_elementwise(self) -> None:
        a, b = cuda.to_device(A.ravel()), cuda.to_device(B.ravel())
        for options in {}, {"lto": False}, {"lineinfo": True}, {"debug": True, "opt": False}:
            with self.subTest(options):
                out = cuda.device_array_like(a)
                cuda.jit(**options)(blend)[8, 128](out, a, b)
                np.testing.assert_allclose(out.copy_to_host(), (np.exp(A) + np.sin(B)).ravel(), atol=1e-5)

    def test_matrix_product(self) -> None:
        out = cuda.device_array_like(A)
        cuda.jit(multiply)[(6, 6), (TILE, TILE)](out, cuda.to_device(A), cuda.to_device(B))
        np.testing.assert_allclose(out.copy_to_host(), A @ B, atol=1e-4)

    def test_atomics(self) -> None:
        values = random.integers(0, 50, 10_007)
        bins = cuda.to_device(np.zeros(50, np.int32))
        cuda.jit(count).forall(values.size)(bins, cuda.to_device(values))
        np.testing.assert_array_equal(bins.copy_to_host(), np.bincount(values))

    def test_reduction(self) -> None:
        values = random.integers(-1000, 1000, 100_003)
        self.assertEqual(cuda.reduce(lambda a, b: a + b)(cuda.to_device(values)), values.sum())

    def test_linking_cuda_source(self) -> None:
        source = 'extern "C" __device__ int twice(float* out, float x) { *out = 2 * x; return 0; }'
        twice = cuda.declare_device("twice", "float32(float32)", link=cuda.CUSource(source))

        def kernel(values: Array) -> None:
            values[cuda.grid(1)] = twice(values[cuda.grid(1)])

        for lto in True, False:
            values = cuda.to_device(A.ravel())
            cuda.jit(lto=lto)(kernel)[96, 96](values)
            np.testing.assert_array_equal(values.copy_to_host(), 2 * A.ravel())

    def test_nvml_agrees_with_cuda(self) -> None:
        pynvml.nvmlInit()
        self.addCleanup(pynvml.nvmlShutdown)
        device, handle = cuda.get_current_device(), pynvml.nvmlDeviceGetHandleByIndex(0)
        self.assertEqual(pynvml.nvmlDeviceGetUUID(handle), device.uuid)
        self.assertEqual(pynvml.nvmlDeviceGetPciInfo(handle).bus, device.PCI_BUS_ID)
        for version in None, pynvml.nvmlMemory_v2:
            memory = pynvml.nvmlDeviceGetMemoryInfo(handle, version)
            self.assertEqual(memory.total, cuda.current_context().get_memory_info().total)
        with self.assertRaises(pynvml.NVMLError_NotSupported):
            pynvml.nvmlDeviceGetPowerUsage(handle)

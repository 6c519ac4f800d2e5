# conda: python=3.12 numpy pycuda=2025.1.2
"""PyCUDA, which runs nvcc for a cubin, against NumPy."""

import unittest

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import cumath, driver, gpuarray
from pycuda.compiler import DynamicSourceModule, SourceModule
from pycuda.elementwise import ElementwiseKernel
from pycuda.scan import InclusiveScanKernel

random = np.random.default_rng(1)
A, B = random.random((2, 100_003), dtype=np.float32)

TRANSPOSE = """
__constant__ float factor;
__global__ void transpose(float* out, const float* in, int rows, int columns) {
  __shared__ float tile[16][17];
  int x = blockIdx.x * 16, y = blockIdx.y * 16, i = threadIdx.x, j = threadIdx.y;
  if (x + i < columns && y + j < rows) tile[j][i] = factor * in[(y + j) * columns + x + i];
  __syncthreads();
  if (y + i < rows && x + j < columns) out[(x + j) * rows + y + i] = tile[i][j];
}
"""


class PyCuda(unittest.TestCase):
    def test_array_arithmetic(self) -> None:
        a, b = gpuarray.to_gpu(A), gpuarray.to_gpu(B)
        np.testing.assert_allclose((2 * a + cumath.sin(b)).get(), 2 * A + np.sin(B), rtol=1e-6)

    def test_elementwise_kernel(self) -> None:
        a = gpuarray.to_gpu(A)
        ElementwiseKernel("float* a, float* b", "a[i] = fmaxf(a[i], b[i])")(a, gpuarray.to_gpu(B))
        np.testing.assert_array_equal(a.get(), np.maximum(A, B))

    def test_reductions(self) -> None:
        a, b = gpuarray.to_gpu(A), gpuarray.to_gpu(B)
        self.assertEqual(gpuarray.max(a).get(), A.max())
        np.testing.assert_allclose(gpuarray.dot(a, b).get(), A.astype(float) @ B, rtol=1e-5)

    def test_scan(self) -> None:
        values = random.integers(0, 100, 100_003, dtype=np.int32)
        scanned = InclusiveScanKernel(np.int32, "a + b")(gpuarray.to_gpu(values))
        np.testing.assert_array_equal(scanned.get(), values.cumsum())

    def transposes(self, module: SourceModule) -> None:
        matrix = A[: 50 * 70].reshape(50, 70)
        result = np.empty((70, 50), np.float32)
        driver.memcpy_htod(module.get_global("factor")[0], np.float32(3))
        arguments = driver.Out(result), driver.In(matrix), np.int32(50), np.int32(70)
        module.get_function("transpose")(*arguments, block=(16, 16, 1), grid=(5, 4))
        np.testing.assert_array_equal(result, 3 * matrix.T)

    def test_source_module(self) -> None:
        self.transposes(SourceModule(TRANSPOSE))

    def test_linked_module(self) -> None:
        self.transposes(DynamicSourceModule(TRANSPOSE))

    def test_pinned_memory_on_a_stream(self) -> None:
        stream, pinned = driver.Stream(), driver.pagelocked_empty_like(A)
        pinned[:] = A
        cumath.sqrt(gpuarray.to_gpu_async(pinned, stream=stream), stream=stream).get_async(stream, pinned)
        stream.synchronize()
        np.testing.assert_array_equal(pinned, np.sqrt(A))

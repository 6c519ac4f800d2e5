# conda: python=3.12 pip
# pip: numpy cupy-cuda13x==14.3.0 nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96
"""CuPy, which asks NVRTC for cubins and brings CUB and Thrust as PTX, against NumPy."""

import unittest
from collections.abc import Callable
from typing import Any

import cupy as cp
import numpy as np
from numpy.typing import NDArray

random = np.random.default_rng(1)
A, B = random.standard_normal((2, 301, 333), dtype=np.float32)
INTEGERS = random.integers(-1000, 1000, 100_003)

WARP_SUMS = """
template <typename T> __global__ void warp_sums(const T* in, T* out) {
  T sum = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) atomicAdd(out + blockIdx.x, sum);
}
"""


class CuPy(unittest.TestCase):
    def agree(self, function: Callable[..., Any], *arrays: NDArray[Any], tolerance: float = 0) -> None:
        """`function` takes the module, CuPy or NumPy, and its arrays."""
        actual = function(cp, *map(cp.asarray, arrays)).get()
        np.testing.assert_allclose(actual, function(np, *arrays), rtol=tolerance, atol=tolerance)

    def test_elementwise(self) -> None:
        self.agree(lambda xp, a, b: xp.where(a > b, a * b, a / b), A, B)
        self.agree(lambda xp, a, b: xp.exp(a) * xp.tanh(b[0]) + xp.sin(a[::-1]), A, B, tolerance=1e-5)
        self.agree(lambda xp, values: values // 7 + values % 13, INTEGERS)

    def test_other_types(self) -> None:
        self.agree(lambda xp, a, b: a + b, A.astype(np.float16), B.astype(np.float16))
        self.agree(lambda xp, a: xp.log(xp.exp(a) + 2), A + 1j * B.astype(float), tolerance=1e-12)

    def test_indexing(self) -> None:
        self.agree(lambda xp, a: a[a > 0.5], A)
        self.agree(lambda xp, a, rows: xp.concatenate([a.T[rows], a.T]), A, INTEGERS[:50] % 333)

    def test_reductions(self) -> None:
        self.agree(lambda xp, values: values.sum(), INTEGERS)
        self.agree(lambda xp, a: a.argmax(), A)
        for axis in 0, 1:
            self.agree(lambda xp, a, axis=axis: a.max(axis), A)
            self.agree(lambda xp, a, axis=axis: a.std(axis), A, tolerance=1e-5)

    def test_scans_and_histograms(self) -> None:
        self.agree(lambda xp, values: values.cumsum(), INTEGERS)
        self.agree(lambda xp, values: xp.bincount(values + 1000), INTEGERS)

    def test_sorting(self) -> None:
        self.agree(lambda xp, a: xp.sort(a.ravel()), A)
        self.agree(lambda xp, a: xp.sort(a, axis=1), A)
        self.agree(lambda xp, values: xp.argsort(values, kind="stable"), INTEGERS)
        self.agree(lambda xp, values: xp.unique(values), INTEGERS)

    def test_kernel_classes(self) -> None:
        a, b = cp.asarray(A), cp.asarray(B)
        distance = cp.ElementwiseKernel("T a, T b", "T c", "c = abs(a - b)", "distance")
        np.testing.assert_array_equal(distance(a, b).get(), abs(A - B))
        norm = cp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "length")
        np.testing.assert_allclose(norm(a, axis=1).get(), np.linalg.norm(A, axis=1), rtol=1e-5)

    def test_raw_kernel(self) -> None:
        values = INTEGERS[: 100 * 256].astype(np.int32)
        for options in (), ("-lineinfo",), ("-G",), ("-rdc=true",):
            with self.subTest(options):
                module = cp.RawModule(code=WARP_SUMS, options=options, name_expressions=["warp_sums<int>"])
                sums = cp.zeros(100, np.int32)
                module.get_function("warp_sums<int>")((100,), (256,), (cp.asarray(values), sums))
                np.testing.assert_array_equal(sums.get(), values.reshape(100, 256).sum(axis=1))

    def test_graph_on_a_stream(self) -> None:
        a = cp.asarray(A)
        a *= 2
        cp.cuda.Device().synchronize()
        with cp.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            a *= 2
            graph = stream.end_capture()
            graph.launch()
            graph.launch()
            np.testing.assert_array_equal(a.get(), 8 * A)

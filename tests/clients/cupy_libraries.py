# conda: python=3.12 pip
# pip: scipy cupy-cuda13x==14.3.0 nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-nvjitlink<14
"""The parts of CuPy that call the maths libraries, against NumPy and SciPy. None of NVIDIA's is installed."""

import itertools
import unittest

import cupy as cp
import cupyx.scipy.fft
import cupyx.scipy.linalg
import cupyx.scipy.sparse.linalg
import numpy as np
import scipy

random = np.random.default_rng(1)
TYPES = np.float32, np.complex128


def numbers(dtype, *shape):
    values = random.standard_normal(shape)
    return (values + 1j * random.standard_normal(shape) if np.dtype(dtype).kind == "c" else values).astype(
        dtype
    )


def to_device(value):
    if not scipy.sparse.issparse(value):
        return cp.asarray(value)
    return getattr(cupyx.scipy.sparse, value.format + "_matrix")(value)


def to_dense(value):
    value = value.get() if hasattr(value, "get") else value
    return value.toarray() if scipy.sparse.issparse(value) else value


class Agreement(unittest.TestCase):
    def agree(self, function, *arrays, modules=(cp, np)):
        """`function` takes a module, CuPy's or its twin, and its arrays."""
        with self.subTest(line=function.__code__.co_firstlineno, shape=arrays[0].shape, type=arrays[0].dtype):
            actual = to_dense(function(modules[0], *map(to_device, arrays)))
            expected = to_dense(
                function(modules[1], *(each.astype(np.result_type(each.dtype, float)) for each in arrays))
            )
            tolerance = np.finfo(arrays[0].dtype).eps ** 0.7 * abs(expected).max()
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)

    def agree_with_scipy(self, function, *arrays):
        self.agree(function, *arrays, modules=(cupyx.scipy, scipy))


class Dense(Agreement):
    def test_matmul(self):
        for dtype in np.float16, *TYPES:
            a, b = numbers(dtype, 3, 65, 47), numbers(dtype, 47, 33)
            self.agree(lambda xp, a, b: a[0] @ b, a, b)
            self.agree(lambda xp, a, b: a @ b, a, b)
            self.agree(lambda xp, a: a @ a.swapaxes(1, 2), a)
            self.agree(lambda xp, a, b: a[1].dot(b[:, 0]), a, b)
            self.agree(lambda xp, a, b: xp.einsum("bij,jk->kb", a, b), a, b)

    def test_fft(self):
        for dtype, shape in itertools.product(TYPES, [(1000,), (7, 131), (12, 20, 32)]):
            a = numbers(dtype, *shape)
            self.agree(lambda xp, a: xp.fft.fft(a), a)
            self.agree(lambda xp, a: xp.fft.ifft(a, axis=0), a)
            self.agree(lambda xp, a: xp.fft.fftn(a), a)
            self.agree(lambda xp, a: xp.fft.rfftn(a.real), a)
            self.agree(lambda xp, a: xp.fft.irfftn(a), a)
            self.agree_with_scipy(lambda xp, a: xp.fft.dct(a.real), a)
        self.agree(lambda xp, a: xp.fft.fftn(a, axes=(0, 1)), a)

    def test_linalg(self):
        for dtype in TYPES:
            tall, square = numbers(dtype, 40, 23), numbers(dtype, 4, 23, 23) + 9 * np.eye(23, dtype=dtype)
            positive = square @ square.conj().swapaxes(1, 2)
            for one in slice(None), 0:
                self.agree(lambda xp, a: xp.linalg.inv(a), square[one])
                self.agree(lambda xp, a, b: xp.linalg.solve(a, b), square[one], positive[one])
                self.agree(lambda xp, a: xp.linalg.slogdet(a)[1], square[one])
                self.agree(lambda xp, a: xp.linalg.cholesky(a), positive[one])
                self.agree(lambda xp, a: xp.linalg.eigvalsh(a), positive[one])
                self.agree(
                    lambda xp, a: (r := xp.linalg.eigh(a))[1] * r[0][..., None, :] - a @ r[1] + a,
                    positive[one],
                )
                self.agree(lambda xp, a: (r := xp.linalg.svd(a))[0] * r[1][..., None, :] @ r[2], square[one])
                self.agree(lambda xp, a: xp.matmul(*xp.linalg.qr(a)), square[one])
            self.agree(lambda xp, a: xp.linalg.svd(a.T, compute_uv=False), tall)
            self.agree(lambda xp, a: xp.linalg.pinv(a), tall)
            self.agree(lambda xp, a: xp.linalg.lstsq(a[:, 2:], a[:, :2], rcond=None)[0], tall)
            self.agree(lambda xp, a: xp.abs(xp.linalg.eigvals(a)).max(), square[0])
            self.agree_with_scipy(lambda xp, a: xp.linalg.lu_solve(xp.linalg.lu_factor(a), a.T), square[0])
            self.agree_with_scipy(lambda xp, a: xp.linalg.solve_triangular(a, a.T, lower=True), square[0])

    def test_random(self):
        cp.random.seed(1)
        generator = cp.random.default_rng(1)
        for values, law in (
            (cp.random.rand(20001), scipy.stats.uniform()),
            (cp.random.randn(20001, dtype=np.float32), scipy.stats.norm()),
            (cp.random.lognormal(0, 0.5, 20001), scipy.stats.lognorm(0.5)),
            (cp.random.gamma(2.5, size=20001), scipy.stats.gamma(2.5)),
            (cp.random.randint(0, 10**6, 20001), scipy.stats.uniform(0, 10**6)),
            (generator.standard_normal(20001), scipy.stats.norm()),
        ):
            self.assertGreater(scipy.stats.kstest(values.get(), law.cdf).pvalue, 1e-4, law.dist.name)
        draws = [cp.random.RandomState(seed).rand(9).tolist() for seed in (5, 5, 6)]
        self.assertTrue(draws[0] == draws[1] != draws[2])


class Sparse(Agreement):
    def matrix(self, dtype, rows, columns, form="csr"):
        return scipy.sparse.coo_matrix(
            numbers(dtype, rows, columns) * (random.random((rows, columns)) < 0.1)
        ).asformat(form)

    def test_products(self):
        for dtype, form in itertools.product(TYPES, ("csr", "csc", "coo")):
            a, b, dense = (
                self.matrix(dtype, 60, 45, form),
                self.matrix(dtype, 45, 70, form),
                numbers(dtype, 45, 9),
            )
            self.agree(lambda xp, a, x: a @ x[:, 0], a, dense)
            self.agree(lambda xp, a, x: a @ x, a, dense)
            self.agree(lambda xp, a, x: x.T @ a.T, a, dense)
            self.agree(lambda xp, a, b: a @ b, a, b)
            self.agree(lambda xp, a, b: a - 2 * b.tocsr()[:, :60].T, a, b)
            self.agree(lambda xp, a: a.sum(axis=0), a)

    def test_conversions(self):
        for dtype, form in itertools.product(TYPES, ("csr", "csc", "coo")):
            a = self.matrix(dtype, 60, 45, form)
            self.agree(lambda xp, a: a.tocsc().tocoo().tocsr().toarray(), a)
            self.agree_with_scipy(
                lambda xp, a, form=form: getattr(xp.sparse, form + "_matrix")(a), a.toarray()
            )

    def test_solvers(self):
        for dtype in TYPES:
            a, b = self.matrix(dtype, 80, 80), numbers(dtype, 80)
            a = (a + a.conj().T + 12 * scipy.sparse.eye(80, dtype=dtype)).tocsr()
            self.agree_with_scipy(
                lambda xp, a, b: xp.sparse.linalg.spsolve_triangular(a, b),
                scipy.sparse.tril(a, format="csr"),
                b,
            )
            self.agree_with_scipy(lambda xp, a, b: xp.sparse.linalg.cg(a, b, rtol=1e-14, maxiter=60)[0], a, b)
            self.agree_with_scipy(lambda xp, a, b: xp.sparse.linalg.splu(a.tocsc()).solve(b), a, b)
            self.agree_with_scipy(lambda xp, a, b: xp.sparse.linalg.spsolve(a, b), a, b)

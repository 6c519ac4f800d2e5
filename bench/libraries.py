"""Times the maths libraries beside OpenBLAS, SciPy and NumPy, under `anywarp run`: libraries.py [WORD...]"""

import ctypes as c
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

Call = Callable[[], Any]

# Of C, and then the depth; and whether A is transposed.
PRODUCTS = [
    (16, 16, 16, 0),
    (64, 64, 64, 0),
    (200, 200, 200, 0),
    (1000, 1000, 1000, 0),
    (2048, 2048, 2048, 0),
]
PRODUCTS += [
    (4096, 1, 4096, 0),
    (4096, 1, 4096, 1),
    (4096, 8, 4096, 1),
    (32, 32, 65536, 1),
    (4096, 4096, 16, 0),
]
# A batch, and then each signal's sizes.
TRANSFORMS = [(1, 64), (1, 1024), (1, 10007), (1, 65536), (1, 1 << 20), (1, 1000000), (4096, 16), (4096, 64)]
TRANSFORMS_OF_MORE = [(1000, 1000), (1024, 1024), (500, 127), (1, 64, 64), (1, 1080, 1920), (1, 96, 96, 96)]

driver, blas, fft = c.CDLL("libcuda.so.1"), c.CDLL("libcublas.so.13"), c.CDLL("libcufft.so.12")
solver, sparse, rand = c.CDLL("libcusolver.so.12"), c.CDLL("libcusparse.so.12"), c.CDLL("libcurand.so.10")
openblas = c.CDLL(str(next((Path(np.__file__).parents[1] / "numpy.libs").glob("libscipy_openblas*"))))
random = np.random.default_rng(1)


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"a call gave {status}")


def created(function: Callable[..., int]) -> c.c_void_p:
    check(function(c.byref(made := c.c_void_p())))
    return made


handle, device_handle = created(blas.cublasCreate_v2), created(blas.cublasCreate_v2)
check(blas.cublasSetPointerMode_v2(device_handle, 1))
solver_handle, sparse_handle = created(solver.cusolverDnCreate), created(sparse.cusparseCreate)


class OnDevice:
    def __init__(self, values: NDArray[Any]) -> None:
        self.host, self._as_parameter_ = values, c.c_void_p()
        check(driver.cuMemAlloc_v2(c.byref(self._as_parameter_), c.c_size_t(values.nbytes)))
        check(driver.cuMemcpyHtoD_v2(self, values.ctypes, c.c_size_t(values.nbytes)))

    def get(self) -> NDArray[Any]:
        values = np.empty_like(self.host)
        check(driver.cuMemcpyDtoH_v2(values.ctypes, self, c.c_size_t(values.nbytes)))
        return values

    def __del__(self) -> None:
        driver.cuMemFree_v2(self)


# Our call, its result if the peer's must equal it, and the peer's call.
Contest = tuple[Call, OnDevice | None, Call]


@dataclass
class Case:
    name: str
    make: Callable[[], Contest]


def numbers(dtype: str, *shape: int) -> NDArray[Any]:
    values = random.standard_normal((*shape, 2 if dtype[0] == "c" else 1))
    return values.view("c16" if dtype[0] == "c" else "f8")[..., 0].astype(dtype)


def product(letter: str, m: int, n: int, k: int, turns: int) -> Contest:
    dtype, scalar = ("f4", c.c_float) if letter == "S" else ("f8", c.c_double)
    a, b, result = (OnDevice(numbers(dtype, size)) for size in (m * k, k * n, m * n))
    lda, one, zero = k if turns else m, scalar(1), scalar(0)
    ours = partial(
        blas[f"cublas{letter}gemm_v2"],
        handle,
        turns,
        0,
        m,
        n,
        k,
        c.byref(one),
        a,
        lda,
        b,
        k,
        c.byref(zero),
        result,
        m,
    )
    pa, pb, pc = (each.host.ctypes.data_as(c.c_void_p) for each in (a, b, result))
    # 102 is by columns, and 111 and 112 are plain and transposed.
    if n == 1:
        name, arguments = "gemv", [102, 111 + turns, lda, m + k - lda, one, pa, lda, pb, 1, zero, pc, 1]
    else:
        name, arguments = "gemm", [102, 111 + turns, 111, m, n, k, one, pa, lda, pb, k, zero, pc, m]
    wide = [c.c_int64(each) if isinstance(each, int) else each for each in arguments]
    theirs = partial(openblas[f"scipy_cblas_{letter.lower()}{name}64_"], *wide)
    return ours, result, lambda: (theirs(), result.host)[1]


def transform(kind: str, shape: tuple[int, ...]) -> Contest:
    dtype, code = {"C2C": ("c8", 0x29), "Z2Z": ("c16", 0x69), "R2C": ("f4", 0x2A)}[kind]
    source, plan, rank = OnDevice(numbers(dtype, *shape)), c.c_int(), len(shape) - 1
    if rank == 1:
        theirs = partial(scipy.fft.rfft if kind == "R2C" else scipy.fft.fft, source.host)
    else:
        theirs = partial(scipy.fft.rfftn if kind == "R2C" else scipy.fft.fftn, source.host[0])
    result = OnDevice(np.zeros_like(theirs()))
    check(
        fft.cufftPlanMany(
            c.byref(plan), rank, (c.c_int * rank)(*shape[1:]), None, 1, 0, None, 1, 0, code, shape[0]
        )
    )
    return partial(fft[f"cufftExec{kind}"], plan, source, result, -1), result, theirs


def vectors(name: str, size: int) -> Contest:
    x, y, scalar = OnDevice(numbers("f4", size)), OnDevice(numbers("f4", size)), OnDevice(np.zeros(1, "f4"))
    if name == "axpy":
        ours = partial(blas.cublasSaxpy_v2, handle, size, c.byref(c.c_float(0.5)), x, 1, y, 1)
        return ours, y, partial(scipy.linalg.blas.saxpy, x.host, y.host, a=0.5)
    others = (y, 1) if name == "dot" else ()
    theirs = partial(getattr(scipy.linalg.blas, "s" + name), x.host, *(each.host for each in others[:1]))
    return partial(blas[f"cublasS{name}_v2"], device_handle, size, x, 1, *others, scalar), scalar, theirs


def factorisation(name: str, size: int) -> Contest:
    """Both sides start by copying the matrix."""
    values = numbers("f8", size, size)
    a, copy = (OnDevice(values @ values.T + size * np.eye(size)) for _ in range(2))
    rest, info = OnDevice(np.zeros(size)), OnDevice(np.zeros(1, "i4"))
    arguments = {
        "getrf": (size, size, copy, size, info, rest),
        "syevd": (1, 0, size, copy, size, rest, info, 1),
    }

    def ours() -> object:
        driver.cuMemcpyDtoD_v2(copy, a, c.c_size_t(a.host.nbytes))
        return solver["cusolverDnD" + name](solver_handle, *arguments[name], info)

    theirs = getattr(scipy.linalg.lapack, "d" + name)
    return ours, copy if name == "getrf" else rest, lambda: theirs(a.host.T)[0].T


def sparse_product(size: int, each_row: int) -> Contest:
    count, wide = size * each_row, c.c_int64
    places = np.sort(random.integers(0, size, (size, each_row), "i4")).ravel()
    matrix = scipy.sparse.csr_array(
        (numbers("f4", count), places, np.arange(size + 1, dtype="i4") * each_row)
    )
    arrays = [OnDevice(each) for each in (matrix.indptr, places, matrix.data, *numbers("f4", 2, size))]
    a, x, y = c.c_void_p(), c.c_void_p(), c.c_void_p()
    check(sparse.cusparseCreateCsr(c.byref(a), wide(size), wide(size), wide(count), *arrays[:3], 2, 2, 0, 0))
    for vector, array in zip((x, y), arrays[3:], strict=True):
        check(sparse.cusparseCreateDnVec(c.byref(vector), wide(size), array, 0))
    one, zero = c.byref(c.c_float(1)), c.byref(c.c_float(0))
    ours = partial(sparse.cusparseSpMV, sparse_handle, 0, one, a, x, zero, y, 0, 0, None)
    return ours, arrays[4], lambda: matrix @ arrays[3].host


def random_numbers(name: str, size: int) -> Contest:
    values, generator = OnDevice(np.zeros(size, "f4")), c.c_void_p()
    check(rand.curandCreateGenerator(c.byref(generator), 100))
    shape = (c.c_float(0), c.c_float(1)) * (name == "Normal")
    ours = partial(rand["curandGenerate" + name], generator, values, c.c_size_t(size), *shape)
    theirs = random.standard_normal if name == "Normal" else random.random
    return ours, None, partial(theirs, size, np.float32, values.host)


def cases() -> Iterator[Case]:
    for letter in "SD":
        for m, n, k, turns in PRODUCTS:
            yield Case(f"{letter}gemm {'NT'[turns]}N {m}x{n}x{k}", partial(product, letter, m, n, k, turns))
    for kind in "C2C", "R2C", "Z2Z":
        for shape in *TRANSFORMS, *TRANSFORMS_OF_MORE:
            yield Case(
                f"fft {kind} {shape[0]} of {'x'.join(map(str, shape[1:]))}", partial(transform, kind, shape)
            )
    for size in 1000, 4_000_000:
        for name in "axpy", "dot", "nrm2":
            yield Case(f"other {name} {size}", partial(vectors, name, size))
        for name in "Uniform", "Normal":
            yield Case(f"other {name.lower()} {size}", partial(random_numbers, name, size))
        yield Case(f"other spmv {size // 10} rows of 10", partial(sparse_product, size // 10, 10))
    for size in 32, 1000:
        for name in "getrf", "syevd":
            yield Case(f"other {name} {size}", partial(factorisation, name, size))


def sample(call: Call) -> float:
    """Seconds a call, over about 30 ms, after as long again untimed."""
    for _ in range(2):
        count, start = 0, time.perf_counter()
        while (now := time.perf_counter()) - start < 0.03:
            call()
            count += 1
    return (now - start) / count


def measure(case: Case) -> float:
    queue, result, theirs = case.make()
    wait = driver.cuCtxSynchronize
    check(queue() or wait())
    if result:
        expected = np.asarray(theirs())
        np.testing.assert_allclose(result.get(), expected, rtol=0, atol=1e-4 * abs(expected).max())
    times = []
    for _ in range(5):
        times.append((sample(lambda: (queue(), wait())), sample(theirs)))
        time.sleep(0.15 * ("fft" not in case.name))  # OpenBLAS's idle threads spin for a while.
    ours, peer = map(statistics.median, zip(*times, strict=True))
    print(f"| {case.name} | {ours * 1e6:,.1f} | {peer * 1e6:,.1f} | {peer / ours:.2f} |", flush=True)
    return float(peer / ours)


def report(chosen: Iterable[Case]) -> None:
    print("| Case | Ours, us | Peer, us | Ratio |\n|---|--:|--:|--:|")
    ratios = {case.name: measure(case) for case in chosen}
    for group in "gemm", "fft", "other":
        if found := [ratio for name, ratio in ratios.items() if group in name]:
            print(f"| {group}, geometric mean | | | {math.prod(found) ** (1 / len(found)):.2f} |")


if __name__ == "__main__":
    report(case for case in cases() if all(word in case.name for word in sys.argv[1:]))

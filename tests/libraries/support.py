"""Calls the maths libraries through ctypes, with the parameter types that their headers declare."""

import contextlib
import ctypes as c
import os
import re
import tempfile
import unittest
from pathlib import Path

import numpy as np

F16, F32, F64, C32, C64 = map(np.dtype, ("f2", "f4", "f8", "c8", "c16"))
PRECISIONS = {"S": F32, "D": F64, "C": C32, "Z": C64}
CODES = {F32: 0, F64: 1, F16: 2, np.dtype("i1"): 3, C32: 4, C64: 5, np.dtype("i4"): 10}
BF16 = 14
N, T, C = range(3)
LOWER, UPPER = range(2)

driver = c.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
IS_OURS = os.environ.get("ANYWARP_DEVICE", "native") != "native"
ours_only = unittest.skipUnless(IS_OURS, "only this project promises it")
random = np.random.default_rng(1)


def cuda(name, *arguments):
    result = getattr(driver, name)(
        *(c.c_uint64(each) if isinstance(each, int) else each for each in arguments)
    )
    if result != 0:
        raise RuntimeError(f"{name} gave {result}")


def made_by(function, *arguments):
    """The handle that a function stores through its first parameter."""
    handle = c.c_uint64()
    function(c.byref(handle), *arguments)
    return handle.value


def cuda_made(name, *arguments):
    return made_by(lambda *all: cuda(name, *all), *arguments)


cuda("cuInit", 0)
cuda("cuCtxSetCurrent", cuda_made("cuDevicePrimaryCtxRetain", 0))


class Device:
    """A copy of an array in the device's memory, with its first index the fastest."""

    def __init__(self, values):
        self.host = np.array(values, order="F")
        self.address = cuda_made("cuMemAlloc_v2", max(self.host.nbytes, 1))
        self.put(self.host)

    def put(self, values):
        self.host[...] = values
        cuda("cuMemcpyHtoD_v2", self.address, self.host.ctypes.data, self.host.nbytes)

    def get(self):
        values = np.empty_like(self.host)
        cuda("cuCtxSynchronize")
        cuda("cuMemcpyDtoH_v2", values.ctypes.data, self.address, values.nbytes)
        return values

    def __del__(self, free=driver.cuMemFree_v2, pointer=c.c_uint64):
        free(pointer(self.address))


def filler(dtype):
    return np.nan if np.dtype(dtype).kind in "fc" else 99


class Padded(Device):
    """A matrix, or a batch of them along a last axis, whose columns have NaNs after them that must stay."""

    def __init__(self, values, padding=3):
        self.rows = values.shape[0]
        self.ld = max(self.rows + padding, 1)
        self.stride = self.ld * values.shape[1]
        whole = np.full((self.ld, *values.shape[1:]), filler(values.dtype), values.dtype)
        whole[: self.rows] = values
        super().__init__(whole)

    def get(self):
        whole = super().get()
        np.testing.assert_array_equal(whole[self.rows :], self.host[self.rows :], "the padding has changed")
        return whole[: self.rows]

    def pointers(self):
        """To each matrix of the batch."""
        self.list = Device(self.address + self.stride * self.host.itemsize * np.arange(self.host.shape[2]))
        return self.list


class Strided(Padded):
    """A vector with an increment, as BLAS lays it out."""

    def __init__(self, values, increment):
        self.order = slice(None, None, np.sign(increment))
        self.inc = increment
        super().__init__(values[None, self.order], abs(increment) - 1)

    def get(self):
        return super().get()[0, self.order]


def numbers(dtype, *shape):
    dtype = np.dtype(dtype)
    if dtype.kind == "i":
        return random.integers(-128, 128, shape).astype(dtype)
    values = random.uniform(-1, 1, shape)
    return (values + 1j * random.uniform(-1, 1, shape) if dtype.kind == "c" else values).astype(dtype)


def zeros(dtype, *shape):
    return Device(np.zeros(shape, dtype))


def nans(dtype, *shape):
    return np.full(shape, filler(dtype), dtype)


def real(dtype):
    return np.finfo(dtype).dtype


def exact(values):
    return np.asarray(values).astype(np.result_type(values, np.float64))


def operated(operation, matrix):
    return (matrix, matrix.swapaxes(0, 1), matrix.swapaxes(0, 1).conj())[operation]


def half(fill_mode, matrix):
    """Which elements a fill mode stores."""
    return (np.tril if fill_mode == LOWER else np.triu)(np.ones(matrix.shape[:2], bool))


def only(stored, matrix):
    return np.where(stored, matrix, np.nan).astype(matrix.dtype)


def dominant(dtype, size):
    """Each of its triangles, with or without its diagonal, is well conditioned."""
    return (numbers(dtype, size, size) / max(size, 1) ** 0.75 + 2 * np.eye(size)).astype(dtype)


def to_bf16(values):
    """The bits, and the values that they stand for."""
    bits = (values.astype(F32).view(np.uint32) >> 16).astype(np.uint16)
    return bits, from_bf16(bits)


def from_bf16(bits):
    return (bits.astype(np.uint32) << 16).view(F32)


def assert_close(actual, expected, slack=1.0, epsilon=None):
    """Within some roundings of the largest expected value. NaNs must be in the same places."""
    expected = np.asarray(expected)
    if np.asarray(actual).dtype.kind in "iu":
        return np.testing.assert_array_equal(actual, expected)
    size = np.nanmax(abs(expected), initial=1)
    epsilon = epsilon or np.finfo(np.asarray(actual).dtype).eps
    np.testing.assert_allclose(actual, expected, rtol=0, atol=16 * slack * epsilon * size)


class Status(Exception):
    pass


POINTED = {"float": F32, "double": F64, "cuComplex": C32, "cuDoubleComplex": C64, "__half": F16, "int": "i4"}
POINTED |= {"int64_t": "i8", "long long int": "i8"}


class Library:
    """`library.Name(...)` calls a function, named without its prefix and "_v2", and raises a status but 0.

    A pointer may be a Device, an array of the host's, an address, or a number or a list for the host to hold.
    """

    def __init__(self, prefix, version):
        self.prefix = prefix
        self.library = c.CDLL(f"{prefix}64_{version}.dll" if os.name == "nt" else f"lib{prefix}.so.{version}")
        text = (Path(os.environ["TEST_DECLARATIONS"]) / f"{prefix}_built.cpp").read_text()
        found = re.findall(rf"^(.*?) ?({prefix}\w+)\((.*?)\) {{", text, re.MULTILINE)
        self.declarations = {name: (result, parameters) for result, name, parameters in found}

    def __getattr__(self, short):
        name = self.prefix + short
        if name not in self.declarations:
            name = re.sub(r"(_64)?$", r"_v2\1", name, count=1)
        result, parameters = self.declarations[name]
        types = [re.sub(r"\bconst\b|\b\w+ *$", "", each).strip() for each in parameters.split(",")]
        function = getattr(self.library, name)
        function.restype = c.c_char_p if "char" in result else c.c_size_t if result == "size_t" else c.c_int

        def call(*arguments):
            kept = [convert(*each) for each in zip(types if arguments else [], arguments, strict=True)]
            status = function(*(each.ctypes if isinstance(each, np.ndarray) else each for each in kept))
            if not re.search("Status_t|Result", result):
                return status
            if status != 0:
                raise Status(status)

        return call

    def sizes_of_buffers(self, handle):
        """What each function that gives the size of a buffer says, for arguments that are all zero."""
        for name, (_, parameters) in self.declarations.items():
            if "_bufferSize" in name and "SpXcsrperm" not in name:
                places = [np.zeros(2, "i8") if "*" in each else 0 for each in parameters.split(",")[1:]]
                self[name.removeprefix(self.prefix)](handle, *places)
                yield name, max(np.max(each) for each in places)

    def __getitem__(self, short):
        return getattr(self, short)


def convert(declared, value):
    if isinstance(value, Device):
        return c.c_uint64(value.address)
    if value is None or isinstance(value, type(c.byref(c.c_int()))):
        return value
    if isinstance(value, np.ndarray):
        return value
    if "*" in declared or "[" in declared:
        pointed = re.sub(r"[ *]+$| +\w+\[\]$", "", declared)
        return np.array(value, POINTED[pointed]) if pointed in POINTED else c.c_uint64(value)
    if declared in ("cuComplex", "cuDoubleComplex"):
        part = c.c_float if declared == "cuComplex" else c.c_double
        return type("Pair", (c.Structure,), {"_fields_": [("x", part), ("y", part)]})(value, 0)
    return {"float": c.c_float, "double": c.c_double}.get(declared, c.c_int64)(value)


def asked(dtype, function, *arguments):
    """What a function stores through its last parameter."""
    result = np.zeros((), dtype)
    function(*arguments, result)
    return result[()]


@contextlib.contextmanager
def captured(set_stream):
    """Captures the calls inside. The list then holds a function that launches the graph and waits."""
    stream = cuda_made("cuStreamCreate", 1)
    set_stream(stream)
    cuda("cuStreamBeginCapture_v2", stream, 0)
    launchers, graph = [], c.c_uint64()
    try:
        yield launchers
    finally:
        cuda("cuStreamEndCapture", stream, c.byref(graph))
        set_stream(0)
    executable = cuda_made("cuGraphInstantiateWithFlags", graph, 0)
    launchers.append(lambda: (cuda("cuGraphLaunch", executable, stream), cuda("cuStreamSynchronize", stream)))


def for_precisions(letters="SDCZ"):
    """Runs test(self, letter, dtype) as a subtest for each."""

    def decorate(test):
        def run(self):
            for letter in letters:
                with self.subTest(letter):
                    test(self, letter, PRECISIONS[letter])

        return run

    return decorate


class LibraryTest(unittest.TestCase):
    @contextlib.contextmanager
    def refused(self, status, message=""):
        """Our libraries also print one line that says why."""
        with tempfile.TemporaryFile() as log:
            kept = os.dup(2)
            os.dup2(log.fileno(), 2)
            try:
                with self.assertRaises(Status) as caught:
                    yield
            finally:
                os.dup2(kept, 2)
                os.close(kept)
            log.seek(0)
            self.assertEqual(caught.exception.args, (status,))
            if IS_OURS:
                self.assertRegex(log.read().decode(), f"anywarp: cu.*{message}")

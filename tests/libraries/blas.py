"""What the tests of cuBLAS share."""

import contextlib

import numpy as np

from support import Device, Library, made_by

blas = Library("cublas", 13)
handle = made_by(blas.Create)
INVALID, UNSUPPORTED = 7, 15


def run(name, *arguments, wide=False):
    blas[name + ("_64" if wide else "")](handle, *arguments)


def factors(dtype):
    return (0.75 - 0.5j, -1.25 + 0.25j) if dtype.kind == "c" else (0.75, -1.25)


@contextlib.contextmanager
def device_scalars(dtype):
    """Gives a function that puts a number in the device's memory, and keeps it there."""
    kept = []
    run("SetPointerMode", 1)
    try:
        yield lambda value: kept.append(Device(np.array(value, dtype))) or kept[-1]
    finally:
        run("SetPointerMode", 0)

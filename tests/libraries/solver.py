"""What the tests of cuSOLVER share."""

import numpy as np

from support import CODES, C, Device, Library, Padded, assert_close, dominant, exact, made_by, nans, operated
from support import zeros

solver = Library("cusolver", 12)
handle = made_by(solver.DnCreate)
params, jacobi, jacobi_svd = (
    made_by(solver["DnCreate" + name]) for name in ("Params", "SyevjInfo", "GesvdjInfo")
)
INVALID = 3
work = zeros("u1", 1 << 24)
WORK = work, 1 << 20  # As the older functions take it.
BUFFERS = work, 1 << 24, np.zeros(1 << 24, "u1"), 1 << 24


def run(name, *arguments, after=(), expected=0):
    """Adds the handle, and the `info` that must come back."""
    info = Device(nans("i4", *np.shape(expected)))
    solver["Dn" + name](handle, *arguments, info, *after)
    np.testing.assert_array_equal(info.get(), expected, name)


def typed(there):
    return CODES[there.host.dtype], there, *([there.ld] if isinstance(there, Padded) else [])


def plain(there):
    return there, there.ld


def named(p, real_name, complex_name):
    return p + (real_name if p in "SD" else complex_name)


def adjoint(matrix):
    return operated(C, matrix)


def positive(dtype, size):
    factor = dominant(dtype, size)
    return factor @ adjoint(factor)


def assert_product(dtype, expected, *factors):
    assert_close(np.linalg.multi_dot([exact(each) for each in factors]).astype(dtype), expected, slack=4)


def assert_orthonormal(q):
    assert_product(q.dtype, np.eye(q.shape[1]), adjoint(q), q)

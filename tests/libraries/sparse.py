"""What the tests of cuSPARSE share."""

import numpy as np

from support import CODES, Device, Library, N, Padded, T, asked, assert_close, made_by, nans, operated
from support import random, zeros

sparse = Library("cusparse", 12)
handle = made_by(sparse.Create)
general = made_by(sparse.CreateMatDescr)
INVALID, ZERO_PIVOT = 3, 9
FORMATS = "Csr", "Csc", "Coo"
work = zeros("u1", 1 << 24)


def run(name, *arguments):
    sparse[name](handle, *arguments)


def thinned(values, share=0.2):
    return (values * (random.random(values.shape) < share)).astype(values.dtype)


def parts(values, form="Csr", index="i4", base=0, pattern=None):
    """The three arrays of a format."""
    pattern = values != 0 if pattern is None else pattern
    values, pattern = (values.T, pattern.T) if form == "Csc" else (values, pattern)
    lines, places = np.nonzero(pattern)
    major = lines if form == "Coo" else np.searchsorted(lines, range(len(values) + 1))
    return (major + base).astype(index), (places + base).astype(index), values[lines, places]


class Sparse:
    def __init__(self, values, form="Csr", index="i4", base=0, prefix=""):
        self.arrays = [Device(each) for each in parts(values, form, index, base)]
        self.count = len(self.arrays[2].host)
        types = [2 if index == "i4" else 3] * (1 if form == "Coo" else 2)
        self.descriptor = made_by(
            sparse["Create" + prefix + form],
            *values.shape,
            self.count,
            *self.arrays,
            *types,
            base,
            CODES[values.dtype],
        )
        self.old = self.arrays[2], *self.arrays[:2]  # In the order of the older functions.

    def resize(self, form):
        """Gives it memory for as many entries as it now has."""
        self.count = asked("i8", sparse.SpMatGetSize, self.descriptor, nans("i8"), nans("i8"))
        for which in range(0 if form == "Coo" else 1, 3):
            self.arrays[which] = Device(nans(self.arrays[which].host.dtype, self.count))
        sparse[form + "SetPointers"](self.descriptor, *self.arrays)

    def assert_holds(self, expected):
        for actual, wanted in zip(self.arrays, expected, strict=True):
            assert_close(actual.get(), wanted)


class Dense(Padded):
    def __init__(self, values, is_by_rows=False, prefix=""):
        self.turn = T if is_by_rows else N
        super().__init__(operated(self.turn, values))
        self.descriptor = made_by(
            sparse[f"Create{prefix}DnMat"],
            *values.shape[:2],
            self.ld,
            self,
            CODES[values.dtype],
            1 + is_by_rows,
        )
        if values.ndim == 3:
            sparse.DnMatSetStridedBatch(self.descriptor, values.shape[2], self.stride)

    def get(self):
        return operated(self.turn, super().get())


class Vector(Device):
    def __init__(self, values, prefix=""):
        super().__init__(values)
        self.descriptor = made_by(sparse[f"Create{prefix}DnVec"], len(values), self, CODES[values.dtype])


def factors(dtype):
    return (
        np.array(each if np.dtype(dtype).kind == "c" else each.real, dtype) for each in (2 - 0.5j, -1 + 0.25j)
    )

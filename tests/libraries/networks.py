"""What the tests of cuDNN share: its names, its tensors, and references in NumPy."""

import itertools
import os
import re
import types
from pathlib import Path

import numpy as np

from support import F16, F32, F64, Device, Library, asked, exact, made_by

dnn = Library("cudnn", 9)
handle = made_by(dnn.Create)
BAD_PARAM, NOT_FINALIZED, NOT_SUPPORTED = 2000, 2004, 3000
TYPES = {F32: 0, F64: 1, F16: 2, np.dtype("u2"): 9}


def read_enumerations():
    text = "".join(each.read_text() for each in Path(os.environ["TEST_DECLARATIONS"]).glob("cudnn_*.txt"))
    for body in re.findall(
        r"typedef enum {(.*?)}", re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL), re.DOTALL
    ):
        value = -1
        for name, given in re.findall(r"\bCUDNN_(\w+)(?: +CUDNN_DEPRECATED_ENUM)?\s*(?:= *(\w+))?", body):
            value = int(given) if given.isdigit() else value + 1
            yield name, value


E = types.SimpleNamespace(**dict(read_enumerations()))
LAYOUTS = ("first", "last", "gaps")


class Tensor(Device):
    """An array whose channels are first or last, or which has NaNs between its rows that must stay."""

    def __init__(self, values, layout="first"):
        values = np.asarray(values)
        self.shape, self.dtype = values.shape, values.dtype
        axes = list(range(values.ndim))
        self.order = (axes[:1] + axes[2:] + axes[1:2] if layout == "last" else axes)[::-1]
        turned = values.transpose(self.order)
        self.inside = tuple(map(slice, turned.shape))
        whole = np.full(
            [size + (layout == "gaps") for size in turned.shape], 0 if self.dtype == "u2" else np.nan
        )
        whole = whole.astype(self.dtype)
        whole[self.inside] = turned
        super().__init__(whole)
        steps = np.cumprod([1, *whole.shape[:-1]])
        self.strides = steps[np.argsort(self.order)].tolist()
        self.descriptor = made_by(dnn.CreateTensorDescriptor)
        dnn.SetTensorNdDescriptor(self.descriptor, TYPES[self.dtype], values.ndim, self.shape, self.strides)
        self.pair = self.descriptor, self

    def get(self):
        whole = super().get()
        values = whole[self.inside].copy()
        whole[self.inside] = self.host[self.inside]
        np.testing.assert_array_equal(whole, self.host, "the gaps have changed")
        return values.transpose(np.argsort(self.order))


def unset(dtype, shape, layout="first"):
    return Tensor(np.full(shape, np.nan, dtype), layout)


def factor(value, dtype=F32):
    return np.array(value, F64 if dtype == F64 else F32)


def described(kind, setter, *arguments):
    descriptor = made_by(dnn[f"Create{kind}Descriptor"])
    dnn[setter](descriptor, *arguments)
    return descriptor


def size_from(function, *arguments):
    return int(asked("u8", function, *arguments))


def windows(x, size, stride, before, after, dilation=None, fill=0):
    """For each tap, its index and what it sees of the padded image."""
    dilation = dilation or [1] * len(size)
    padded = np.pad(exact(x), [(0, 0), (0, 0), *zip(before, after, strict=True)], constant_values=fill)
    for tap in itertools.product(*map(range, size)):
        axes = zip(tap, size, stride, dilation, padded.shape[2:], strict=True)
        yield tap, padded[(..., *(slice(t * d, n - (k - 1 - t) * d, s) for t, k, s, d, n in axes))]


def convolved(x, w, stride, before, after, dilation):
    groups = x.shape[1] // w.shape[1]
    total = 0
    for tap, seen in windows(x, w.shape[2:], stride, before, after, dilation):
        inputs = seen.reshape(len(x), groups, w.shape[1], *seen.shape[2:])
        total += np.einsum(
            "ngc...,gkc->ngk...", inputs, exact(w[(..., *tap)]).reshape(groups, -1, w.shape[1])
        )
    return total.reshape(len(x), len(w), *total.shape[3:])


def slope(function, x, direction, step=1e-6):
    """Of a function of an array, along a direction."""
    x = exact(x)
    return (function(x + step * direction) - function(x - step * direction)) / (2 * step)


def assert_gradient(actual, function, x, weights, tolerance=1e-4):
    """That `actual` is the gradient of sum(weights * function(x)), along some random directions."""
    generator = np.random.default_rng(2)
    for _ in range(3):
        direction = generator.normal(size=x.shape)
        terms = exact(actual) * direction
        expected = np.sum(slope(function, x, direction) * weights)
        np.testing.assert_allclose(
            terms.sum(), expected, rtol=0, atol=tolerance * np.linalg.norm(terms) + 1e-7
        )


def normalised(x, axes, epsilon=1e-3, is_centred=True):
    centred = exact(x) - is_centred * exact(x).mean(axes, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axes, keepdims=True) + epsilon)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))

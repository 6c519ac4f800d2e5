"""cuDNN's graph API."""

import itertools
import math
import unittest
from functools import partial

import numpy as np

from networks import (
    BAD_PARAM,
    NOT_FINALIZED,
    NOT_SUPPORTED,
    TYPES,
    E,
    Tensor,
    assert_gradient,
    convolved,
    dnn,
    handle,
)
from networks import normalised, sigmoid, slope, unset, windows
from support import F16, F32, F64, LibraryTest, assert_close, exact, made_by, numbers, ours_only

ids = itertools.count(1)


class Typed:
    def __init__(self, kind, values, dtype="i4"):
        self.kind, self.values = getattr(E, "TYPE_" + kind), np.array(values, dtype, ndmin=1)


def typed(value):
    first = value[0] if isinstance(value, list | tuple) else value
    if isinstance(first, Descriptor):
        return Typed("BACKEND_DESCRIPTOR", [each.handle for each in np.ravel(value)], "i8")
    if isinstance(value, Typed):
        return value
    return Typed(
        *{bool: ("BOOLEAN", value, "?"), float: ("DOUBLE", value, F64)}.get(
            type(first), ("INT64", value, "i8")
        )
    )


class Descriptor:
    """The attributes are named without their prefix, which is usually the kind."""

    def __init__(self, kind, prefix=None, **attributes):
        self.prefix = f"ATTR_{prefix or kind}_"
        self.handle = made_by(
            lambda place: dnn.BackendCreateDescriptor(getattr(E, f"BACKEND_{kind}_DESCRIPTOR"), place)
        )
        for name, value in attributes.items():
            each = typed(value)
            dnn.BackendSetAttribute(
                self.handle, getattr(E, self.prefix + name.upper()), each.kind, len(each.values), each.values
            )
        self.tensors = [each for each in attributes.values() if isinstance(each, Operand)]
        if attributes:
            dnn.BackendFinalize(self.handle)

    def fetch(self, name, into):
        count = np.zeros((), "i8")
        dnn.BackendGetAttribute(
            self.handle, getattr(E, self.prefix + name), into.kind, len(into.values), count, into.values
        )
        return count

    def __del__(self, destroy=dnn.BackendDestroyDescriptor):
        destroy(self.handle)


class Operand(Descriptor):
    """Of a Tensor, of an array, of a number that is passed by value, or else of a shape, which is virtual."""

    def __init__(self, source, layout="first"):
        is_virtual, is_number = isinstance(source, tuple), isinstance(source, float)
        self.number, self.id = np.array(source, F64), next(ids)
        values = (
            np.zeros(source, F32) if is_virtual else self.number.reshape(1, 1, 1, 1) if is_number else source
        )
        self.tensor = Tensor(values, layout)
        self.address = None if is_virtual else self.number.ctypes.data if is_number else self.tensor.address
        super().__init__(
            "TENSOR",
            data_type=Typed("DATA_TYPE", TYPES[values.dtype]),
            dimensions=values.shape,
            strides=self.tensor.strides,
            unique_id=self.id,
            byte_alignment=4,
            is_virtual=is_virtual,
            is_by_value=is_number,
        )
        self.get = self.tensor.get


def result(shape, dtype=F32, layout="first"):
    return Operand(unset(dtype, shape).get(), layout)


def run(*operations, leaves_out=None):
    own = Typed("HANDLE", handle, "i8")
    graph = Descriptor("OPERATIONGRAPH", handle=own, ops=operations)
    heuristics = Descriptor("ENGINEHEUR", operation_graph=graph, mode=Typed("HEUR_MODE", E.HEUR_MODE_A))
    configuration = Descriptor("ENGINECFG")
    assert heuristics.fetch("RESULTS", typed(configuration)) >= 1
    plan, size = Descriptor("EXECUTION_PLAN", handle=own, engine_config=configuration), typed(-1)
    plan.fetch("WORKSPACE_SIZE", size)
    workspace = Tensor(np.zeros(size.values[0] // 4 + 1, F32))
    pointers = {
        each.id: each.address
        for operation in operations
        for each in operation.tensors
        if each.address and each is not leaves_out
    }
    pack = Descriptor(
        "VARIANT_PACK",
        unique_ids=[*pointers],
        data_pointers=Typed("VOID_PTR", [*pointers.values()], "i8"),
        workspace=Typed("VOID_PTR", workspace.address, "i8"),
    )
    dnn.BackendExecute(handle, plan.handle, pack.handle)


def pointwise(mode, settings=None, **operands):
    how = Descriptor(
        "POINTWISE",
        mode=Typed("POINTWISE_MODE", getattr(E, "POINTWISE_" + mode)),
        math_prec=Typed("DATA_TYPE", 0),
        **settings or {},
    )
    return Descriptor(
        "OPERATION_POINTWISE", pw_descriptor=how, **{name + "desc": each for name, each in operands.items()}
    )


def reduction(operator, x, y):
    how = Descriptor(
        "REDUCTION", operator=Typed("REDUCTION_OPERATOR_TYPE", operator), comp_type=Typed("DATA_TYPE", 0)
    )
    return Descriptor("OPERATION_REDUCTION", desc=how, xdesc=x, ydesc=y)


erf = np.vectorize(math.erf)
ONE_OPERAND = {
    "ABS": abs,
    "CEIL": np.ceil,
    "COS": np.cos,
    "EXP": np.exp,
    "FLOOR": np.floor,
    "LOG": np.log,
    "NEG": np.negative,
    "RSQRT": lambda x: x**-0.5,
    "SIN": np.sin,
    "SQRT": np.sqrt,
    "TAN": np.tan,
    "ERF": erf,
    "IDENTITY": np.positive,
    "RECIPROCAL": np.reciprocal,
    "LOGICAL_NOT": np.logical_not,
}
TWO_OPERANDS = {
    "ADD": np.add,
    "ADD_SQUARE": lambda a, b: a + b * b,
    "DIV": np.divide,
    "MAX": np.maximum,
    "MIN": np.minimum,
    "MOD": np.fmod,
    "MUL": np.multiply,
    "POW": np.power,
    "SUB": np.subtract,
    "CMP_EQ": np.equal,
    "CMP_NEQ": np.not_equal,
    "CMP_GT": np.greater,
    "CMP_GE": np.greater_equal,
    "CMP_LT": np.less,
    "CMP_LE": np.less_equal,
    "LOGICAL_AND": np.logical_and,
    "LOGICAL_OR": np.logical_or,
}
ACTIVATIONS = {
    "RELU": (
        lambda x: np.where(x > -0.3, np.minimum(x, 2.1), -0.3 + 0.1 * (x + 0.3)),
        {"relu_lower_clip": -0.3, "relu_upper_clip": 2.1, "relu_lower_clip_slope": 0.1},
    ),
    "TANH": (np.tanh, {}),
    "SIGMOID": (sigmoid, {}),
    "ELU": (lambda x: np.where(x > 0, x, 2 * np.expm1(x)), {"elu_alpha": 2.0}),
    "GELU": (lambda x: x * (1 + erf(x / 2**0.5)) / 2, {}),
    "GELU_APPROX_TANH": (lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))), {}),
    "SOFTPLUS": (lambda x: np.logaddexp(0, 2 * x) / 2, {"softplus_beta": 2.0}),
    "SWISH": (lambda x: x * sigmoid(3 * x), {"swish_beta": 3.0}),
}


class Graphs(LibraryTest):
    def test_convolution_with_uneven_padding_bias_and_relu(self):
        shape = (2, 1), (0, 2), (1, 0), (1, 2)
        how = Descriptor(
            "CONVOLUTION",
            spatial_dims=2,
            comp_type=Typed("DATA_TYPE", 0),
            conv_mode=Typed("CONVOLUTION_MODE", 1),
            **dict(zip(("filter_strides", "pre_paddings", "post_paddings", "dilations"), shape, strict=True)),
        )
        for dtype in F32, F16:
            x, w, bias = (
                Operand(numbers(dtype, *each), "last")
                for each in ((2, 12, 8, 7), (10, 6, 3, 2), (1, 10, 1, 1))
            )
            expected = convolved(x.get(), w.get(), *shape)
            sums, biased, y = (
                Operand(expected.shape),
                Operand(expected.shape),
                result(expected.shape, dtype, "last"),
            )
            run(
                pointwise("RELU_FWD", x=biased, y=y),
                Descriptor(
                    "OPERATION_CONVOLUTION_FORWARD", conv_desc=how, x=x, w=w, y=sums, alpha=2.0, beta=0.0
                ),
                pointwise("ADD", x=sums, b=bias, y=biased),
            )
            assert_close(y.get(), np.maximum(2 * expected + bias.get(), 0))
            dx, dw = result(x.get().shape, dtype), result(w.get().shape, dtype)
            run(
                Descriptor(
                    "OPERATION_CONVOLUTION_BACKWARD_DATA",
                    "OPERATION_CONVOLUTION_BWD_DATA",
                    conv_desc=how,
                    dx=dx,
                    w=w,
                    dy=y,
                ),
                Descriptor(
                    "OPERATION_CONVOLUTION_BACKWARD_FILTER",
                    "OPERATION_CONVOLUTION_BWD_FILTER",
                    conv_desc=how,
                    x=x,
                    dw=dw,
                    dy=y,
                ),
            )
            tolerance = 20 * np.finfo(dtype).eps
            assert_gradient(
                dx.get(), lambda each, w=w: convolved(each, w.get(), *shape), x.get(), y.get(), tolerance
            )
            assert_gradient(
                dw.get(), lambda each, x=x: convolved(x.get(), each, *shape), w.get(), y.get(), tolerance
            )

    def test_functions(self):
        for dtype in F32, F64:
            a = np.array([0, 1, -1, 2, -3, 0.01, -0.4, 1.25, 3.5, -6, 9, 1e-30], dtype).reshape(1, 1, -1, 1)
            b = np.array([0, 1, -2, 3, 0.75], dtype).reshape(1, 1, 1, -1)
            for mode, reference in (ONE_OPERAND | TWO_OPERANDS).items():
                others = {"b": b} if mode in TWO_OPERANDS else {}
                with self.subTest(dtype=dtype, mode=mode), np.errstate(all="ignore"):
                    expected = reference(exact(a), *others.values()).astype(dtype)
                    y = result(expected.shape, dtype)
                    run(
                        pointwise(
                            mode, x=Operand(a), y=y, **{name: Operand(each) for name, each in others.items()}
                        )
                    )
                    epsilon = np.finfo(dtype).eps
                    np.testing.assert_allclose(y.get(), expected, rtol=100 * epsilon, atol=8 * epsilon)

    def test_activations_and_their_gradients(self):
        for dtype, (mode, (reference, settings)) in itertools.product((F32, F64), ACTIVATIONS.items()):
            with self.subTest(dtype=dtype, mode=mode):
                x, dy = Operand(8 * numbers(dtype, 2, 3, 5, 7)), Operand(numbers(dtype, 2, 3, 5, 7))
                y, dx = result((2, 3, 5, 7), dtype), result((2, 3, 5, 7), dtype)
                run(
                    pointwise(mode + "_FWD", settings, x=x, y=y),
                    pointwise(mode + "_BWD", settings, x=x, dy=dy, dx=dx),
                )
                assert_close(y.get(), reference(exact(x.get())))
                assert_close(dx.get(), dy.get() * slope(reference, x.get(), 1), epsilon=2**-23)

    def test_masked_attention(self):
        q, k, mask = (Operand(numbers(F32, *each)) for each in ((2, 3, 9, 8), (2, 1, 8, 11), (1, 1, 9, 11)))
        scores, kept, masked, shifted, powers = (Operand((2, 3, 9, 11)) for _ in range(5))
        greatest, total, y = Operand((2, 3, 9, 1)), Operand((2, 3, 9, 1)), result((2, 3, 9, 11))
        run(
            Descriptor(
                "OPERATION_MATMUL",
                desc=Descriptor("MATMUL", comp_type=Typed("DATA_TYPE", 0)),
                adesc=q,
                bdesc=k,
                cdesc=scores,
            ),
            pointwise("CMP_GT", x=mask, b=Operand(-0.5), y=kept),
            pointwise("BINARY_SELECT", x=scores, b=Operand(-np.inf), t=kept, y=masked),
            reduction(E.REDUCE_TENSOR_MAX, masked, greatest),
            pointwise("SUB", x=masked, b=greatest, y=shifted),
            pointwise("EXP", x=shifted, y=powers),
            reduction(E.REDUCE_TENSOR_ADD, powers, total),
            pointwise("DIV", x=powers, b=total, y=y),
        )
        expected = np.exp(exact(q.get()) @ k.get()) * (mask.get() > -0.5)
        assert_close(y.get(), expected / expected.sum(3, keepdims=True))

    def test_pooling(self):
        def reference(x):
            return np.max([seen for _, seen in windows(x, (3, 2), (2, 2), (1, 0), (0, 1), fill=-np.inf)], 0)

        how = Descriptor(
            "RESAMPLE",
            mode=Typed("RESAMPLE_MODE", E.RESAMPLE_MAXPOOL),
            padding_mode=Typed("PADDING_MODE", E.NEG_INF_PAD),
            window_dims=Typed("FRACTION", [(6, 2), (2, 1)], "i8"),
            strides=(2, 2),
            pre_paddings=(1, 0),
            post_paddings=(0, 1),
            spatial_dims=2,
        )
        x, dx, y = Operand(numbers(F32, 2, 3, 8, 7), "last"), result((2, 3, 8, 7)), result((2, 3, 4, 4))
        run(
            Descriptor("OPERATION_RESAMPLE_FWD", desc=how, xdesc=x, ydesc=y),
            Descriptor("OPERATION_RESAMPLE_BWD", desc=how, xdesc=x, dxdesc=dx, dydesc=y),
        )
        assert_close(y.get(), reference(x.get()))
        assert_gradient(dx.get(), reference, x.get(), y.get())

    def test_normalisations(self):
        shape = 4, 3, 5, 6
        for mode, axes, scale_shape in (
            (E.BATCH_NORM, (0, 2, 3), (1, 3, 1, 1)),
            (E.INSTANCE_NORM, (2, 3), (1, 3, 1, 1)),
            (E.LAYER_NORM, (1, 2, 3), (1, 3, 5, 6)),
            (E.RMS_NORM, (3,), (1, 1, 1, 6)),
        ):
            x, dy, scale, bias = (
                Operand(numbers(F32, *each)) for each in (shape, shape, scale_shape, scale_shape)
            )
            plain = partial(normalised, axes=axes, is_centred=mode != E.RMS_NORM)
            small = x.get().sum(axes, keepdims=True).shape
            y, dx, dscale, dbias, mean, inverse = map(
                result, (shape, shape, scale_shape, scale_shape, small, small)
            )
            shared = {
                "mode": Typed("NORM_MODE", mode),
                "xdesc": x,
                "scale_desc": scale,
                "inv_variance_desc": inverse,
            }
            shared |= {} if mode == E.RMS_NORM else {"mean_desc": mean}
            forward = partial(
                Descriptor, "OPERATION_NORM_FORWARD", "OPERATION_NORM_FWD", bias_desc=bias, ydesc=y, **shared
            )
            run(
                forward(phase=Typed("NORM_FWD_PHASE", 1), epsilon_desc=Operand(1e-3)),
                Descriptor(
                    "OPERATION_NORM_BACKWARD",
                    "OPERATION_NORM_BWD",
                    dydesc=dy,
                    dxdesc=dx,
                    dscale_desc=dscale,
                    dbias_desc=dbias,
                    **shared,
                ),
            )
            if mode == E.BATCH_NORM:
                y.tensor.put(0)
                run(forward(phase=Typed("NORM_FWD_PHASE", 0)))
            assert_close(y.get(), plain(x.get()) * scale.get() + bias.get())
            assert_gradient(dx.get(), plain, x.get(), dy.get() * scale.get())
            assert_gradient(dscale.get(), np.positive, scale.get(), dy.get() * plain(x.get()))
            assert_gradient(dbias.get(), np.positive, bias.get(), dy.get())

    @ours_only
    def test_bad_graphs(self):
        x, y, a, b = (
            Operand(numbers(F32, 1, 2, 3, 4)),
            result((1, 2, 3, 4)),
            Operand((1, 2, 3, 4)),
            Operand((1, 2, 3, 4)),
        )
        for status, words, attempt in (
            (BAD_PARAM, "cycle", lambda: run(pointwise("NEG", x=a, y=b), pointwise("NEG", x=b, y=a))),
            (BAD_PARAM, "virtual", lambda: run(pointwise("NEG", x=a, y=y))),
            (BAD_PARAM, "has not been set", lambda: run(pointwise("ADD", x=x, y=y))),
            (BAD_PARAM, "do not fit", lambda: run(pointwise("NEG", x=x, y=result((1, 2, 3, 5))))),
            (BAD_PARAM, "no pointer", lambda: run(pointwise("NEG", x=x, y=y), leaves_out=x)),
            (BAD_PARAM, "by value", lambda: run(pointwise("NEG", x=Operand(1.0), y=Operand(1.0)))),
            (NOT_FINALIZED, "finalized", lambda: Descriptor("ENGINECFG", engine=Descriptor("ENGINE"))),
            (NOT_SUPPORTED, "cudnnPointwiseMode_t", lambda: run(pointwise("GEN_INDEX", x=x, y=y))),
        ):
            with self.subTest(words), self.refused(status, words):
                attempt()


if __name__ == "__main__":
    unittest.main()

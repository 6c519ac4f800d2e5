"""cuDNN's legacy calls, but for recurrent networks."""

import itertools
import unittest
from functools import partial

import numpy as np

from networks import (
    BAD_PARAM,
    LAYOUTS,
    NOT_SUPPORTED,
    TYPES,
    E,
    Tensor,
    assert_gradient,
    convolved,
    described,
    dnn,
)
from networks import factor, handle, normalised, sigmoid, size_from, unset, windows
from support import (
    F16,
    F32,
    F64,
    Device,
    LibraryTest,
    assert_close,
    captured,
    exact,
    from_bf16,
    made_by,
    numbers,
)
from support import ours_only, to_bf16

ONE, ZERO = factor(1), factor(0)


def ints(count):
    return [np.zeros((), "i4") for _ in range(count)]


def filters(values, layout="first"):
    w = Tensor(values, "last" if layout == "last" else "first")
    w.descriptor = described(
        "Filter", "SetFilterNdDescriptor", TYPES[w.dtype], layout == "last", values.ndim, w.shape
    )
    w.pair = w.descriptor, w
    return w


def convolution(padding, stride, dilation, groups=1, mode=E.CROSS_CORRELATION):
    settings = described(
        "Convolution", "SetConvolutionNdDescriptor", len(stride), padding, stride, dilation, mode, 0
    )
    dnn.SetConvolutionGroupCount(settings, groups)
    return settings


def activation(mode, coefficient=0.0):
    return described("Activation", "SetActivationDescriptor", mode, E.PROPAGATE_NAN, coefficient)


# The shapes of x and w, and then padding, stride and dilation.
CONVOLUTIONS = [
    ((2, 6, 9, 8), (7, 6, 3, 3), (1, 1), (1, 1), (1, 1)),
    ((3, 12, 11, 7), (10, 6, 3, 2), (2, 0), (2, 3), (2, 1)),
    ((2, 6, 5, 5), (12, 1, 3, 3), (1, 1), (1, 2), (1, 1)),
    ((3, 8, 4, 5), (9, 8, 1, 1), (0, 0), (1, 1), (1, 1)),
    ((2, 8, 5, 5), (9, 8, 1, 1), (1, 0), (2, 1), (1, 1)),
    ((2, 5, 3, 3), (6, 5, 3, 3), (0, 0), (1, 1), (1, 1)),
    ((1, 5, 4, 6, 5), (6, 5, 2, 3, 2), (1, 0, 1), (1, 2, 1), (2, 1, 1)),
    ((2, 5, 13), (6, 5, 4), (3,), (2,), (1,)),
]


class Convolutions(LibraryTest):
    def check(self, dtype, layout, x_shape, w_shape, padding, stride, dilation, mode=E.CROSS_CORRELATION):
        settings = convolution(padding, stride, dilation, x_shape[1] // w_shape[1], mode)
        x_values, w_values = numbers(dtype, *x_shape), numbers(dtype, *w_shape)

        def reference(x, w):
            flipped = np.flip(w, range(2, w.ndim)) if mode == E.CONVOLUTION else w
            return convolved(x, flipped, stride, padding, padding, dilation)

        expected = reference(x_values, w_values)
        x, w, y = Tensor(x_values, layout), filters(w_values, layout), unset(dtype, expected.shape, layout)
        sizes = np.zeros(len(x_shape), "i4")
        dnn.GetConvolutionNdForwardOutputDim(settings, x.descriptor, w.descriptor, len(sizes), sizes)
        self.assertEqual(tuple(sizes), expected.shape)
        slack = max(1, w_values[0].size ** 0.5 / 8)
        one, zero, half = (factor(value, dtype) for value in (1, 0, 0.5))
        dnn.ConvolutionForward(handle, one, *x.pair, *w.pair, settings, 0, None, 0, zero, *y.pair)
        assert_close(y.get(), expected, slack)
        dnn.ConvolutionForward(handle, half, *x.pair, *w.pair, settings, 0, None, 0, half, *y.pair)
        assert_close(y.get(), expected, slack)

        dy_values = numbers(dtype, *expected.shape)
        dy, dx = Tensor(dy_values, layout), unset(dtype, x_shape, layout)
        dw = filters(np.full(w_shape, np.nan, dtype), layout)
        for alpha, beta in (one, zero), (half, half):
            dnn.ConvolutionBackwardData(
                handle, alpha, *w.pair, *dy.pair, settings, 0, None, 0, beta, *dx.pair
            )
            dnn.ConvolutionBackwardFilter(
                handle, alpha, *x.pair, *dy.pair, settings, 0, None, 0, beta, *dw.pair
            )
            tolerance = max(20 * np.finfo(dtype).eps, 1e-7)
            assert_gradient(dx.get(), lambda each: reference(each, w_values), x_values, dy_values, tolerance)
            assert_gradient(dw.get(), lambda each: reference(x_values, each), w_values, dy_values, tolerance)

    def test_shapes_and_layouts(self):
        for layout, case in itertools.product(LAYOUTS, CONVOLUTIONS):
            with self.subTest(layout=layout, case=case):
                self.check(F32, layout, *case)

    def test_types_and_flipping(self):
        for dtype, case in itertools.product((F16, F64), CONVOLUTIONS[1:4]):
            with self.subTest(dtype=dtype, case=case):
                self.check(dtype, "last", *case, E.CONVOLUTION)
        self.check(F32, "first", *CONVOLUTIONS[1], E.CONVOLUTION)

    def test_work_that_threads_share(self):
        for layout, case in itertools.product(
            LAYOUTS,
            (
                ((1, 12, 61, 40), (20, 12, 5, 3), (2, 1), (2, 1), (2, 1)),
                ((1, 40, 5, 5), (136, 40, 3, 3), (1, 1), (1, 1), (1, 1)),
                ((1, 40, 60, 60), (40, 1, 3, 3), (3, 1), (1, 1), (1, 1)),
                ((3, 16, 20, 20), (24, 8, 3, 3), (0, 0), (1, 1), (1, 1)),
            ),
        ):
            with self.subTest(layout=layout, case=case):
                self.check(F32, layout, *case)

    def test_images_too_large_to_unfold_at_once(self):
        self.check(F32, "first", (2, 5, 8300), (5, 5, 512), (0,), (1,), (1,))

    def test_brain_floats(self):
        (x_bits, x), (w_bits, w) = to_bf16(numbers(F32, 2, 6, 5, 5)), to_bf16(numbers(F32, 8, 6, 3, 3))
        y = Tensor(np.zeros((2, 8, 3, 3), "u2"))
        settings = convolution((0, 0), (1, 1), (1, 1))
        dnn.ConvolutionForward(
            handle, ONE, *Tensor(x_bits).pair, *filters(w_bits).pair, settings, 0, None, 0, ZERO, *y.pair
        )
        assert_close(from_bf16(y.get()), convolved(x, w, (1, 1), (0, 0), (0, 0), (1, 1)), 0.1, 2**-8)

    def test_bias_and_activation_in_a_graph(self):
        x, w, z, bias = (
            numbers(F32, *each) for each in ((2, 6, 5, 5), (8, 6, 3, 3), (2, 8, 5, 5), (1, 8, 1, 1))
        )
        operands = Tensor(x).pair, filters(w).pair, Tensor(z).pair, Tensor(bias).pair
        y, settings = unset(F32, z.shape), convolution((1, 1), (1, 1), (1, 1))
        total = 2 * convolved(x, w, (1, 1), (1, 1), (1, 1), (1, 1)) + 3 * z + bias
        for mode, expected in (E.ACTIVATION_RELU, np.maximum(total, 0)), (E.ACTIVATION_TANH, np.tanh(total)):
            with captured(partial(dnn.SetStream, handle)) as launchers:
                dnn.ConvolutionBiasActivationForward(
                    handle,
                    factor(2),
                    *operands[0],
                    *operands[1],
                    settings,
                    1,
                    None,
                    0,
                    factor(3),
                    *operands[2],
                    *operands[3],
                    activation(mode),
                    *y.pair,
                )
            launchers[0]()
            assert_close(y.get(), expected, 4)
        sums = unset(F32, bias.shape)
        dnn.ConvolutionBackwardBias(handle, ONE, *operands[2], ZERO, *sums.pair)
        assert_close(sums.get(), exact(z).sum((0, 2, 3), keepdims=True))

    def test_searches_offer_algorithms_that_need_no_workspace(self):
        x, w, y = (
            unset(F32, (1, 2, 4, 4)).pair,
            filters(numbers(F32, 3, 2, 3, 3)).pair,
            unset(F32, (1, 3, 2, 2)).pair,
        )
        settings = convolution((0, 0), (1, 1), (1, 1))
        for name, (a, b, result) in {
            "Forward": (x, w, y),
            "BackwardData": (w, y, x),
            "BackwardFilter": (x, y, w),
        }.items():
            most, count, results = *ints(2), np.ones((20, 12), "i4")
            dnn[f"GetConvolution{name}AlgorithmMaxCount"](handle, most)
            shapes = a[0], b[0], settings, result[0]
            dnn[f"GetConvolution{name}Algorithm_v7"](handle, *shapes, 20, count, results)
            self.assertEqual((count, results[0, 1]), (most, 0))
            dnn[f"FindConvolution{name}Algorithm"](handle, *shapes, 2, count, results)
            self.assertEqual(count, 2)
            dnn[f"FindConvolution{name}AlgorithmEx"](
                handle, *a, *b, settings, *result, 1, count, results, None, 0
            )
            self.assertEqual(count, 1)
            self.assertEqual(size_from(dnn[f"GetConvolution{name}WorkspaceSize"], handle, *shapes, 0), 0)

    def test_shapes_that_do_not_fit(self):
        x, w = unset(F32, (1, 4, 4, 4)), filters(numbers(F32, 3, 4, 3, 3))
        for settings, y_shape, words in (
            (convolution((0, 0), (1, 1), (1, 1)), (1, 3, 4, 4), "do not fit"),
            (convolution((0, 0), (1, 1), (2, 2)), (1, 3, 1, 1), "must fit"),
            (convolution((0, 0), (1, 1), (1, 1), 2), (1, 3, 2, 2), "group"),
            (made_by(dnn.CreateConvolutionDescriptor), (1, 3, 2, 2), "not been set"),
        ):
            with self.refused(BAD_PARAM, words):
                dnn.ConvolutionForward(
                    handle, ONE, *x.pair, *w.pair, settings, 0, None, 0, ZERO, *unset(F32, y_shape).pair
                )
        text = np.zeros(200, "u1")
        dnn.GetLastErrorString(text, len(text))
        self.assertIn(b"cudnnConvolutionForward", text.tobytes())
        with self.refused(BAD_PARAM, "positive"):
            convolution((0, 0), (0, 1), (1, 1))


def pooled(x, mode, size, stride, padding):
    seen = [each for _, each in windows(x, size, stride, padding, padding, fill=np.nan)]
    return (np.nanmax(seen, 0), np.nansum(seen, 0) / len(seen), np.nanmean(seen, 0))[mode]


class Layers(LibraryTest):
    def test_pooling(self):
        cases = ((2, 3, 8, 7), (3, 2), (2, 1), (1, 1)), ((1, 2, 4, 5, 6), (2, 2, 3), (2, 1, 3), (0, 1, 1))
        for mode, layout, (shape, size, stride, padding) in itertools.product(range(3), LAYOUTS, cases):
            pooling = described(
                "Pooling", "SetPoolingNdDescriptor", mode, 1, len(size), size, padding, stride
            )
            reference = partial(pooled, mode=mode, size=size, stride=stride, padding=padding)
            values = numbers(F32, *shape)
            x, sizes = Tensor(values, layout), np.zeros(len(shape), "i4")
            dnn.GetPoolingNdForwardOutputDim(pooling, x.descriptor, len(shape), sizes)
            y, dy, dx = unset(F32, sizes, layout), Tensor(numbers(F32, *sizes)), unset(F32, shape, layout)
            dnn.PoolingForward(handle, pooling, ONE, *x.pair, ZERO, *y.pair)
            assert_close(y.get(), reference(values))
            dnn.PoolingBackward(handle, pooling, ONE, *y.pair, *dy.pair, *x.pair, ZERO, *dx.pair)
            assert_gradient(dx.get(), reference, values, dy.get())

    def test_activations(self):
        references = {
            E.ACTIVATION_SIGMOID: sigmoid,
            E.ACTIVATION_RELU: lambda x: np.maximum(x, 0),
            E.ACTIVATION_TANH: np.tanh,
            E.ACTIVATION_CLIPPED_RELU: lambda x: np.clip(x, 0, 0.5),
            E.ACTIVATION_ELU: lambda x: np.where(x > 0, x, 0.5 * np.expm1(x)),
            E.ACTIVATION_SWISH: lambda x: x * sigmoid(2 * x),
        }
        values = 3 * numbers(F32, 2, 3, 40, 5)
        x, dy = Tensor(values, "gaps"), Tensor(numbers(F32, *values.shape))
        for mode, reference in references.items():
            settings, y, dx = activation(mode, 0.5), unset(F32, x.shape, "last"), unset(F32, x.shape)
            dnn.SetActivationDescriptorSwishBeta(settings, 2)
            dnn.ActivationForward(handle, settings, ONE, *x.pair, ZERO, *y.pair)
            assert_close(y.get(), reference(exact(values)))
            dnn.ActivationBackward(handle, settings, ONE, *y.pair, *dy.pair, *x.pair, ZERO, *dx.pair)
            assert_gradient(dx.get(), reference, values, dy.get())

    def test_softmax(self):
        values = 30 * numbers(F32, 3, 70, 2, 5) + 100
        for algorithm, (mode, axes), layout in itertools.product((1, 2), enumerate(((1, 2, 3), 1)), LAYOUTS):

            def reference(x, axes=axes, algorithm=algorithm):
                logarithms = x - np.log(np.exp(x).sum(axes, keepdims=True))
                return logarithms if algorithm == E.SOFTMAX_LOG else np.exp(logarithms)

            x, y, dx = Tensor(values, layout), unset(F32, values.shape, layout), unset(F32, values.shape)
            dy = Tensor(numbers(F32, *values.shape), layout)
            dnn.SoftmaxForward(handle, algorithm, mode, ONE, *x.pair, ZERO, *y.pair)
            assert_close(y.get(), reference(exact(values)))
            dnn.SoftmaxBackward(handle, algorithm, mode, ONE, *y.pair, *dy.pair, ZERO, *dx.pair)
            assert_gradient(dx.get(), reference, values, dy.get())

    def test_batch_normalisation(self):
        for dtype, (mode, axes), layout in itertools.product(
            (F32, F16), enumerate((0, (0, 2, 3))), LAYOUTS[:2]
        ):
            values = numbers(dtype, 6, 5, 9, 8) + 4
            x, y, dx = (
                Tensor(values, layout),
                unset(dtype, values.shape, layout),
                unset(dtype, values.shape, layout),
            )
            derived, sizes = made_by(dnn.CreateTensorDescriptor), ints(4)
            dnn.DeriveBNTensorDescriptor(derived, x.descriptor, mode)
            dnn.GetTensor4dDescriptor(derived, *ints(1), *sizes, *ints(4))
            scale, bias, mean, variance = (Tensor(numbers(F32, *sizes) + 2) for _ in range(4))
            g, b, m, v = (exact(each.get()) for each in (scale, bias, mean, variance))
            dnn.BatchNormalizationForwardInference(
                handle, mode, ONE, ZERO, *x.pair, *y.pair, derived, scale, bias, mean, variance, 1e-3
            )
            assert_close(y.get(), (values - m) / np.sqrt(v + 1e-3) * g + b)

            saved = unset(F32, sizes), unset(F32, sizes)
            dnn.BatchNormalizationForwardTraining(
                handle,
                mode,
                ONE,
                ZERO,
                *x.pair,
                *y.pair,
                derived,
                scale,
                bias,
                0.25,
                mean,
                variance,
                1e-3,
                *saved,
            )
            assert_close(y.get(), normalised(values, axes) * g + b, 2)
            assert_close(mean.get(), 0.75 * m + 0.25 * exact(values).mean(axes, keepdims=True))
            assert_close(variance.get(), 0.75 * v + 0.25 * exact(values).var(axes, ddof=1, keepdims=True))
            dy, dscale, dbias = Tensor(numbers(dtype, *x.shape), layout), unset(F32, sizes), unset(F32, sizes)
            for statistics in saved, (None, None):
                dnn.BatchNormalizationBackward(
                    handle,
                    mode,
                    ONE,
                    ZERO,
                    ONE,
                    ZERO,
                    *x.pair,
                    *dy.pair,
                    *dx.pair,
                    derived,
                    scale,
                    dscale,
                    dbias,
                    1e-3,
                    *statistics,
                )
                assert_gradient(
                    dx.get(),
                    lambda x, g=g, axes=axes: normalised(x, axes) * g,
                    values,
                    dy.get(),
                    100 * np.finfo(dtype).eps,
                )
                assert_close(dscale.get(), (normalised(values, axes) * dy.get()).sum(axes, keepdims=True), 4)
                assert_close(dbias.get(), exact(dy.get()).sum(axes, keepdims=True))

    def test_batch_normalisation_with_a_sum_and_relu(self):
        shape, extras, relu = (4, 3, 5, 5), E.BATCHNORM_OPS_BN_ADD_ACTIVATION, activation(E.ACTIVATION_RELU)
        x, z, dy, y, dx, dz = (Tensor(numbers(F32, *shape), "last") for _ in range(6))
        scale, bias, dscale, dbias = (Tensor(numbers(F32, 1, 3, 1, 1)) for _ in range(4))

        def reference(x, z):
            return np.maximum(normalised(x, (0, 2, 3)) * scale.get() + bias.get() + z, 0)

        self.assertEqual(
            size_from(
                dnn.GetBatchNormalizationTrainingExReserveSpaceSize, handle, 1, extras, relu, x.descriptor
            ),
            0,
        )
        ending = None, None, relu, None, 0, None, 0
        dnn.BatchNormalizationForwardTrainingEx(
            handle,
            1,
            extras,
            ONE,
            ZERO,
            *x.pair,
            *z.pair,
            *y.pair,
            *scale.pair,
            bias,
            1,
            None,
            None,
            1e-3,
            *ending,
        )
        assert_close(y.get(), reference(x.get(), z.get()))
        dnn.BatchNormalizationBackwardEx(
            handle,
            1,
            extras,
            ONE,
            ZERO,
            ONE,
            ZERO,
            *x.pair,
            *y.pair,
            *dy.pair,
            *dz.pair,
            *dx.pair,
            *scale.pair,
            bias,
            dscale,
            dbias,
            1e-3,
            *ending,
        )
        assert_gradient(dx.get(), partial(reference, z=z.get()), x.get(), dy.get())
        assert_gradient(dz.get(), partial(reference, x.get()), z.get(), dy.get())

    def test_dropout(self):
        states = Device(np.zeros(size_from(dnn.DropoutGetStatesSize, handle), "u1"))
        dropout = described("Dropout", "SetDropoutDescriptor", handle, 0.25, states, states.host.size, 7)
        x, y = Tensor(np.ones((4, 50, 10, 10), F32)), unset(F32, (4, 50, 10, 10))
        reserve = Device(np.zeros(size_from(dnn.DropoutGetReserveSpaceSize, x.descriptor), "u1"))

        def drop(call=dnn.DropoutForward):
            call(handle, dropout, *x.pair, *y.pair, reserve, reserve.host.size)
            return y.get()

        first = drop()
        assert_close(np.unique(first), [0, 4 / 3])
        self.assertAlmostEqual(first.mean(), 1, delta=0.02)
        np.testing.assert_array_equal(drop(dnn.DropoutBackward), first)
        dnn.RestoreDropoutDescriptor(dropout, handle, 0.25, states, states.host.size, 7)
        self.assertAlmostEqual((drop() * first).mean(), 1, delta=0.03)
        dnn.SetDropoutDescriptor(dropout, handle, 0.25, states, states.host.size, 7)
        np.testing.assert_array_equal(drop(), first)

    def test_spatial_transformer(self):
        theta, x = numbers(F32, 2, 2, 3), numbers(F32, 2, 3, 6, 7)
        plain = np.stack([*np.meshgrid(np.linspace(-1, 1, 5), np.linspace(-1, 1, 4)), np.ones((4, 5))], -1)
        shape = described("SpatialTransformer", "SetSpatialTransformerNdDescriptor", 0, 0, 4, (2, 3, 4, 5))

        def sampled(x, grid):
            across, down = (
                np.maximum(1 - abs((grid[..., [n]] + 1) * (size - 1) / 2 - np.arange(size)), 0)
                for n, size in enumerate((7, 6))
            )
            return np.einsum("ncyx,nijy,nijx->ncij", x, down, across)

        grid, dgrid, dtheta = unset(F32, (2, 4, 5, 2)), unset(F32, (2, 4, 5, 2)), unset(F32, theta.shape)
        image, y, dy, dx = (
            Tensor(x),
            unset(F32, (2, 3, 4, 5)),
            Tensor(numbers(F32, 2, 3, 4, 5)),
            unset(F32, x.shape),
        )
        dnn.SpatialTfGridGeneratorForward(handle, shape, Tensor(theta), grid)
        assert_close(grid.get(), np.einsum("ijk,nak->nija", plain, theta))
        dnn.SpatialTfSamplerForward(handle, shape, ONE, *image.pair, grid, ZERO, *y.pair)
        assert_close(y.get(), sampled(x, grid.get()))
        dnn.SpatialTfSamplerBackward(
            handle, shape, ONE, *image.pair, ZERO, *dx.pair, ONE, *dy.pair, grid, ZERO, dgrid
        )
        assert_gradient(dx.get(), partial(sampled, grid=grid.get()), x, dy.get())
        assert_gradient(dgrid.get(), partial(sampled, x), grid.get(), dy.get())
        dnn.SpatialTfGridGeneratorBackward(handle, shape, dgrid, dtheta)
        assert_close(dtheta.get(), np.einsum("ijk,nija->nak", plain, dgrid.get()))

    def test_ctc_loss_against_every_path(self):
        scores, labels, steps = numbers(F32, 5, 3, 3), [[1, 1], [2, 1, 2], []], [5, 4, 2]

        def costs_of(scores):
            chances = np.exp(scores) / np.exp(scores).sum(2, keepdims=True)
            totals = np.zeros(3)
            for n in range(3):
                for path in itertools.product(range(3), repeat=steps[n]):
                    if [label for label, _ in itertools.groupby(path) if label] == labels[n]:
                        totals[n] += chances[range(steps[n]), n, path].prod()
            return -np.log(totals)

        settings = described("CTCLoss", "SetCTCLossDescriptor_v9", 0, E.LOSS_NORMALIZATION_SOFTMAX, 0, 256)
        lists = [np.array(each, "i4") for each in ([*itertools.chain(*labels)], [*map(len, labels)], steps)]
        for is_on_device in False, True:
            costs, gradient, x = unset(F32, (3,)), unset(F32, scores.shape), Tensor(scores)
            if is_on_device:
                dnn.CTCLoss_v8(
                    handle, 0, settings, *x.pair, *map(Device, lists), costs, *gradient.pair, 0, None
                )
            else:
                dnn.CTCLoss(handle, *x.pair, *lists, costs, *gradient.pair, 0, settings, None, 0)
            assert_close(costs.get(), costs_of(exact(scores)))
            assert_gradient(gradient.get(), costs_of, scores, 1)
        lists[0][0] = 3
        with self.refused(BAD_PARAM, "classes"):
            dnn.CTCLoss(handle, *x.pair, *lists, costs, *gradient.pair, 0, settings, None, 0)


class Tensors(LibraryTest):
    def test_copies_sums_and_fills(self):
        values = numbers(F32, 2, 3, 4, 300)
        values[0, 0, 0, :3] = -0.0, np.inf, np.nan
        y = unset(F16, values.shape, "gaps")
        dnn.TransformTensor(handle, ONE, *Tensor(values, "last").pair, ZERO, *y.pair)
        np.testing.assert_array_equal(y.get(), values.astype(F16))
        self.assertTrue(np.signbit(y.get()[0, 0, 0, 0]))
        y, bias = unset(F32, values.shape, "gaps"), numbers(F32, 1, 3, 1, 300)
        dnn.SetTensor(handle, *y.pair, factor(3))
        dnn.ScaleTensor(handle, *y.pair, factor(2))
        dnn.AddTensor(handle, factor(2), *Tensor(bias).pair, factor(0.5), *y.pair)
        assert_close(y.get(), np.broadcast_to(3 + 2 * bias, values.shape))
        with self.refused(BAD_PARAM, "1 x 2 x 1 x 1"):
            dnn.AddTensor(handle, ONE, *unset(F32, (1, 2, 1, 1)).pair, ONE, *y.pair)

    def test_operations(self):
        a, b, c = abs(numbers(F32, 2, 3, 4, 5)), numbers(F32, 2, 1, 4, 1), numbers(F32, 2, 3, 4, 5)
        references = np.add, np.multiply, np.minimum, np.maximum, lambda a, _: np.sqrt(a), lambda a, _: 1 - a
        for operation, reference in enumerate(references):
            settings, result = described("OpTensor", "SetOpTensorDescriptor", operation, 0, 1), Tensor(c)
            dnn.OpTensor(
                handle,
                settings,
                factor(2),
                *Tensor(a).pair,
                factor(3),
                *Tensor(b).pair,
                factor(4),
                *result.pair,
            )
            assert_close(result.get(), reference(2 * a, 3 * b) + 4 * c)

    def test_reductions(self):
        def check(operation, reference, values, axes, layout):
            expected = reference(exact(values), axis=axes, keepdims=True)
            settings = described("ReduceTensor", "SetReduceTensorDescriptor", operation, 0, 1, 0, 0)
            result = unset(F32, expected.shape, layout)
            dnn.ReduceTensor(
                handle, settings, None, 0, None, 0, ONE, *Tensor(values, layout).pair, ZERO, *result.pair
            )
            assert_close(result.get(), expected)

        references = [np.sum, np.prod, np.min, np.max, lambda x, **how: abs(x).max(**how), np.mean]
        references += [lambda x, **how: abs(x).sum(**how), lambda x, **how: (x * x).sum(**how) ** 0.5]
        references += [lambda x, **how: np.where(x == 0, 1, x).prod(**how)]
        values = numbers(F32, 3, 70, 2, 4).round(1)
        for (operation, reference), axes in itertools.product(enumerate(references), ((0, 2), 3, (), (1, 3))):
            check(operation, reference, values, axes, "first")
        for axes, layout in itertools.product(((0, 2, 3), (0, 1, 2, 3), (0, 1)), LAYOUTS):
            check(0, np.sum, numbers(F32, 100, 3, 30, 20) + 1, axes, layout)

    def test_descriptors_give_back_what_was_set(self):
        for kind, name, arguments in (
            ("Tensor", "Tensor4dDescriptorEx", (2, 2, 3, 4, 5, 99, 1, 20, 3)),
            ("Filter", "Filter4dDescriptor", (1, 1, 2, 3, 4, 5)),
            ("Convolution", "Convolution2dDescriptor", (1, 2, 3, 4, 5, 6, 0, 1)),
            ("Pooling", "Pooling2dDescriptor", (2, 1, 3, 4, 1, 2, 5, 6)),
            ("OpTensor", "OpTensorDescriptor", (2, 1, 1)),
            ("ReduceTensor", "ReduceTensorDescriptor", (5, 1, 1, 0, 1)),
        ):
            descriptor, results = described(kind, "Set" + name, *arguments), ints(len(arguments))
            dnn["Get" + name.removesuffix("Ex")](descriptor, *results)
            self.assertEqual(tuple(results), arguments)
            dnn[f"Destroy{kind}Descriptor"](descriptor)
        tensor = described("Tensor", "SetTensor4dDescriptor", E.TENSOR_NHWC, 2, 2, 3, 4, 5)
        rank, sizes, strides = *ints(1), np.zeros(8, "i4"), np.zeros(8, "i4")
        dnn.GetTensorNdDescriptor(tensor, 8, *ints(1), rank, sizes, strides)
        self.assertEqual(
            (rank, *strides[:4], size_from(dnn.GetTensorSizeInBytes, tensor)), (4, 60, 1, 15, 3, 240)
        )

    @ours_only
    def test_what_is_missing_is_named(self):
        self.assertEqual(
            (dnn.GetVersion(), dnn.GetErrorString(NOT_SUPPORTED)), (91700, b"CUDNN_STATUS_NOT_SUPPORTED")
        )
        with self.refused(NOT_SUPPORTED, "cudnnDataType_t 3"):
            described("Tensor", "SetTensor4dDescriptor", 0, E.DATA_INT8, 1, 1, 1, 1)
        with self.refused(BAD_PARAM, "positive"):
            described("Tensor", "SetTensor4dDescriptor", 0, 0, 1, 0, 1, 1)


if __name__ == "__main__":
    unittest.main()

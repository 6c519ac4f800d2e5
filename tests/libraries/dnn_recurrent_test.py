"""cuDNN's recurrent networks."""

import itertools
import unittest

import numpy as np

from networks import (
    BAD_PARAM,
    TYPES,
    E,
    Tensor,
    assert_gradient,
    described,
    dnn,
    handle,
    sigmoid,
    size_from,
    unset,
)
from support import F16, F32, F64, Device, LibraryTest, assert_close, exact, made_by, numbers

INPUTS, WIDTH, LAYERS, STEPS = 7, 6, 2, 4
UNPACKED, PACKED, BY_SEQUENCE = range(3)
PADDING = 9


def advance(cell, inputs, recurrent, hidden, state):
    total = inputs + recurrent
    if cell == E.LSTM:
        state = sigmoid(total[1]) * state + sigmoid(total[0]) * np.tanh(total[2])
        return sigmoid(total[3]) * np.tanh(state), state
    if cell == E.GRU:
        update = sigmoid(total[1])
        return (1 - update) * np.tanh(inputs[2] + sigmoid(total[0]) * recurrent[2]) + update * hidden, state
    return np.tanh(total[0]) if cell == E.RNN_TANH else np.maximum(total[0], 0), state


class Network:
    def __init__(self, cell, dtype=F32, directions=2, outputs=WIDTH, bias=E.RNN_DOUBLE_BIAS, dropout=0):
        self.cell, self.dtype, self.directions, self.outputs = cell, dtype, directions, outputs
        self.gates = {E.LSTM: 4, E.GRU: 3}.get(cell, 1)
        self.states = Device(np.zeros(size_from(dnn.DropoutGetStatesSize, handle), "u1"))
        self.seeding = handle, dropout, self.states, self.states.host.size, 1
        self.dropout = described("Dropout", "SetDropoutDescriptor", *self.seeding)
        self.descriptor = described(
            "RNN",
            "SetRNNDescriptor_v8",
            0,
            cell,
            bias,
            directions - 1,
            0,
            TYPES[dtype],
            int(dtype == F64),
            0,
            INPUTS,
            WIDTH,
            outputs,
            LAYERS,
            self.dropout,
            1,
        )
        self.bytes = size_from(dnn.GetRNNWeightSpaceSize, handle, self.descriptor)
        self.weights = Device(numbers(dtype, self.bytes // dtype.itemsize) / 2)

    def parts(self, weights, track, gate):
        """Its matrix and its bias, either of which is zero if it is absent."""
        shapes, places = [made_by(dnn.CreateTensorDescriptor) for _ in range(2)], np.zeros((2, 1), "i8")
        dnn.GetRNNWeightParams(
            handle,
            self.descriptor,
            track,
            self.bytes,
            self.weights,
            gate,
            shapes[0],
            places[0],
            shapes[1],
            places[1],
        )
        for shape, (place,) in zip(shapes, places, strict=True):
            sizes, unused = np.zeros(3, "i4"), np.zeros(3, "i4")
            dnn.GetTensorNdDescriptor(shape, 3, unused, unused, sizes, unused)
            start = (place - self.weights.address) // self.dtype.itemsize
            yield weights[start : start + sizes.prod()].reshape(sizes[1:]) if place else np.zeros((1, 1))

    def reference(self, lengths, x, hidden, cells, weights):
        """The output and the last states, flattened together."""
        x, hidden, cells, weights = map(exact, (x, hidden, cells, weights))
        for layer in range(LAYERS):
            y = np.zeros((STEPS, len(lengths), self.directions, self.outputs))
            for direction in range(self.directions):
                track = layer * self.directions + direction
                parts = [tuple(self.parts(weights, track, gate)) for gate in range(2 * self.gates)]
                projection = next(self.parts(weights, track, 8)) if self.outputs != WIDTH else np.eye(WIDTH)
                for n, length in enumerate(lengths):
                    for step in range(length)[:: -1 if direction else 1]:
                        operands = [x[step, n]] * self.gates + [hidden[track, n]] * self.gates
                        terms = np.array(
                            [w @ each + b[:, 0] for (w, b), each in zip(parts, operands, strict=True)]
                        )
                        wide, cells[track, n] = advance(
                            self.cell, *np.split(terms, 2), hidden[track, n], cells[track, n]
                        )
                        y[step, n, direction] = hidden[track, n] = projection @ wide
            x = y.reshape(STEPS, len(lengths), -1)
        return flattened(x, hidden, cells * (self.cell == E.LSTM))


def flattened(*arrays):
    return np.concatenate([np.ravel(each) for each in arrays])


class Sequences(Tensor):
    def __init__(self, values, lengths, layout):
        self.is_there, self.layout = np.arange(STEPS)[:, None] < lengths, layout
        marked = np.where(self.is_there[..., None], values, np.nan).astype(values.dtype)
        super().__init__((marked, marked[self.is_there], marked.swapaxes(0, 1))[layout])
        self.pair = (
            described(
                "RNNData",
                "SetRNNDataDescriptor",
                TYPES[self.dtype],
                layout,
                *values.shape,
                lengths,
                np.array(PADDING, self.dtype),
            ),
            self,
        )

    def get(self):
        stored = super().get()
        values = np.full((*self.is_there.shape, stored.shape[-1]), PADDING, self.dtype)
        values[self.is_there if self.layout == PACKED else ...] = (
            stored.swapaxes(0, 1) if self.layout == BY_SEQUENCE else stored
        )
        np.testing.assert_array_equal(values[~self.is_there], PADDING)
        return values * self.is_there[..., None]


class Run:
    """Both passes, on random inputs."""

    def __init__(self, network, lengths, layout):
        self.network, dtype, batch = network, network.dtype, len(lengths)
        tracks = LAYERS * network.directions
        self.inputs = [
            numbers(dtype, *each)
            for each in ((STEPS, batch, INPUTS), (tracks, batch, network.outputs), (tracks, batch, WIDTH))
        ]
        self.weights = [
            numbers(dtype, STEPS, batch, network.directions * network.outputs),
            *(numbers(dtype, *each.shape) for each in self.inputs[1:]),
        ]
        self.wrap = lambda values: Sequences(values, lengths, layout)
        sizes = np.zeros((2, 1), "u8")
        dnn.GetRNNTempSpaceSizes(handle, network.descriptor, 1, self.wrap(self.inputs[0]).pair[0], *sizes)
        self.spaces = [
            each for size in sizes[:, 0].tolist() for each in (size, Device(np.full(size, 255, "u1")))
        ]

    def results(self, sequences, hidden, cells):
        return (
            sequences.get(),
            hidden.get(),
            cells.get() if self.network.cell == E.LSTM else np.zeros(cells.shape, cells.dtype),
        )

    def forward(self, mode, x, hidden, cells):
        network = self.network
        self.x, self.y, self.first = self.wrap(x), self.wrap(self.weights[0]), (Tensor(hidden), Tensor(cells))
        last = [unset(network.dtype, each.shape) for each in self.first]
        dnn.RNNForward(
            handle,
            network.descriptor,
            mode,
            None,
            *self.x.pair,
            *self.y.pair,
            *self.first[0].pair,
            last[0],
            *self.first[1].pair,
            last[1],
            network.bytes,
            network.weights,
            *self.spaces,
        )
        return flattened(*self.results(self.y, *last))

    def backward(self):
        network, (hidden, cells) = self.network, self.first
        dx, dhx, dcx = (
            self.wrap(self.inputs[0]),
            unset(network.dtype, hidden.shape),
            unset(network.dtype, cells.shape),
        )
        dnn.RNNBackwardData_v8(
            handle,
            network.descriptor,
            None,
            *self.y.pair,
            self.wrap(self.weights[0]),
            *dx.pair,
            *hidden.pair,
            Tensor(self.weights[1]),
            dhx,
            *cells.pair,
            Tensor(self.weights[2]),
            dcx,
            network.bytes,
            network.weights,
            *self.spaces,
        )
        dw = Device(np.ones_like(network.weights.host))
        dnn.RNNBackwardWeights_v8(
            handle,
            network.descriptor,
            E.WGRAD_MODE_ADD,
            None,
            *self.x.pair,
            *hidden.pair,
            *self.y.pair,
            network.bytes,
            dw,
            *self.spaces,
        )
        return *self.results(dx, dhx, dcx), dw.get() - 1


class Recurrent(LibraryTest):
    def check(self, network, lengths, layout):
        run = Run(network, lengths, layout)
        inputs = [*run.inputs, network.weights.host]
        for mode in E.FWD_MODE_INFERENCE, E.FWD_MODE_TRAINING:
            assert_close(run.forward(mode, *run.inputs), network.reference(lengths, *inputs))
        for index, gradient in enumerate(run.backward()):

            def function(value, index=index):
                return network.reference(lengths, *inputs[:index], value, *inputs[index + 1 :])

            assert_gradient(
                gradient,
                function,
                inputs[index],
                flattened(*run.weights),
                max(100 * np.finfo(network.dtype).eps, 1e-6),
            )

    def test_each_cell_and_layout(self):
        batches = ([4, 4, 4], UNPACKED), ([4, 2, 2, 1], PACKED), ([1, 4, 0, 3, 3], BY_SEQUENCE)
        for cell, (lengths, layout) in itertools.product(range(4), batches):
            with self.subTest(cell=cell, layout=layout):
                self.check(Network(cell), lengths, layout)

    def test_projections_biases_and_types(self):
        self.check(Network(E.LSTM, outputs=4), [2, 4, 1], UNPACKED)
        for bias in E.RNN_NO_BIAS, E.RNN_SINGLE_INP_BIAS, E.RNN_SINGLE_REC_BIAS:
            self.check(Network(E.GRU, directions=1, bias=bias), [4, 3], PACKED)
        for dtype in F16, F64:
            self.check(Network(E.LSTM, dtype), [4, 3], PACKED)

    def test_dropout_is_the_same_going_back(self):
        network = Network(E.GRU, F64, dropout=0.5)
        run = Run(network, [4, 3], PACKED)

        def forward(x):
            dnn.SetDropoutDescriptor(network.dropout, *network.seeding)
            return run.forward(E.FWD_MODE_TRAINING, x, *run.inputs[1:])

        plain = run.forward(E.FWD_MODE_INFERENCE, *run.inputs)
        assert_close(plain, network.reference([4, 3], *run.inputs, network.weights.host))
        self.assertGreater(abs(forward(run.inputs[0]) - plain).max(), 0.01)
        assert_gradient(run.backward()[0], forward, run.inputs[0], flattened(*run.weights))

    def test_bad_arguments(self):
        with self.refused(BAD_PARAM, "longest to shortest"):
            Sequences(numbers(F32, STEPS, 2, INPUTS), [1, 2], PACKED)
        with self.refused(BAD_PARAM, "projection"):
            Network(E.GRU, outputs=3)
        run = Run(Network(E.GRU), [4], PACKED)
        run.spaces[2] -= 1
        with self.refused(BAD_PARAM, "reserve"):
            run.forward(E.FWD_MODE_TRAINING, *run.inputs)


if __name__ == "__main__":
    unittest.main()

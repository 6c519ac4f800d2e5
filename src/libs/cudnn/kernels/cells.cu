#include "libs/cudnn/kernels/cells.h"
#include "libs/cudnn/kernels/functions.h"
#include "libs/maths/kernels/device.h"

namespace anywarp::cudnn {

// One hidden unit of one sequence.
template <typename T>
struct Unit {
  SHARED T& of(const void* states) const { return at<T>(states, sequence * work.width + unit); }
  SHARED T& gate(const void* gates, int n) const {
    return at<T>(gates, (sequence * gates_of(work.kind) + n) * work.width + unit);
  }
  SHARED T biased(const void* gates, const void* biases, int n) const {
    return gate(gates, n) + (biases != nullptr ? at<T>(biases, n * work.width + unit) : 0);
  }
  SHARED T input(int n) const { return biased(work.gates, work.input_bias, n); }
  SHARED T recurrent(int n) const { return biased(work.recurrent_gates, work.recurrent_bias, n); }
  SHARED T open(int n) const { return gate(work.gates, n) = sigmoid(input(n) + recurrent(n)); }
  SHARED bool has_ended() const { return work.has_ended != nullptr && at<T>(work.has_ended, sequence) != 0; }

  const Step& work;
  Index unit, sequence;
};

template <typename T>
SHARED void step_forward(const Step& work) {
  for_elements(work.width, work.batch, [&](Index i, Index j, Index) {
    const Unit<T> unit = {work, i, j};
    T hidden;
    if (unit.has_ended()) {
      hidden = work.earlier_hidden != nullptr ? unit.of(work.earlier_hidden) : 0;
      if (work.kind == Cell::Lstm) unit.of(work.cell) = unit.of(work.earlier_cell);
    } else if (work.kind == Cell::Lstm) {
      const T candidate = unit.gate(work.gates, 2) = hyperbolic_tangent(unit.input(2) + unit.recurrent(2));
      const T cell = unit.open(0) * candidate + unit.open(1) * unit.of(work.earlier_cell);
      unit.of(work.cell) = cell;
      hidden = unit.open(3) * hyperbolic_tangent(cell);
    } else if (work.kind == Cell::Gru) {
      const T recurrent = unit.of(work.cell) = unit.recurrent(2);
      const T candidate = hyperbolic_tangent(unit.input(2) + unit.open(0) * recurrent);
      unit.gate(work.gates, 2) = candidate;
      hidden = candidate + unit.open(1) * (unit.of(work.earlier_hidden) - candidate);
    } else {
      const T sum = unit.input(0) + unit.recurrent(0);
      hidden = work.kind == Cell::Tanh ? hyperbolic_tangent(sum) : sum < 0 ? 0 : sum;
    }
    unit.of(work.hidden) = hidden;
  });
}

template <typename T>
SHARED void step_backward(const Step& work) {
  for_elements(work.width, work.batch, [&](Index i, Index j, Index) {
    const Unit<T> unit = {work, i, j};
    const auto gate = [&](int n) { return unit.gate(work.gates, n); };
    const auto set = [&](int n, T gradient, T recurrent_factor = 1) {
      unit.gate(work.gate_gradients, n) = gradient;
      unit.gate(work.recurrent_gates, n) = gradient * recurrent_factor;
    };
    const auto set_sigmoid = [&](int n, T gradient) { set(n, gradient * gate(n) * (1 - gate(n))); };
    const T gradient = unit.of(work.hidden_gradient);
    T bypass = 0;
    if (unit.has_ended()) {
      for (int n = 0; n < gates_of(work.kind); ++n) set(n, 0);
      bypass = gradient;
    } else if (work.kind == Cell::Lstm) {
      const T squashed = hyperbolic_tangent(unit.of(work.cell));
      const T cell = unit.of(work.cell_gradient) + gradient * gate(3) * (1 - squashed * squashed);
      set_sigmoid(0, cell * gate(2));
      set_sigmoid(1, cell * unit.of(work.earlier_cell));
      set(2, cell * gate(0) * (1 - gate(2) * gate(2)));
      set_sigmoid(3, gradient * squashed);
      unit.of(work.cell_gradient) = cell * gate(1);
    } else if (work.kind == Cell::Gru) {
      const T candidate = gradient * (1 - gate(1)) * (1 - gate(2) * gate(2));
      set_sigmoid(0, candidate * unit.of(work.cell));
      set_sigmoid(1, gradient * (unit.of(work.earlier_hidden) - gate(2)));
      set(2, candidate, gate(0));
      bypass = gradient * gate(1);
    } else {
      const T hidden = unit.of(work.hidden);
      set(0, work.kind == Cell::Tanh ? gradient * (1 - hidden * hidden) : hidden > 0 ? gradient : 0);
    }
    if (work.earlier_hidden_gradient != nullptr) unit.of(work.earlier_hidden_gradient) = bypass;
  });
}

// The generator is SplitMix64, which can start anywhere in its sequence.
template <typename T>
SHARED void draw_dropout(const Dropout& work) {
  const auto mix = [](unsigned long long word) {
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
  };
  const DropoutState state = *work.state;
  for_elements(work.count, 1, [&](Index i, Index, Index) {
    const unsigned long long word = mix(mix(state.seed) + (state.drawn + i + 1) * 0x9e3779b97f4a7c15);
    at<T>(work.factors, i) = word >> 32 >= work.threshold ? value_of<T>(work.kept) : 0;
  });
}

template <typename T>
SHARED void count_dropout(const Dropout& work) {
  work.state->drawn += work.count;
}

REAL_KERNELS(step_forward, Step, step_forward)
REAL_KERNELS(step_backward, Step, step_backward)
REAL_KERNELS(draw_dropout, Dropout, draw_dropout)
REAL_KERNELS(count_dropout, Dropout, count_dropout)

}  // namespace anywarp::cudnn

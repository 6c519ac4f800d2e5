#include "libs/cudnn/recurrent.h"

#include "support/bits.h"

namespace anywarp::cudnn {
namespace {

// What a track keeps, each of steps x sequences x features. States have one more step, for the first: at the
// start, or at the end in reverse.
struct Track {
  Index earlier(Index step) const { return step + (is_reversed ? 1 : 0); }
  Index later(Index step) const { return step + (is_reversed ? 0 : 1); }

  bool is_reversed;
  Tensor hidden, cells, unprojected, gates;
  Tensor gate_gradients, recurrent_gate_gradients, hidden_gradients;
};

// Lays out the reserve.
struct Memory {
  Memory(const Network& network, const Sequences& sequences, void* start, bool trains)
      : steps(sequences.steps), batch(std::ssize(sequences.lengths)) {
    require(steps > 0 && network.layers > 0, "a descriptor has not been set");
    require(sequences.features == network.input_width && sequences.type == network.type,
            "the input must have the network's size and type");
    const auto take = [&](bool is_wanted, Index length, Index features) {
      if (!is_wanted) return Tensor();
      const Tensor tensor = packed(Data(start, network.arithmetic()) + count, {length, batch, features});
      count += align_up<Index>(tensor.count(), 64);
      return tensor;
    };
    has_ended = take(are_ragged(sequences), steps, 1);
    for (Index track = 0; track < network.tracks(); ++track) {
      const bool is_reversed = track % network.directions() != 0;
      if (!is_reversed) {
        inputs.push_back(take(true, steps, network.input_width_of(track)));
        dropout.push_back(take(trains && track > 0 && network.dropout.probability > 0, steps,
                               network.input_width_of(track)));
      }
      tracks.push_back({is_reversed, take(true, steps + 1, network.output_width),
                        take(network.cell >= Cell::Lstm, steps + 1, network.width),
                        take(network.projects(), steps, network.width),
                        take(true, steps, network.gate_width()), take(trains, steps, network.gate_width()),
                        take(trains, steps, network.gate_width()),
                        take(trains && network.projects(), steps, network.output_width)});
    }
  }

  Index steps, batch;
  Index count = 0;
  Tensor has_ended;
  std::vector<Tensor> inputs, dropout;  // For each layer.
  std::vector<Track> tracks;
};

Memory reserved(const Recurrence& call) {
  require(call.reserve.start != nullptr && call.reserve.bytes >= reserve_bytes(call.network, call.inputs),
          "the reserve must have the size that cudnnGetRNNTempSpaceSizes gives");
  return {call.network, call.inputs, call.reserve.start, true};
}

Tensor all_weights(const Recurrence& call) {
  const Index count = weight_count(call.network);
  require(call.weights.bytes >= static_cast<size_t>(count) * facts(call.network.type).bytes,
          "the weights must have the size that cudnnGetRNNWeightSpaceSize gives");
  return packed({nullptr, call.network.type}, {count}).at(call.weights.start);
}

// In the arithmetic type.
class WideWeights {
 public:
  WideWeights(Queue& queue, const Recurrence& call) : network_(call.network), all_(all_weights(call)) {
    if (network_.type == network_.arithmetic()) return;
    copy(queue, copy_.emplace(queue, network_.arithmetic(), all_), all_);
    all_ = *copy_;
  }

  TrackWeights of(Index track) const { return weights_of(network_, all_.data, track); }

 private:
  const Network& network_;
  Tensor all_;
  std::optional<TemporaryTensor> copy_;
};

Tensor at_step(const Tensor& tensor, Index step) {
  return tensor.is_constant() ? tensor : tensor.slice(0, step, 1);
}
void* place_at(const Tensor& tensor, Index step) { return at_step(tensor, step).data.pointer; }

// Of a packed tensor, with a column for each run of its last axis.
Matrix columns_of(const Tensor& tensor) {
  const Index features = tensor.sizes[tensor.rank - 1];
  return dense(tensor.data, features, tensor.count() / features);
}

void apply(Queue& queue, const Tensor& to, const Tensor& weights, const Tensor& from) {
  multiply(queue, {known(1), transposed(columns_of(weights)), columns_of(from), {}, columns_of(to)});
}

void apply_back(Queue& queue, const Tensor& to, const Tensor& weights, const Tensor& from, bool adds) {
  multiply(queue, {known(1), columns_of(weights), columns_of(from), known(adds ? 1 : 0), columns_of(to)});
}

Step step_of(const Network& network, const Memory& memory, const Track& track, Index step) {
  return {.gates = place_at(track.gates, step),
          .earlier_hidden = network.projects() ? nullptr : place_at(track.hidden, track.earlier(step)),
          .hidden = network.projects() ? place_at(track.unprojected, step)
                                       : place_at(track.hidden, track.later(step)),
          .earlier_cell = place_at(track.cells, track.earlier(step)),
          .cell = place_at(track.cells, track.later(step)),
          .has_ended = place_at(memory.has_ended, step),
          .width = network.width,
          .batch = memory.batch,
          .kind = network.cell};
}

void check_call(const Recurrence& call, const Sequences& outputs, const States& first, const States& last) {
  const Network& network = call.network;
  require(outputs.lengths == call.inputs.lengths && outputs.steps == call.inputs.steps &&
              outputs.type == network.type && outputs.features == network.output_width * network.directions(),
          "the output must have the input's lengths, and the network's size and type");
  const auto check_state = [&](const Tensor& state, Index width) {
    if (!state.is_constant())
      require_same_shape(state, packed({}, {network.tracks(), std::ssize(outputs.lengths), width}));
  };
  for (const States* states : {&first, &last}) {
    check_state(states->hidden, network.output_width);
    if (network.cell == Cell::Lstm) check_state(states->cell, network.width);
  }
}

void store_states(Queue& queue, const Network& network, const States& into, Index track, const States& from) {
  if (!into.hidden.is_constant()) copy(queue, at_step(into.hidden, track), from.hidden);
  if (!into.cell.is_constant() && network.cell == Cell::Lstm)
    copy(queue, at_step(into.cell, track), from.cell);
}

void forward_track(Queue& queue, const Network& network, const Memory& memory, const Track& track,
                   const TrackWeights& weights) {
  const TemporaryTensor recurrent_gates(queue, network.arithmetic(), at_step(track.gates, 0));
  for (Index done = 0; done < memory.steps; ++done) {
    const Index step = track.is_reversed ? memory.steps - 1 - done : done;
    const Tensor earlier = at_step(track.hidden, track.earlier(step));
    const Tensor later = at_step(track.hidden, track.later(step));
    apply(queue, recurrent_gates, weights.recurrent, earlier);
    Step work = step_of(network, memory, track, step);
    work.recurrent_gates = recurrent_gates.data.pointer;
    work.input_bias = weights.input_bias.data.pointer;
    work.recurrent_bias = weights.recurrent_bias.data.pointer;
    queue.for_elements({"step_forward", network.arithmetic()}, work.width, work.batch, 1, work);
    if (!network.projects()) continue;
    apply(queue, later, weights.projection, at_step(track.unprojected, step));
    if (work.has_ended != nullptr)
      affine(queue, later, {.value = earlier, .factor = at_step(memory.has_ended, step), .addend = later});
  }
}

// `carried` has the gradients of the last states, and gets those of the first.
void backward_track(Queue& queue, const Network& network, const Memory& memory, const Track& track,
                    const TrackWeights& weights, const Tensor& outputs, const States& carried) {
  const TemporaryTensor unprojected(queue, network.arithmetic(), carried.cell);
  for (Index done = 0; done < memory.steps; ++done) {
    const Index step = track.is_reversed ? done : memory.steps - 1 - done;
    const Tensor whole = network.projects() ? at_step(track.hidden_gradients, step) : carried.hidden;
    affine(queue, whole, {.value = carried.hidden, .addend = at_step(outputs, step)});
    Step work = step_of(network, memory, track, step);
    work.recurrent_gates = place_at(track.recurrent_gate_gradients, step);
    work.gate_gradients = place_at(track.gate_gradients, step);
    work.cell_gradient = carried.cell.data.pointer;
    if (network.projects()) {
      apply_back(queue, unprojected, weights.projection, whole, false);
      affine(queue, carried.hidden, {.value = whole, .factor = at_step(memory.has_ended, step)});
      work.hidden_gradient = unprojected.data.pointer;
    } else {
      work.hidden_gradient = work.earlier_hidden_gradient = carried.hidden.data.pointer;
    }
    queue.for_elements({"step_backward", network.arithmetic()}, work.width, work.batch, 1, work);
    apply_back(queue, carried.hidden, weights.recurrent, at_step(track.recurrent_gate_gradients, step), true);
  }
}

Tensor output_shape(const Memory& memory, const Sequences& outputs) {
  return packed({}, {memory.steps, memory.batch, outputs.features});
}

// A layer's output has its directions side by side.
Tensor side_of(const Network& network, const Tensor& output, Index track) {
  return output.slice(2, track % network.directions() * network.output_width, network.output_width);
}

}  // namespace

size_t reserve_bytes(const Network& network, const Sequences& inputs) {
  return Memory(network, inputs, nullptr, true).count * facts(network.arithmetic()).bytes;
}

void run_forward(Queue& queue, const Recurrence& call, bool trains, const void* x, const States& first,
                 const Sequences& outputs, void* y, const States& last) {
  const Network& network = call.network;
  const Temporary own(queue, network.arithmetic(),
                      trains ? 0 : Memory(network, call.inputs, nullptr, false).count);
  const Memory memory = trains ? reserved(call) : Memory(network, call.inputs, own.data().pointer, false);
  check_call(call, outputs, first, last);
  const WideWeights weights(queue, call);
  const TemporaryTensor result(queue, network.arithmetic(), output_shape(memory, outputs));
  if (!memory.has_ended.is_constant()) mark_ends(queue, memory.has_ended, call.inputs);
  read_sequences(queue, memory.inputs[0], call.inputs, x);
  for (Index index = 0; index < network.tracks(); ++index) {
    const Track& track = memory.tracks[index];
    const Index layer = index / network.directions();
    const Tensor& input = memory.inputs[layer];
    if (const Tensor& factors = memory.dropout[layer]; !track.is_reversed && !factors.is_constant()) {
      draw_factors(queue, network.dropout, factors);
      affine(queue, input, {.value = input, .factor = factors});
    }
    const Index start = track.is_reversed ? memory.steps : 0;
    store_states(queue, network, {track.hidden, track.cells}, start,
                 {at_step(first.hidden, index), at_step(first.cell, index)});
    apply(queue, track.gates, weights.of(index).input, input);
    forward_track(queue, network, memory, track, weights.of(index));
    store_states(queue, network, last, index,
                 {at_step(track.hidden, memory.steps - start), at_step(track.cells, memory.steps - start)});
    copy(queue, side_of(network, layer + 1 < network.layers ? memory.inputs[layer + 1] : result, index),
         track.hidden.slice(0, track.later(0), memory.steps));
  }
  write_sequences(queue, outputs, y, result);
}

void run_backward(Queue& queue, const Recurrence& call, void* dx, const States& first,
                  const Sequences& outputs, const void* dy, const States& last) {
  const Network& network = call.network;
  const Type type = network.arithmetic();
  const Memory memory = reserved(call);
  check_call(call, outputs, first, last);
  const WideWeights weights(queue, call);
  const TemporaryTensor hidden(queue, type, packed({}, {1, memory.batch, network.output_width}));
  const TemporaryTensor cell(queue, type, packed({}, {1, memory.batch, network.width}));
  const TemporaryTensor bottom(queue, type, memory.inputs[0]);
  const std::array<TemporaryTensor, 2> between = {
      {{queue, type, output_shape(memory, outputs)}, {queue, type, output_shape(memory, outputs)}}};
  read_sequences(queue, between[network.layers % 2], outputs, dy);
  for (Index index = network.tracks() - 1; index >= 0; --index) {
    const Track& track = memory.tracks[index];
    const Index layer = index / network.directions();
    const Tensor& below = layer > 0 ? between[layer % 2] : bottom;
    store_states(queue, network, {hidden, cell}, 0, {at_step(last.hidden, index), at_step(last.cell, index)});
    backward_track(queue, network, memory, track, weights.of(index),
                   side_of(network, between[(layer + 1) % 2], index), {hidden, cell});
    store_states(queue, network, first, index, {hidden, cell});
    apply_back(queue, below, weights.of(index).input, track.gate_gradients,
               (index + 1) % network.directions() != 0);
    if (!track.is_reversed && !memory.dropout[layer].is_constant())
      affine(queue, below, {.value = below, .factor = memory.dropout[layer]});
  }
  write_sequences(queue, call.inputs, dx, bottom);
}

void sum_weight_gradients(Queue& queue, const Recurrence& call, bool adds) {
  const Network& network = call.network;
  const Memory memory = reserved(call);
  const double beta = adds ? 1 : 0;
  const auto add_products = [&](const Tensor& weights, const Tensor& inputs, const Tensor& gradients) {
    multiply(queue, {known(1), columns_of(inputs), transposed(columns_of(gradients)), known(beta),
                     columns_of(weights)});
  };
  const auto add_sums = [&](const Tensor& bias, const Tensor& gradients) {
    if (!bias.is_constant()) reduce(queue, packed(bias.data, {1, 1, bias.count()}), {gradients}, {1, beta});
  };
  for (Index index = 0; index < network.tracks(); ++index) {
    const Track& track = memory.tracks[index];
    const TrackWeights weights = weights_of(network, all_weights(call).data, index);
    add_products(weights.input, memory.inputs[index / network.directions()], track.gate_gradients);
    add_products(weights.recurrent, track.hidden.slice(0, track.earlier(0), memory.steps),
                 track.recurrent_gate_gradients);
    if (network.projects()) add_products(weights.projection, track.unprojected, track.hidden_gradients);
    add_sums(weights.input_bias, track.gate_gradients);
    add_sums(weights.recurrent_bias, track.recurrent_gate_gradients);
  }
}

}  // namespace anywarp::cudnn

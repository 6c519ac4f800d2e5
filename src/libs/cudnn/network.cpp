#include "libs/cudnn/network.h"

#include <cudnn.h>

#include <algorithm>

namespace anywarp::cudnn {
namespace {

bool has_input_bias(const Network& network) {
  return network.bias_mode == CUDNN_RNN_DOUBLE_BIAS || network.bias_mode == CUDNN_RNN_SINGLE_INP_BIAS;
}

bool has_recurrent_bias(const Network& network) { return network.bias_mode >= CUDNN_RNN_DOUBLE_BIAS; }

// The elements of the first `tracks` tracks' matrices, and of their biases.
Index matrix_count(const Network& network, Index tracks) {
  const Index first = std::min<Index>(tracks, network.directions());
  const Index inputs = first * network.input_width + (tracks - first) * network.input_width_of(first);
  return network.gate_width() * (inputs + tracks * network.output_width) +
         (network.projects() ? tracks * network.output_width * network.width : 0);
}

Index bias_count(const Network& network, Index tracks) {
  return tracks * network.gate_width() * (int{has_input_bias(network)} + int{has_recurrent_bias(network)});
}

}  // namespace

Network checked(Network network) {
  at_most<int>(network.algorithm, CUDNN_RNN_ALGO_COUNT - 1, "the algorithm");
  at_most(network.cell, Cell::Gru, "the cell mode");
  at_most<int>(network.bias_mode, CUDNN_RNN_SINGLE_REC_BIAS, "the bias mode");
  at_most(network.direction_mode, 1, "the direction mode");
  if (at_most(network.input_mode, 1, "the input mode") == CUDNN_SKIP_INPUT) unsupported("CUDNN_SKIP_INPUT");
  require(std::min({network.input_width, network.width, network.output_width, network.layers}) > 0,
          "the sizes must be positive");
  require(!network.projects() || (network.cell == Cell::Lstm && network.output_width < network.width),
          "only an LSTM has a projection, which must be narrower than its cells");
  if (network.dropout_handle != nullptr) network.dropout = *network.dropout_handle;
  return network;
}

Index weight_count(const Network& network) {
  require(network.layers > 0, "the network's descriptor has not been set");
  return matrix_count(network, network.tracks()) + bias_count(network, network.tracks());
}

TrackWeights weights_of(const Network& network, Data all, Index track) {
  Index next = matrix_count(network, track);
  const auto take = [&](bool is_there, Index rows, Index columns) {
    return is_there ? packed(all + std::exchange(next, next + rows * columns), {rows, columns}) : Tensor();
  };
  TrackWeights weights = {take(true, network.gate_width(), network.input_width_of(track)),
                          take(true, network.gate_width(), network.output_width),
                          take(network.projects(), network.output_width, network.width)};
  next = matrix_count(network, network.tracks()) + bias_count(network, track);
  weights.input_bias = take(has_input_bias(network), network.gate_width(), 1);
  weights.recurrent_bias = take(has_recurrent_bias(network), network.gate_width(), 1);
  return weights;
}

std::pair<Tensor, Tensor> gate_weights(const Network& network, const void* all, int track, int gate) {
  const int gates = gates_of(network.cell);
  require(track >= 0 && track < network.tracks(), "the pseudo-layer must be one of the network's");
  at_most(gate, network.cell == Cell::Lstm ? 8 : 2 * gates - 1, "linLayerID");
  const TrackWeights weights = weights_of(network, {all, network.type}, track);
  const auto rows = [&](const Tensor& whole, Index first, Index count) {
    return whole.rank == 0 ? whole : packed(whole.slice(0, first, count).data, {1, count, whole.sizes[1]});
  };
  if (gate == 8) return {rows(weights.projection, 0, network.output_width), {}};
  const Index first = Index{gate % gates} * network.width;
  return {rows(gate < gates ? weights.input : weights.recurrent, first, network.width),
          rows(gate < gates ? weights.input_bias : weights.recurrent_bias, first, network.width)};
}

}  // namespace anywarp::cudnn

#pragma once

#include <utility>

#include "libs/cudnn/dropout.h"

// A recurrent network's shape. A track is one direction of one layer. The weights are each track's matrices
// (for the input, the state and any projection), and then each track's biases.
struct cudnnRNNStruct {
  using Index = anywarp::maths::Index;

  Index tracks() const { return Index{layers} * directions(); }
  int directions() const { return direction_mode + 1; }
  Index gate_width() const { return Index{gates_of(cell)} * width; }
  bool projects() const { return output_width != width; }
  Index input_width_of(Index track) const {
    return track < directions() ? input_width : Index{output_width} * directions();
  }
  anywarp::maths::Type arithmetic() const { return anywarp::maths::facts(type).arithmetic; }

  int algorithm = 0;
  anywarp::cudnn::Cell cell{};
  int bias_mode = 0;
  int direction_mode = 0;
  int input_mode = 0;
  anywarp::maths::Type type{};
  int precision = 0;
  int math_type = 0;
  int input_width = 0;
  int width = 0;
  int output_width = 0;
  int layers = 0;

  cudnnDropoutStruct* dropout_handle = nullptr;  // Only reported back.
  cudnnDropoutStruct dropout;
  unsigned flags = 0;
};

namespace anywarp::cudnn {

using Network = cudnnRNNStruct;

// Matrices by rows, with a row for each output. What a network lacks is a constant.
struct TrackWeights {
  Tensor input, recurrent, projection, input_bias, recurrent_bias;
};

Network checked(Network network);
Index weight_count(const Network& network);
TrackWeights weights_of(const Network& network, Data all, Index track);
// The matrix and the bias of one gate, as cudnnGetRNNWeightParams numbers them.
std::pair<Tensor, Tensor> gate_weights(const Network& network, const void* all, int track, int gate);

}  // namespace anywarp::cudnn

#pragma once

#include "libs/maths/kernels/matrix.h"

// The parameters of the kernels of recurrent networks. All memory is dense, and of the arithmetic type.

namespace anywarp::cudnn {

// The numbers are those of cudnnRNNMode_t.
enum class Cell : int { Relu, Tanh, Lstm, Gru };

SHARED int gates_of(Cell cell) { return cell == Cell::Lstm ? 4 : cell == Cell::Gru ? 3 : 1; }

// One step of a batch. The backward pass reads what the forward one wrote.
struct Step {
  void* gates;            // The input's part of each, until the forward pass leaves the gate itself there.
  void* recurrent_gates;  // The state's part; in the backward pass, its gradient.
  const void* earlier_hidden;  // Null under a projection, which has another size.
  void* hidden;
  const void* earlier_cell;
  void* cell;              // A GRU keeps here the recurrent part of its candidate.
  const void* input_bias;  // Either may be null.
  const void* recurrent_bias;
  const void* has_ended;  // For each sequence, whether its state only passes through. Null if none has.

  const void* hidden_gradient;
  void* gate_gradients;
  void* earlier_hidden_gradient;  // The part that bypasses the gates. Null under a projection.
  void* cell_gradient;            // Becomes the earlier step's.

  maths::Index width;
  maths::Index batch;
  Cell kind;
};

struct DropoutState {
  unsigned long long seed;
  unsigned long long drawn;
};

// Fills `factors` with zero or `kept`.
struct Dropout {
  DropoutState* state;
  void* factors;
  maths::Index count;
  unsigned long long threshold;  // Of a 32-bit word that keeps.
  maths::Scalar kept;
};

}  // namespace anywarp::cudnn

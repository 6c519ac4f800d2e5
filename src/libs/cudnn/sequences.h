#pragma once

#include <optional>
#include <vector>

#include "libs/cudnn/elementwise.h"

// A batch of sequences in the program's memory. Our own form is packed, of steps x sequences x features, and
// is zero after a sequence has ended.
struct cudnnRNNDataStruct {
  anywarp::maths::Type type = anywarp::maths::Type::None;
  int layout = 0;  // A cudnnRNNDataLayout_t.
  int steps = 0;
  int features = 0;
  std::vector<int> lengths;
  std::optional<double> padding;
};

namespace anywarp::cudnn {

using Sequences = cudnnRNNDataStruct;

Sequences described_sequences(int data_type, int layout, int steps, int batch, int features,
                              const int* lengths, const void* padding);
bool are_ragged(const Sequences& sequences);

void read_sequences(Queue& queue, const Tensor& own, const Sequences& sequences, const void* data);
void write_sequences(Queue& queue, const Sequences& sequences, void* data, const Tensor& own);
// Takes steps x sequences, and sets it to whether each has ended.
void mark_ends(Queue& queue, const Tensor& marks, const Sequences& sequences);

}  // namespace anywarp::cudnn

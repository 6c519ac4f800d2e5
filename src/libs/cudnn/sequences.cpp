#include "libs/cudnn/sequences.h"

#include <cudnn.h>

#include <algorithm>

namespace anywarp::cudnn {
namespace {

// Calls visit(first, count, length) for each run of sequences that are equally long, and not empty.
template <typename Visit>
void for_runs(const Sequences& sequences, const Visit& visit) {
  const std::vector<int>& lengths = sequences.lengths;
  for (size_t first = 0, end = 0; first < lengths.size(); first = end) {
    while (end < lengths.size() && lengths[end] == lengths[first]) ++end;
    if (lengths[first] > 0) visit(static_cast<Index>(first), static_cast<Index>(end - first), lengths[first]);
  }
}

Tensor unpacked(const Sequences& sequences, const void* data) {
  Tensor whole =
      packed({nullptr, sequences.type}, {sequences.steps, std::ssize(sequences.lengths), sequences.features})
          .at(data);
  if (sequences.layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED)
    whole.strides = {sequences.features, Index{sequences.steps} * sequences.features, 1};
  return whole;
}

// Calls visit(the program's, ours) on parts that cover all that is not padding.
template <typename Visit>
void for_parts(const Sequences& sequences, const void* data, const Tensor& own, const Visit& visit) {
  const Tensor whole = unpacked(sequences, data);
  if (sequences.layout != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED) {
    return for_runs(sequences, [&](Index first, Index count, Index length) {
      visit(whole.slice(1, first, count).slice(0, 0, length), own.slice(1, first, count).slice(0, 0, length));
    });
  }
  Data next = whole.data;
  Index step = 0;
  for (Index count = std::ssize(sequences.lengths); count > 0; --count) {
    const Index steps = sequences.lengths[count - 1] - step;
    if (steps == 0) continue;
    const Tensor part = packed(next, {steps, count, sequences.features});
    visit(part, own.slice(0, step, steps).slice(1, 0, count));
    next = next + part.count();
    step += steps;
  }
}

}  // namespace

Sequences described_sequences(int data_type, int layout, int steps, int batch, int features,
                              const int* lengths, const void* padding) {
  require(std::min({steps, batch, features}) > 0, "the sizes must be positive");
  Sequences sequences = {type_from_cudnn(data_type),
                         at_most<int>(layout, CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED, "the layout"),
                         steps,
                         features,
                         {&required(lengths), lengths + batch}};
  const auto [shortest, longest] = std::ranges::minmax(sequences.lengths);
  require(shortest >= 0 && longest <= steps, "each length must be from 0 to the most");
  if (layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED) {
    require(std::ranges::is_sorted(sequences.lengths, std::greater()),
            "packed sequences must go from longest to shortest");
  } else if (padding != nullptr) {
    sequences.padding = read_value({padding, sequences.type}).real();
  }
  return sequences;
}

bool are_ragged(const Sequences& sequences) { return std::ranges::min(sequences.lengths) < sequences.steps; }

void read_sequences(Queue& queue, const Tensor& own, const Sequences& sequences, const void* data) {
  if (are_ragged(sequences)) copy(queue, own, 0.0);
  for_parts(sequences, data, own,
            [&](const Tensor& theirs, const Tensor& ours) { copy(queue, ours, theirs); });
}

void write_sequences(Queue& queue, const Sequences& sequences, void* data, const Tensor& own) {
  if (sequences.padding && are_ragged(sequences)) copy(queue, unpacked(sequences, data), *sequences.padding);
  for_parts(sequences, data, own,
            [&](const Tensor& theirs, const Tensor& ours) { copy(queue, theirs, ours); });
}

void mark_ends(Queue& queue, const Tensor& marks, const Sequences& sequences) {
  copy(queue, marks, 1);
  for_runs(sequences, [&](Index first, Index count, Index length) {
    copy(queue, marks.slice(1, first, count).slice(0, 0, length), 0.0);
  });
}

}  // namespace anywarp::cudnn

#pragma once

#include "libs/cusparse/kernels/sparse.h"
#include "libs/maths/kernels/device.h"

namespace anywarp::cusparse {

using namespace maths;

SHARED Index read(const Indices& indices, Index place) {
  return (indices.is_wide ? at<Index>(indices.data, place) : at<int>(indices.data, place)) - indices.base;
}

SHARED void write(const Indices& indices, Index place, Index value) {
  if (indices.is_wide) {
    at<Index>(indices.data, place) = value + indices.base;
  } else {
    at<int>(indices.data, place) = static_cast<int>(value + indices.base);
  }
}

// The first of [low, high) for which `holds` is false, if it is true of all before.
template <typename Test>
SHARED Index first_not(Index low, Index high, const Test& holds) {
  while (low < high) {
    const Index middle = (low + high) >> 1;
    const bool is_later = holds(middle);
    low = is_later ? middle + 1 : low;
    high = is_later ? high : middle;
  }
  return low;
}

SHARED Index start_of(const Sparse& sparse, Index line, Index batch = 0) {
  return read(sparse.major, batch * sparse.major_stride + line);
}

SHARED Index place_of(const Sparse& sparse, Index entry, Index batch = 0) {
  return read(sparse.minor, batch * sparse.values.batch_stride + entry);
}

SHARED Index line_of(const Sparse& sparse, Index entry, Index batch = 0) {
  if (!sparse.is_compressed) return sparse.major.data != nullptr ? start_of(sparse, entry, batch) : 0;
  return first_not(0, sparse.lines - 1,
                   [&](Index line) { return start_of(sparse, line + 1, batch) <= entry; });
}

// Calls visit(entry, line, place) for up to `count` entries from `first` on.
template <typename Visit>
SHARED void for_entries(const Sparse& sparse, Index first, Index count, Index batch, const Visit& visit) {
  const Index end = least(first + count, sparse.values.rows);
  if (first >= end) return;
#pragma nounroll
  for (Index entry = first, line = line_of(sparse, first, batch); entry < end; ++line) {
    if (!sparse.is_compressed) line = line_of(sparse, entry, batch);
    const Index stop = sparse.is_compressed && line + 1 < sparse.lines
                           ? least(end, start_of(sparse, line + 1, batch))
                       : sparse.is_compressed ? end
                                              : entry + 1;
#pragma nounroll
    for (; entry < stop; ++entry) visit(entry, line, place_of(sparse, entry, batch));
  }
}

struct Position {
  Index row;
  Index column;
};

SHARED Position position_of(const Sparse& sparse, Index entry, Index batch = 0) {
  const Index line = line_of(sparse, entry, batch);
  const Index place = place_of(sparse, entry, batch);
  return {sparse.is_transposed ? place : line, sparse.is_transposed ? line : place};
}

template <typename T>
SHARED View<T, Form::Columns> values_of(const Sparse& sparse, Index batch = 0) {
  return {sparse.values, batch};
}

}  // namespace anywarp::cusparse

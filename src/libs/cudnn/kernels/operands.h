#pragma once

#include "libs/cudnn/kernels/elements.h"
#include "libs/maths/kernels/device.h"

namespace anywarp::cudnn {

using namespace maths;

template <typename T>
SHARED T value_of(const Number& number) {
  if constexpr (sizeof(T) == 4) {
    return number.narrow;
  } else {
    return number.wide;
  }
}

// A place in each of a kernel's operands, from which axis 0 runs.
template <typename T, int count>
class Line {
 public:
  SHARED explicit Line(const Elements<count>& elements) : elements_(elements) {}

  SHARED void move(int axis, Index steps) {
#pragma unroll
    for (int n = 0; n < count; ++n) starts_[n] += steps * elements_.strides[n][axis];
  }

  // Along the axes from `first` up to `end`, by the digits of a number.
  SHARED void move(int first, int end, Place place) {
#pragma nounroll
    for (int axis = first; axis < end; ++axis) move(axis, place.next(elements_.sizes[axis]));
  }

  SHARED bool varies(int n) const { return elements_.strides[n][0] != 0; }

  SHARED T first(int n) const {
    return elements_.data[n] == nullptr ? value_of<T>(elements_.constants[n]) : read(n, 0);
  }

  // Of one that varies. The usual stride has its own access, which a processor can make without a gather.
  SHARED T along(int n, Index i) const {
    if (elements_.strides[n][0] != 1) return read(n, i * elements_.strides[n][0]);
    return apart(read(n, i));
  }

  SHARED T operator()(int n, Index i) const { return varies(n) ? along(n, i) : first(n); }

  SHARED void finish(Index i, T value, Index shift = 0) const {
    const T beta = value_of<T>(elements_.beta);
    value *= value_of<T>(elements_.alpha);
    if (beta != 0) value += beta * (*this)(0, i);
    if (elements_.strides[0][0] != 1)
      return store(elements_.data[0], type(0), starts_[0] + shift + i * elements_.strides[0][0], value);
    store(elements_.data[0], type(0), starts_[0] + shift + i, value);
    apart(0);
  }

 private:
  // Keeps the compiler from merging an access with that in the other branch.
  SHARED static T apart(T value) {
    asm volatile("");
    return value;
  }

  SHARED Type type(int n) const {
    return MIXED ? elements_.types[n] : sizeof(T) == 4 ? Type::F32 : Type::F64;
  }
  SHARED T read(int n, Index place) const { return load<T>(elements_.data[n], type(n), starts_[n] + place); }

  const Elements<count>& elements_;
  Index starts_[count] = {};
};

// Sets each element of the result to compute(operands). Queue::for_elements gives the grid, for axes 0 and 1.
template <typename T, int count, typename Compute>
SHARED void map(const Elements<count>& elements, const Compute& compute) {
  const bool is_flat = threads_y() == 1;
  const int steps = steps_for(threads_x() * threads_y());
  const int height = threads_x() * (is_flat ? steps : 1);
  const int width = is_flat ? 1 : threads_y() * steps;
  Place place;
  const Index top = place.tile(elements.sizes[0], height);
  const Index left = place.tile(elements.sizes[1], width);
  Line<T, count> line(elements);
  line.move(2, elements.axes, place);
  line.move(1, left + thread_y());
  const int rows = static_cast<int>(least<Index>(elements.sizes[0] - top, height));
  const int columns = static_cast<int>(least<Index>(elements.sizes[1] - left, width));
#pragma nounroll
  for (int column = thread_y(); column < columns; column += threads_y(), line.move(1, threads_y())) {
    T values[count];
#pragma unroll
    for (int n = 1; n < count; ++n) values[n] = line.first(n);
#pragma nounroll
    for (int row = 0; row < rows; row += threads_x()) {
      if (row + thread_x() >= rows) continue;
      const Index i = top + row + thread_x();
      T own[count];
#pragma unroll
      for (int n = 1; n < count; ++n) own[n] = line.varies(n) ? line.along(n, i) : values[n];
      line.finish(i, compute(own + 1));
    }
  }
}

}  // namespace anywarp::cudnn

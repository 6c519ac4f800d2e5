#include "libs/maths/kernels/device.h"

namespace anywarp::maths {

// Four adjacent elements of `type`, in one access.
template <Type type>
SHARED void load_four(const void* data, Index place, float (&values)[4]) {
  if constexpr (type == Type::F32) {
    const auto four = at<float __attribute__((ext_vector_type(4)))>(&at<float>(data, place), 0);
    for (int n = 0; n < 4; ++n) values[n] = four[n];
  } else {
    const auto pairs = at<unsigned __attribute__((ext_vector_type(2)))>(&at<short>(data, place), 0);
    for (int n = 0; n < 4; ++n)
      values[n] = (type == Type::F16 ? from_f16 : from_bf16)(pairs[n / 2] >> n % 2 * 16);
  }
}

// For a c of few columns, where a and b hold `type` and lie along the depth in aligned groups of four, as a
// neural network's weights do. A thread sums a slice of the depth for four rows and `width` columns.
template <Type type, int width>
SHARED void multiply_dots(const Product& work) {
  constexpr int slices = 16;
  constexpr int side = 32;
  BLOCK_MEMORY float partial[width * side][slices + 1];
  Place place;
  const Index left = place.tile(work.c.columns, width);
  const Index top = place.tile(work.c.rows, side);
  const Index part = place.next(work.parts);
  const Index batch = place.rest;
  const float alpha = value_of<float>(work.alpha);
  const Index begin = part * work.part_depth;
  const Index end = alpha == 0 ? 0 : least(begin + work.part_depth, work.a.columns);
  const int slice = thread_x() % slices;
  const int first_row = thread_x() / slices * 4;

  // Past an edge, the last row or column is summed again, and then dropped.
  float sums[width][4] = {};
#pragma nounroll
  for (Index k = begin + 4 * slice; k < end; k += 4 * slices) {
    float rows[4][4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Index row = least(top + first_row + i, work.c.rows - 1);
      load_four<type>(work.a.data, work.a.offset + batch * work.a.batch_stride + row * work.a.row_stride + k,
                      rows[i]);
    }
#pragma unroll
    for (int j = 0; j < width; ++j) {
      float factors[4];
      const Index column = least(left + j, work.c.columns - 1);
      load_four<type>(work.b.data,
                      work.b.offset + batch * work.b.batch_stride + column * work.b.column_stride + k,
                      factors);
#pragma unroll
      for (int n = 0; n < 16; ++n) sums[j][n % 4] += rows[n % 4][n / 4] * factors[n / 4];
    }
  }
#pragma unroll
  for (int n = 0; n < 4 * width; ++n) partial[n / 4 * side + first_row + n % 4][slice] = sums[n / 4][n % 4];
  barrier();

  const View<float, Form::Plain> c(work.c, batch, part * work.part_stride);
#pragma nounroll
  for (int n = thread_x(); n < width * side; n += threads_x()) {
    float sum = 0;
#pragma nounroll
    for (int each = 0; each < slices; ++each) sum += partial[n][each];
    if (top + n % side < work.c.rows && left + n / side < work.c.columns)
      c.update(top + n % side, left + n / side, alpha * sum, value_of<float>(work.beta));
  }
}

KERNEL(narrow_dots_f32, Product, multiply_dots<Type::F32, 1>)
KERNEL(narrow_dots_f16, Product, multiply_dots<Type::F16, 1>)
KERNEL(narrow_dots_bf16, Product, multiply_dots<Type::BF16, 1>)
KERNEL(wide_dots_f32, Product, multiply_dots<Type::F32, 8>)
KERNEL(wide_dots_f16, Product, multiply_dots<Type::F16, 8>)
KERNEL(wide_dots_bf16, Product, multiply_dots<Type::BF16, 8>)

}  // namespace anywarp::maths

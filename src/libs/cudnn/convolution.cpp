#include "libs/cudnn/convolution.h"

#include <algorithm>

#include "libs/cudnn/host_convolution.h"
#include "support/bits.h"

namespace anywarp::cudnn {
namespace {

// An image is unfolded this many elements at a time.
constexpr Index most_unfolded = 16 << 20;
// With fewer channels in a group of the result, a product saves less than unfolding costs.
constexpr Index least_multiplied = 5;

bool is_pointwise(const Window& window) {
  return window.taps() == 1 && std::ranges::equal(window.input, window.output) &&
         std::ranges::max(window.stride) == 1;
}

// Whether each filter's channels and taps lie in one line.
bool is_flat(const Tensor& w) {
  const Index taps = w.count() / w.sizes[0] / w.sizes[1];
  return joint_stride(w, 1) == 1 || (w.strides[1] == 1 && (taps == 1 || joint_stride(w, 2) == w.sizes[1]));
}

// Whether the positions of all samples lie in one line.
bool has_one_line(const Tensor& y) {
  const Index positions = y.count() / y.sizes[0] / y.sizes[1];
  return y.sizes[0] == 1 || positions == 1 || y.strides[0] == joint_stride(y, 2) * positions;
}

// The columns of one matrix, as a batch with one for each group.
Matrix in_groups(Matrix matrix, Index groups) {
  matrix.columns /= groups;
  matrix.batch_stride = matrix.columns * matrix.column_stride;
  return matrix;
}

// A column for each filter, in a batch of groups.
Matrix filter_columns(const Matrix& filters, Index count, Index groups) {
  return in_groups({.data = filters.data,
                    .rows = filters.rows * filters.columns,
                    .columns = count,
                    .column_stride = filters.batch_stride,
                    .type = filters.type},
                   groups);
}

void convolve_directly(Queue& queue, const Convolution& work, Sliding sliding) {
  const bool is_forward = work.pass == Pass::Forward;
  const Images x(queue, work.x, is_forward || work.blend.beta != 0);
  const Images y(queue, work.y, !is_forward || work.blend.beta != 0);
  const Images w(queue, work.w);
  sliding.input = x.matrix;
  sliding.output = y.matrix;
  sliding.other = w.matrix;
  slide(queue, is_forward ? "convolve" : "convolve_back", sliding, is_forward ? y.matrix : x.matrix,
        work.x.sizes[0]);
  (is_forward ? y : x).finish();
}

// The image is its own unfolding.
void multiply_pixels(Queue& queue, const Convolution& work, const Sliding& sliding) {
  const bool is_forward = work.pass == Pass::Forward;
  const Images x(queue, work.x, is_forward || work.blend.beta != 0);
  const Images y(queue, work.y, !is_forward || work.blend.beta != 0);
  const Images w(queue, work.w, true, is_flat(work.w));
  Matrix filters = filter_columns(w.matrix, work.w.sizes[0], 1);
  filters.batch_stride = 0;
  multiply(queue,
           {sliding.alpha, is_forward ? x.matrix : y.matrix, is_forward ? filters : transposed(filters),
            sliding.beta, is_forward ? y.matrix : x.matrix, work.x.sizes[0]});
  (is_forward ? y : x).finish();
}

// Takes whole samples at a time, or else parts of one.
void multiply_unfolded(Queue& queue, const Convolution& work, Sliding sliding) {
  const auto is_read = [&](Pass own) { return work.pass != own || work.blend.beta != 0; };
  const Images x(queue, work.x, is_read(Pass::Data));
  const Images y(queue, work.y, is_read(Pass::Forward), has_one_line(work.y));
  const Images w(queue, work.w, is_read(Pass::Filter), is_flat(work.w));
  const Matrix filters = filter_columns(w.matrix, work.w.sizes[0], work.groups);
  const bool has_taps_last = w.matrix.columns == 1 || w.matrix.column_stride != 1;
  sliding.channel_step = has_taps_last ? work.window.taps() : 1;
  sliding.tap_step = has_taps_last ? 1 : sliding.group_inputs;

  const Index positions = y.matrix.rows;
  const Index columns = filters.rows * work.groups;
  if (columns > INT32_MAX) unsupported("a filter of this size");
  const Index most_rows = std::max<Index>(most_unfolded / columns, 1);
  const Index most_positions = divide_up(positions, divide_up(positions, most_rows));
  const Index most_samples = std::clamp<Index>(most_rows / positions, 1, work.x.sizes[0]);
  const Type type = work.pass == Pass::Data ? work.x.arithmetic() : work.x.data.type;
  const Temporary memory(queue, type, most_samples * most_positions * columns);
  // Sums over several rounds are rounded to the filters' type only once.
  const TemporaryMatrix sums(queue, work.w.arithmetic(), filters,
                             work.pass == Pass::Filter ? work.groups : 0);
  const Scalar alpha = sliding.alpha;
  const Scalar beta = sliding.beta;

  for (Index sample = 0; sample < work.x.sizes[0]; sample += most_samples) {
    for (Index first = 0; first < positions; first += most_positions) {
      const Index samples = std::min(most_samples, work.x.sizes[0] - sample);
      const Index rows = std::min(most_positions, positions - first);
      const Matrix unfolded = has_channels_last(work.x)
                                  ? transposed(dense(memory.data(), columns, samples * rows))
                                  : dense(memory.data(), samples * rows, columns);
      sliding.first = static_cast<int>(first);
      sliding.input = x.matrix;
      sliding.input.offset = sample * x.matrix.batch_stride;
      sliding.output = block(unfolded, 0, 0, rows, columns);
      sliding.output.batch_stride = rows * unfolded.row_stride;
      const Matrix inputs = in_groups(unfolded, work.groups);
      const Matrix outputs = in_groups(
          block(y.matrix, sample * positions + first, 0, samples * rows, y.matrix.columns), work.groups);
      if (work.pass == Pass::Data) {
        multiply(queue, {known(1), outputs, transposed(filters), {}, inputs, work.groups});
        sliding.beta = first == 0 ? beta : known(1);
        slide(queue, "fold", sliding, sliding.input, samples);
        continue;
      }
      slide(queue, "unfold", sliding, block(unfolded, 0, 0, rows, x.matrix.columns), samples);
      multiply(queue, work.pass == Pass::Forward
                          ? Product{alpha, inputs, filters, beta, outputs, work.groups}
                          : Product{known(1), transposed(inputs), outputs, known(sample + first == 0 ? 0 : 1),
                                    sums.matrix, work.groups});
    }
  }
  if (work.pass == Pass::Filter) combine(queue, {alpha, sums.matrix, beta, filters, filters, work.groups});
  (work.pass == Pass::Forward ? y : work.pass == Pass::Data ? x : w).finish();
}

}  // namespace

WindowShape sized_by(WindowShape shape, const Tensor& w) {
  require(w.rank > 2, "a filter must have at least three dimensions");
  shape.size.assign(w.sizes.begin() + 2, w.sizes.begin() + w.rank);
  return shape;
}

Convolution::Convolution(Pass its_pass, WindowShape shape, const Tensor& its_x, const Tensor& its_w,
                         const Tensor& its_y, Blend its_blend)
    : pass(its_pass),
      x(its_x),
      w(its_w),
      y(its_y),
      blend(its_blend),
      groups(x.sizes[1] / w.sizes[1]),
      window(sized_by(std::move(shape), w).between(x, y)) {
  require(x.sizes[1] % w.sizes[1] == 0 && w.sizes[0] % groups == 0,
          "the channels must divide into the groups");
  require(y.sizes[1] == w.sizes[0], "the output must have a channel for each filter");
  arithmetic_for({x.data.type, w.data.type, y.data.type});
}

void convolve(Queue& queue, const Convolution& work) {
  if (convolve_on_host(queue, work)) return;
  const Sliding sliding = {.alpha = known(work.blend.alpha),
                           .beta = known(work.blend.beta),
                           .window = work.window,
                           .group_inputs = static_cast<int>(work.w.sizes[1]),
                           .group_outputs = static_cast<int>(work.w.sizes[0] / work.groups)};
  if (work.pass != Pass::Filter && work.groups == 1 && is_pointwise(work.window))
    return multiply_pixels(queue, work, sliding);
  if (work.pass != Pass::Filter && work.result().sizes[1] / work.groups < least_multiplied)
    return convolve_directly(queue, work, sliding);
  multiply_unfolded(queue, work, sliding);
}

}  // namespace anywarp::cudnn

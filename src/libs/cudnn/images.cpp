#include "libs/cudnn/images.h"

#include <algorithm>

namespace anywarp::cudnn {
namespace {

Index positions_of(const Tensor& tensor) { return tensor.count() / tensor.sizes[0] / tensor.sizes[1]; }

Sliding pooling_work(const PoolingShape& shape, const Tensor& x, const Tensor& y, Blend blend) {
  require(x.sizes[1] == y.sizes[1], "pooling keeps the number of channels");
  return {.alpha = known(blend.alpha),
          .beta = known(blend.beta),
          .window = shape.window.between(x, y),
          .pooling = shape.pooling,
          .keeps_nan = shape.keeps_nan};
}

}  // namespace

Tensor WindowShape::output_shape(const Tensor& input, Index channels) const {
  const size_t axes = stride.size();
  require(axes > 0, "a descriptor has not been set");
  if (axes > 3) unsupported("a window of more than three dimensions");
  require(std::cmp_equal(input.rank, axes + 2), "a tensor must have two more dimensions than its window");
  for (const auto* numbers : {&size, &dilation, &before, &after})
    require(numbers->size() == axes, "a window's sizes, strides and paddings must be equally many");
  std::vector<Index> sizes = {input.sizes[0], channels};
  for (size_t axis = 0; axis < axes; ++axis) {
    require(std::min({size[axis], stride[axis], dilation[axis]}) > 0,
            "a window's sizes and strides must be positive");
    require(std::min(before[axis], after[axis]) >= 0, "padding must not be negative");
    if (std::max({size[axis], stride[axis], dilation[axis], before[axis], after[axis],
                  input.sizes[axis + 2]}) > INT32_MAX / 4)
      unsupported("a window of this size");
    const Index room =
        before[axis] + input.sizes[axis + 2] + after[axis] - (size[axis] - 1) * dilation[axis] - 1;
    require(room >= 0, "the window must fit in the padded image");
    sizes.push_back(room / stride[axis] + 1);
  }
  return packed({nullptr, input.data.type}, sizes);
}

Window WindowShape::between(const Tensor& input, const Tensor& output) const {
  require_same_shape(output, output_shape(input, output.sizes[1]));
  if (std::max({positions_of(input), positions_of(output), input.sizes[1], output.sizes[1]}) > INT32_MAX)
    unsupported("an image of this size");
  Window window = {.is_flipped = is_flipped};
  const auto put = [&](int (&into)[3], const Index* numbers) {
    std::copy_n(numbers, stride.size(), into + 3 - stride.size());
  };
  put(window.input, &input.sizes[2]);
  put(window.output, &output.sizes[2]);
  put(window.size, size.data());
  put(window.stride, stride.data());
  put(window.dilation, dilation.data());
  put(window.padding, before.data());
  return window;
}

Images::Images(Queue& queue, const Tensor& tensor, bool is_read, bool is_usable)
    : queue_(queue), original_(tensor), copy_(tensor) {
  if (!is_usable || joint_stride(tensor, 2) == 0) {
    memory_.emplace(queue, tensor.data.type, tensor.count());
    copy_ = packed(memory_->data(), std::span(tensor.sizes).first(tensor.rank), true);
    if (is_read) copy(queue, copy_, tensor);
  }
  matrix = {.data = copy_.data.pointer,
            .rows = positions_of(tensor),
            .columns = tensor.sizes[1],
            .row_stride = joint_stride(copy_, 2),
            .column_stride = copy_.strides[1],
            .batch_stride = copy_.strides[0],
            .type = tensor.data.type};
  // Images of one pixel then lie in one line too.
  if (matrix.rows == 1) matrix.row_stride = matrix.batch_stride;
}

void Images::finish() const {
  if (memory_) copy(queue_, original_, copy_);
}

void slide(Queue& queue, const char* stem, Sliding work, const Matrix& shape, Index samples) {
  const Type other = work.other.data != nullptr ? work.other.type : work.input.type;
  const Type type = arithmetic_for({work.input.type, work.output.type, other});
  work.runs_along_channels = shape.columns > 1 && (shape.column_stride < shape.row_stride || shape.rows == 1);
  const Matrix turned = work.runs_along_channels ? transposed(shape) : shape;
  queue.for_elements(kernel_for(stem, type, {work.input.type, work.output.type, other}), turned.rows,
                     turned.columns, samples, work);
}

void pool(Queue& queue, const PoolingShape& shape, const Tensor& y, const Tensor& x, Blend blend) {
  Sliding work = pooling_work(shape, x, y, blend);
  const Images input(queue, x);
  const Images output(queue, y, blend.beta != 0);
  work.input = input.matrix;
  work.output = output.matrix;
  slide(queue, "pool", work, work.output, x.sizes[0]);
  output.finish();
}

void pool_back(Queue& queue, const PoolingShape& shape, const Tensor& dx, const Tensor& dy, const Tensor& x,
               Blend blend) {
  Sliding work = pooling_work(shape, dx, dy, blend);
  std::optional<TemporaryTensor> taps;
  std::optional<Images> taps_images;
  if (shape.pooling == Pooling::Maximum) {
    require_same_shape(x, dx);
    taps.emplace(queue, dy.arithmetic(), dy);
    pool(queue, {shape.window, Pooling::TapOfMaximum, shape.keeps_nan}, *taps, x, {});
    work.other = taps_images.emplace(queue, *taps).matrix;
  }
  const Images input(queue, dx, blend.beta != 0);
  const Images output(queue, dy);
  work.input = input.matrix;
  work.output = output.matrix;
  slide(queue, "pool_back", work, work.input, dx.sizes[0]);
  input.finish();
}

}  // namespace anywarp::cudnn

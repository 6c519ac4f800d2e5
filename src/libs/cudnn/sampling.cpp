#include "libs/cudnn/sampling.h"

#include "libs/cudnn/images.h"

namespace anywarp::cudnn {
namespace {

Matrix points_of(const Tensor& shape, const void* grid) {
  require(shape.rank == 4, "a spatial transformer takes tensors of four dimensions");
  return transposed(dense(shape.at(grid).data, 2, shape.sizes[2] * shape.sizes[3]));
}

Sampling sampling_of(const Tensor& x, const Tensor& y, const void* grid, Blend blend) {
  require(x.rank == 4 && x.sizes[0] == y.sizes[0] && x.sizes[1] == y.sizes[1],
          "sampling keeps the numbers of images and channels");
  return {.grid = points_of(y, grid),
          .alpha = known(blend.alpha),
          .beta = known(blend.beta),
          .height = static_cast<int>(x.sizes[2]),
          .width = static_cast<int>(x.sizes[3])};
}

Kernel kernel_of(const char* stem, const Tensor& x, const Tensor& y) {
  return kernel_for(stem, arithmetic_for({x.data.type, y.data.type}), {x.data.type, y.data.type});
}

}  // namespace

void transform_grid(Queue& queue, const Tensor& shape, const void* grid, const void* transforms,
                    bool goes_back) {
  const Matrix points = points_of(shape, grid);
  const Matrix factors = dense(shape.at(transforms).data, 3, 2);
  const Temporary memory(queue, shape.arithmetic(), 3 * points.rows);
  Matrix plain = dense(memory.data(), points.rows, 3);
  plain.batch_stride = 0;
  queue.for_elements({"plain_grid", plain.type}, plain.rows, 1, 1,
                     Sampling{.grid = plain,
                              .height = static_cast<int>(shape.sizes[2]),
                              .width = static_cast<int>(shape.sizes[3])});
  multiply(queue, goes_back ? Product{known(1), transposed(plain), points, {}, factors, shape.sizes[0]}
                            : Product{known(1), plain, factors, {}, points, shape.sizes[0]});
}

void sample(Queue& queue, const Tensor& y, const Tensor& x, const void* grid, Blend blend) {
  Sampling work = sampling_of(x, y, grid, blend);
  const Images input(queue, x);
  const Images output(queue, y, blend.beta != 0);
  work.input = input.matrix;
  work.output = output.matrix;
  queue.for_elements(kernel_of("sample_image", x, y), work.output.rows, work.output.columns, x.sizes[0],
                     work);
  output.finish();
}

void sample_back(Queue& queue, const Tensor& dx, Blend blend, void* grid_gradient, Blend grid_blend,
                 const Tensor& dy, const Tensor& x, const void* grid) {
  require_same_shape(x, dx);
  Sampling work = sampling_of(x, dy, grid, grid_blend);
  const TemporaryTensor sums(queue, x.arithmetic(), packed({}, std::span(x.sizes).first(4)));
  const Images input(queue, x);
  const Images output(queue, dy);
  work.input = input.matrix;
  work.output = output.matrix;
  work.input_gradient = Images(queue, sums).matrix;
  work.grid_gradient = points_of(dy, grid_gradient);
  copy(queue, sums, 0.0);
  queue.for_elements(kernel_of("sample_back", x, dy), work.output.rows, 1, x.sizes[0], work);
  copy(queue, dx, sums, blend);
}

}  // namespace anywarp::cudnn

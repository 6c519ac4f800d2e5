#pragma once

#include <optional>
#include <vector>

#include "libs/cudnn/elementwise.h"
#include "libs/cudnn/kernels/windows.h"

// Tensors of samples, channels and up to three axes of space, and the windows that slide over them.

namespace anywarp::cudnn {

// A window as programs describe it, with an element for each axis of space.
struct WindowShape {
  std::vector<Index> size, stride, dilation, before, after;
  bool is_flipped = false;

  // Both check the window, and that it fits.
  Tensor output_shape(const Tensor& input, Index channels) const;
  Window between(const Tensor& input, const Tensor& output) const;
};

// A tensor as a batch of matrices, with a row for each position. Where its strides do not allow that, or
// `is_usable` is false, this is a copy.
class Images {
 public:
  Images(Queue& queue, const Tensor& tensor, bool is_read = true, bool is_usable = true);

  // Stores a copy back.
  void finish() const;

  Matrix matrix;

 private:
  Queue& queue_;
  Tensor original_;
  std::optional<Temporary> memory_;
  Tensor copy_;
};

// Launches one of the kernels that take a Sliding, with a thread for each element of `shape`.
void slide(Queue& queue, const char* stem, Sliding work, const Matrix& shape, Index samples);

struct PoolingShape {
  WindowShape window;
  Pooling pooling = Pooling::Maximum;
  bool keeps_nan = true;
};

void pool(Queue& queue, const PoolingShape& shape, const Tensor& y, const Tensor& x, Blend blend);
// An average does not read x.
void pool_back(Queue& queue, const PoolingShape& shape, const Tensor& dx, const Tensor& dy, const Tensor& x,
               Blend blend);

}  // namespace anywarp::cudnn

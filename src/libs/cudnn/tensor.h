#pragma once

#include <array>
#include <span>

#include "libs/cudnn/kernels/elements.h"
#include "libs/maths/operations.h"

namespace anywarp::cudnn {

using namespace maths;

using Axes = std::array<Index, most_axes>;

// Memory of any rank and strides, or else one number. Axes past the rank have a size of one. An operand with
// such an axis is repeated along it.
struct Tensor {
  Tensor(double value = 0) : constant(value) { sizes.fill(1); }

  bool is_constant() const { return data.pointer == nullptr; }
  Index count() const;
  // From its first element to its last.
  Index span() const;
  Type arithmetic() const { return facts(data.type).arithmetic; }
  Tensor at(const void* memory) const;
  Tensor slice(int axis, Index first, Index length) const;

  Data data;
  double constant;
  int rank = 0;
  Axes sizes{};
  Axes strides{};
};

// Without gaps, and with the last axis fastest, or else the second and then the last.
Tensor packed(Data data, std::span<const Index> sizes, bool has_channels_last = false);
inline Tensor packed(Data data, std::initializer_list<Index> sizes) { return packed(data, std::span(sizes)); }
bool has_channels_last(const Tensor& tensor);

// Checks what a program gives. The memory comes later.
Tensor described(int data_type, std::span<const Index> sizes, std::span<const Index> strides);
Type type_from_cudnn(int data_type);
int to_cudnn(Type type);

// The shape of both, where each is repeated along the axes that it lacks. Throws if they differ otherwise.
Tensor joint_shape(const Tensor& a, const Tensor& b);
void require_repeats_into(const Tensor& operand, const Tensor& whole);
void require_same_shape(const Tensor& a, const Tensor& b);

// The one stride of the axes from `first` on, taken as a single axis. Zero if they have none.
Index joint_stride(const Tensor& tensor, int first);

// With the shape of another, and the order of its axes.
Tensor packed_like(Data data, Tensor like);

class TemporaryTensor : private Temporary, public Tensor {
 public:
  TemporaryTensor(Queue& queue, Type type, const Tensor& like)
      : Temporary(queue, type, like.count()), Tensor(packed_like(Temporary::data(), like)) {}
  using Tensor::data;
};

// What a result becomes: alpha * (the new value) + beta * (its old one). That is not read if beta is zero.
struct Blend {
  double alpha = 1;
  double beta = 0;
};

}  // namespace anywarp::cudnn

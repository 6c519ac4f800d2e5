#include "libs/cudnn/tensor.h"

#include <cudnn.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace anywarp::cudnn {
namespace {

using TypePair = std::pair<int, Type>;
constexpr TypePair types[] = {{CUDNN_DATA_FLOAT, Type::F32},
                              {CUDNN_DATA_DOUBLE, Type::F64},
                              {CUDNN_DATA_HALF, Type::F16},
                              {CUDNN_DATA_BFLOAT16, Type::BF16}};

[[noreturn]] void refuse_shapes(const Tensor& a, const Tensor& b) {
  refuse("tensors of {} and of {} do not fit together.", fmt::join(std::span(a.sizes).first(a.rank), " x "),
         fmt::join(std::span(b.sizes).first(b.rank), " x "));
}

}  // namespace

Index Tensor::count() const { return std::reduce(sizes.begin(), sizes.end(), Index{1}, std::multiplies()); }

Index Tensor::span() const {
  Index last = 0;
  for (int axis = 0; axis < rank; ++axis) last += (sizes[axis] - 1) * strides[axis];
  return last + 1;
}

Tensor Tensor::at(const void* memory) const {
  require(rank != 0, "a descriptor has not been set");
  require(memory != nullptr, "a tensor's pointer is null");
  Tensor placed = *this;
  placed.data = {memory, data.type};
  return placed;
}

Tensor Tensor::slice(int axis, Index first, Index length) const {
  Tensor part = *this;
  part.data = data + first * strides[axis];
  part.sizes[axis] = length;
  return part;
}

Tensor packed(Data data, std::span<const Index> sizes, bool has_channels_last) {
  require(!sizes.empty() && sizes.size() <= most_axes, "a tensor must have from 1 to 8 dimensions");
  Tensor tensor;
  tensor.data = data;
  tensor.rank = static_cast<int>(sizes.size());
  std::ranges::copy(sizes, tensor.sizes.begin());
  Index stride = 1;
  const auto lay = [&](int axis) {
    require(sizes[axis] > 0, "a tensor's sizes must be positive");
    tensor.strides[axis] = stride;
    if (__builtin_mul_overflow(stride, sizes[axis], &stride) || stride > unbounded)
      unsupported("a tensor of this size");
  };
  if (has_channels_last && tensor.rank > 1) lay(1);
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    if (!has_channels_last || axis != 1) lay(axis);
  }
  return tensor;
}

bool has_channels_last(const Tensor& tensor) {
  bool has_positions = false;
  for (int axis = 2; axis < tensor.rank; ++axis) {
    if (tensor.sizes[axis] == 1) continue;
    if (tensor.strides[axis] < tensor.strides[1]) return false;
    has_positions = true;
  }
  return tensor.sizes[1] > 1 && (has_positions || tensor.strides[1] == 1);
}

Tensor described(int data_type, std::span<const Index> sizes, std::span<const Index> strides) {
  require(sizes.size() == strides.size(), "a tensor must have a stride for each dimension");
  Tensor tensor = packed({nullptr, type_from_cudnn(data_type)}, sizes);
  require(std::ranges::min(strides) >= 0, "a tensor's strides must not be negative");
  std::ranges::copy(strides, tensor.strides.begin());
  return tensor;
}

Type type_from_cudnn(int data_type) {
  at_most<int>(data_type, CUDNN_DATA_COMPLEX_FP64, "the data type");
  const auto* found = std::ranges::find(types, data_type, &TypePair::first);
  if (found == std::end(types)) unsupported(fmt::format("cudnnDataType_t {}", data_type));
  return found->second;
}

int to_cudnn(Type type) { return std::ranges::find(types, type, &TypePair::second)->first; }

Tensor joint_shape(const Tensor& a, const Tensor& b) {
  Tensor joint = a.count() >= b.count() ? a : b;
  joint.rank = std::max(a.rank, b.rank);
  for (int axis = 0; axis < most_axes; ++axis) {
    if (a.sizes[axis] != b.sizes[axis] && a.sizes[axis] != 1 && b.sizes[axis] != 1) refuse_shapes(a, b);
    joint.sizes[axis] = std::max(a.sizes[axis], b.sizes[axis]);
  }
  return joint;
}

void require_repeats_into(const Tensor& operand, const Tensor& whole) {
  if (joint_shape(operand, whole).sizes != whole.sizes) refuse_shapes(operand, whole);
}

void require_same_shape(const Tensor& a, const Tensor& b) {
  if (a.sizes != b.sizes) refuse_shapes(a, b);
}

Index joint_stride(const Tensor& tensor, int first) {
  Index stride = 1;
  Index count = 1;
  for (int axis = tensor.rank - 1; axis >= first; count *= tensor.sizes[axis--]) {
    if (tensor.sizes[axis] == 1) continue;
    if (count == 1) stride = tensor.strides[axis];
    if (tensor.strides[axis] != stride * count) return 0;
  }
  return stride;
}

Tensor packed_like(Data data, Tensor like) {
  like.data = data;
  std::array<int, most_axes> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int axis) { return std::pair(like.strides[axis], -axis); });
  Index stride = 1;
  for (const int axis : order) {
    like.strides[axis] = stride;
    stride *= like.sizes[axis];
  }
  return like;
}

}  // namespace anywarp::cudnn

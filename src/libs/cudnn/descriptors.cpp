#include "libs/cudnn/descriptors.h"

#include <algorithm>

#include "libs/cudnn/statuses.h"

namespace anywarp::cudnn {
namespace {

// How it fits an image is checked when it meets one.
WindowShape checked_window(Numbers size, Numbers stride, Numbers dilation, const Numbers& padding) {
  for (const Numbers* list : {&size, &stride, &dilation})
    require(std::ranges::all_of(*list, [](Index each) { return each > 0; }),
            "a window's sizes and strides must be positive");
  require(std::ranges::min(padding) >= 0, "padding must not be negative");
  return {std::move(size), std::move(stride), std::move(dilation), padding, padding};
}

}  // namespace

const char* status_name(int status) {
#define STATUS(name) StatusText{CUDNN_STATUS_##name, "CUDNN_STATUS_" #name, ""}
  static constexpr std::array names = {STATUS(SUCCESS),
                                       STATUS(NOT_INITIALIZED),
                                       STATUS(BAD_PARAM),
                                       STATUS(BAD_PARAM_NOT_FINALIZED),
                                       STATUS(NOT_SUPPORTED),
                                       STATUS(INTERNAL_ERROR),
                                       STATUS(INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED),
                                       STATUS(ALLOC_FAILED),
                                       STATUS(EXECUTION_FAILED),
                                       STATUS(INVALID_VALUE)};
#undef STATUS
  return describe(names, status).name;
}

Numbers numbers(int count, const int* list) {
  require(count > 0 && count <= most_axes, "the number of dimensions must be from 1 to 8");
  return {&required(list), list + count};
}

void give_list(int room, int* list, std::span<const Index> values) {
  require(room >= 0, "the number of dimensions must not be negative");
  if (list != nullptr) std::copy_n(values.begin(), std::min<Index>(room, std::ssize(values)), list);
}

void give_each(std::initializer_list<int*> places, std::span<const Index> values) {
  require(places.size() == values.size(), "the descriptor has another number of dimensions");
  for (size_t index = 0; index < values.size(); ++index)
    store_if_wanted(places.begin()[index], values[index]);
}

void give_pairs(const std::array<int*, 6>& places, const Numbers& first, const Numbers& second,
                const Numbers& third) {
  give_each({places[0], places[1]}, first);
  give_each({places[2], places[3]}, second);
  give_each({places[4], places[5]}, third);
}

Tensor formatted(cudnnDataType_t type, cudnnTensorFormat_t format, const Numbers& sizes) {
  if (at_most(format, CUDNN_TENSOR_NCHW_VECT_C, "the format") == CUDNN_TENSOR_NCHW_VECT_C)
    unsupported("CUDNN_TENSOR_NCHW_VECT_C");
  return packed({nullptr, type_from_cudnn(type)}, sizes, format == CUDNN_TENSOR_NHWC);
}

void set_tensor(cudnnTensorStruct* descriptor, const Tensor& tensor) {
  required(descriptor) = {tensor};
  descriptor->data.pointer = nullptr;
}

void get_tensor(const cudnnTensorStruct& tensor, int room, cudnnDataType_t* type, int* rank, int* sizes,
                int* strides) {
  give(type, to_cudnn(tensor.data.type), rank, tensor.rank);
  give_list(room, sizes, sizes_of(tensor));
  give_list(room, strides, strides_of(tensor));
}

void get_filter(const cudnnFilterStruct& filter, int room, cudnnDataType_t* type, cudnnTensorFormat_t* format,
                int* rank, int* sizes) {
  give(format, filter.format);
  get_tensor({filter}, room, type, rank, sizes, nullptr);
}

size_t bytes_of(const Tensor& tensor) { return tensor.span() * facts(tensor.data.type).bytes; }

void set_convolution(cudnnConvolutionStruct& convolution, const Numbers& padding, Numbers stride,
                     Numbers dilation, cudnnConvolutionMode_t mode, cudnnDataType_t compute_type) {
  type_from_cudnn(compute_type);
  at_most(mode, CUDNN_CROSS_CORRELATION, "the mode");
  convolution.window = checked_window({}, std::move(stride), std::move(dilation), padding);
  convolution.window.is_flipped = mode == CUDNN_CONVOLUTION;
  convolution.compute_type = compute_type;
}

void get_convolution(const cudnnConvolutionStruct& convolution, int room, int* count, int* padding,
                     int* stride, int* dilation, cudnnConvolutionMode_t* mode,
                     cudnnDataType_t* compute_type) {
  const WindowShape& window = convolution.window;
  give(count, window.stride.size(), mode, window.is_flipped ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION,
       compute_type, convolution.compute_type);
  give_list(room, padding, window.before);
  give_list(room, stride, window.stride);
  give_list(room, dilation, window.dilation);
}

Tensor output_of(const cudnnConvolutionStruct* convolution, const Tensor* x, const Tensor* w) {
  require(required(x).sizes[1] == required(w).sizes[1] * required(convolution).groups,
          "the filters must have a group's share of the input's channels");
  return sized_by(convolution->window, *w).output_shape(*x, w->sizes[0]);
}

void set_pooling(cudnnPoolingStruct& pooling, cudnnPoolingMode_t mode, cudnnNanPropagation_t nan,
                 Numbers size, const Numbers& padding, Numbers stride) {
  constexpr Pooling kinds[] = {Pooling::Maximum, Pooling::Average, Pooling::AverageOfImage, Pooling::Maximum};
  pooling = {{checked_window(std::move(size), std::move(stride), Numbers(padding.size(), 1), padding),
              kinds[at_most(mode, CUDNN_POOLING_MAX_DETERMINISTIC, "the mode")], nan == CUDNN_PROPAGATE_NAN},
             mode};
}

void get_pooling(const cudnnPoolingStruct& pooling, int room, cudnnPoolingMode_t* mode,
                 cudnnNanPropagation_t* nan, int* count, int* size, int* padding, int* stride) {
  give(mode, pooling.mode, nan, pooling.keeps_nan, count, pooling.window.size.size());
  give_list(room, size, pooling.window.size);
  give_list(room, padding, pooling.window.before);
  give_list(room, stride, pooling.window.stride);
}

Tensor output_of(const cudnnPoolingStruct* pooling, const Tensor* x) {
  return required(pooling).window.output_shape(required(x), required(x).sizes[1]);
}

Formula formula_of(const cudnnActivationStruct& activation) {
  const bool keeps_nan = activation.nan == CUDNN_PROPAGATE_NAN;
  switch (activation.mode) {
    case CUDNN_ACTIVATION_SIGMOID: return {Function::Sigmoid};
    case CUDNN_ACTIVATION_RELU: return {.function = Function::Relu, .keeps_nan = keeps_nan};
    case CUDNN_ACTIVATION_TANH: return {Function::Tanh};
    case CUDNN_ACTIVATION_CLIPPED_RELU:
      return {.function = Function::Relu, .upper = activation.coefficient, .keeps_nan = keeps_nan};
    case CUDNN_ACTIVATION_ELU: return {Function::Elu, activation.coefficient};
    case CUDNN_ACTIVATION_SWISH: return {Function::Swish, activation.swish_beta};
    default: return {Function::Identity};
  }
}

Tensor statistics_of(const Tensor& x, cudnnBatchNormMode_t mode) {
  require(x.rank >= 2, "the tensor must have channels");
  Numbers sizes(x.rank, 1);
  const bool is_spatial =
      at_most(mode, CUDNN_BATCHNORM_SPATIAL_PERSISTENT, "the mode") != CUDNN_BATCHNORM_PER_ACTIVATION;
  std::copy_n(&x.sizes[1], is_spatial ? 1 : x.rank - 1, &sizes[1]);
  return packed({nullptr, x.arithmetic()}, sizes);
}

}  // namespace anywarp::cudnn

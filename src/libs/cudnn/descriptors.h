#pragma once

#include <cudnn.h>

#include "libs/cudnn/convolution.h"

// The descriptors of the legacy calls.

struct cudnnContext : anywarp::maths::Handle {};

struct cudnnTensorStruct : anywarp::cudnn::Tensor {};

struct cudnnFilterStruct : anywarp::cudnn::Tensor {
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
};

struct cudnnConvolutionStruct {
  anywarp::cudnn::WindowShape window;
  int groups = 1;
  // We compute in at least f32, so these are only reported back.
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
  cudnnMathType_t math_type = CUDNN_DEFAULT_MATH;
};

struct cudnnPoolingStruct : anywarp::cudnn::PoolingShape {
  cudnnPoolingMode_t mode = CUDNN_POOLING_MAX;
};

struct cudnnActivationStruct {
  cudnnActivationMode_t mode = CUDNN_ACTIVATION_SIGMOID;
  cudnnNanPropagation_t nan = CUDNN_NOT_PROPAGATE_NAN;
  double coefficient = 0;
  double swish_beta = 1;
};

struct cudnnOpTensorStruct {
  cudnnOpTensorOp_t operation = CUDNN_OP_TENSOR_ADD;
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
  cudnnNanPropagation_t nan = CUDNN_NOT_PROPAGATE_NAN;
};

struct cudnnReduceTensorStruct {
  cudnnReduceTensorOp_t operation = CUDNN_REDUCE_TENSOR_ADD;
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
  cudnnNanPropagation_t nan = CUDNN_NOT_PROPAGATE_NAN;
  cudnnReduceTensorIndices_t indices = CUDNN_REDUCE_TENSOR_NO_INDICES;
  cudnnIndicesType_t index_type = CUDNN_32BIT_INDICES;
};

namespace anywarp::cudnn {

using Numbers = std::vector<Index>;
Numbers numbers(int count, const int* list);

template <typename T>
void create(T** descriptor) {
  required(descriptor) = new T();
}

// Stores each value where the pointer before it says, unless that is null.
inline void give() {}
template <typename T, typename Value, typename... Rest>
void give(T* place, const Value& value, const Rest&... rest) {
  store_if_wanted(place, value);
  give(rest...);
}

// Stores as many of the values as there is room for.
void give_list(int room, int* list, std::span<const Index> values);
// The same for a pointer each. There must be exactly that many.
void give_each(std::initializer_list<int*> places, std::span<const Index> values);

inline std::span<const Index> sizes_of(const Tensor& tensor) {
  return std::span(tensor.sizes).first(tensor.rank);
}
inline std::span<const Index> strides_of(const Tensor& tensor) {
  return std::span(tensor.strides).first(tensor.rank);
}

Tensor formatted(cudnnDataType_t type, cudnnTensorFormat_t format, const Numbers& sizes);
void set_tensor(cudnnTensorStruct* descriptor, const Tensor& tensor);
void get_tensor(const cudnnTensorStruct& tensor, int room, cudnnDataType_t* type, int* rank, int* sizes,
                int* strides);
void get_filter(const cudnnFilterStruct& filter, int room, cudnnDataType_t* type, cudnnTensorFormat_t* format,
                int* rank, int* sizes);
size_t bytes_of(const Tensor& tensor);

void set_convolution(cudnnConvolutionStruct& convolution, const Numbers& padding, Numbers stride,
                     Numbers dilation, cudnnConvolutionMode_t mode, cudnnDataType_t compute_type);
void get_convolution(const cudnnConvolutionStruct& convolution, int room, int* count, int* padding,
                     int* stride, int* dilation, cudnnConvolutionMode_t* mode, cudnnDataType_t* compute_type);
Tensor output_of(const cudnnConvolutionStruct* convolution, const Tensor* x, const Tensor* w);

void set_pooling(cudnnPoolingStruct& pooling, cudnnPoolingMode_t mode, cudnnNanPropagation_t nan,
                 Numbers size, const Numbers& padding, Numbers stride);
void get_pooling(const cudnnPoolingStruct& pooling, int room, cudnnPoolingMode_t* mode,
                 cudnnNanPropagation_t* nan, int* count, int* size, int* padding, int* stride);
Tensor output_of(const cudnnPoolingStruct* pooling, const Tensor* x);
// For the getters of two dimensions, which have a pointer for each number.
void give_pairs(const std::array<int*, 6>& places, const Numbers& first, const Numbers& second,
                const Numbers& third);

Formula formula_of(const cudnnActivationStruct& activation);
// The shape and type of batch normalisation's parameters.
Tensor statistics_of(const Tensor& x, cudnnBatchNormMode_t mode);

}  // namespace anywarp::cudnn

#pragma once

#include "libs/cudnn/descriptors.h"

// The legacy calls that are more than one expression. Parameters are in the order of NVIDIA's.

namespace anywarp::cudnn {

using Dnn = const cudnnContext*;
using Shape = const Tensor*;
using In = const void*;

// A call's queue, which lives until the end of the expression.
struct Call {
  explicit Call(Dnn handle, void* workspace = nullptr, size_t bytes = 0)
      : queue(handled(handle).device, handle->stream, {workspace, workspace != nullptr ? bytes : 0}) {}
  operator Queue&() { return queue; }

  Queue queue;
};

inline Tensor tensor(Shape shape, In data) { return required(shape).at(data); }
// A null pointer gives the constant zero.
inline Tensor optional(Shape shape, In data) { return data != nullptr ? tensor(shape, data) : Tensor(); }
// Factors are doubles for a tensor of doubles, and otherwise floats.
inline double factor(In value, Shape like) { return read_value({value, required(like).arithmetic()}).real(); }
inline Blend blend(In alpha, In beta, Shape like) { return {factor(alpha, like), factor(beta, like)}; }

void give_last_error(char* text, size_t room);

void transform(Dnn handle, In alpha, Shape x_shape, In x, In beta, Shape y_shape, void* y);
void operate(Dnn handle, const cudnnOpTensorStruct* operation, In alpha1, Shape a_shape, In a, In alpha2,
             Shape b_shape, In b, In beta, Shape c_shape, void* c);
cudnnReduceTensorStruct checked(cudnnReduceTensorStruct reduction);

void activate(Dnn handle, const cudnnActivationStruct* activation, In alpha, Shape x_shape, In x, In beta,
              Shape y_shape, void* y);
void activate_back(Dnn handle, const cudnnActivationStruct* activation, In alpha, Shape y_shape, In y,
                   Shape dy_shape, In dy, Shape x_shape, In x, In beta, Shape dx_shape, void* dx);

// The shape of a softmax's sums.
Tensor sums_of(Shape x, cudnnSoftmaxMode_t mode);
inline bool is_logarithm(cudnnSoftmaxAlgorithm_t algorithm) {
  return at_most(algorithm, CUDNN_SOFTMAX_LOG, "the algorithm") == CUDNN_SOFTMAX_LOG;
}

Convolution convolution(Pass pass, const cudnnConvolutionStruct* settings, const Tensor& x, const Tensor& w,
                        const Tensor& y, Blend blend = {});
void convolve_and_activate(Dnn handle, In alpha1, Shape x_shape, In x, Shape w_shape, In w,
                           const cudnnConvolutionStruct* settings, int algorithm, void* workspace,
                           size_t bytes, In alpha2, Shape z_shape, In z, Shape bias_shape, In bias,
                           const cudnnActivationStruct* activation, Shape y_shape, void* y);

// Every algorithm is the same one, which needs no workspace, so a search lists them all at no cost.
template <typename Result>
void offer_algorithms(const cudnnConvolutionStruct* settings, Shape x, Shape w, Shape y, int room, int* count,
                      Result* results) {
  constexpr int known = std::is_same_v<Result, cudnnConvolutionFwdAlgoPerf_t>
                            ? int{CUDNN_CONVOLUTION_FWD_ALGO_COUNT}
                        : std::is_same_v<Result, cudnnConvolutionBwdDataAlgoPerf_t>
                            ? int{CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT}
                            : int{CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT};
  convolution(Pass::Forward, settings, required(x), required(w), required(y));
  require(room > 0, "at least one algorithm must be asked for");
  required(count) = std::min(room, known);
  for (int index = 0; index < *count; ++index) {
    (&required(results))[index] = {.algo = static_cast<decltype(Result::algo)>(index),
                                   .determinism = CUDNN_DETERMINISTIC,
                                   .mathType = settings->math_type};
  }
}

void normalise_by_estimates(Dnn handle, cudnnBatchNormMode_t mode, In alpha, In beta, Shape x_shape, In x,
                            Shape y_shape, void* y, Shape shape, In scale, In bias, In mean, In variance,
                            double epsilon);
void normalise_batch(Dnn handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t extras, In alpha, In beta,
                     Shape x_shape, In x, Shape z_shape, In z, Shape y_shape, void* y, Shape shape, In scale,
                     In bias, double weight, void* running_mean, void* running_variance, double epsilon,
                     void* saved_mean, void* saved_inverse, const cudnnActivationStruct* activation,
                     void* workspace = nullptr, size_t bytes = 0, void* reserve = nullptr,
                     size_t reserve_bytes = 0);
void normalise_batch_back(Dnn handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t extras, In alpha,
                          In beta, In parameter_alpha, In parameter_beta, Shape x_shape, In x, Shape y_shape,
                          In y, Shape dy_shape, In dy, Shape dz_shape, void* dz, Shape dx_shape, void* dx,
                          Shape shape, In scale, In bias, void* scale_gradient, void* bias_gradient,
                          double epsilon, In saved_mean, In saved_inverse,
                          const cudnnActivationStruct* activation, void* workspace = nullptr,
                          size_t bytes = 0, void* reserve = nullptr, size_t reserve_bytes = 0);

void give_gate_weights(Dnn handle, const cudnnRNNStruct* network, int track, size_t bytes, In weights,
                       int gate, cudnnTensorStruct* matrix_shape, void** matrix,
                       cudnnTensorStruct* bias_shape, void** bias);
void get_sequences(const cudnnRNNDataStruct* sequences, cudnnDataType_t* type, cudnnRNNDataLayout_t* layout,
                   int* steps, int* batch, int* features, int room, int* lengths, void* padding);

}  // namespace anywarp::cudnn

#include "libs/cudnn/legacy.h"

#include <algorithm>

#include "libs/cudnn/network.h"
#include "libs/cudnn/normalisation.h"
#include "libs/cudnn/sequences.h"

namespace anywarp::cudnn {
namespace {

// The statistics of batch normalisation, where the program keeps them or else in temporary memory.
class BatchStatistics {
 public:
  BatchStatistics(Queue& queue, cudnnBatchNormMode_t mode, const Tensor& x, Shape shape, In mean, In inverse,
                  double epsilon)
      : memory_(queue, x.arithmetic(), 2 * required(shape).count()) {
    require_same_shape(*shape, statistics_of(x, mode));
    require(shape->data.type == x.arithmetic(),
            "the parameters must be doubles for doubles, and otherwise floats");
    require(epsilon >= 0, "epsilon must not be negative");
    require((mean == nullptr) == (inverse == nullptr),
            "the saved mean and variance must both be given, or neither");
    values = mean != nullptr ? Statistics{shape->at(mean), shape->at(inverse)}
                             : Statistics{packed_like(memory_.data(), *shape),
                                          packed_like(memory_.data() + shape->count(), *shape)};
  }

  Statistics values;

 private:
  Temporary memory_;
};

// Only those whose slope follows from their result, as cuDNN has it.
Formula fused_activation(const cudnnActivationStruct* activation) {
  const Formula formula = formula_of(required(activation));
  if (formula.function != Function::Relu)
    unsupported("batch normalisation with another activation than ReLU");
  return formula;
}

}  // namespace

void give_last_error(char* text, size_t room) {
  if (text != nullptr && room != 0) *fmt::format_to_n(text, room - 1, "{}", take_last_error()).out = '\0';
}

void transform(Dnn handle, In alpha, Shape x_shape, In x, In beta, Shape y_shape, void* y) {
  require_same_shape(required(x_shape), required(y_shape));
  copy(Call(handle), tensor(y_shape, y), tensor(x_shape, x), blend(alpha, beta, y_shape));
}

void operate(Dnn handle, const cudnnOpTensorStruct* operation, In alpha1, Shape a_shape, In a, In alpha2,
             Shape b_shape, In b, In beta, Shape c_shape, void* c) {
  constexpr Function functions[] = {Function::Add,     Function::Multiply, Function::Minimum,
                                    Function::Maximum, Function::Root,     Function::Complement};
  const bool takes_two = required(operation).operation < CUDNN_OP_TENSOR_SQRT;
  evaluate(Call(handle), tensor(c_shape, c),
           {.function = functions[operation->operation],
            .keeps_nan = operation->nan == CUDNN_PROPAGATE_NAN,
            .a_factor = factor(alpha1, c_shape),
            .b_factor = takes_two ? factor(alpha2, c_shape) : 0},
           {tensor(a_shape, a), takes_two ? tensor(b_shape, b) : Tensor()}, {1, factor(beta, c_shape)});
}

cudnnReduceTensorStruct checked(cudnnReduceTensorStruct reduction) {
  const auto operation = at_most(reduction.operation, CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS, "the reduction");
  if (reduction.indices != CUDNN_REDUCE_TENSOR_NO_INDICES && operation >= CUDNN_REDUCE_TENSOR_MIN &&
      operation <= CUDNN_REDUCE_TENSOR_AMAX)
    unsupported("a reduction that gives indices");
  return reduction;
}

void activate(Dnn handle, const cudnnActivationStruct* activation, In alpha, Shape x_shape, In x, In beta,
              Shape y_shape, void* y) {
  require_same_shape(required(x_shape), required(y_shape));
  evaluate(Call(handle), tensor(y_shape, y), formula_of(required(activation)), {tensor(x_shape, x)},
           blend(alpha, beta, y_shape));
}

// Programs activate in place, and then pass the result for x too. So the slope comes from y wherever it can.
void activate_back(Dnn handle, const cudnnActivationStruct* activation, In alpha, Shape y_shape, In y,
                   Shape dy_shape, In dy, Shape x_shape, In x, In beta, Shape dx_shape, void* dx) {
  Formula formula = formula_of(required(activation));
  const Function function = formula.function;
  if (function != Function::Identity) formula = slope_of(formula);
  if (function == Function::Tanh) formula.function = Function::TanhSlopeAtResult;
  if (function == Function::Sigmoid) formula.function = Function::SigmoidSlopeAtResult;
  if (function == Function::Elu) formula.function = Function::EluSlopeAtResult;
  const Tensor place = function == Function::Swish ? tensor(x_shape, x) : tensor(y_shape, y);
  require_same_shape(place, required(dy_shape));
  require_same_shape(place, required(dx_shape));
  evaluate(Call(handle), tensor(dx_shape, dx), formula, {tensor(dy_shape, dy), place},
           blend(alpha, beta, dx_shape));
}

Tensor sums_of(Shape x, cudnnSoftmaxMode_t mode) {
  Tensor shape = required(x);
  std::fill_n(
      &shape.sizes[1],
      at_most(mode, CUDNN_SOFTMAX_MODE_CHANNEL, "the mode") == CUDNN_SOFTMAX_MODE_CHANNEL ? 1 : most_axes - 1,
      1);
  return shape;
}

Convolution convolution(Pass pass, const cudnnConvolutionStruct* settings, const Tensor& x, const Tensor& w,
                        const Tensor& y, Blend blend) {
  require_same_shape(y, output_of(settings, &x, &w));
  return {pass, settings->window, x, w, y, blend};
}

void convolve_and_activate(Dnn handle, In alpha1, Shape x_shape, In x, Shape w_shape, In w,
                           const cudnnConvolutionStruct* settings, int /*algorithm*/, void* workspace,
                           size_t bytes, In alpha2, Shape z_shape, In z, Shape bias_shape, In bias,
                           const cudnnActivationStruct* activation, Shape y_shape, void* y) {
  Call call(handle, workspace, bytes);
  const Tensor result = tensor(y_shape, y);
  const Formula formula = formula_of(required(activation));
  const double z_factor = factor(alpha2, y_shape);
  const TemporaryTensor sums(call, result.arithmetic(), result);
  convolve(call, convolution(Pass::Forward, settings, tensor(x_shape, x), tensor(w_shape, w), sums,
                             {factor(alpha1, y_shape)}));
  const bool is_plain_relu = activation->mode == CUDNN_ACTIVATION_RELU && formula.keeps_nan;
  const bool is_done = is_plain_relu || formula.function == Function::Identity;
  affine(call, is_done ? result : sums,
         {.value = sums,
          .addend = tensor(bias_shape, bias),
          .other = z_factor != 0 ? tensor(z_shape, z) : Tensor(),
          .other_factor = z_factor,
          .floor = is_plain_relu ? 0 : -INFINITY});
  if (!is_done) evaluate(call, result, formula, {sums});
}

void normalise_by_estimates(Dnn handle, cudnnBatchNormMode_t mode, In alpha, In beta, Shape x_shape, In x,
                            Shape y_shape, void* y, Shape shape, In scale, In bias, In mean, In variance,
                            double epsilon) {
  Call call(handle);
  const BatchStatistics own(call, mode, required(x_shape), shape, nullptr, nullptr, epsilon);
  const Tensor& inverse = own.values.inverse_deviation;
  evaluate(call, inverse, {Function::OverRoot}, {tensor(shape, scale), tensor(shape, variance), epsilon});
  require_same_shape(*x_shape, required(y_shape));
  affine(call, tensor(y_shape, y), {tensor(x_shape, x), tensor(shape, mean), inverse, tensor(shape, bias)},
         blend(alpha, beta, y_shape));
}

void normalise_batch(Dnn handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t extras, In alpha, In beta,
                     Shape x_shape, In x, Shape z_shape, In z, Shape y_shape, void* y, Shape shape, In scale,
                     In bias, double weight, void* running_mean, void* running_variance, double epsilon,
                     void* saved_mean, void* saved_inverse, const cudnnActivationStruct* activation,
                     void* workspace, size_t bytes, void* /*reserve*/, size_t /*reserve_bytes*/) {
  Call call(handle, workspace, bytes);
  const Tensor input = tensor(x_shape, x);
  const Tensor output = tensor(y_shape, y);
  require_same_shape(input, output);
  const BatchStatistics statistics(call, mode, input, shape, saved_mean, saved_inverse, epsilon);
  const auto finish = [&, scales = tensor(shape, scale), biases = tensor(shape, bias)](
                          const Tensor& into, Blend its_blend, const Tensor& addend) {
    std::optional<RunningStatistics> running;
    if (running_mean != nullptr || running_variance != nullptr) {
      running = {tensor(shape, running_mean), tensor(shape, running_variance), tensor(shape, running_mean),
                 tensor(shape, running_variance), weight};
    }
    measure(call, statistics.values, input, epsilon, running);
    normalise(call, into, input, statistics.values, scales, biases, its_blend, addend);
  };
  const Blend final_blend = blend(alpha, beta, y_shape);
  if (at_most(extras, CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION, "bnOps") == CUDNN_BATCHNORM_OPS_BN)
    return finish(output, final_blend, -0.0);
  const Formula formula = fused_activation(activation);
  const TemporaryTensor sums(call, input.arithmetic(), output);
  finish(sums, {}, extras == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION ? tensor(z_shape, z) : Tensor());
  evaluate(call, output, formula, {sums}, final_blend);
}

void normalise_batch_back(Dnn handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t extras, In alpha,
                          In beta, In parameter_alpha, In parameter_beta, Shape x_shape, In x, Shape y_shape,
                          In y, Shape dy_shape, In dy, Shape dz_shape, void* dz, Shape dx_shape, void* dx,
                          Shape shape, In scale, In /*bias*/, void* scale_gradient, void* bias_gradient,
                          double epsilon, In saved_mean, In saved_inverse,
                          const cudnnActivationStruct* activation, void* workspace, size_t bytes,
                          void* /*reserve*/, size_t /*reserve_bytes*/) {
  Call call(handle, workspace, bytes);
  const Tensor input = tensor(x_shape, x);
  const BatchStatistics statistics(call, mode, input, shape, saved_mean, saved_inverse, epsilon);
  const NormalisationGradients result = {tensor(dx_shape, dx), tensor(shape, scale_gradient),
                                         tensor(shape, bias_gradient), blend(alpha, beta, dx_shape),
                                         blend(parameter_alpha, parameter_beta, dx_shape)};
  if (saved_mean == nullptr) measure(call, statistics.values, input, epsilon);
  if (at_most(extras, CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION, "bnOps") == CUDNN_BATCHNORM_OPS_BN)
    return normalise_back(call, result, tensor(dy_shape, dy), input, statistics.values, tensor(shape, scale));
  const TemporaryTensor gradient(call, input.arithmetic(), input);
  evaluate(call, gradient, slope_of(fused_activation(activation)),
           {tensor(dy_shape, dy), tensor(y_shape, y)});
  if (extras == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION)
    copy(call, tensor(dz_shape, dz), gradient, result.data_blend);
  normalise_back(call, result, gradient, input, statistics.values, tensor(shape, scale));
}

void give_gate_weights(Dnn /*handle*/, const cudnnRNNStruct* network, int track, size_t /*bytes*/, In weights,
                       int gate, cudnnTensorStruct* matrix_shape, void** matrix,
                       cudnnTensorStruct* bias_shape, void** bias) {
  const auto [its_matrix, its_bias] = gate_weights(required(network), weights, track, gate);
  give(matrix, its_matrix.data.pointer, bias, its_bias.data.pointer);
  if (matrix_shape != nullptr) set_tensor(matrix_shape, its_matrix);
  if (bias_shape != nullptr) set_tensor(bias_shape, its_bias);
}

void get_sequences(const cudnnRNNDataStruct* sequences, cudnnDataType_t* type, cudnnRNNDataLayout_t* layout,
                   int* steps, int* batch, int* features, int room, int* lengths, void* padding) {
  require(required(sequences).steps > 0, "the descriptor has not been set");
  give(type, to_cudnn(sequences->type), layout, sequences->layout, steps, sequences->steps, batch,
       sequences->lengths.size(), features, sequences->features);
  give_list(room, lengths, Numbers(sequences->lengths.begin(), sequences->lengths.end()));
  if (padding != nullptr) write_value({padding, sequences->type}, sequences->padding.value_or(0));
}

}  // namespace anywarp::cudnn

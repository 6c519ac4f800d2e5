#include <algorithm>

#include "libs/cudnn/convolution.h"
#include "libs/cudnn/graph.h"
#include "libs/cudnn/normalisation.h"

// What each of the graph API's operations does.

#define OPERATION(name) CUDNN_ATTR_OPERATION_##name

namespace anywarp::cudnn {
namespace {

using Name = Descriptor::Name;

// Gathers a node's tensors. Each call returns the tensor's shape.
struct Builder {
  Tensor input(Name name) { return take(name, node.inputs); }
  Tensor memory(Name name) { return in_memory(input(name)); }
  Tensor output(Name name) { return in_memory(take(name, node.outputs)); }
  // One that is absent is a constant.
  Tensor input(Name name, double otherwise) { return operation.has(name) ? input(name) : absent(otherwise); }
  Tensor optional_output(Name name) { return operation.has(name) ? output(name) : absent(0); }
  Tensor absent(double value) { return node.tensors.emplace_back(Declared{.shape = value}).shape; }

  Blend blend(Name alpha, Name beta) const { return {operation.real(alpha, 1), operation.real(beta, 0)}; }

  void lacks(std::initializer_list<Name> names, const char* what) const {
    if (std::ranges::any_of(names, [&](Name name) { return operation.has(name); })) unsupported(what);
  }

  Tensor take(Name name, std::vector<Index>& ids) {
    const Declared& tensor =
        node.tensors.emplace_back(declared(operation.part(name, CUDNN_BACKEND_TENSOR_DESCRIPTOR)));
    ids.push_back(tensor.id);
    return tensor.shape;
  }

  Tensor in_memory(const Tensor& shape) const {
    require(!node.tensors.back().is_by_value, "this tensor cannot be passed by value");
    return shape;
  }

  Node finish(std::function<void(Queue&, Node::Tensors)> run) {
    node.run = std::move(run);
    return std::move(node);
  }

  const Descriptor& operation;
  Node node;
};

struct ConvolutionNames {
  Name settings, alpha, beta, x, w, y;
};

Node convolution_node(Builder builder, Pass pass, ConvolutionNames names) {
  const Descriptor& settings = builder.operation.part(names.settings, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  const auto take = [&](Name name, Pass own) {
    return pass == own ? builder.output(name) : builder.memory(name);
  };
  const Convolution shape = {
      pass,
      {.stride = settings.integers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
       .dilation = settings.integers(CUDNN_ATTR_CONVOLUTION_DILATIONS),
       .before = settings.integers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
       .after = settings.integers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS),
       .is_flipped = settings.integer(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CONVOLUTION},
      take(names.x, Pass::Data),
      take(names.w, Pass::Filter),
      take(names.y, Pass::Forward),
      builder.blend(names.alpha, names.beta)};
  return builder.finish([shape](Queue& queue, Node::Tensors tensors) {
    Convolution work = shape;
    std::tie(work.x, work.w, work.y) = std::tie(tensors[0], tensors[1], tensors[2]);
    convolve(queue, work);
  });
}

struct Mode {
  cudnnPointwiseMode_t mode;
  Function function;
  int operands;  // Zero for a gradient.
};

#define MODE(name, function, operands) \
  Mode { CUDNN_POINTWISE_##name, Function::function, operands }
#define ACTIVATION(name, function) MODE(name##_FWD, function, 1), MODE(name##_BWD, function##Slope, 0)
constexpr std::array modes = {MODE(ADD, Add, 2),
                              MODE(ADD_SQUARE, AddSquare, 2),
                              MODE(SUB, Subtract, 2),
                              MODE(MUL, Multiply, 2),
                              MODE(DIV, Divide, 2),
                              MODE(MAX, Maximum, 2),
                              MODE(MIN, Minimum, 2),
                              MODE(MOD, Remainder, 2),
                              MODE(POW, Power, 2),
                              MODE(IDENTITY, Identity, 1),
                              MODE(ABS, Magnitude, 1),
                              MODE(CEIL, Ceiling, 1),
                              MODE(FLOOR, Floor, 1),
                              MODE(NEG, Negate, 1),
                              MODE(RECIPROCAL, Reciprocal, 1),
                              MODE(SQRT, Root, 1),
                              MODE(RSQRT, InverseRoot, 1),
                              MODE(EXP, Exponential, 1),
                              MODE(LOG, Logarithm, 1),
                              MODE(SIN, Sine, 1),
                              MODE(COS, Cosine, 1),
                              MODE(TAN, Tangent, 1),
                              MODE(ERF, Error, 1),
                              MODE(CMP_EQ, Equal, 2),
                              MODE(CMP_NEQ, Unequal, 2),
                              MODE(CMP_GT, Greater, 2),
                              MODE(CMP_GE, GreaterOrEqual, 2),
                              MODE(CMP_LT, Less, 2),
                              MODE(CMP_LE, LessOrEqual, 2),
                              MODE(LOGICAL_AND, And, 2),
                              MODE(LOGICAL_OR, Or, 2),
                              MODE(LOGICAL_NOT, Not, 1),
                              MODE(BINARY_SELECT, Select, 3),
                              ACTIVATION(RELU, Relu),
                              ACTIVATION(TANH, Tanh),
                              ACTIVATION(SIGMOID, Sigmoid),
                              ACTIVATION(ELU, Elu),
                              ACTIVATION(GELU, Gelu),
                              ACTIVATION(GELU_APPROX_TANH, RoughGelu),
                              ACTIVATION(SOFTPLUS, Softplus),
                              ACTIVATION(SWISH, Swish)};

double coefficient_of(const Descriptor& settings, Function function) {
  const auto is = [&](Function activation) {
    return function == activation || function == slope_of({activation}).function;
  };
  if (is(Function::Elu)) return settings.real(CUDNN_ATTR_POINTWISE_ELU_ALPHA, 1);
  if (is(Function::Softplus)) return settings.real(CUDNN_ATTR_POINTWISE_SOFTPLUS_BETA, 1);
  if (is(Function::Swish)) return settings.real(CUDNN_ATTR_POINTWISE_SWISH_BETA, 1);
  return settings.real(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, 0);
}

Node pointwise_node(Builder builder) {
  const Descriptor& operation = builder.operation;
  const Descriptor& settings =
      operation.part(OPERATION(POINTWISE_PW_DESCRIPTOR), CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  const Index number = settings.integer(CUDNN_ATTR_POINTWISE_MODE);
  const auto* mode = std::ranges::find(modes, number, [](const Mode& each) { return Index{each.mode}; });
  if (mode == modes.end()) unsupported(fmt::format("cudnnPointwiseMode_t {}", number));
  const bool is_gradient = mode->operands == 0;
  Formula formula = {mode->function,
                     coefficient_of(settings, mode->function),
                     settings.real(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, 0),
                     settings.real(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, INFINITY),
                     settings.integer(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, 1) != 0,
                     operation.real(OPERATION(POINTWISE_ALPHA1), 1),
                     operation.real(OPERATION(POINTWISE_ALPHA2), 1)};
  if (is_gradient) std::swap(formula.a_factor, formula.b_factor);
  const Tensor result =
      builder.output(is_gradient ? OPERATION(POINTWISE_DXDESC) : OPERATION(POINTWISE_YDESC));
  if (is_gradient) require_repeats_into(builder.input(OPERATION(POINTWISE_DYDESC)), result);
  const std::array names = {OPERATION(POINTWISE_XDESC), OPERATION(POINTWISE_BDESC),
                            OPERATION(POINTWISE_TDESC)};
  for (int index = 0; index < 3; ++index)
    require_repeats_into(
        index < std::max(mode->operands, 1) ? builder.input(names[index]) : builder.absent(0), result);
  return builder.finish([formula](Queue& queue, Node::Tensors tensors) {
    evaluate(queue, tensors[0], formula, {tensors[1], tensors[2], tensors[3]});
  });
}

Node reduction_node(Builder builder) {
  const auto kind =
      static_cast<int>(builder.operation.part(OPERATION(REDUCTION_DESC), CUDNN_BACKEND_REDUCTION_DESCRIPTOR)
                           .integer(CUDNN_ATTR_REDUCTION_OPERATOR));
  const Tensor result = builder.output(OPERATION(REDUCTION_YDESC));
  require_repeats_into(result, builder.memory(OPERATION(REDUCTION_XDESC)));
  return builder.finish(
      [kind](Queue& queue, Node::Tensors tensors) { reduce_as(queue, kind, tensors[0], tensors[1], true); });
}

// The last two axes are the matrix. The one before them is a batch, and any others are taken in turn.
void multiply_tensors(Queue& queue, const Tensor& c, const Tensor& a, const Tensor& b, int axis = 0) {
  const int rows = c.rank - 2;
  if (axis < rows - 1) {
    for (Index index = 0; index < c.sizes[axis]; ++index) {
      const auto part = [&](const Tensor& whole) {
        return whole.slice(axis, whole.sizes[axis] > 1 ? index : 0, 1);
      };
      multiply_tensors(queue, part(c), part(a), part(b), axis + 1);
    }
    return;
  }
  const auto matrix = [&](const Tensor& tensor) {
    return Matrix{.data = tensor.data.pointer,
                  .rows = tensor.sizes[rows],
                  .columns = tensor.sizes[rows + 1],
                  .row_stride = tensor.strides[rows],
                  .column_stride = tensor.strides[rows + 1],
                  .batch_stride = rows > 0 && tensor.sizes[axis] > 1 ? tensor.strides[axis] : 0,
                  .type = tensor.data.type};
  };
  multiply(queue, {known(1), matrix(a), matrix(b), {}, matrix(c), rows > 0 ? c.sizes[axis] : 1});
}

Node product_node(Builder builder) {
  builder.lacks({OPERATION(MATMUL_GEMM_M_OVERRIDE_DESC), OPERATION(MATMUL_GEMM_N_OVERRIDE_DESC),
                 OPERATION(MATMUL_GEMM_K_OVERRIDE_DESC)},
                "a product whose sizes are overridden");
  const Tensor c = builder.output(OPERATION(MATMUL_CDESC));
  Tensor a = builder.memory(OPERATION(MATMUL_ADESC));
  Tensor b = builder.memory(OPERATION(MATMUL_BDESC));
  const int rows = c.rank - 2;
  require(rows >= 0 && a.rank == c.rank && b.rank == c.rank && a.sizes[rows] == c.sizes[rows] &&
              a.sizes[rows + 1] == b.sizes[rows] && b.sizes[rows + 1] == c.sizes[rows + 1],
          "the matrices must fit together");
  a.sizes[rows + 1] = b.sizes[rows] = 1;
  require_repeats_into(joint_shape(a, b), c);
  return builder.finish([](Queue& queue, Node::Tensors tensors) {
    multiply_tensors(queue, tensors[0], tensors[1], tensors[2]);
  });
}

PoolingShape pooling_of(const Descriptor& operation, Name name) {
  const Descriptor& settings = operation.part(name, CUDNN_BACKEND_RESAMPLE_DESCRIPTOR);
  PoolingShape shape = {{.size = settings.integers(CUDNN_ATTR_RESAMPLE_WINDOW_DIMS),
                         .stride = settings.integers(CUDNN_ATTR_RESAMPLE_STRIDES),
                         .before = settings.integers(CUDNN_ATTR_RESAMPLE_PRE_PADDINGS),
                         .after = settings.integers(CUDNN_ATTR_RESAMPLE_POST_PADDINGS)}};
  shape.window.dilation.assign(shape.window.size.size(), 1);
  shape.keeps_nan = settings.integer(CUDNN_ATTR_RESAMPLE_NAN_PROPAGATION, 1) != 0;
  switch (settings.integer(CUDNN_ATTR_RESAMPLE_MODE)) {
    case CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING: shape.pooling = Pooling::Average; break;
    case CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING: shape.pooling = Pooling::AverageOfImage; break;
    case CUDNN_RESAMPLE_MAXPOOL: break;
    default: unsupported("resampling other than pooling");
  }
  const Index padding = shape.pooling == Pooling::Maximum ? CUDNN_NEG_INF_PAD : CUDNN_ZERO_PAD;
  const bool is_padded =
      std::ranges::max(shape.window.before) > 0 || std::ranges::max(shape.window.after) > 0;
  if (is_padded && settings.integer(CUDNN_ATTR_RESAMPLE_PADDING_MODE, padding) != padding)
    unsupported("this padding for this pooling");
  return shape;
}

Node pooling_node(Builder builder) {
  builder.lacks({OPERATION(RESAMPLE_FWD_IDXDESC)}, "pooling that gives indices");
  const PoolingShape shape = pooling_of(builder.operation, OPERATION(RESAMPLE_FWD_DESC));
  const Tensor y = builder.output(OPERATION(RESAMPLE_FWD_YDESC));
  shape.window.between(builder.memory(OPERATION(RESAMPLE_FWD_XDESC)), y);
  return builder.finish(
      [shape, blend = builder.blend(OPERATION(RESAMPLE_FWD_ALPHA), OPERATION(RESAMPLE_FWD_BETA))](
          Queue& queue, Node::Tensors tensors) { pool(queue, shape, tensors[0], tensors[1], blend); });
}

Node pooling_gradient_node(Builder builder) {
  builder.lacks({OPERATION(RESAMPLE_BWD_IDXDESC)}, "pooling that takes indices");
  const PoolingShape shape = pooling_of(builder.operation, OPERATION(RESAMPLE_BWD_DESC));
  const Tensor dx = builder.output(OPERATION(RESAMPLE_BWD_DXDESC));
  shape.window.between(dx, builder.memory(OPERATION(RESAMPLE_BWD_DYDESC)));
  shape.pooling == Pooling::Maximum ? builder.memory(OPERATION(RESAMPLE_BWD_XDESC)) : builder.absent(0);
  return builder.finish(
      [shape, blend = builder.blend(OPERATION(RESAMPLE_BWD_ALPHA), OPERATION(RESAMPLE_BWD_BETA))](
          Queue& queue, Node::Tensors tensors) {
        pool_back(queue, shape, tensors[0], tensors[1], tensors[2], blend);
      });
}

// Layer and RMS normalisation take their statistics along the axes that the scale has.
Tensor statistics_shape(Index mode, Tensor x, const Tensor& scale) {
  require_repeats_into(scale, x);
  if (mode != CUDNN_BATCH_NORM && mode != CUDNN_INSTANCE_NORM && mode != CUDNN_LAYER_NORM &&
      mode != CUDNN_RMS_NORM)
    unsupported(fmt::format("cudnnBackendNormMode_t {}", mode));
  const bool is_by_channel = mode == CUDNN_BATCH_NORM || mode == CUDNN_INSTANCE_NORM;
  for (int axis = 0; axis < x.rank; ++axis) {
    if (is_by_channel ? axis > 1 || (axis == 0 && mode == CUDNN_BATCH_NORM) : scale.sizes[axis] > 1)
      x.sizes[axis] = 1;
  }
  return x;
}

Node normalisation_node(Builder builder) {
  builder.lacks({OPERATION(NORM_FWD_PEER_STAT_DESCS)}, "normalisation across devices");
  const Index mode = builder.operation.integer(OPERATION(NORM_FWD_MODE));
  const bool is_given = mode == CUDNN_BATCH_NORM &&
                        builder.operation.integer(OPERATION(NORM_FWD_PHASE)) == CUDNN_NORM_FWD_INFERENCE;
  const Tensor y = builder.output(OPERATION(NORM_FWD_YDESC));
  require_same_shape(builder.memory(OPERATION(NORM_FWD_XDESC)), y);
  const Tensor shape = statistics_shape(mode, y, builder.input(OPERATION(NORM_FWD_SCALE_DESC)));
  builder.input(OPERATION(NORM_FWD_BIAS_DESC), -0.0);
  for (const Name name : {OPERATION(NORM_FWD_MEAN_DESC), OPERATION(NORM_FWD_INV_VARIANCE_DESC)}) {
    if (const Tensor kept = is_given ? builder.memory(name) : builder.optional_output(name); kept.rank != 0)
      require_same_shape(kept, shape);
  }
  if (is_given) {
    return builder.finish([](Queue& queue, Node::Tensors all) {
      normalise(queue, all[0], all[1], {all[4], all[5]}, all[2], all[3]);
    });
  }
  builder.input(OPERATION(NORM_FWD_EPSILON_DESC));
  const bool is_running = builder.operation.has(OPERATION(NORM_FWD_OUTPUT_RUNNING_MEAN_DESC));
  if (is_running) {
    builder.output(OPERATION(NORM_FWD_OUTPUT_RUNNING_MEAN_DESC));
    builder.output(OPERATION(NORM_FWD_OUTPUT_RUNNING_VAR_DESC));
    for (const Name name :
         {OPERATION(NORM_FWD_INPUT_RUNNING_MEAN_DESC), OPERATION(NORM_FWD_INPUT_RUNNING_VAR_DESC),
          OPERATION(NORM_FWD_EXP_AVG_FACTOR_DESC)})
      builder.input(name);
  }
  return builder.finish([=](Queue& queue, Node::Tensors all) {
    const TemporaryTensor mean(queue, all[1].arithmetic(), shape);
    const TemporaryTensor inverse(queue, all[1].arithmetic(), shape);
    const Statistics statistics = {mode == CUDNN_RMS_NORM ? Tensor()
                                   : all[4].is_constant() ? mean
                                                          : all[4],
                                   all[5].is_constant() ? inverse : all[5]};
    measure(queue, statistics, all[1], all[6],
            is_running ? std::optional(RunningStatistics{all[7], all[8], all[9], all[10], all[11]})
                       : std::nullopt);
    normalise(queue, all[0], all[1], statistics, all[2], all[3]);
  });
}

Node normalisation_gradient_node(Builder builder) {
  builder.lacks({OPERATION(NORM_BWD_PEER_STAT_DESCS)}, "normalisation across devices");
  const Index mode = builder.operation.integer(OPERATION(NORM_BWD_MODE));
  const Tensor dx = builder.output(OPERATION(NORM_BWD_DXDESC));
  builder.optional_output(OPERATION(NORM_BWD_DSCALE_DESC));
  builder.optional_output(OPERATION(NORM_BWD_DBIAS_DESC));
  require_same_shape(builder.memory(OPERATION(NORM_BWD_DYDESC)), dx);
  require_same_shape(builder.memory(OPERATION(NORM_BWD_XDESC)), dx);
  const Tensor shape = statistics_shape(mode, dx, builder.memory(OPERATION(NORM_BWD_SCALE_DESC)));
  mode == CUDNN_RMS_NORM ? builder.absent(0) : builder.memory(OPERATION(NORM_BWD_MEAN_DESC));
  require_same_shape(builder.memory(OPERATION(NORM_BWD_INV_VARIANCE_DESC)), shape);
  return builder.finish([](Queue& queue, Node::Tensors all) {
    normalise_back(queue, {all[0], all[1], all[2]}, all[3], all[4], {all[6], all[7]}, all[5]);
  });
}

}  // namespace

#define CONVOLUTION(pass, x, w, y)                                                   \
  {OPERATION(CONVOLUTION_##pass##_CONV_DESC), OPERATION(CONVOLUTION_##pass##_ALPHA), \
   OPERATION(CONVOLUTION_##pass##_BETA),      OPERATION(CONVOLUTION_##pass##_##x),   \
   OPERATION(CONVOLUTION_##pass##_##w),       OPERATION(CONVOLUTION_##pass##_##y)}

Node node_of(const Descriptor& operation) {
  switch (operation.kind) {
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
      return convolution_node({operation}, Pass::Forward, CONVOLUTION(FORWARD, X, W, Y));
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
      return convolution_node({operation}, Pass::Data, CONVOLUTION(BWD_DATA, DX, W, DY));
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
      return convolution_node({operation}, Pass::Filter, CONVOLUTION(BWD_FILTER, X, DW, DY));
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR: return pointwise_node({operation});
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR: return reduction_node({operation});
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR: return product_node({operation});
    case CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR: return pooling_node({operation});
    case CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR: return pooling_gradient_node({operation});
    case CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR: return normalisation_node({operation});
    case CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR: return normalisation_gradient_node({operation});
    default:
      unsupported(
          fmt::format("an operation of cudnnBackendDescriptorType_t {}", static_cast<int>(operation.kind)));
  }
}

}  // namespace anywarp::cudnn

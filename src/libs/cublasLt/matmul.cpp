#include "libs/cublas/level3.h"
#include "libs/cublasLt/functions.h"
#include "libs/cublasLt/kernels/epilogue.h"

namespace anywarp::cublasLt {
namespace {

// The parts of a cublasLtEpilogue_t that its header does not name.
constexpr int has_auxiliary = 128;
constexpr int sums_result = 16;

Matrix matrix_of(const void* data, Shape shape, int operation = CUBLAS_OP_N) {
  const Layout& layout = opened(shape);
  if (layout.order != CUBLASLT_ORDER_COL && layout.order != CUBLASLT_ORDER_ROW)
    unsupported("a tiled order of elements");
  Data typed = {data, to_type(layout.type)};
  typed.is_list = at_most(layout.batch_mode, 1, "the batch mode") == CUBLASLT_BATCH_MODE_POINTER_ARRAY;
  const int is_by_rows = layout.order == CUBLASLT_ORDER_ROW ? 1 : 0;
  const Index stride = layout.batch == 1 || typed.is_list ? 0 : layout.batch_stride;
  return operated(operation, operand(is_by_rows, typed, layout.rows, layout.columns, layout.leading, stride));
}

Index batch_of(Shape result, std::initializer_list<Shape> operands) {
  const int batch = opened(result).batch;
  require(batch >= 0, "a batch's size is negative");
  for (Shape shape : operands)
    require(opened(shape).batch == batch || opened(shape).batch == 1, "the batches differ in size");
  return batch;
}

bool have_one_size(const Matrix& one, const Matrix& other) {
  return one.rows == other.rows && one.columns == other.columns;
}

Activation activation_of(int epilogue) {
  switch (epilogue) {
    case CUBLASLT_EPILOGUE_DEFAULT:
    case CUBLASLT_EPILOGUE_BIAS:
    case CUBLASLT_EPILOGUE_BGRADA:
    case CUBLASLT_EPILOGUE_BGRADB: return Activation::None;
    case CUBLASLT_EPILOGUE_RELU:
    case CUBLASLT_EPILOGUE_RELU_AUX:
    case CUBLASLT_EPILOGUE_RELU_BIAS:
    case CUBLASLT_EPILOGUE_RELU_AUX_BIAS: return Activation::Relu;
    case CUBLASLT_EPILOGUE_GELU:
    case CUBLASLT_EPILOGUE_GELU_AUX:
    case CUBLASLT_EPILOGUE_GELU_BIAS:
    case CUBLASLT_EPILOGUE_GELU_AUX_BIAS: return Activation::Gelu;
    case CUBLASLT_EPILOGUE_DRELU:
    case CUBLASLT_EPILOGUE_DRELU_BGRAD: return Activation::ReluSlope;
    case CUBLASLT_EPILOGUE_DGELU:
    case CUBLASLT_EPILOGUE_DGELU_BGRAD: return Activation::GeluSlope;
    default: refuse("there is no epilogue {}.", epilogue);
  }
}

// A product's matrices, checked against each other.
struct Checked {
  Checked(const Operation& operation, const std::array<const void*, 4>& data,
          const std::array<Shape, 4>& shapes)
      : a(matrix_of(data[0], shapes[0], operation.operations[0])),
        b(matrix_of(data[1], shapes[1], operation.operations[1])),
        c(matrix_of(data[2], shapes[2] != nullptr ? shapes[2] : shapes[3], operation.operations[2])),
        d(matrix_of(data[3], shapes[3])),
        batch(batch_of(shapes[3], {shapes[0], shapes[1], shapes[2] != nullptr ? shapes[2] : shapes[3]})),
        scale(to_type(operation.scale_type)),
        sum(facts(cublas::scale_type(operation.compute_type, d.type)).arithmetic),
        activation(activation_of(operation.epilogue)),
        is_simple(at_most(operation.pointer_mode, 4, "the pointer mode") <= CUBLASLT_POINTER_MODE_DEVICE &&
                  operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT && facts(scale).arithmetic == sum) {
    require(a.rows == d.rows && b.columns == d.columns && a.columns == b.rows && have_one_size(c, d),
            "the matrices' sizes do not fit together");
    cublas::check_product_types(sum, a.type, b.type, sum);
    const Type arithmetic = facts(scale).arithmetic;
    const bool is_gelu = activation == Activation::Gelu || activation == Activation::GeluSlope;
    if (!widens_to(sum, arithmetic) || !widens_to(c.type, arithmetic) || !widens_to(d.type, arithmetic) ||
        (is_complex(sum) && !is_simple) || (is_gelu && arithmetic == Type::I32))
      unsupported("this mixture of types and epilogue");
    if (operation.fill_mode != CUBLAS_FILL_MODE_FULL) unsupported("a product into one triangle");
  }

  Matrix a, b, c, d;
  Index batch;
  Type scale, sum;
  Activation activation;
  bool is_simple;  // Whether it is a plain gemm.
};

Matrix bias_of(const Operation& operation, const Checked& all, Index length) {
  const Type usual = facts(all.d.type).arithmetic == Type::I32 ? all.scale : all.d.type;
  const Type type = operation.bias_type == -1 ? usual : to_type(operation.bias_type);
  if (!widens_to(type, facts(all.scale).arithmetic)) unsupported("this type of bias");
  return vector({&required(static_cast<char*>(operation.bias)), type}, length, 1, operation.bias_stride);
}

Epilogue epilogue_of(const Operation& operation, const Checked& all, Data alpha, Data beta) {
  Epilogue work = {.c = all.c, .d = all.d, .activation = all.activation};
  const int mode = operation.pointer_mode;
  if (mode <= CUBLASLT_POINTER_MODE_DEVICE) {
    work.alpha = scalar_at(alpha, mode == CUBLASLT_POINTER_MODE_DEVICE);
  } else {
    work.alphas = vector({&required(alpha.as<char>()), alpha.type}, all.d.rows, 1, operation.alpha_stride);
  }
  if (mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR) {
    work.betas = vector({&required(beta.as<char>()), beta.type}, all.d.rows);
  } else if (mode != CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO) {
    work.beta = scalar_at(beta, mode == CUBLASLT_POINTER_MODE_DEVICE);
  }
  if ((operation.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0) work.bias = bias_of(operation, all, all.d.rows);
  if ((operation.epilogue & has_auxiliary) != 0) {
    const Type type = operation.auxiliary_type == -1 ? all.d.type : to_type(operation.auxiliary_type);
    if (!widens_to(type, facts(all.scale).arithmetic)) unsupported("this type of auxiliary matrix");
    work.auxiliary = by_columns({&required(static_cast<char*>(operation.auxiliary)), type}, all.d.rows,
                                all.d.columns, operation.auxiliary_leading, operation.auxiliary_stride);
  }
  return work;
}

}  // namespace

void matmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, const void* alpha, const void* a,
            Shape a_shape, const void* b, Shape b_shape, const void* beta, const void* c, Shape c_shape,
            void* d, Shape d_shape, const cublasLtMatmulAlgo_t* /*algorithm*/, void* workspace,
            size_t workspace_bytes, cudaStream_t stream) {
  Queue queue(handled(handle).device, stream, {workspace, workspace != nullptr ? workspace_bytes : 0});
  const Operation& operation = opened(descriptor);
  const Checked all(operation, {a, b, c, d}, {a_shape, b_shape, c_shape, d_shape});
  if (is_empty(all.d) || all.batch == 0) return;
  Epilogue work = epilogue_of(operation, all, {alpha, all.scale}, {beta, all.scale});
  const bool ignores_c = is_known_zero(work.beta) && work.betas.data == nullptr;
  require(c != nullptr || ignores_c || work.beta.pointer != nullptr, "C is null, but beta is not zero");
  if (all.is_simple && (ignores_c || c == d || all.d.type == all.sum)) {
    const bool starts_from_c = !ignores_c && c != d;
    if (starts_from_c)
      combine(queue, {.alpha = work.beta, .a = all.c, .b = all.d, .c = all.d, .batch = all.batch});
    return multiply(queue,
                    {work.alpha, all.a, all.b, starts_from_c ? known(1) : work.beta, all.d, all.batch});
  }

  // The sums are kept in full precision until the end: in d itself, if that can hold them.
  std::optional<TemporaryMatrix> memory;
  const bool fits_d = all.d.type == all.sum && all.d.row_stride == 1 && (ignores_c || c != d);
  work.product = fits_d ? all.d : memory.emplace(queue, all.sum, all.d, all.batch).matrix;
  const Scalar any = work.alphas.data != nullptr ? known(1) : indicator(work.alpha);
  multiply(queue, {any, all.a, all.b, {}, work.product, all.batch});
  if (all.is_simple) return combine(queue, {work.alpha, work.product, work.beta, all.c, all.d, all.batch});
  const bool is_in_columns = all.c.row_stride == 1 && all.d.row_stride == 1;
  const auto type_if_given = [](const Matrix& matrix) {
    return matrix.data != nullptr ? matrix.type : Type::None;
  };
  queue.for_elements(
      kernel_for(is_in_columns ? "epilogue_columns" : "epilogue_plain", facts(all.scale).arithmetic,
                 {all.scale, all.sum, all.c.type, all.d.type, type_if_given(work.bias),
                  type_if_given(work.auxiliary)}),
      all.d.rows, all.d.columns, all.batch, work);

  // A bias's gradient is the sum of a matrix's columns.
  if ((operation.epilogue & (sums_result | CUBLASLT_EPILOGUE_BGRADA | CUBLASLT_EPILOGUE_BGRADB)) == 0) return;
  const Matrix summed = operation.epilogue == CUBLASLT_EPILOGUE_BGRADA   ? all.a
                        : operation.epilogue == CUBLASLT_EPILOGUE_BGRADB ? transposed(all.b)
                                                                         : all.d;
  const Matrix sums = bias_of(operation, all, summed.rows);
  combine(queue, {known(summed.columns > 0 ? 1 : 0),
                  block(summed, 0, 0, summed.rows, 1),
                  {},
                  sums,
                  sums,
                  all.batch,
                  summed.columns,
                  summed.column_stride});
}

cublasLtMatmulHeuristicResult_t only_algorithm(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                               Shape a, Shape b, Shape c, Shape d) {
  handled(handle);
  const Checked all(opened(operation), {}, {a, b, c, d});
  cublasLtMatmulHeuristicResult_t result = {.state = CUBLAS_STATUS_SUCCESS, .wavesCount = 1};
  initialize(&result.algo, sizeof result.algo, {});
  return result;
}

void transform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t descriptor, const void* alpha,
               const void* a, Shape a_shape, const void* beta, const void* b, Shape b_shape, void* c,
               Shape c_shape, cudaStream_t stream) {
  Queue queue(handled(handle).device, stream);
  const Conversion& conversion = opened(descriptor);
  if (conversion.pointer_mode > CUBLASLT_POINTER_MODE_DEVICE)
    unsupported("a vector of factors in a transform");
  const Type scale = to_type(conversion.scale_type);
  const auto factor = [&](const void* place, const void* data) {
    return data != nullptr
               ? scalar_at({place, scale}, conversion.pointer_mode == CUBLASLT_POINTER_MODE_DEVICE)
               : Scalar{};
  };
  Combination work = {.alpha = factor(alpha, a), .beta = factor(beta, b), .c = matrix_of(c, c_shape)};
  work.a = a != nullptr ? matrix_of(a, a_shape, conversion.operations[0]) : work.c;
  work.b = b != nullptr ? matrix_of(b, b_shape, conversion.operations[1]) : work.c;
  require(have_one_size(work.a, work.c) && have_one_size(work.b, work.c), "the matrices differ in size");
  work.batch = batch_of(c_shape, {a != nullptr ? a_shape : c_shape, b != nullptr ? b_shape : c_shape});
  work.least_type = scale;
  combine(queue, work);
}

}  // namespace anywarp::cublasLt

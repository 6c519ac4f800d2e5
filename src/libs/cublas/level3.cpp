#include "libs/cublas/level3.h"

#include <cublas_v2.h>

#include <algorithm>

#include "libs/cublas/kernels/vectors.h"

namespace anywarp::cublas {
namespace {

bool is_left(int side) { return at_most(side, 1, "the side") == CUBLAS_SIDE_LEFT; }

// Of the matrix that multiplies an m by n one from that side.
Matrix beside(int side, Data a, Index m, Index n, Index lda) {
  const Index size = is_left(side) ? m : n;
  return by_columns(a, size, size, lda);
}

}  // namespace

Type scale_type(int compute_type, Type c) {
  switch (compute_type) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: return Type::F16;
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
    case CUBLAS_COMPUTE_32F_EMULATED_16BFX9: return is_complex(c) ? Type::C32 : Type::F32;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT: return is_complex(c) ? Type::C64 : Type::F64;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC: return Type::I32;
    // C programs written before CUDA 11 pass a cudaDataType.
    case CUDA_R_16F:
    case CUDA_R_32F:
    case CUDA_R_64F:
    case CUDA_C_32F:
    case CUDA_C_64F:
    case CUDA_R_32I: return to_type(compute_type);
    default: unsupported(fmt::format("compute type {}", compute_type));
  }
}

void check_product_types(Type scale, Type a, Type b, Type c) {
  using enum Type;
  using Row = std::array<Type, 3>;
  constexpr Row listed[] = {{F32, F32, F32},  {F64, F64, F64}, {C32, C32, C32},       {C64, C64, C64},
                            {F16, F16, F16},  {F32, F16, F16}, {F32, BF16, BF16},     {F32, F16, F32},
                            {F32, BF16, F32}, {F32, I8, F32},  {C32, ComplexI8, C32}, {I32, I8, I32}};
  if (a == b && std::ranges::count(listed, Row{scale, a, c}) != 0) return;
  unsupported(fmt::format("a product of {} and {} into {}, scaled in {},", facts(a).name, facts(b).name,
                          facts(c).name, facts(scale).name));
}

void gemm(Blas handle, int transa, int transb, Index m, Index n, Index k, Data alpha, Data a, Index lda,
          Index stride_a, Data b, Index ldb, Index stride_b, Data beta, Data c, Index ldc, Index stride_c,
          Index batch) {
  handled(handle);
  check_product_types(alpha.type, a.type, b.type, c.type);
  multiply(handle, alpha, operand(transa, a, m, k, lda, stride_a), operand(transb, b, k, n, ldb, stride_b),
           beta, by_columns(c, m, n, ldc, stride_c), batch);
}

void gemm_anywhere(Blas handle, int transa, int transb, Index m, Index n, Index k, Data alpha, Data a,
                   Index lda, Data b, Index ldb, Data beta, Data c, Index ldc) {
  Queue queue = handled(handle).queue();
  const auto stored = [](int operation, Data data, Index rows, Index columns, Index leading) {
    return operated(operation, operand(operation, data, rows, columns, leading));
  };
  const std::array given = {stored(transa, a, m, k, lda), stored(transb, b, k, n, ldb),
                            by_columns(c, m, n, ldc)};
  const auto copy = [&](const Matrix& from, const Matrix& to) {
    transfer_matrix(from.rows, from.columns, facts(c.type).bytes, from.data, from.column_stride, to.data,
                    to.column_stride);
  };
  const TemporaryMatrix left(queue, c.type, given[0]);
  const TemporaryMatrix right(queue, c.type, given[1]);
  const TemporaryMatrix result(queue, c.type, given[2]);
  copy(given[0], left.matrix);
  copy(given[1], right.matrix);
  copy(given[2], result.matrix);
  multiply(handle, alpha, operated(transa, left.matrix), operated(transb, right.matrix), beta, result.matrix);
  copy(result.matrix, given[2]);
  queue.wait();
}

void symm(Mirror mirror, Blas handle, int side, int fill_mode, Index m, Index n, Data alpha, Data a,
          Index lda, Data b, Index ldb, Data beta, Data c, Index ldc) {
  Matrix left = triangle(fill_mode, beside(side, a, m, n, lda), mirror);
  Matrix right = by_columns(b, m, n, ldb);
  if (!is_left(side)) std::swap(left, right);
  multiply(handle, alpha, left, right, beta, by_columns(c, m, n, ldc));
}

void syrkx(Mirror mirror, bool twice, Blas handle, int fill_mode, int trans, Index n, Index k, Data alpha,
           Data a, Index lda, Data b, Index ldb, Data beta, Data c, Index ldc) {
  Queue queue = handled(handle).queue();
  const bool is_hermitian = mirror == Mirror::Hermitian;
  check_product_types(c.type, a.type, b.type, c.type);
  require(!is_complex(c.type) || trans != (is_hermitian ? CUBLAS_OP_T : CUBLAS_OP_C),
          "a symmetric update takes a transpose, and a Hermitian one a conjugate transpose");
  const Matrix left = operand(trans, a, n, k, lda);
  const Matrix right = operand(trans, b, n, k, ldb);
  const Matrix result = triangle(fill_mode, by_columns(c, n, n, ldc), mirror);
  const auto turned = [&](const Matrix& matrix) { return conjugated(transposed(matrix), is_hermitian); };
  multiply(handle, alpha, left, turned(right), beta, result);
  if (!twice || n == 0) return;
  multiply(queue, {with_changes(handle->scalar(alpha), is_hermitian ? Scalar::Conjugate : 0), right,
                   turned(left), known(1), result});
}

void trmm(Blas handle, int side, int fill_mode, int trans, int diagonal, Index m, Index n, Data alpha, Data a,
          Index lda, Data b, Index ldb, Data c, Index ldc) {
  Queue queue = handled(handle).queue();
  Matrix left = triangular(fill_mode, trans, diagonal, beside(side, a, m, n, lda));
  Matrix right = by_columns(b, m, n, ldb);
  const Matrix result = by_columns(c, m, n, ldc);
  if (is_empty(result)) return;
  const Scalar factor = handle->scalar(alpha);
  std::optional<TemporaryMatrix> before;
  if (b.pointer == c.pointer) {
    assign(queue, before.emplace(queue, b.type, right).matrix, right);
    right = before->matrix;
  }
  if (!is_left(side)) std::swap(left, right);
  multiply(queue, {factor, left, right, {}, result});
}

void trsm(Blas handle, int side, int fill_mode, int trans, int diagonal, Index m, Index n, Data alpha, Data a,
          Index lda, Data b, Index ldb, Index batch) {
  Queue queue = handled(handle).queue();
  require(batch >= 0, "the batch's size is negative");
  const Matrix half = triangular(fill_mode, trans, diagonal, beside(side, a, m, n, lda));
  const Matrix sides = by_columns(b, m, n, ldb);
  if (is_empty(sides)) return;
  const Scalar factor = handle->scalar(alpha);
  solve(queue,
        is_left(side) ? Substitution{factor, half, sides}
                      : Substitution{factor, transposed(half), transposed(sides)},
        batch);
}

void geam(Blas handle, int transa, int transb, Index m, Index n, Data alpha, Data a, Index lda, Data beta,
          Data b, Index ldb, Data c, Index ldc) {
  Queue queue = handled(handle).queue();
  Combination work = {
      .a = operand(transa, a, m, n, lda), .b = operand(transb, b, m, n, ldb), .c = by_columns(c, m, n, ldc)};
  if (is_empty(work.c)) return;
  require((a.pointer != c.pointer || (transa == CUBLAS_OP_N && lda == ldc)) &&
              (b.pointer != c.pointer || (transb == CUBLAS_OP_N && ldb == ldc)),
          "an operand that is also the result must have the result's layout");
  work.alpha = handle->scalar(alpha);
  work.beta = handle->scalar(beta);
  combine(queue, work);
}

void dgmm(Blas handle, int side, Index m, Index n, Data a, Index lda, Data x, Index incx, Data c, Index ldc) {
  Queue queue = handled(handle).queue();
  const Weighting work = {by_columns(a, m, n, lda), vector(x, is_left(side) ? m : n, incx),
                          by_columns(c, m, n, ldc), is_left(side)};
  queue.for_elements({"weigh", c.type}, m, n, 1, work);
}

}  // namespace anywarp::cublas

#include "libs/cublas/level2.h"

namespace anywarp::cublas {
namespace {

Matrix column(Strided x, Index length) {
  require(x.increment != 0, "an increment is zero");
  return vector(x.data, length, x.increment, x.batch_stride);
}

void add_outer_product(Blas handle, Data alpha, bool conjugates_alpha, Strided x, Strided y, const Matrix& a,
                       bool conjugates) {
  Queue queue = handled(handle).queue();
  const Matrix left = column(x, a.rows);
  const Matrix right =
      conjugated(transposed(column(y, a.columns)), conjugates || a.mirror == Mirror::Hermitian);
  if (is_empty(a)) return;
  const Scalar factor = with_changes(handle->scalar(alpha), conjugates_alpha ? Scalar::Conjugate : 0);
  if (!is_known_zero(factor)) multiply(queue, {factor, left, right, known(1), a});
}

}  // namespace

Matrix band(Data a, Index rows, Index columns, Index below, Index above, Index leading) {
  require(rows >= 0 && below >= 0 && above >= 0, "a size is negative");
  Matrix matrix = by_columns(a, below + above + 1, columns, leading);
  matrix.rows = rows;
  matrix.below = below;
  matrix.above = above;
  matrix.offset = above;
  --matrix.column_stride;
  return matrix;
}

Matrix half_band(int fill_mode, Data a, Index n, Index width, Index leading) {
  return band(a, n, n, fill_mode == 0 ? width : 0, fill_mode == 0 ? 0 : width, leading);
}

Matrix packed(int fill_mode, Data a, Index n) {
  Matrix matrix = triangle(fill_mode, dense(a, n, n));
  matrix.column_stride = fill_mode == 0 ? n : 0;
  matrix.column_curve = fill_mode == 0 ? -1 : 1;
  return matrix;
}

void mv(Blas handle, Data alpha, const Matrix& a, Strided x, Data beta, Strided y, Index batch) {
  const Matrix from = column(x, a.columns);
  // Unlike gemm, this leaves y alone when there is nothing to sum.
  multiply(handle, alpha, a, from, beta, column(y, a.columns == 0 ? 0 : a.rows), batch);
}

void trmv(Blas handle, const Matrix& a, Strided x) {
  Queue queue = handled(handle).queue();
  const Matrix result = column(x, a.rows);
  const TemporaryMatrix before(queue, a.type, result);
  assign(queue, before.matrix, result);
  multiply(queue, {known(1), a, before.matrix, {}, result});
}

void trsv(Blas handle, const Matrix& a, Strided x) {
  Queue queue = handled(handle).queue();
  solve(queue, {known(1), a, column(x, a.rows)});
}

void rank_one(Blas handle, Data alpha, Strided x, Strided y, const Matrix& a, bool conjugates) {
  add_outer_product(handle, alpha, false, x, y, a, conjugates);
}

void rank_two(Blas handle, Data alpha, Strided x, Strided y, const Matrix& a) {
  add_outer_product(handle, alpha, false, x, y, a, false);
  add_outer_product(handle, alpha, a.mirror == Mirror::Hermitian, y, x, a, false);
}

void convert(Blas handle, const Matrix& from, const Matrix& to) {
  Queue queue = handled(handle).queue();
  assign(queue, to, from);
}

}  // namespace anywarp::cublas

#include "libs/maths/host_blas.h"

#include <climits>
#include <numeric>
#include <optional>

#include "libs/maths/openblas.h"
#include "libs/maths/staging.h"
#include "libs/maths/views.h"
#include "support/bits.h"

namespace anywarp::maths {
namespace {

// Fewer multiplications than these are done sooner than another thread fetches their operands.
constexpr double least_shared_products = 1 << 17;

// A matrix as BLAS takes it: stored in columns, and then operated on.
struct Layout {
  bool is_transposed;
  int leading;
  CBLAS_TRANSPOSE operation;
};

std::optional<Layout> layout_of(const Matrix& matrix) {
  for (const bool is_transposed : {false, true}) {
    const Matrix stored = is_transposed ? transposed(matrix) : matrix;
    const Index leading = stored.columns == 1 ? stored.rows : stored.column_stride;
    if ((stored.row_stride != 1 && stored.rows != 1) || leading < stored.rows || leading > INT_MAX) continue;
    const CBLAS_TRANSPOSE plain = is_transposed ? CblasTrans : CblasNoTrans;
    const CBLAS_TRANSPOSE conjugate = is_transposed ? CblasConjTrans : CblasConjNoTrans;
    return Layout{is_transposed, static_cast<int>(leading), matrix.is_conjugated ? conjugate : plain};
  }
  return std::nullopt;
}

bool is_blas_vector(const Matrix& matrix) {
  return matrix.columns == 1 && !matrix.is_conjugated && matrix.row_stride > 0 &&
         matrix.row_stride <= INT_MAX;
}

template <typename T>
T* start_of(const Matrix& matrix, Index batch, Index row = 0, Index column = 0) {
  T* const data = matrix.is_indirect ? static_cast<T**>(matrix.data)[batch] : static_cast<T*>(matrix.data);
  return data + matrix.offset + batch * matrix.batch_stride + row * matrix.row_stride +
         column * matrix.column_stride;
}

struct Span {
  Index begin;
  int size;
};

Span span_of(Index index, Index count, Index length) {
  const auto bound = [&](Index at) { return std::min(length, align_up<Index>(length * at / count, 16)); };
  return {bound(index), static_cast<int>(bound(index + 1) - bound(index))};
}

// Cuts each result of a batch into as many pieces as keep the threads busy, with the least to be read twice,
// and calls body(batch, rows, columns) for each.
template <typename Body>
void share_pieces(Staging& staging, Index batch, const Matrix& result, double products, bool may_cut_rows,
                  const Body& body) {
  const auto worth =
      static_cast<Index>(std::min(products * static_cast<double>(batch) / least_shared_products, 1e9));
  const Index threads = std::clamp<Index>(worth, 1, staging.host().threads());
  const Index pieces = batch >= 4 * threads ? 1 : threads / std::gcd(threads, batch);
  Index down = 1;
  const auto cost = [&](Index cuts) { return result.rows / cuts + result.columns * cuts / pieces; };
  for (Index cuts = 2; may_cut_rows && cuts <= pieces; ++cuts) {
    if (pieces % cuts == 0 && cost(cuts) < cost(down)) down = cuts;
  }
  const auto run = [&](Index item) {
    const Span rows = span_of(item % down, down, result.rows);
    const Span columns = span_of(item % pieces / down, pieces / down, result.columns);
    if (rows.size != 0 && columns.size != 0) body(item / pieces, rows, columns);
  };
  if (threads > 1) return staging.share(batch * pieces, run);
  for (Index item = 0; item < batch; ++item) run(item);
}

template <typename T>
void run_product(Staging& staging, const Product& work, bool is_vector) {
  const T alpha = narrowed<T>(staging.value(work.alpha));
  const T beta = narrowed<T>(staging.value(work.beta));
  const Layout a = *layout_of(work.a);
  const auto depth = static_cast<int>(work.a.columns);
  const double products = static_cast<double>(work.c.rows * work.c.columns) * depth * (is_vector ? 4 : 1);
  share_pieces(staging, work.batch, work.c, products, true, [&](Index batch, Span rows, Span columns) {
    const T* const from_a = start_of<T>(work.a, batch, rows.begin);
    const T* const from_b = start_of<T>(work.b, batch, 0, columns.begin);
    T* const into = start_of<T>(work.c, batch, rows.begin, columns.begin);
    if (is_vector) {
      BLAS(gemv)(CblasColMajor, a.operation, a.is_transposed ? depth : rows.size,
                 a.is_transposed ? rows.size : depth, factor(alpha), from_a, a.leading, from_b,
                 work.b.row_stride, factor(beta), into, work.c.row_stride);
    } else {
      const Layout b = *layout_of(work.b);
      // Its kernels for small matrices read a and b even if alpha is zero.
      BLAS(gemm)(CblasColMajor, a.operation, b.operation, rows.size, columns.size, alpha == T{} ? 0 : depth,
                 factor(alpha), from_a, a.leading, from_b, b.leading, factor(beta), into,
                 layout_of(work.c)->leading);
    }
  });
}

// The stored part of a column, of a matrix whose row stride is one.
template <typename T>
std::pair<Span, T*> stored_column(const Matrix& matrix, Index column) {
  const Index top = std::max<Index>(0, column - matrix.above);
  const auto size =
      static_cast<int>(std::max<Index>(0, std::min(matrix.rows, column + matrix.below + 1) - top));
  return {{top, size},
          start_of<T>(matrix, 0, top, column) + matrix.column_curve * (column * (column + 1) / 2)};
}

// BLAS wants the lowest address of a vector, whichever way it runs.
template <typename T>
T* lowest(const Matrix& vector, Span rows) {
  return start_of<T>(vector, 0, rows.begin + (vector.row_stride < 0 ? rows.size - 1 : 0));
}

// A matrix with any structure times a vector, a stored column at a time. Each is also a row of the mirror
// image, or of a transpose.
template <typename T>
void run_by_columns(Staging& staging, const Product& work) {
  const T alpha = narrowed<T>(staging.value(work.alpha));
  const T beta = narrowed<T>(staging.value(work.beta));
  const T one = 1;
  const auto x = [&](Index row) { return *start_of<T>(work.b, 0, row); };
  const auto y = [&](Index row) -> T& { return *start_of<T>(work.c, 0, row); };
  for (Index row = 0; beta != one && row < work.c.rows; ++row) y(row) = beta == T{} ? T{} : beta * y(row);
  const bool is_turned = work.a.row_stride != 1 || work.a.row_curve != 0;
  const Matrix a = is_turned ? transposed(work.a) : work.a;
  const bool is_hermitian = a.mirror == Mirror::Hermitian;
  for (Index j = 0; alpha != T{} && j < a.columns; ++j) {
    auto [rows, column] = stored_column<T>(a, j);
    if (a.mirror != Mirror::None || a.has_unit_diagonal) {  // The diagonal is at one end, and counts once.
      const T diagonal = a.has_unit_diagonal ? one : conjugate(column[j - rows.begin], a.is_conjugated);
      y(j) += alpha * (is_hermitian ? T(std::real(diagonal)) : diagonal) * x(j);
      if (--rows.size; rows.begin == j) ++rows.begin, ++column;
    }
    if (rows.size == 0) continue;
    if (!is_turned || a.mirror != Mirror::None) {
      BLAS(gemv)(CblasColMajor,
                 a.is_conjugated != (is_turned && is_hermitian) ? CblasConjNoTrans : CblasNoTrans, rows.size,
                 1, factor(alpha), column, rows.size, start_of<T>(work.b, 0, j), 1, factor(one),
                 lowest<T>(work.c, rows), work.c.row_stride);
    }
    if (is_turned || a.mirror != Mirror::None) {
      BLAS(gemv)(CblasColMajor, a.is_conjugated != (!is_turned && is_hermitian) ? CblasConjTrans : CblasTrans,
                 rows.size, 1, factor(alpha), column, rows.size, lowest<T>(work.b, rows), work.b.row_stride,
                 factor(one), &y(j), 1);
    }
  }
}

// Adds a column times a row to a matrix with any structure.
template <typename T>
void run_rank_one(Staging& staging, const Product& work) {
  const T alpha = narrowed<T>(staging.value(work.alpha));
  for (Index j = 0; alpha != T{} && j < work.c.columns; ++j) {
    const auto [rows, column] = stored_column<T>(work.c, j);
    const T weight = alpha * conjugate(*start_of<T>(work.b, 0, 0, j), work.b.is_conjugated);
    BLAS(axpy)(rows.size, factor(weight), lowest<T>(work.a, rows), work.a.row_stride, column, 1);
    if (work.c.mirror == Mirror::Hermitian) column[j - rows.begin] = std::real(column[j - rows.begin]);
  }
}

// For a product of which one matrix is not plain.
bool multiply_by_columns(Queue& queue, const Product& work, Type type) {
  const auto is_vector = [](const Matrix& each) {
    return each.columns == 1 && is_plain(each) && !each.is_conjugated && each.row_stride != 0 &&
           std::abs(each.row_stride) <= INT_MAX;
  };
  const auto has_runs = [](const Matrix& each) { return each.row_stride == 1 && each.row_curve == 0; };
  const bool only_adds = work.beta.pointer == nullptr && work.beta.real == 1 && work.beta.imaginary == 0;
  const bool is_update = is_vector(work.a) && is_plain(work.b) && has_runs(work.c) && only_adds;
  const bool is_product =
      is_vector(work.b) && is_vector(work.c) && (has_runs(work.a) || has_runs(transposed(work.a)));
  if (work.batch != 1 || work.a.type != type || (!is_update && !is_product)) return false;
  on_host(queue, type, [=]<typename T>(Staging& staging, T) {
    is_update ? run_rank_one<T>(staging, work) : run_by_columns<T>(staging, work);
  });
  return true;
}

template <typename T>
void run_substitution(Staging& staging, const Substitution& work, Index count) {
  const T alpha = narrowed<T>(staging.value(work.alpha));
  const Layout b = *layout_of(work.b);
  // Where b lies in rows, its transpose is solved from the right.
  const Matrix triangle = b.is_transposed ? transposed(work.a) : work.a;
  const Layout a = *layout_of(triangle);
  const CBLAS_UPLO half = (triangle.above == 0) != a.is_transposed ? CblasLower : CblasUpper;
  const CBLAS_DIAG diagonal = triangle.has_unit_diagonal ? CblasUnit : CblasNonUnit;
  const auto size = static_cast<int>(triangle.rows);
  const double products = static_cast<double>(work.b.rows * work.b.columns) * size / 2;
  share_pieces(staging, count, work.b, products, false, [&](Index batch, Span, Span columns) {
    const T* const from = start_of<T>(work.a, batch);
    T* const into = start_of<T>(work.b, batch, 0, columns.begin);
    if (work.b.columns == 1 && !b.is_transposed && alpha == T{1})
      return BLAS(trsv)(CblasColMajor, half, a.operation, diagonal, size, from, a.leading, into, 1);
    BLAS(trsm)(CblasColMajor, b.is_transposed ? CblasRight : CblasLeft, half, a.operation, diagonal,
               b.is_transposed ? columns.size : size, b.is_transposed ? size : columns.size, factor(alpha),
               from, a.leading, into, b.leading);
  });
}

}  // namespace

bool fits_host_blas(const Product& work) {
  return std::max({work.c.rows, work.c.columns, work.a.columns}) <= INT_MAX;
}

bool suits_host_blas(const Matrix& matrix, Type type) { return matrix.type == type && layout_of(matrix); }

bool multiply_on_host(Queue& queue, const Product& work) {
  const Type type = facts(work.c.type).arithmetic;
  if (work.b.type != type || work.c.type != type) return false;
  if (!is_plain(work.a) || !is_plain(work.b) || !is_plain(work.c))
    return multiply_by_columns(queue, work, type);
  if (!suits_host_blas(work.a, type)) return false;
  const bool is_vector = is_blas_vector(work.b) && is_blas_vector(work.c);
  const std::optional<Layout> c = layout_of(work.c);
  if (!is_vector && (!layout_of(work.b) || !c || c->is_transposed)) return false;
  on_host(queue, type, [=]<typename T>(Staging& staging, T) { run_product<T>(staging, work, is_vector); });
  return true;
}

bool solve_on_host(Queue& queue, const Substitution& work, Index batch) {
  if (!is_full_triangle(work.a) || !layout_of(work.a) || !layout_of(work.b) || work.b.columns > INT_MAX)
    return false;
  on_host(queue, work.b.type,
          [=]<typename T>(Staging& staging, T) { run_substitution<T>(staging, work, batch); });
  return true;
}

}  // namespace anywarp::maths

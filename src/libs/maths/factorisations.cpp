#include "libs/maths/factorisations.h"

#include "libs/maths/lapack.h"

namespace anywarp::maths {
namespace {

// LAPACK has no such routine. Halving the columns leaves most of the work to products. Returns the first zero
// on the diagonal, counting from 1.
template <typename T>
int factor_in_order(int rows, int columns, T* a, Index leading) {
  if (rows == 0 || columns == 0) return 0;
  if (rows == 1 || columns == 1) {
    if (*a == T{}) return 1;
    for (int row = 1; row < rows; ++row) a[row] /= *a;
    return 0;
  }
  const int half = std::min(rows, columns) / 2;
  T* const right = a + half * leading;
  const T one = 1;
  const T minus_one = -1;
  const int first = factor_in_order(rows, half, a, leading);
  BLAS(trsm)(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, half, columns - half, factor(one),
             a, leading, right, leading);
  BLAS(gemm)(CblasColMajor, CblasNoTrans, CblasNoTrans, rows - half, columns - half, half, factor(minus_one),
             a + half, leading, right, leading, factor(one), right + half, leading);
  const int second = factor_in_order(rows - half, columns - half, right + half, leading);
  return first != 0 ? first : second != 0 ? half + second : 0;
}

}  // namespace

void factor_lu(Queue& queue, const Matrix& a, Data pivots, int* info, Index batch) {
  on_lapack(queue, a, [=]<typename T>(Staging& staging, T) {
    const std::vector<T*> all = staging.open<T>(Use::Change, a, batch);
    const Index count = std::min(a.rows, a.columns);
    std::vector<int> order(count * batch);
    for_each_with_info(staging, batch, info, [&](Index at) {
      if (pivots.pointer == nullptr) return factor_in_order(a.rows, a.columns, all[at], a.column_stride);
      return LAPACK(getrf)(by_column, a.rows, a.columns, all[at], a.column_stride, order.data() + at * count);
    });
    write_integers(staging, pivots, order);
  });
}

void solve_lu(Queue& queue, int operation, const Matrix& a, Data pivots, const Matrix& b, int* info,
              Index batch, bool inverts) {
  const char letter = "NTC"[at_most(operation, 2, "the operation")];
  on_lapack(queue, b.columns > a.columns ? b : a, [=]<typename T>(Staging& staging, T) {
    const Index size = a.rows;
    const std::vector<T*> factors = staging.open<T>(Use::Read, a, batch);
    const std::vector<T*> sides = staging.open<T>(inverts ? Use::Write : Use::Change, b, batch);
    std::vector<int> order(size * batch);
    for (Index at = 0; at < size * batch; ++at) order[at] = at % size + 1;
    if (pivots.pointer != nullptr) order = read_integers(staging, pivots, size * batch);
    require(std::ranges::all_of(order, [&](int row) { return row >= 1 && row <= size; }),
            "a pivot lies outside its matrix. Pass those of the factorisation");
    for_each_with_info(staging, batch, info, [&](Index at) {
      if (inverts) LAPACK(laset)(by_column, 'A', size, size, T{}, T{1}, sides[at], b.column_stride);
      LAPACK(getrs)(by_column, letter, size, b.columns, factors[at], a.column_stride,
                    order.data() + at * size, sides[at], b.column_stride);
      for (int row = 0; inverts && row < size; ++row) {
        if (factors[at][row * (a.column_stride + 1)] == T{}) return row + 1;
      }
      return 0;
    });
  });
}

void factor_qr(Queue& queue, const Matrix& a, const Matrix& tau, int* info, Index batch) {
  on_lapack(queue, a, [=]<typename T>(Staging& staging, T) {
    const std::vector<T*> all = staging.open<T>(Use::Change, a, batch);
    const std::vector<T*> factors = staging.open<T>(Use::Write, tau, batch);
    for_each_with_info(staging, batch, info, [&](Index at) {
      return LAPACK(geqrf)(by_column, a.rows, a.columns, all[at], a.column_stride, factors[at]);
    });
  });
}

void least_squares(Queue& queue, const Matrix& a, const Matrix& b, int* info, Index batch) {
  on_lapack(queue, a, [=]<typename T>(Staging& staging, T) {
    const std::vector<T*> all = staging.open<T>(Use::Change, a, batch);
    const std::vector<T*> sides = staging.open<T>(Use::Change, b, batch);
    for_each_with_info(staging, batch, info, [&](Index at) {
      return LAPACK(gels)(by_column, 'N', a.rows, a.columns, b.columns, all[at], a.column_stride, sides[at],
                          b.column_stride);
    });
  });
}

}  // namespace anywarp::maths

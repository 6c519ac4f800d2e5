#include "libs/cusolver/linear.h"

#include "libs/maths/factorisations.h"
#include "libs/maths/lapack.h"

namespace anywarp::cusolver {

void change_triangle(OnTriangle what, Solver handle, int fill_mode, const Matrix& a, int* info, Index batch) {
  Queue queue = queue_of(handle);
  const char half = half_letter(fill_mode);
  on_lapack(queue, a, [=, count = batch_size(batch)]<typename T>(Staging& staging, T) {
    const std::vector<T*> all = staging.open<T>(Use::Change, a, count);
    for_each_with_info(staging, count, info, [&](Index at) {
      if (what == OnTriangle::Invert || what == OnTriangle::InvertUnit)
        return LAPACK(trtri)(by_column, half, what == OnTriangle::Invert ? 'N' : 'U', a.rows, all[at],
                             a.column_stride);
      const auto routine = what == OnTriangle::Factor             ? LAPACK(potrf)
                           : what == OnTriangle::InvertFromFactor ? LAPACK(potri)
                                                                  : LAPACK(lauum);
      return routine(by_column, half, a.rows, all[at], a.column_stride);
    });
  });
}

void potrs(Solver handle, int fill_mode, const Matrix& a, const Matrix& b, int* info, Index batch) {
  Queue queue = queue_of(handle);
  require_type(b.type, full_precision(a.type));
  Matrix lower = triangle(fill_mode, a);
  if (fill_mode != 0) lower = conjugated(transposed(lower));
  solve(queue, {known(1), lower, b}, batch_size(batch));
  solve(queue, {known(1), conjugated(transposed(lower)), b}, batch);
  if (info != nullptr) queue.clear(info, sizeof *info);
}

void getrf(Solver handle, const Matrix& a, Data pivots, int* info) {
  Queue queue = queue_of(handle);
  factor_lu(queue, a, pivots, info);
}

void getrs(Solver handle, int trans, const Matrix& a, Data pivots, const Matrix& b, int* info) {
  Queue queue = queue_of(handle);
  require_type(b.type, a.type);
  solve_lu(queue, trans, a, pivots, b, info);
}

void laswp(Solver handle, Index n, Data a, Index lda, int first, int last, const int* pivots, int increment) {
  Queue queue = queue_of(handle);
  require(first >= 1 && last >= first - 1 && last <= lda, "the rows to exchange lie outside the matrix");
  on_host(queue, by_columns(a, last, n, lda).type, [=]<typename T>(Staging& staging, T) {
    const int* order = staging.open(Use::Read, pivots, first + Index{last - first} * std::abs(increment));
    int rows = last;
    for (int step = 0; step <= last - first; ++step)
      rows = std::max(rows, order[first - 1 + step * std::abs(increment)]);
    LAPACK(laswp)(by_column, n, staging.open(Use::Change, a.as<T>(), rows, n, lda), lda, first, last, order,
                  increment);
  });
}

void sytrf(Solver handle, int fill_mode, const Matrix& a, int* pivots, int* info) {
  Queue queue = queue_of(handle);
  if (pivots == nullptr && a.rows > 0) unsupported("a symmetric factorisation without pivots");
  on_lapack(queue, a, [=, half = half_letter(fill_mode)]<typename T>(Staging& staging, T) {
    T* const matrix = staging.open<T>(Use::Change, a)[0];
    int* const order = staging.open(Use::Write, pivots, a.rows);
    with_info(staging, info, LAPACK(sytrf)(by_column, half, a.rows, matrix, a.column_stride, order));
  });
}

void use_symmetric_factors(Solver handle, int fill_mode, const Matrix& a, Data pivots, const Matrix* b,
                           int* info) {
  Queue queue = queue_of(handle);
  if (pivots.pointer == nullptr && a.rows > 0) unsupported("a symmetric factorisation without pivots");
  const Matrix result = b != nullptr ? *b : a;
  require_type(result.type, a.type);
  on_lapack(
      queue, a, [=, half = half_letter(fill_mode), inverts = b == nullptr]<typename T>(Staging& staging, T) {
        const std::vector<int> order = read_integers(staging, pivots, a.rows);
        T* const changed = staging.open<T>(Use::Change, result)[0];
        with_info(
            staging, info,
            inverts ? LAPACK(sytri)(by_column, half, a.rows, changed, a.column_stride, order.data())
                    : LAPACK(sytrs)(by_column, half, a.rows, result.columns, staging.open<T>(Use::Read, a)[0],
                                    a.column_stride, order.data(), changed, result.column_stride));
      });
}

void gesv(Solver handle, const Matrix& a, int* pivots, const Matrix& b, const Matrix& x, int* refinements,
          int* info) {
  Queue queue = queue_of(handle);
  required(refinements) = 0;
  const TemporaryMatrix factors(queue, a.type, a);
  const Temporary own_pivots(queue, Type::I32, a.rows);
  if (pivots == nullptr) pivots = own_pivots.as<int>();
  assign(queue, factors.matrix, a);
  assign(queue, x, b);
  factor_lu(queue, factors.matrix, pivots, info);
  solve_lu(queue, 0, factors.matrix, pivots, x, nullptr);
}

void gels(Solver handle, const Matrix& a, const Matrix& b, const Matrix& x, int* refinements, int* info) {
  Queue queue = queue_of(handle);
  required(refinements) = 0;
  require(a.rows >= a.columns, "the system has fewer equations than unknowns");
  const TemporaryMatrix factors(queue, a.type, a);
  const TemporaryMatrix sides(queue, b.type, b);
  assign(queue, factors.matrix, a);
  assign(queue, sides.matrix, b);
  least_squares(queue, factors.matrix, sides.matrix, info);
  assign(queue, x, block(sides.matrix, 0, 0, x.rows, x.columns));
}

}  // namespace anywarp::cusolver

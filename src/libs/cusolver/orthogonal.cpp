#include "libs/cusolver/orthogonal.h"

#include "libs/maths/factorisations.h"
#include "libs/maths/lapack.h"

namespace anywarp::cusolver {
namespace {

// Queues work(staging, matrix), which changes the matrix and returns LAPACK's info.
template <typename Work>
void change(Solver handle, const Matrix& a, int* info, const Work& work) {
  Queue queue = queue_of(handle);
  on_lapack(queue, a, [=]<typename T>(Staging& staging, T) {
    with_info(staging, info, work(staging, staging.open<T>(Use::Change, a)[0]));
  });
}

Index one_less(Index count) { return std::max<Index>(count - 1, 0); }

}  // namespace

void geqrf(Solver handle, const Matrix& a, Data tau, int* info) {
  Queue queue = queue_of(handle);
  require_type(tau.type, a.type);
  factor_qr(queue, a, vector(tau, std::min(a.rows, a.columns)), info);
}

void gebrd(Solver handle, const Matrix& a, Data diagonal, Data beside, Data tau_q, Data tau_p, int* info) {
  change(handle, a, info, [=]<typename T>(Staging& staging, T* matrix) {
    const Index count = std::min(a.rows, a.columns);
    return LAPACK(gebrd)(by_column, a.rows, a.columns, matrix, a.column_stride,
                         staging.open(Use::Write, diagonal.as<RealOf<T>>(), count),
                         staging.open(Use::Write, beside.as<RealOf<T>>(), one_less(count)),
                         staging.open(Use::Write, tau_q.as<T>(), count),
                         staging.open(Use::Write, tau_p.as<T>(), count));
  });
}

void sytrd(Solver handle, int fill_mode, const Matrix& a, Data diagonal, Data beside, Data tau, int* info) {
  change(handle, a, info, [=, half = half_letter(fill_mode)]<typename T>(Staging& staging, T* matrix) {
    return LAPACK_PAIR(sytrd, hetrd)(by_column, half, a.rows, matrix, a.column_stride,
                                     staging.open(Use::Write, diagonal.as<RealOf<T>>(), a.rows),
                                     staging.open(Use::Write, beside.as<RealOf<T>>(), one_less(a.rows)),
                                     staging.open(Use::Write, tau.as<T>(), one_less(a.rows)));
  });
}

void orgqr(Solver handle, const Matrix& a, Index k, Data tau, int* info) {
  require(a.rows >= a.columns && a.columns >= k && k >= 0, "the sizes must have m >= n >= k >= 0");
  change(handle, a, info, [=]<typename T>(Staging& staging, T* matrix) {
    return LAPACK_PAIR(orgqr, ungqr)(by_column, a.rows, a.columns, k, matrix, a.column_stride,
                                     staging.open(Use::Read, tau.as<T>(), k));
  });
}

void orgbr(Solver handle, int side, const Matrix& a, Index k, Data tau, int* info) {
  const bool is_q = at_most(side, 1, "the side") == 0;
  const Index longer = is_q ? a.rows : a.columns;
  const Index shorter = is_q ? a.columns : a.rows;
  require(k >= 0 && shorter <= longer && shorter >= std::min(longer, k),
          "the sizes do not fit the reflectors");
  change(handle, a, info, [=]<typename T>(Staging& staging, T* matrix) {
    return LAPACK_PAIR(orgbr, ungbr)(by_column, is_q ? 'Q' : 'P', a.rows, a.columns, k, matrix,
                                     a.column_stride,
                                     staging.open(Use::Read, tau.as<T>(), std::min(longer, k)));
  });
}

void orgtr(Solver handle, int fill_mode, const Matrix& a, Data tau, int* info) {
  change(handle, a, info, [=, half = half_letter(fill_mode)]<typename T>(Staging& staging, T* matrix) {
    return LAPACK_PAIR(orgtr, ungtr)(by_column, half, a.rows, matrix, a.column_stride,
                                     staging.open(Use::Read, tau.as<T>(), one_less(a.rows)));
  });
}

void apply_reflectors(Solver handle, int side, std::optional<int> fill_mode, int trans, Index k, Data a,
                      Index lda, Data tau, const Matrix& c, int* info) {
  const char from = "LR"[at_most(side, 1, "the side")];
  const char operation = (is_complex(c.type) ? "NTC" : "NTT")[at_most(trans, 2, "the operation")];
  require(!is_complex(c.type) || operation != 'T', "complex reflectors take no plain transpose");
  const Index size = from == 'L' ? c.rows : c.columns;
  const Matrix reflectors = by_columns(a, size, fill_mode ? size : k, lda);
  require(reflectors.columns <= size, "there are more reflectors than their length");
  const char half = fill_mode ? half_letter(*fill_mode) : '\0';
  change(handle, c, info, [=]<typename T>(Staging& staging, T* matrix) {
    const T* const vectors = staging.open<T>(Use::Read, reflectors)[0];
    const T* const factors = staging.open(Use::Read, tau.as<T>(), half != '\0' ? one_less(size) : k);
    return half != '\0' ? LAPACK_PAIR(ormtr, unmtr)(by_column, from, half, operation, c.rows, c.columns,
                                                    vectors, lda, factors, matrix, c.column_stride)
                        : LAPACK_PAIR(ormqr, unmqr)(by_column, from, operation, c.rows, c.columns, k, vectors,
                                                    lda, factors, matrix, c.column_stride);
  });
}

}  // namespace anywarp::cusolver

#include "libs/cublas/batched.h"

#include "libs/maths/factorisations.h"

namespace anywarp::cublas {
namespace {

Queue queue_for(Blas handle, Index batch) {
  require(batch >= 0, "the batch's size is negative");
  return handled(handle).queue();
}

// Takes whether each argument after the handle is good, in order.
void note_arguments(int* host_info, std::initializer_list<bool> are_good) {
  const auto* bad = std::ranges::find(are_good, false);
  required(host_info) = bad == are_good.end() ? 0 : static_cast<int>(are_good.begin() - bad - 1);
}

bool leads(Index leading, Index rows) { return leading >= std::max<Index>(rows, 1); }

}  // namespace

void getrf(Blas handle, Index n, Data a, Index lda, int* pivots, int* info, Index batch) {
  Queue queue = queue_for(handle, batch);
  factor_lu(queue, by_columns(a, n, n, lda), pivots, info, batch);
}

void getrs(Blas handle, int trans, Index n, Index nrhs, Data a, Index lda, const int* pivots, Data b,
           Index ldb, int* host_info, Index batch) {
  Queue queue = queue_for(handle, batch);
  note_arguments(host_info, {trans >= 0 && trans <= 2, n >= 0, nrhs >= 0, true, leads(lda, n), true, true,
                             leads(ldb, n)});
  solve_lu(queue, trans, by_columns(a, n, n, lda), pivots, by_columns(b, n, nrhs, ldb), nullptr, batch);
}

void getri(Blas handle, Index n, Data a, Index lda, const int* pivots, Data c, Index ldc, int* info,
           Index batch) {
  Queue queue = queue_for(handle, batch);
  solve_lu(queue, 0, by_columns(a, n, n, lda), pivots, by_columns(c, n, n, ldc), info, batch, true);
}

void matinv(Blas handle, Index n, Data a, Index lda, Data inverse, Index ldi, int* info, Index batch) {
  Queue queue = queue_for(handle, batch);
  const Matrix from = by_columns(a, n, n, lda);
  const Matrix to = by_columns(inverse, n, n, ldi);
  const TemporaryMatrix factors(queue, a.type, from, batch);
  const Temporary pivots(queue, Type::I32, n * batch);
  assign(queue, factors.matrix, from, batch);
  factor_lu(queue, factors.matrix, pivots.data(), nullptr, batch);
  solve_lu(queue, 0, factors.matrix, pivots.data(), to, info, batch, true);
}

void geqrf(Blas handle, Index m, Index n, Data a, Index lda, Data tau, int* host_info, Index batch) {
  Queue queue = queue_for(handle, batch);
  note_arguments(host_info, {m >= 0, n >= 0, true, leads(lda, m)});
  const Matrix all = by_columns(a, m, n, lda);
  factor_qr(queue, all, vector(tau, std::min(m, n)), nullptr, batch);
}

void gels(Blas handle, int trans, Index m, Index n, Index nrhs, Data a, Index lda, Data c, Index ldc,
          int* host_info, int* info, Index batch) {
  Queue queue = queue_for(handle, batch);
  note_arguments(host_info, {true, m >= 0, n >= 0, nrhs >= 0, true, leads(lda, m), true, leads(ldc, m)});
  const Matrix all = by_columns(a, m, n, lda);
  const Matrix sides = by_columns(c, m, nrhs, ldc);
  if (trans != 0 || m < n) unsupported("a transposed or underdetermined system");
  least_squares(queue, all, sides, info, batch);
}

}  // namespace anywarp::cublas

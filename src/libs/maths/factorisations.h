#pragma once

#include "libs/maths/queue.h"

// The factorisations that both cuBLAS and cuSOLVER offer. They run on the host's LAPACK, for a batch of
// matrices that lie in columns. Pivots count from 1, and each matrix has its own `info`, which may be null.

namespace anywarp::maths {

// Without pivots, rows are not exchanged. Pivots are int or int64_t.
void factor_lu(Queue& queue, const Matrix& a, Data pivots, int* info, Index batch = 1);
// With `inverts`, b starts as the identity, and `info` tells of a zero on the diagonal.
void solve_lu(Queue& queue, int operation, const Matrix& a, Data pivots, const Matrix& b, int* info,
              Index batch = 1, bool inverts = false);
void factor_qr(Queue& queue, const Matrix& a, const Matrix& tau, int* info, Index batch = 1);
// For a of full rank. Both are overwritten, as by LAPACK's gels.
void least_squares(Queue& queue, const Matrix& a, const Matrix& b, int* info, Index batch = 1);

}  // namespace anywarp::maths

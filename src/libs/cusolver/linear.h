#pragma once

#include "libs/cusolver/handle.h"

// Linear systems: Cholesky, LU, and Bunch and Kaufman's factorisation.

namespace anywarp::cusolver {

enum class OnTriangle { Factor, InvertFromFactor, MultiplyByTranspose, Invert, InvertUnit };

// potrf, potri, lauum and trtri.
void change_triangle(OnTriangle what, Solver handle, int fill_mode, const Matrix& a, int* info,
                     Index batch = 1);
void potrs(Solver handle, int fill_mode, const Matrix& a, const Matrix& b, int* info, Index batch = 1);
void getrf(Solver handle, const Matrix& a, Data pivots, int* info);
void getrs(Solver handle, int trans, const Matrix& a, Data pivots, const Matrix& b, int* info);
void laswp(Solver handle, Index n, Data a, Index lda, int first, int last, const int* pivots, int increment);
void sytrf(Solver handle, int fill_mode, const Matrix& a, int* pivots, int* info);
// Solves for b, or without one inverts a.
void use_symmetric_factors(Solver handle, int fill_mode, const Matrix& a, Data pivots, const Matrix* b,
                           int* info);
inline void sytrs(Solver handle, int fill_mode, const Matrix& a, Data pivots, const Matrix& b, int* info) {
  use_symmetric_factors(handle, fill_mode, a, pivots, &b, info);
}

// These solve in the full precision at once, so they refine 0 times, and leave a and b as they were.
void gesv(Solver handle, const Matrix& a, int* pivots, const Matrix& b, const Matrix& x, int* refinements,
          int* info);
void gels(Solver handle, const Matrix& a, const Matrix& b, const Matrix& x, int* refinements, int* info);

}  // namespace anywarp::cusolver

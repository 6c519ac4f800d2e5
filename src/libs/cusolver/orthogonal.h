#pragma once

#include <optional>

#include "libs/cusolver/handle.h"

// Factorisations by Householder's reflectors, and the matrices that those stand for.

namespace anywarp::cusolver {

void geqrf(Solver handle, const Matrix& a, Data tau, int* info);
void gebrd(Solver handle, const Matrix& a, Data diagonal, Data beside, Data tau_q, Data tau_p, int* info);
void sytrd(Solver handle, int fill_mode, const Matrix& a, Data diagonal, Data beside, Data tau, int* info);

void orgqr(Solver handle, const Matrix& a, Index k, Data tau, int* info);
void orgbr(Solver handle, int side, const Matrix& a, Index k, Data tau, int* info);
void orgtr(Solver handle, int fill_mode, const Matrix& a, Data tau, int* info);

// With a fill mode, the reflectors are sytrd's, and `k` is not used.
void apply_reflectors(Solver handle, int side, std::optional<int> fill_mode, int trans, Index k, Data a,
                      Index lda, Data tau, const Matrix& c, int* info);

}  // namespace anywarp::cusolver

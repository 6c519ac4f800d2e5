#pragma once

#include <optional>

#include "libs/cusolver/handle.h"

// Singular values and eigenvalues. A matrix that is not finite gives NaNs and a positive `info`.

namespace anywarp::cusolver {

// Takes LAPACK's jobs, and gives the transpose of V.
void gesvd(Solver handle, char job_u, char job_vt, const Matrix& a, Data values, Data u, Index ldu, Data vt,
           Index ldvt, int* info);

struct Strided {
  Data data;
  Index leading;
  Index stride;
};

// Gives V itself, and leaves a as it was. It keeps `rank` values and their vectors, or without one all
// vectors. The host's `residuals` get the norm of S - U' A V.
void decompose(Solver handle, int job, std::optional<Index> rank, const Matrix& a, Strided values, Strided u,
               Strided v, int* info, Index batch = 1, double* residuals = nullptr);

inline std::optional<Index> rank_of(int is_economical, Index m, Index n) {
  return is_economical != 0 ? std::optional(std::min(m, n)) : std::nullopt;
}

// Which eigenvalues are wanted. Takes a cusolverEigRange_t; `found` is the host's.
struct Selection {
  int range;
  Data low, high;
  Index first, last;
  Data found;
};

// Which of the problems A x = w B x, A B x = w x and B A x = w x, from 1.
struct Pencil {
  int form;
  Matrix b;
};

void eigen(Solver handle, int job, int fill_mode, const Matrix& a, Data values, int* info, Index batch = 1,
           const std::optional<Pencil>& pencil = {}, const std::optional<Selection>& selection = {});

void geev(Solver handle, int job_left, int job_right, const Matrix& a, Data values, Data left, Index ldl,
          Data right, Index ldr, int* info);

}  // namespace anywarp::cusolver

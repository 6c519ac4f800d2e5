#pragma once

#include "libs/cublas/handle.h"

// Factorisations of batches. An `info` that the manual puts on the host is 0, or minus the place of a bad
// argument.

namespace anywarp::cublas {

void getrf(Blas handle, Index n, Data a, Index lda, int* pivots, int* info, Index batch);
void getrs(Blas handle, int trans, Index n, Index nrhs, Data a, Index lda, const int* pivots, Data b,
           Index ldb, int* host_info, Index batch);
void getri(Blas handle, Index n, Data a, Index lda, const int* pivots, Data c, Index ldc, int* info,
           Index batch);
void matinv(Blas handle, Index n, Data a, Index lda, Data inverse, Index ldi, int* info, Index batch);
void geqrf(Blas handle, Index m, Index n, Data a, Index lda, Data tau, int* host_info, Index batch);
void gels(Blas handle, int trans, Index m, Index n, Index nrhs, Data a, Index lda, Data c, Index ldc,
          int* host_info, int* info, Index batch);

}  // namespace anywarp::cublas

#pragma once

#include "libs/cublas/handle.h"

namespace anywarp::cublas {

void gemm(Blas handle, int transa, int transb, Index m, Index n, Index k, Data alpha, Data a, Index lda,
          Index stride_a, Data b, Index ldb, Index stride_b, Data beta, Data c, Index ldc, Index stride_c,
          Index batch);

inline void gemm(Blas handle, int transa, int transb, Index m, Index n, Index k, Data alpha, Data a,
                 Index lda, Data b, Index ldb, Data beta, Data c, Index ldc, Index batch = 1) {
  gemm(handle, transa, transb, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, batch);
}

// For matrices in any memory. It waits for the result.
void gemm_anywhere(Blas handle, int transa, int transb, Index m, Index n, Index k, Data alpha, Data a,
                   Index lda, Data b, Index ldb, Data beta, Data c, Index ldc);

// The type of alpha and beta, for a cublasComputeType_t. Throws if it does not go with c.
Type scale_type(int compute_type, Type c);
// Throws unless the manual lists a product of these types.
void check_product_types(Type scale, Type a, Type b, Type c);

inline Data scaling(const void* factor, int compute_type, cudaDataType c) {
  return {factor, scale_type(compute_type, to_type(c))};
}

template <typename Operation, typename Integer>
void grouped_gemm(Blas handle, const Operation* transa, const Operation* transb, const Integer* m,
                  const Integer* n, const Integer* k, Data alpha, Data a, const Integer* lda, Data b,
                  const Integer* ldb, Data beta, Data c, const Integer* ldc, Integer groups,
                  const Integer* sizes) {
  if (handled(handle).has_device_scalars) unsupported("a grouped product with scalars on the device");
  require(groups >= 0, "the number of groups is negative");
  require(groups == 0 || (transa && transb && m && n && k && lda && ldb && ldc && sizes), "an array is null");
  for (Integer at = 0; at < groups; ++at) {
    gemm(handle, transa[at], transb[at], m[at], n[at], k[at], alpha + at, a, lda[at], b, ldb[at], beta + at,
         c, ldc[at], sizes[at]);
    for (Data* list : {&a, &b, &c}) list->pointer = list->as<void*>() + sizes[at];
  }
}

void symm(Mirror mirror, Blas handle, int side, int fill_mode, Index m, Index n, Data alpha, Data a,
          Index lda, Data b, Index ldb, Data beta, Data c, Index ldc);
// A triangle of c = alpha * a * b' + beta * c. With `twice`, the product's own transpose is added too.
void syrkx(Mirror mirror, bool twice, Blas handle, int fill_mode, int trans, Index n, Index k, Data alpha,
           Data a, Index lda, Data b, Index ldb, Data beta, Data c, Index ldc);
void trmm(Blas handle, int side, int fill_mode, int trans, int diagonal, Index m, Index n, Data alpha, Data a,
          Index lda, Data b, Index ldb, Data c, Index ldc);
void trsm(Blas handle, int side, int fill_mode, int trans, int diagonal, Index m, Index n, Data alpha, Data a,
          Index lda, Data b, Index ldb, Index batch = 1);
void geam(Blas handle, int transa, int transb, Index m, Index n, Data alpha, Data a, Index lda, Data beta,
          Data b, Index ldb, Data c, Index ldc);
void dgmm(Blas handle, int side, Index m, Index n, Data a, Index lda, Data x, Index incx, Data c, Index ldc);

}  // namespace anywarp::cublas

#pragma once

#include "libs/cublasLt/descriptors.h"

namespace anywarp::cublasLt {

using Shape = cublasLtMatrixLayout_t;

void matmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
            Shape a_shape, const void* b, Shape b_shape, const void* beta, const void* c, Shape c_shape,
            void* d, Shape d_shape, const cublasLtMatmulAlgo_t* algorithm, void* workspace,
            size_t workspace_bytes, cudaStream_t stream);

// Throws as `matmul` would.
cublasLtMatmulHeuristicResult_t only_algorithm(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                               Shape a, Shape b, Shape c, Shape d);

void transform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t conversion, const void* alpha,
               const void* a, Shape a_shape, const void* beta, const void* b, Shape b_shape, void* c,
               Shape c_shape, cudaStream_t stream);

// Stores a list of one result, as the searches for algorithms do.
template <typename T>
void offer(const T& only, int room, T* list, int* count) {
  require(room > 0, "at least one algorithm must be asked for");
  required(list) = only;
  required(count) = 1;
}

}  // namespace anywarp::cublasLt

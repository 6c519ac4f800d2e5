#pragma once

#include "libs/cusparse/descriptors.h"

// Work between sparse and dense operands.

namespace anywarp::cusparse {

// What kernels compute in. Throws unless each of the types goes with it.
Type arithmetic_of(cudaDataType compute_type, std::initializer_list<Type> types);

void spmm(Context handle, int op_a, int op_b, const void* alpha, SparseIn a, DenseIn b, const void* beta,
          DenseIn c, cudaDataType compute_type);
void sddmm(Context handle, int op_a, int op_b, const void* alpha, DenseIn a, DenseIn b, const void* beta,
           SparseIn c, cudaDataType compute_type);

void place_entries(Context handle, SparseIn sparse, DenseIn dense, bool gathers);
void to_dense(Context handle, SparseIn from, DenseIn to);
void axpby(Context handle, const void* alpha, SparseIn x, const void* beta, DenseIn y);
void rot(Context handle, const void* cosine, const void* sine, SparseIn x, DenseIn y);
void spvv(Context handle, int operation, SparseIn x, DenseIn y, void* result, cudaDataType compute_type);

}  // namespace anywarp::cusparse

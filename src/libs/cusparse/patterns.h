#pragma once

#include "libs/cusparse/descriptors.h"

// Work whose result's pattern is not known beforehand: one call counts each line's entries, and a later one
// stores them.

struct cusparseSpGEMMDescr {
  anywarp::maths::Buffer starts;
  anywarp::maths::Index lines = 0;
};

namespace anywarp::cusparse {

void count_dense(Context handle, DenseIn from, cusparseSpMatDescr* to);
void from_dense(Context handle, DenseIn from, SparseIn to);
void count_in_lines(Context handle, int direction, const Matrix& from, int* counts, int* total);
void count_large(Context handle, const Sparse& from, int* counts, int* total, Data tolerance);
void keep_large(Context handle, const Sparse& from, const int* counts, const Sparse& to, Data tolerance);

void count_sum(Context handle, const Sparse& a, const Sparse& b, const Sparse& c, int* total);
void add(Context handle, Data alpha, const Sparse& a, Data beta, const Sparse& b, const Sparse& c);

// Throws unless they make a product that is supported.
void check_product(Context handle, int op_a, int op_b, SparseIn a, SparseIn b, SparseIn c,
                   cudaDataType compute_type);
void count_product(Context handle, SparseIn a, SparseIn b, cusparseSpMatDescr* c,
                   cusparseSpGEMMDescr* product);
void store_product(Context handle, Data alpha, SparseIn a, SparseIn b, Data beta, SparseIn c,
                   const cusparseSpGEMMDescr* product);

}  // namespace anywarp::cusparse

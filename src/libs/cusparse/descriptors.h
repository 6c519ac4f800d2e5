#pragma once

#include <optional>

#include "libs/cusparse/kernels/sparse.h"
#include "libs/maths/operations.h"

// The enumerations of cuSPARSE arrive as integers, so that only the entry points need NVIDIA's slow headers.
// No call needs the program's buffer: each takes temporary memory in its stream.

struct cusparseContext : anywarp::maths::Handle {};

struct cusparseMatDescr {
  int type = 0;
  int fill_mode = 0;
  int diagonal = 0;
  int base = 0;
};

struct cusparseSpMatDescr {
  anywarp::cusparse::Sparse sparse;
  int batch = 1;
  int fill_mode = 0;
  int diagonal = 0;
};

// A matrix of one column.
struct cusparseSpVecDescr : cusparseSpMatDescr {};

struct cusparseDnMatDescr {
  anywarp::maths::Matrix matrix;
  int order = 1;
  int batch = 1;
};

struct cusparseDnVecDescr : cusparseDnMatDescr {};

namespace anywarp::cusparse {

using namespace maths;
using Context = cusparseContext*;
using SparseIn = const cusparseSpMatDescr*;
using DenseIn = const cusparseDnMatDescr*;

enum class Format { Csr = 1, Csc, Coo };

// Takes a cusparseIndexType_t and a cusparseIndexBase_t.
Indices indices(const void* data, int type, int base);
inline Indices indices(const int* data, int base = 0) { return indices(data, 2, base); }
inline Indices wide(Index* data) { return {data, 0, true}; }

Sparse make_sparse(Format format, Index rows, Index columns, Index count, Indices major, Indices minor,
                   Data values);
// A general matrix by rows, of the older functions.
Sparse old_csr(const cusparseMatDescr* description, Index rows, Index columns, Index count, const int* starts,
               const int* places, Data values = {});
Matrix make_dense(Index rows, Index columns, Index leading, Data values, int order);

inline Index rows_of(const Sparse& sparse) { return sparse.is_transposed ? sparse.length : sparse.lines; }
inline Index columns_of(const Sparse& sparse) { return sparse.is_transposed ? sparse.lines : sparse.length; }
Format format_of(const Sparse& sparse);
Sparse operated(int operation, Sparse sparse);
// Throws unless it has that format.
const Sparse& of_format(Format format, SparseIn matrix);

void set_pointers(Format format, cusparseSpMatDescr* matrix, void* major, void* minor, void* values);
void set_batch(Format format, cusparseSpMatDescr* matrix, int count, Index major_stride, Index stride);
void set_batch(cusparseDnMatDescr* matrix, int count, Index stride);
void set_attribute(cusparseSpMatDescr* matrix, int attribute, const void* value, size_t bytes);
void get_attribute(SparseIn matrix, int attribute, void* value, size_t bytes);

// Stores each value that has a place to go.
template <typename T, typename Value, typename... Rest>
void tell(T* place, Value value, Rest... rest) {
  store_if_wanted(place, value);
  if constexpr (sizeof...(rest) > 0) tell(rest...);
}

inline int index_type(const Indices& of) { return of.is_wide ? 3 : 2; }

template <typename Pointer, typename IndexType, typename Base>
void describe(const Sparse& sparse, int64_t* rows, int64_t* columns, int64_t* count, Pointer* major,
              Pointer* minor, Pointer* values, IndexType* major_type,
              std::type_identity_t<IndexType>* minor_type, Base* base, cudaDataType* type) {
  tell(rows, rows_of(sparse), columns, columns_of(sparse), count, sparse.values.rows, major,
       sparse.major.data, minor, sparse.minor.data, values, sparse.values.data, major_type,
       index_type(sparse.major), minor_type, index_type(sparse.minor), base, sparse.minor.base, type,
       sparse.values.type);
}

// Answers a _bufferSize function. It is not zero, since programs take a null buffer for a question.
template <typename... Arguments>
void least_buffer(Context handle, Arguments... arguments) {
  handled(handle);
  required(std::get<sizeof...(arguments) - 1>(std::tuple(arguments...))) = 16;
}

}  // namespace anywarp::cusparse

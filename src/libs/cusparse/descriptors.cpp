#include "libs/cusparse/descriptors.h"

#include <climits>

#include "libs/cusparse/statuses.h"

namespace anywarp::cusparse {
namespace {

constexpr StatusText texts[] = {
    {0, "CUSPARSE_STATUS_SUCCESS", "success"},
    {1, "CUSPARSE_STATUS_NOT_INITIALIZED", "the handle or the device is not ready"},
    {2, "CUSPARSE_STATUS_ALLOC_FAILED", "out of memory"},
    {3, "CUSPARSE_STATUS_INVALID_VALUE", "an argument is not valid"},
    {4, "CUSPARSE_STATUS_ARCH_MISMATCH", "the device lacks a feature"},
    {5, "CUSPARSE_STATUS_MAPPING_ERROR", "the device's memory could not be reached"},
    {6, "CUSPARSE_STATUS_EXECUTION_FAILED", "the work could not be run"},
    {7, "CUSPARSE_STATUS_INTERNAL_ERROR", "the library is at fault"},
    {8, "CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED", "that type of matrix is not supported"},
    {9, "CUSPARSE_STATUS_ZERO_PIVOT", "a pivot is zero"},
    {10, "CUSPARSE_STATUS_NOT_SUPPORTED", "not supported"},
    {11, "CUSPARSE_STATUS_INSUFFICIENT_RESOURCES", "the result is too large"},
};

int cusparseSpMatDescr::* attribute_member(int attribute, const void* value, size_t bytes) {
  require(value != nullptr && bytes == sizeof(int), "an attribute takes a buffer of 4 bytes");
  return at_most(attribute, 1, "the attribute") == 0 ? &cusparseSpMatDescr::fill_mode
                                                     : &cusparseSpMatDescr::diagonal;
}

}  // namespace

StatusText describe_status(int status) { return maths::describe(texts, status); }

Indices indices(const void* data, int type, int base) {
  if (type == 1) unsupported("an index of 16 bits");
  require(type == 2 || type == 3, "there is no such type of index");
  return {const_cast<void*>(data), at_most(base, 1, "the index base"), type == 3};
}

Sparse make_sparse(Format format, Index rows, Index columns, Index count, Indices major, Indices minor,
                   Data values) {
  require(rows >= 0 && columns >= 0, "a size is negative");
  if (format == Format::Csc) std::swap(rows, columns);
  require(count == 0 || (rows > 0 && columns > 0), "an empty matrix has no entries");
  require((minor.is_wide || columns <= INT_MAX) &&
              (major.is_wide || (format == Format::Coo ? rows : count) <= INT_MAX),
          "the sizes do not fit 32-bit indices");
  return {.lines = rows,
          .length = columns,
          .major = major,
          .minor = minor,
          .values = vector(values, count),
          .is_compressed = format != Format::Coo,
          .is_transposed = format == Format::Csc};
}

Sparse old_csr(const cusparseMatDescr* description, Index rows, Index columns, Index count, const int* starts,
               const int* places, Data values) {
  if (required(description).type != 0)
    throw_failure(matrix_type_not_supported, "the matrix's type must be general.");
  return make_sparse(Format::Csr, rows, columns, count, indices(starts, description->base),
                     indices(places, description->base), values);
}

Matrix make_dense(Index rows, Index columns, Index leading, Data values, int order) {
  // An empty matrix may have a leading dimension of zero.
  return operand(at_most(order - 1, 1, "the order, less one,"), values, rows, columns,
                 leading == 0 ? 1 : leading);
}

Format format_of(const Sparse& sparse) {
  return !sparse.is_compressed ? Format::Coo : sparse.is_transposed ? Format::Csc : Format::Csr;
}

Sparse operated(int operation, Sparse sparse) {
  sparse.is_transposed = sparse.is_transposed != (at_most(operation, 2, "an operation") != 0);
  sparse.values = conjugated(sparse.values, operation == 2);
  return sparse;
}

const Sparse& of_format(Format format, SparseIn matrix) {
  require(format_of(required(matrix).sparse) == format, "the matrix has another format");
  return matrix->sparse;
}

void set_pointers(Format format, cusparseSpMatDescr* matrix, void* major, void* minor, void* values) {
  of_format(format, matrix);
  matrix->sparse.major.data = major;
  matrix->sparse.minor.data = minor;
  matrix->sparse.values.data = values;
}

void set_batch(Format format, cusparseSpMatDescr* matrix, int count, Index major_stride, Index stride) {
  of_format(format, matrix);
  require(count > 0 && major_stride >= 0 && stride >= 0,
          "a batch's size must be positive, and its strides not negative");
  matrix->batch = count;
  matrix->sparse.major_stride = count > 1 ? major_stride : 0;
  matrix->sparse.values.batch_stride = count > 1 ? stride : 0;
}

void set_batch(cusparseDnMatDescr* matrix, int count, Index stride) {
  require(count > 0 && stride >= 0, "a batch's size must be positive, and its stride not negative");
  required(matrix).batch = count;
  matrix->matrix.batch_stride = count > 1 ? stride : 0;
}

void set_attribute(cusparseSpMatDescr* matrix, int attribute, const void* value, size_t bytes) {
  const auto member = attribute_member(attribute, value, bytes);
  required(matrix).*member = at_most(*static_cast<const int*>(value), 1, "the attribute's value");
}

void get_attribute(SparseIn matrix, int attribute, void* value, size_t bytes) {
  const auto member = attribute_member(attribute, value, bytes);
  *static_cast<int*>(value) = required(matrix).*member;
}

}  // namespace anywarp::cusparse

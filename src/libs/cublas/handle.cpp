#include "libs/cublas/handle.h"

#include <cuda.h>

#include "libs/cublas/statuses.h"

namespace anywarp::cublas {
namespace {

constexpr StatusText texts[] = {
    {0, "CUBLAS_STATUS_SUCCESS", "success"},
    {1, "CUBLAS_STATUS_NOT_INITIALIZED", "the handle or the device is not ready"},
    {3, "CUBLAS_STATUS_ALLOC_FAILED", "out of memory"},
    {7, "CUBLAS_STATUS_INVALID_VALUE", "an argument is not valid"},
    {8, "CUBLAS_STATUS_ARCH_MISMATCH", "the device lacks a feature"},
    {11, "CUBLAS_STATUS_MAPPING_ERROR", "the device's memory could not be reached"},
    {13, "CUBLAS_STATUS_EXECUTION_FAILED", "the work could not be run"},
    {14, "CUBLAS_STATUS_INTERNAL_ERROR", "the library is at fault"},
    {15, "CUBLAS_STATUS_NOT_SUPPORTED", "not supported"},
    {16, "CUBLAS_STATUS_LICENSE_ERROR", "no licence"},
};

}  // namespace

const char* status_name(int status) { return describe(texts, status).name; }
const char* status_text(int status) { return describe(texts, status).text; }

void set_stream(Blas handle, CUstream stream) {
  handled(handle).stream = stream;
  handle->workspace = {};  // As the manual says.
}

void set_workspace(Blas handle, void* start, size_t bytes) {
  handled(handle);
  require(reinterpret_cast<uintptr_t>(start) % 256 == 0, "a workspace must be aligned to 256 bytes");
  handle->workspace = {start, start != nullptr ? bytes : 0};
}

void set_math_mode(Blas handle, int mode) {
  constexpr int flag = 16;  // CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION.
  handled(handle);
  require((mode & ~flag) >= 0 && ((mode & ~flag) <= 4 || (mode & ~flag) == 8 || (mode & ~flag) == 12),
          "there is no such math mode");
  handle->math_mode = mode;
}

void transfer_matrix(Index rows, Index columns, Index size, const void* from, Index from_leading, void* to,
                     Index to_leading, std::optional<CUstream> stream) {
  require(rows >= 0 && columns >= 0, "a size is negative");
  require(size > 0 && from_leading > 0 && to_leading > 0, "sizes of elements and strides must be positive");
  if (rows == 0 || columns == 0) return;
  require(columns == 1 || std::min(from_leading, to_leading) >= rows,
          "a leading dimension is less than the rows");
  Queue queue(0, stream.value_or(nullptr));
  queue.copy_runs(to, std::max(rows, to_leading) * size, from, std::max(rows, from_leading) * size,
                  rows * size, columns);
  if (!stream) queue.wait();
}

void transfer_vector(Index count, Index size, const void* from, Index from_increment, void* to,
                     Index to_increment, std::optional<CUstream> stream) {
  const bool is_one_run = from_increment == 1 && to_increment == 1;
  transfer_matrix(is_one_run ? count : 1, is_one_run ? 1 : count, size, from, from_increment, to,
                  to_increment, stream);
}

void multiply(Blas handle, Data alpha, const Matrix& a, const Matrix& b, Data beta, const Matrix& c,
              Index batch) {
  Queue queue = handled(handle).queue();
  require(batch >= 0, "the batch's size is negative");
  if (is_empty(c) || batch == 0) return;
  multiply(queue, {handle->scalar(alpha), a, b, handle->scalar(beta), c, batch});
}

Matrix triangular(int fill_mode, int operation, int diagonal, const Matrix& whole) {
  Matrix half = triangle(fill_mode, whole);
  half.has_unit_diagonal = at_most(diagonal, 1, "the diagonal's type") == 1;
  return operated(operation, half);
}

}  // namespace anywarp::cublas

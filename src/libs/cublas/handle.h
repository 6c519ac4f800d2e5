#pragma once

#include <optional>

#include "libs/maths/operations.h"

// The enumerations of cuBLAS arrive as integers, so that only the entry points need NVIDIA's slow headers.

struct cublasContext : anywarp::maths::Handle {
  // Each of these allows less precision or another order than we use, so it is only reported back.
  int math_mode = 0;
  int atomics_mode = 0;
  int multiprocessor_target = 0;
  int emulation_strategy = 0;
};

// It uses the current device alone, and takes matrices whole.
struct cublasXtContext : cublasContext {
  int block = 1024;
};

namespace anywarp::cublas {

using namespace maths;
using Blas = cublasContext*;

void set_stream(Blas handle, CUstream_st* stream);
void set_workspace(Blas handle, void* start, size_t bytes);
void set_math_mode(Blas handle, int mode);

// Between the host and the device. Without a stream it waits, as cudaMemcpy does.
void transfer_matrix(Index rows, Index columns, Index size, const void* from, Index from_leading, void* to,
                     Index to_leading, std::optional<CUstream_st*> stream = {});
void transfer_vector(Index count, Index size, const void* from, Index from_increment, void* to,
                     Index to_increment, std::optional<CUstream_st*> stream = {});

// Computes c = alpha * a * b + beta * c, with the handle's stream and pointer mode.
void multiply(Blas handle, Data alpha, const Matrix& a, const Matrix& b, Data beta, const Matrix& c,
              Index batch = 1);

// A triangular operand: one half of `whole`, perhaps with a unit diagonal, then operated on.
Matrix triangular(int fill_mode, int operation, int diagonal, const Matrix& whole);

}  // namespace anywarp::cublas

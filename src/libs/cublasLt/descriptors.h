#pragma once

#include <cublasLt.h>

#include <new>

#include "libs/maths/queue.h"
#include "libs/maths/status.h"

// A program may keep a descriptor in memory of its own and copy it, so each is plain data that fits in
// NVIDIA's opaque structure.

struct cublasLtContext : anywarp::maths::Handle {};

namespace anywarp::cublasLt {

using namespace maths;

// An attribute that is not kept must be zero, and is a feature that we lack.
struct Attribute {
  int number;
  size_t bytes;
  size_t offset = SIZE_MAX;
};

struct Layout {
  static std::span<const Attribute> attributes();

  int type;
  int order = CUBLASLT_ORDER_COL;
  Index rows;
  Index columns;
  Index leading;
  int batch = 1;
  int batch_mode = CUBLASLT_BATCH_MODE_STRIDED;
  Index batch_stride = 0;
};

struct Operation {
  static std::span<const Attribute> attributes();

  int compute_type;
  int scale_type;
  int pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  int operations[3] = {};
  int fill_mode = CUBLAS_FILL_MODE_FULL;
  int epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  int bias_type = -1;
  int auxiliary_type = -1;
  int multiprocessor_target = 0;
  signed char accumulates_fast = 0;
  void* bias = nullptr;
  Index bias_stride = 0;
  void* auxiliary = nullptr;
  Index auxiliary_leading = 0;
  Index auxiliary_stride = 0;
  Index alpha_stride = 0;
  void* emulation = nullptr;
};

struct Conversion {
  static std::span<const Attribute> attributes();

  int scale_type;
  int pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  int operations[2] = {};
};

// There is one algorithm, which needs no workspace and no alignment. So these two are only reported back.
struct Preference {
  static std::span<const Attribute> attributes();

  unsigned search_mode = 0;
  unsigned reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  unsigned alignments[4] = {256, 256, 256, 256};
  float most_waves = 0;
  uint64_t most_workspace = 0;
  uint64_t implementations = UINT64_MAX;
};

struct Algorithm {
  static std::span<const Attribute> attributes();

  int number = 0;
  int settings[6] = {};
  uint16_t shapes[2] = {};
};

// clang-format off
Layout contents_of(const cublasLtMatrixLayoutOpaque_t*);
Operation contents_of(const cublasLtMatmulDescOpaque_t*);
Conversion contents_of(const cublasLtMatrixTransformDescOpaque_t*);
Preference contents_of(const cublasLtMatmulPreferenceOpaque_t*);
Algorithm contents_of(const cublasLtMatmulAlgo_t*);
// clang-format on

template <typename Opaque>
using Contents = decltype(contents_of(static_cast<Opaque*>(nullptr)));

template <typename Opaque>
const Contents<Opaque>& opened(const Opaque* descriptor) {
  return reinterpret_cast<const Contents<Opaque>&>(required(descriptor));
}

template <typename Opaque>
void initialize(Opaque* descriptor, size_t bytes, const Contents<Opaque>& contents) {
  static_assert(sizeof contents <= sizeof(Opaque));
  if (bytes < sizeof contents) throw std::bad_alloc();
  new (&required(descriptor)) Contents<Opaque>(contents);
}

template <typename Opaque>
void create(Opaque** descriptor, const Contents<Opaque>& contents) {
  required(descriptor);
  initialize(*descriptor = new Opaque, sizeof(Opaque), contents);
}

void set_attribute(std::span<const Attribute> all, void* contents, int number, const void* value,
                   size_t bytes);
void get_attribute(std::span<const Attribute> all, const void* contents, int number, void* value,
                   size_t bytes, size_t* written);

template <typename Opaque>
void set(Opaque* descriptor, int number, const void* value, size_t bytes) {
  set_attribute(Contents<Opaque>::attributes(), &required(descriptor), number, value, bytes);
}

template <typename Opaque>
void get(const Opaque* descriptor, int number, void* value, size_t bytes, size_t* written) {
  get_attribute(Contents<Opaque>::attributes(), &required(descriptor), number, value, bytes, written);
}

void get_capability(const cublasLtMatmulAlgo_t* algorithm, int number, void* value, size_t bytes,
                    size_t* written);

}  // namespace anywarp::cublasLt

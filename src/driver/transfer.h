#pragma once

#include "driver/device.h"
#include "driver/operation.h"

namespace anywarp::driver {

// A box of bytes: `depth` slices of `height` rows of `width`.
struct Extent {
  uint64_t width = 0;
  uint64_t height = 1;
  uint64_t depth = 1;

  bool is_empty() const { return width == 0 || height == 0 || depth == 0; }
};

// Where such a box lies in linear memory.
struct Place {
  Address base = 0;
  bool must_be_allocated = false;  // Whether the program has said that it is not pageable memory.
  uint64_t pitch = 0;
  uint64_t slice_rows = 0;
  uint64_t x = 0;
  uint64_t y = 0;
  uint64_t z = 0;
};

struct Box {
  Place destination;
  Place source;
  Extent extent;
};

Box read_box(const CUDA_MEMCPY2D& description);
Box read_box(const CUDA_MEMCPY3D& description);
Box read_box(const CUDA_MEMCPY3D_PEER& description);

// These check a request against the allocations that it touches. The extent is not empty.
operation::Copy make_copy(const Place& destination, const Place& source, const Extent& extent);
// Here the width counts elements of `pattern_bytes`.
operation::Fill make_fill(const Place& destination, const Extent& extent, uint32_t pattern,
                          uint32_t pattern_bytes);

// Whether the function that was called has the suffix Async. That is only one of the things that decide
// whether the host waits.
enum class Form { Plain, Async };

// These queue the work, and wait wherever "API synchronization behavior" in CUDA's manual lets a program
// count on it.
void submit_copy(Stream& stream, operation::Copy copy, Form form);
// The same for a source that may go as soon as this returns.
void submit_fleeting_copy(Stream& stream, operation::Copy copy);
void submit_fill(Stream& stream, operation::Fill fill, Form form);

}  // namespace anywarp::driver

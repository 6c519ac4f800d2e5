#pragma once

#include <span>
#include <string_view>

#include "driver/cuda_api.h"

namespace anywarp::driver {

// One version of a function of the API.
struct EntryPoint {
  std::string_view name;  // Without any suffix.
  int release;            // The first to have this version: 11030 for CUDA 11.3.
  bool per_thread;        // Whether its null stream is the per-thread stream.
  void* function;
};

// Sorted by name. EntryPoints.cmake derives it from NVIDIA's headers.
std::span<const EntryPoint> entry_points();

// The body of each function that no file of this folder defines.
CUresult not_supported(const char* name, const char* feature) noexcept;

}  // namespace anywarp::driver

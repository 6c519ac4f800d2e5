#pragma once

// What the entry points share. To implement a function of cuda.h, define it in a file of this folder, with
// "CUresult cuName" at the start of a line: the build then exports it in place of its stub.

#include <type_traits>

#include "driver/device.h"
#include "driver/result.h"

namespace anywarp::driver {

// Runs the body of an entry point that works before cuInit. It returns a CUresult, or nothing for success.
template <typename Body>
CUresult early_call(const Body& body, const char* name = __builtin_FUNCTION()) noexcept {
  try {
    trace_call(name);
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return CUDA_SUCCESS;
    } else {
      return traced(body());
    }
  } catch (...) {
    return traced(report_exception(name));
  }
}

// The same for any other entry point.
template <typename Body>
CUresult api_call(const Body& body, const char* name = __builtin_FUNCTION()) noexcept {
  return early_call([&] { return require_initialized(), body(); }, name);
}

// The same for one that only gives something back, which is left to the system once the process is exiting.
template <typename Body>
CUresult release_call(const Body& body, const char* name = __builtin_FUNCTION()) noexcept {
  return is_exiting() ? CUDA_SUCCESS : api_call(body, name);
}

// Refuses a null pointer.
template <typename T>
T* required(T* pointer) {
  if (pointer == nullptr) refuse(CUDA_ERROR_INVALID_VALUE, "a pointer argument is null. Pass a valid one.");
  return pointer;
}

// Stores what `make` returns. The pointer is checked first, so a refused call has made nothing.
template <typename T, typename Make>
CUresult api_result(T* result, const Make& make, const char* name = __builtin_FUNCTION()) noexcept {
  return api_call(
      [&] {
        T& into = *required(result);
        into = make();
      },
      name);
}

template <typename T, typename Value>
void store_if_wanted(T* result, Value value) {
  if (result != nullptr) *result = value;
}

inline void require_flags(uint64_t flags, uint64_t known) {
  if ((flags & ~known) != 0)
    refuse(CUDA_ERROR_INVALID_VALUE, "the flags {:#x} mean nothing here. Clear them.", flags & ~known);
}

}  // namespace anywarp::driver

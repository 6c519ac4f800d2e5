// On Windows, CUDA 13's runtime is part of NVIDIA's driver package. cudart64_13.dll and the static libraries
// only ask the driver for each function. This library answers them with CUDA 12's runtime, which is whole.
// The form of the request is known from the calls that reach us; see docs/legal.md.

#include <driver_types.h>

#include <algorithm>
#include <array>
#include <utility>

#include "libs/runtime/adapters.h"
#include "libs/runtime/cuda12.h"
#include "support/log.h"
#include "support/os/library.h"

namespace anywarp::runtime {
namespace {

struct Request {
  uint64_t size;
  uint32_t number;
};

struct Numbered {
  uint32_t number;
  const char* name;
};

constexpr Numbered functions[] = {
#include "numbers.inc"
};

[[gnu::noinline]] cudaError_t refuse(size_t index) {
  const std::string_view name = index < std::size(functions) ? functions[index].name : "a function";
  if (has_cuda12()) {
    log(LogLevel::Error, "{} is new in CUDA 13's runtime, and is not supported on Windows.", name);
    return cudaErrorNotSupported;
  }
  // Registering its kernels does not show that a program will use them.
  if (!name.starts_with("__")) report_missing_cuda12();
  return cudaErrorInsufficientDriver;
}

template <size_t... indices>
constexpr auto refusals(std::index_sequence<indices...> /*all*/) {
  return std::array<cudaError_t (*)(), sizeof...(indices)>{[] { return refuse(indices); }...};
}

const char* explain_missing_runtime() { return "anywarp needs cudart64_12.dll"; }

void* function_for(uint32_t number) {
  const auto* const found = std::ranges::find(functions, number, &Numbered::number);
  const std::string name = found != std::end(functions) ? found->name : "";
  if (void* const theirs = cuda12_function(name)) {
    void* const ours = adapter(name);
    return ours != nullptr ? ours : theirs;
  }
  if (name.starts_with("cudaGetError")) return reinterpret_cast<void*>(explain_missing_runtime);
  static constexpr auto all = refusals(std::make_index_sequence<std::size(functions) + 1>());
  return reinterpret_cast<void*>(all[found - std::begin(functions)]);
}

}  // namespace
}  // namespace anywarp::runtime

extern "C" ANYWARP_EXPORT void* anywarp_runtime_function(const anywarp::runtime::Request* request) noexcept {
  return anywarp::runtime::function_for(request->number);
}

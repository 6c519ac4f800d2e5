#include "libs/nvml/library.h"

#include <cuda.h>

#include <atomic>

#include "libs/driver_table.h"

namespace anywarp::nvml {
namespace {

// Programs compare it with the first release of NVIDIA's that runs their version of CUDA.
constexpr std::string_view driver_release = "580.65.06";
static_assert(CUDA_VERSION == 13000);

std::atomic<int> initializations = 0;

}  // namespace

bool is_initialized() { return initializations > 0; }

Devices devices() {
  Devices all(driver_table()->identify_devices(nullptr, 0));
  driver_table()->identify_devices(all.data(), all.size());
  return all;
}

Result store_text(char* output, unsigned size, std::string_view text) {
  if (size <= text.size()) return Result::InsufficientSize;
  output[text.copy(output, size)] = '\0';
  return Result::Success;
}

NVML_API Result nvmlInit_v2() {
  if (driver_table() == nullptr) return Result::VersionMismatch;
  if (driver_table()->identify_devices(nullptr, 0) == 0) return Result::DriverNotLoaded;
  ++initializations;
  return Result::Success;
}

NVML_API Result nvmlInit() { return nvmlInit_v2(); }
NVML_API Result nvmlInitWithFlags(unsigned /*flags*/) { return nvmlInit_v2(); }

NVML_API Result nvmlShutdown() {
  int count = initializations;
  while (count > 0 && !initializations.compare_exchange_weak(count, count - 1)) continue;
  return count > 0 ? Result::Success : Result::Uninitialized;
}

NVML_API const char* nvmlErrorString(Result result) {
  switch (result) {
    case Result::Success: return "Success";
    case Result::Uninitialized: return "Uninitialized";
    case Result::InvalidArgument: return "Invalid Argument";
    case Result::NotSupported: return "Not Supported";
    case Result::NotFound: return "Not Found";
    case Result::InsufficientSize: return "Insufficient Size";
    case Result::DriverNotLoaded: return "anywarp could open no device";
    case Result::VersionMismatch: return "libcuda.so.1 does not belong to this version of anywarp";
    case Result::ArgumentVersionMismatch: return "Argument Version Mismatch";
    default: return "Unknown Error";
  }
}

NVML_API Result nvmlSystemGetDriverVersion(char* text, unsigned size) {
  return api_call([&] { return store_text(text, size, driver_release); }, text);
}

NVML_API Result nvmlSystemGetNVMLVersion(char* text, unsigned size) {
  return api_call(
      [&] { return store_text(text, size, fmt::format("{}.{}", CUDA_VERSION / 1000, driver_release)); },
      text);
}

NVML_API Result nvmlSystemGetCudaDriverVersion_v2(int* version) {
  return cuDriverGetVersion(version) == CUDA_SUCCESS ? Result::Success : Result::InvalidArgument;
}

NVML_API Result nvmlSystemGetCudaDriverVersion(int* version) {
  return nvmlSystemGetCudaDriverVersion_v2(version);
}

}  // namespace anywarp::nvml

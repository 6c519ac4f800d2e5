// Starting the driver, and finding its functions and the names of its errors.

#include "driver/api/entry_points.h"

#include <algorithm>
#include <tuple>

#include "driver/api/api_call.h"

using namespace anywarp::driver;

namespace {

// The newest version that a program built for `release` knows, and a per-thread one if asked for.
CUdriverProcAddressQueryResult find_function(const char* name, void** function, int release,
                                             cuuint64_t flags) {
  *required(function) = nullptr;
  require_flags(flags, CU_GET_PROC_ADDRESS_LEGACY_STREAM | CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  if (release > driver_version)
    decline(CUDA_ERROR_INVALID_VALUE, "this is a driver for CUDA 13.0, not {}", release);
  const bool per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0;

  const auto versions =
      std::ranges::equal_range(entry_points(), std::string_view(required(name)), {}, &EntryPoint::name);
  const EntryPoint* best = nullptr;
  for (const EntryPoint& each : versions) {
    if (each.release > release || (each.per_thread && !per_thread)) continue;
    if (best == nullptr ||
        std::tie(each.per_thread, each.release) > std::tie(best->per_thread, best->release)) {
      best = &each;
    }
  }
  if (best == nullptr) {
    return versions.empty() ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND
                            : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  }
  *function = best->function;
  return CU_GET_PROC_ADDRESS_SUCCESS;
}

CUresult store_text(CUresult result, const char* ResultText::* which, const char** text) {
  const ResultText* found = describe(result);
  *required(text) = found != nullptr ? found->*which : nullptr;
  return found != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUresult anywarp::driver::not_supported(const char* name, const char* feature) noexcept {
  return early_call(
      [&] {
        refuse(CUDA_ERROR_NOT_SUPPORTED,
               "this function is not supported ({}). Turn off the program's use of it, if it has a way.",
               feature);
      },
      name);
}

CUresult cuInit(unsigned flags) {
  return early_call([&] {
    require_flags(flags, 0);
    initialize();
  });
}

CUresult cuDriverGetVersion(int* version) {
  return early_call([&] { *required(version) = driver_version; });
}

// Runtime 11.8 takes success to mean that the function is there.
CUresult cuGetProcAddress(const char* name, void** function, int release, cuuint64_t flags) {
  return early_call([&] {
    const bool found = find_function(name, function, release, flags) == CU_GET_PROC_ADDRESS_SUCCESS;
    return found ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
  });
}

CUresult cuGetProcAddress_v2(const char* name, void** function, int release, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  return early_call([&] { store_if_wanted(status, find_function(name, function, release, flags)); });
}

CUresult cuGetErrorName(CUresult result, const char** text) {
  return early_call([&] { return store_text(result, &ResultText::name, text); });
}

CUresult cuGetErrorString(CUresult result, const char** text) {
  return early_call([&] { return store_text(result, &ResultText::description, text); });
}

// These mark a stretch for a profiler, and do nothing when none is attached.
CUresult cuProfilerStart() {
  return api_call([] {});
}
CUresult cuProfilerStop() {
  return api_call([] {});
}

#include "driver/result.h"

#include <algorithm>
#include <new>

#include "driver/device.h"
#include "driver/journal.h"
#include "support/error.h"

namespace anywarp::driver {
namespace {

CUresult result_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::InvalidValue: return CUDA_ERROR_INVALID_VALUE;
    case ErrorKind::InvalidImage: return CUDA_ERROR_INVALID_IMAGE;
    case ErrorKind::NoPtx: return CUDA_ERROR_NO_BINARY_FOR_GPU;
    case ErrorKind::InvalidPtx: return CUDA_ERROR_INVALID_PTX;
    case ErrorKind::Unsupported: return CUDA_ERROR_NOT_SUPPORTED;
    case ErrorKind::NotFound: return CUDA_ERROR_NOT_FOUND;
    case ErrorKind::NoDevice: return CUDA_ERROR_NO_DEVICE;
    case ErrorKind::OutOfMemory: return CUDA_ERROR_OUT_OF_MEMORY;
    case ErrorKind::OutOfResources: return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    case ErrorKind::IllegalAddress: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case ErrorKind::MisalignedAddress: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case ErrorKind::Trap:
    case ErrorKind::DeviceLost: return CUDA_ERROR_LAUNCH_FAILED;
    case ErrorKind::LaunchTimeout: return CUDA_ERROR_LAUNCH_TIMEOUT;
    case ErrorKind::System: return CUDA_ERROR_OPERATING_SYSTEM;
  }
  return CUDA_ERROR_UNKNOWN;
}

void report(LogLevel level, std::string_view message) {
  log(level, "{}", message);
  if (level == LogLevel::Error && !is_forked()) journal::add(message);
}

#define ANYWARP_RESULT(name, description) {CUDA_ERROR_##name, "CUDA_ERROR_" #name, description},
constexpr ResultText result_texts[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
#include "driver/results.def"
};
#undef ANYWARP_RESULT

}  // namespace

CUresult report_exception(std::string_view where) noexcept {
  try {
    try {
      throw;
    } catch (const Refusal& refusal) {
      report(refusal.level(), fmt::format("{}: {}", where, refusal.what()));
      return refusal.result();
    } catch (const Error& error) {
      report(LogLevel::Error, error.what());
      return result_of(error.kind());
    } catch (const std::bad_alloc&) {
      log(LogLevel::Error, "{}: the host is out of memory. Free some, or use less.", where);
      return CUDA_ERROR_OUT_OF_MEMORY;
    } catch (const std::exception& error) {
      report(LogLevel::Error, fmt::format("{}: {}", where, error.what()));
      return CUDA_ERROR_UNKNOWN;
    }
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (...) {
    return CUDA_ERROR_UNKNOWN;
  }
}

void trace_failure(CUresult result) noexcept {
  const ResultText* const text = describe(result);
  write_trace_line("result", text != nullptr ? text->name : "unknown");
}

const ResultText* describe(CUresult result) {
  const auto* found = std::ranges::find(result_texts, result, &ResultText::result);
  return found == std::end(result_texts) ? nullptr : found;
}

}  // namespace anywarp::driver

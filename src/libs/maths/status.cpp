#include "libs/maths/status.h"

#include <cuda.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <stdexcept>
#include <utility>

#include "support/log.h"
#include "support/trace.h"

namespace anywarp::maths {
namespace {

struct Failure : std::runtime_error {
  Failure(Cause why, const std::string& message) : std::runtime_error(message), cause(why) {}
  Cause cause;
};

thread_local constinit std::array<char, 512> last_error{};

}  // namespace

thread_local constinit const char* entry_point = "";

void enter(const char* function) { trace_call(entry_point = function); }

void throw_failure(Cause cause, const std::string& message) { throw Failure(cause, message); }

void unsupported(const std::string& what) {
  throw_failure({&Statuses::not_supported}, what + " is not supported. See docs/libraries.md.");
}

void check(int result) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  cuGetErrorName(static_cast<CUresult>(result), &name);
  const bool has_no_device = result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_NOT_INITIALIZED;
  throw_failure({result == CUDA_ERROR_OUT_OF_MEMORY ? &Statuses::out_of_memory
                 : has_no_device                    ? &Statuses::not_initialized
                                                    : &Statuses::execution_failed},
                fmt::format("the driver gave {}.", name));
}

int report(const Statuses& statuses) noexcept {
  const auto tell = [](const char* why, int status) {
    *fmt::format_to_n(last_error.data(), last_error.size() - 1, "{}: {}", entry_point, why).out = '\0';
    log(LogLevel::Error, "{}: {}", entry_point, why);
    return status;
  };
  try {
    throw;
  } catch (const Failure& failure) {
    return tell(failure.what(),
                failure.cause.shared != nullptr ? statuses.*failure.cause.shared : failure.cause.own);
  } catch (const std::bad_alloc&) {
    return tell("the host is out of memory.", statuses.out_of_memory);
  } catch (const std::exception& error) {
    return tell(error.what(), statuses.internal_error);
  }
}

std::string take_last_error() { return std::exchange(last_error, {}).data(); }

int report_absent(const char* function, const Statuses& statuses) noexcept {
  // Some programs try such a function before every call, and fall back to another.
  static std::atomic<const char*> last = nullptr;
  log(last.exchange(function) == function ? LogLevel::Info : LogLevel::Error,
      "{} is not built. docs/library-api.md lists the functions that are.", function);
  return statuses.not_supported;
}

StatusText describe(std::span<const StatusText> texts, int status) {
  const auto found = std::ranges::find(texts, status, &StatusText::status);
  return found != texts.end() ? *found
                              : StatusText{status, "unrecognized error code", "unrecognized error code"};
}

}  // namespace anywarp::maths

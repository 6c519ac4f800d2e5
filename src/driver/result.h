#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "driver/cuda_api.h"
#include "support/log.h"
#include "support/trace.h"

namespace anywarp::driver {

// A call that fails with a code of CUDA's own, for which ErrorKind has no word.
class Refusal : public std::runtime_error {
 public:
  Refusal(CUresult result, LogLevel level, const std::string& message)
      : std::runtime_error(message), result_(result), level_(level) {}
  CUresult result() const { return result_; }
  LogLevel level() const { return level_; }

 private:
  CUresult result_;
  LogLevel level_;
};

// For a mistake of the program's. The message says what to do, and is printed.
template <typename... Arguments>
[[noreturn]] void refuse(CUresult result, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Refusal(result, LogLevel::Error, fmt::format(format, std::forward<Arguments>(arguments)...));
}

// For the answer "no" to a question that correct programs ask. It is printed only on request.
template <typename... Arguments>
[[noreturn]] void decline(CUresult result, fmt::format_string<Arguments...> format,
                          Arguments&&... arguments) {
  throw Refusal(result, LogLevel::Info, fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Inside a handler: logs the exception and returns its code. `where` is the call or activity that failed.
CUresult report_exception(std::string_view where) noexcept;

void trace_failure(CUresult result) noexcept;

inline CUresult traced(CUresult result) noexcept {
  if (result != CUDA_SUCCESS && is_tracing) trace_failure(result);
  return result;
}

struct ResultText {
  CUresult result;
  const char* name;
  const char* description;
};

// Null for a number that is no CUresult.
const ResultText* describe(CUresult result);

}  // namespace anywarp::driver

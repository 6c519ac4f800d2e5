#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace anywarp {

// What went wrong, in terms that the driver turns into a CUresult and the command into an exit status.
enum class ErrorKind {
  InvalidValue,
  InvalidImage,  // A malformed fatbin, cubin or executable.
  NoPtx,         // A well-formed image that holds only machine code.
  InvalidPtx,
  Unsupported,  // Valid input that we cannot run.
  NotFound,
  NoDevice,
  OutOfMemory,
  OutOfResources,  // A launch that needs more than the device has.
  IllegalAddress,
  MisalignedAddress,
  Trap,
  LaunchTimeout,
  DeviceLost,
  System,  // A call to the operating system failed.
};

// Bad input or a failed device. The message says what, where, and what to do.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <typename... Arguments>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(kind, fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Takes a mangled name, and 0 if the address is not known.
[[noreturn]] void fail_at_address(std::string_view kernel, uint64_t address);

// Throws std::logic_error, so that a bug of ours fails one call and not the user's process.
[[noreturn]] void invariant_broken(const char* what, const char* file, int line);

}  // namespace anywarp

#define ANYWARP_UNREACHABLE(what) ::anywarp::invariant_broken(what, __FILE_NAME__, __LINE__)
#define ANYWARP_ASSERT(condition) ((condition) ? void() : ANYWARP_UNREACHABLE(#condition))

#pragma once

#include <fmt/core.h>

#include <span>
#include <string>

// How a call fails. The code below the entry points throws, and each library has its own numbers for the
// causes.

namespace anywarp::maths {

struct Statuses {
  int not_initialized;
  int invalid_value;
  int not_supported;
  int out_of_memory;
  int execution_failed;
  int internal_error;
};

// A cause that all libraries know, or else one library's own number.
struct Cause {
  int Statuses::* shared = nullptr;
  int own = 0;
};

[[noreturn]] void throw_failure(Cause cause, const std::string& message);

template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw_failure({&Statuses::invalid_value}, fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Takes what is not supported, as the subject of a sentence.
[[noreturn]] void unsupported(const std::string& what);

// `rule` says what an argument must be.
inline void require(bool holds, const char* rule) {
  if (!holds) refuse("{}.", rule);
}

template <typename T>
T& required(T* pointer) {
  require(pointer != nullptr, "a pointer argument is null. Pass a valid one");
  return *pointer;
}

template <typename T>
T& handled(T* handle) {
  if (handle == nullptr) throw_failure({&Statuses::not_initialized}, "the handle is null. Create one first.");
  return *handle;
}

template <typename T, typename Value>
void store_if_wanted(T* result, Value value) {
  if (result != nullptr) *result = static_cast<T>(value);
}

// For an enumeration whose values run from 0 to `last`.
template <typename T>
T at_most(T value, T last, const char* name) {
  if (static_cast<unsigned>(value) > static_cast<unsigned>(last))
    refuse("{} is {}, which means nothing.", name, static_cast<int>(value));
  return value;
}

// Takes a CUresult.
void check(int result);

// The function that this thread called last.
extern thread_local constinit const char* entry_point;
void enter(const char* function);

// Inside a handler: logs the exception, and returns its status.
int report(const Statuses& statuses) noexcept;
int report_absent(const char* function, const Statuses& statuses) noexcept;

struct StatusText {
  int status;
  const char* name;
  const char* text;
};

// Why this thread's last call failed. Asking clears it.
std::string take_last_error();

StatusText describe(std::span<const StatusText> texts, int status);

// The major, minor and patch numbers of the library that the program has loaded.
extern "C" [[gnu::visibility("hidden")]] const int anywarp_library_version[3];

[[gnu::visibility("hidden")]] inline int version_number(int major_weight) {
  return anywarp_library_version[0] * major_weight + anywarp_library_version[1] * 100 +
         anywarp_library_version[2];
}

// Takes a libraryPropertyType.
[[gnu::visibility("hidden")]] inline int version_part(int which) {
  return anywarp_library_version[at_most(which, 2, "the property")];
}

}  // namespace anywarp::maths

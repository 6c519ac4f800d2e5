#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "driver/identity.h"
#include "support/os/library.h"

// NVIDIA's management library, as far as programs use it to list devices and their memory.

#define NVML_API extern "C" ANYWARP_EXPORT

namespace anywarp::nvml {

// The values of nvmlReturn_t that we give.
enum class Result : int {
  Success = 0,
  Uninitialized = 1,
  InvalidArgument = 2,
  NotSupported = 3,
  NotFound = 6,
  InsufficientSize = 7,
  DriverNotLoaded = 9,
  VersionMismatch = 18,
  ArgumentVersionMismatch = 25,
  Unknown = 999,
};

// A device's index plus one.
enum class Handle : uintptr_t {};

using Devices = std::vector<driver::Identity>;

bool is_initialized();
// CUDA_VISIBLE_DEVICES hides none of them, as in NVIDIA's library.
Devices devices();

// The body of an entry point. `outputs` are the pointers that must not be null.
Result api_call(const auto& body, const auto*... outputs) {
  if (!is_initialized()) return Result::Uninitialized;
  if ((... || (outputs == nullptr))) return Result::InvalidArgument;
  try {
    return body();
  } catch (const std::exception&) {
    return Result::Unknown;
  }
}

// The same, with the device's identity as the body's argument.
Result device_call(Handle handle, const auto& body, const auto*... outputs) {
  return api_call(
      [&] {
        const Devices all = devices();
        const size_t index = static_cast<size_t>(handle) - 1;
        return index < all.size() ? body(all[index]) : Result::InvalidArgument;
      },
      outputs...);
}

template <typename Value>
Result store(Value* output, const std::type_identity_t<Value>& value) {
  *output = value;
  return Result::Success;
}

Result store_text(char* output, unsigned size, std::string_view text);

}  // namespace anywarp::nvml

#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

// With line information, ptxas keeps the PTX in its cubin, and that is what the driver runs. NVRTC and
// nvJitLink each hold a ptxas, and pass it options in the same way.

namespace anywarp::compilers {

using Options = std::span<const char* const>;

// The function of the program's own copy of this library; null if its version has none.
template <typename Function>
Function* wrapped(const char* name) {
  // The library stays loaded, as this one depends on it and is never unloaded.
  void* library = dlopen(ANYWARP_WRAPPED_PREFIX ANYWARP_SONAME, RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

// Whether the option is one of these, or hands one to ptxas, as `-Xptxas=-v,-lineinfo` does.
inline bool mentions(const char* option, std::initializer_list<std::string_view> names) {
  std::string_view rest = option != nullptr ? option : "";
  if (!rest.starts_with("-Xptxas") && !rest.starts_with("--ptxas-options")) {
    return std::ranges::count(names, rest) != 0;
  }
  while (!rest.empty()) {
    const std::string_view word = rest.substr(0, rest.find_first_of("=, "));
    if (std::ranges::count(names, word) != 0) return true;
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  return false;
}

// Adds nothing where the PTX is kept anyway: a repeated option is an error, and beside debugging a warning.
inline std::vector<const char*> keeping_ptx(Options options) {
  std::vector<const char*> changed(options.begin(), options.end());
  const auto keeps_ptx = [](const char* option) {
    return mentions(option, {"-lineinfo", "--generate-line-info", "-g", "-G", "--device-debug"});
  };
  if (std::ranges::none_of(options, keeps_ptx)) changed.push_back("-Xptxas=-lineinfo");
  return changed;
}

}  // namespace anywarp::compilers

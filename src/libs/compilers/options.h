#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

// With line information, ptxas keeps the PTX in its cubin, and that is what the driver runs. NVRTC and
// nvJitLink each hold a ptxas, and pass it options in the same way.

namespace anywarp::compilers {

using Options = std::span<const char* const>;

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

using Compile = int(void* program, int count, const char* const* options);  // nvrtcCompileProgram.
using Create = int(void** handle, uint32_t count, const char** options);    // nvJitLinkCreate.

inline int compile_keeping_ptx(Compile* compile, void* program, int count, const char* const* options) {
  constexpr int invalid_option = 5;  // A value of nvrtcResult.
  if (count >= 0 && (count == 0 || options != nullptr)) {
    const std::vector<const char*> changed = keeping_ptx(Options(options, count));
    const int result = compile(program, static_cast<int>(changed.size()), changed.data());
    // An old NVRTC may not know our option. If the bad one is the program's, it is refused again.
    if (result != invalid_option) return result;
  }
  return compile(program, count, options);
}

inline int create_keeping_ptx(Create* create, void** handle, uint32_t count, const char** options) {
  if (options == nullptr) return create(handle, count, options);
  std::vector<const char*> changed = keeping_ptx(Options(options, count));
  return create(handle, changed.size(), changed.data());
}

}  // namespace anywarp::compilers

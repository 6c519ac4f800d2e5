#include "libs/compilers/wrapper.h"

namespace {

constexpr int invalid_option = 5;  // Values of nvrtcResult.
constexpr int internal_error = 11;

}  // namespace

extern "C" [[gnu::visibility("default")]] int nvrtcCompileProgram(void* program, int count,
                                                                  const char* const* options) {
  using namespace anywarp::compilers;
  static auto* const compile = wrapped<decltype(nvrtcCompileProgram)>("nvrtcCompileProgram");
  if (compile == nullptr) return internal_error;
  if (count >= 0 && (count == 0 || options != nullptr)) {
    const std::vector<const char*> changed = keeping_ptx(Options(options, count));
    const int result = compile(program, static_cast<int>(changed.size()), changed.data());
    // An old NVRTC may not know our option. If the bad one is the program's, it is refused again.
    if (result != invalid_option) return result;
  }
  return compile(program, count, options);
}

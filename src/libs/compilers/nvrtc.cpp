#include "libs/compilers/options.h"
#include "libs/compilers/wrapper.h"

extern "C" [[gnu::visibility("default")]] int nvrtcCompileProgram(void* program, int count,
                                                                  const char* const* options) {
  using namespace anywarp::compilers;
  constexpr int internal_error = 11;  // A value of nvrtcResult.
  static auto* const compile = wrapped<Compile>("nvrtcCompileProgram");
  return compile != nullptr ? compile_keeping_ptx(compile, program, count, options) : internal_error;
}

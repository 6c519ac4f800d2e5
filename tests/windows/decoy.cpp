// Stands for NVIDIA's libraries, under each of their names. As NVRTC it prints its options.

#include <cstdio>

#define EXPORT extern "C" [[gnu::dllexport]]

EXPORT int cuDriverGetVersion(int* version) { return *version = 0; }
EXPORT int cublasGetProperty(int /*which*/, int* value) { return *value = 0; }

EXPORT int nvrtcCompileProgram(void* /*program*/, int count, const char* const* options) {
  for (int index = 0; index < count; ++index) std::printf("%s;", options[index]);
  return std::fflush(stdout);
}

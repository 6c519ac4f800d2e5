// Imports from three of NVIDIA's libraries, and prints what they answer. It is built as a program and as a
// DLL.

#include <cstdio>

extern "C" int cuDriverGetVersion(int* version);
extern "C" int cublasGetProperty(int which, int* value);
extern "C" int nvrtcCompileProgram(void* program, int count, const char* const* options);

extern "C" [[gnu::dllexport]] void report() {
  int driver = -1;
  int blas = -1;
  cuDriverGetVersion(&driver);
  cublasGetProperty(0, &blas);
  std::printf("%d;%d;", driver, blas);
  nvrtcCompileProgram(nullptr, 0, nullptr);
}

int main() { report(); }

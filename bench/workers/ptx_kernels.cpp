// For Windows: the very PTX that the Linux worker holds, from the file that BENCH_PTX names.

#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <io.h>

#include <cstdlib>

#include "cuda_kernels.h"

[[gnu::constructor]] static void keep_streams_binary() {
  _setmode(0, _O_BINARY);
  _setmode(1, _O_BINARY);
}

const void* bench::find_cuda_kernel(const std::string& name) {
  static cudaLibrary_t library = nullptr;
  if (library == nullptr)
    cudaLibraryLoadFromFile(&library, std::getenv("BENCH_PTX"), nullptr, nullptr, 0, nullptr, nullptr, 0);
  cudaKernel_t kernel = nullptr;
  cudaLibraryGetKernel(&kernel, library, name.c_str());
  return kernel;
}

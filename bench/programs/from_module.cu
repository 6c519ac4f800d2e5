// Loads a module from a file, and launches its kernel `wanted`, which must store 42.
// Prints the most kilobytes that the process has held.

#include <fstream>
#include <string>

#include "side_by_side.h"

int main(int, char** words) {
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  int* place = nullptr;
  int stored = 0;
  void* arguments[] = {&place};
  cudaLibraryLoadFromFile(&library, words[1], nullptr, nullptr, 0, nullptr, nullptr, 0);
  cudaLibraryGetKernel(&kernel, library, "wanted");
  cudaMalloc(&place, sizeof stored);
  cudaLaunchKernel(kernel, 1, 1, arguments);
  cudaMemcpy(&stored, place, sizeof stored, cudaMemcpyDeviceToHost);
  require(stored == 42, "The launch");

  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  std::puts(word.c_str());
}

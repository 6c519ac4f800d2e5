// The least that a CUDA program does.

#include <cstdio>

__global__ void square(int* values) { values[threadIdx.x] = threadIdx.x * threadIdx.x; }

int main() {
  int* values = nullptr;
  int last = 0;
  cudaMalloc(&values, 32 * sizeof(int));
  square<<<1, 32>>>(values);
  cudaMemcpy(&last, values + 31, sizeof(int), cudaMemcpyDeviceToHost);
  if (last == 31 * 31) return 0;
  std::fprintf(stderr, "The kernel gave %d: %s\n", last, cudaGetErrorString(cudaGetLastError()));
  return 1;
}

// Makes the mistake that its argument names, in thread (3, 1) of block 2, and prints the runtime's answer.

#include <cstdio>
#include <string>

__device__ bool is_culprit() { return blockIdx.x == 2 && threadIdx.x == 3 && threadIdx.y == 1; }

__global__ void touch(int* values, int index) {
  const int place = __shfl_xor_sync(~0U, index, 1);
  if (is_culprit()) values[place] = 1;  // The global line.
}

__global__ void share(int* values, int index) {
  __shared__ int tile[32];
  tile[threadIdx.y * 8 + threadIdx.x] = index;
  __syncthreads();
  if (is_culprit()) *values = tile[index];  // The shared line.
}

int main(int, char** arguments) {
  const std::string mistake = arguments[1];
  int* values = nullptr;
  int* neighbour = nullptr;
  int on_stack = 0;
  mistake == "pool" ? cudaMallocAsync(&values, 1024, nullptr) : cudaMalloc(&values, 1024);
  cudaMalloc(&neighbour, 1024);
  if (mistake == "freed") cudaFree(values), cudaMalloc(&neighbour, 1024);
  if (mistake == "pool") cudaFreeAsync(values, nullptr);
  if (mistake == "host") values = &on_stack;
  if (mistake == "misaligned") values = reinterpret_cast<int*>(reinterpret_cast<char*>(values) + 2);
  const int index = mistake == "after" || mistake == "shared" ? 256
                    : mistake == "before"                     ? -1
                    : mistake == "none"                       ? 255
                                                              : 0;
  (mistake == "shared" ? share : touch)<<<4, dim3(8, 4)>>>(values, index);
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}

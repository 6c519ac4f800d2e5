#include "windows/limits.h"

namespace cuda_test {

__global__ void reverse_in_shared(uint32_t* words) {
  __shared__ uint32_t held[reversed_words];
  words += blockIdx.x * reversed_words;
  for (unsigned index = threadIdx.x; index < reversed_words; index += blockDim.x) held[index] = words[index];
  __syncthreads();
  for (unsigned index = threadIdx.x; index < reversed_words; index += blockDim.x)
    words[index] = held[reversed_words - 1 - index];
}

__global__ void copy_argument(ManyWords argument, uint32_t* words) {
  words[threadIdx.x] = argument.words[threadIdx.x];
}

__global__ void square_halves(uint16_t* halves) { asm("mul.rn.f16 %0, %0, %0;" : "+h"(halves[threadIdx.x])); }

__global__ void increment(uint32_t* words, size_t stride) { ++words[threadIdx.x * stride]; }

__global__ void steps(uint32_t* words, unsigned thousands) {
  uint32_t word = words[blockIdx.x];
#pragma unroll 1
  for (unsigned round = 0; round < thousands; ++round) {
#pragma unroll 1
    for (unsigned index = 0; index < 1000; ++index) word = step(word);
  }
  words[blockIdx.x] = word;
}

void launch_reverse_in_shared(uint32_t* words, unsigned blocks) { reverse_in_shared<<<blocks, 256>>>(words); }
void launch_copy_argument(ManyWords argument, uint32_t* words) {
  copy_argument<<<1, 1000>>>(argument, words);
}
void launch_square_halves(uint16_t* halves, unsigned count) { square_halves<<<1, count>>>(halves); }
void launch_increment(uint32_t* words, size_t stride, unsigned count) {
  increment<<<1, count>>>(words, stride);
}
void launch_steps(uint32_t* words, unsigned blocks, unsigned thousands) {
  steps<<<blocks, 1>>>(words, thousands);
}

}  // namespace cuda_test

#include <alloca.h>

#include "cuda/language/language.h"

namespace cuda_test {
namespace {

__device__ unsigned global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __noinline__ unsigned sum_on_stack(unsigned words, unsigned seed) {
  auto* const cells = static_cast<volatile unsigned*>(alloca(4 * words));
#pragma unroll 1
  for (unsigned i = 0; i < words; ++i) cells[i] = seed + i;
  unsigned sum = 0;
#pragma unroll 1
  for (unsigned i = 0; i < words; ++i) sum += cells[i];
  return sum;
}

__device__ __noinline__ unsigned hash_down(unsigned depth) {
  return depth == 0 ? 1 : (hash_down(depth - 1) * 31) ^ depth;
}

}  // namespace

__device__ unsigned (*table[3])(unsigned) = {twice, square, fibonacci};

// The shuffle needs the warp to have met again.
__global__ void recurse(unsigned* out) {
  const unsigned id = global_id();
  out[id] = __shfl_xor_sync(~0U, fibonacci(id % 9), 1) + mutual(id);
}

__global__ void call_often(unsigned* out) {
  out[global_id()] = __shfl_xor_sync(~0U, scramble_often(global_id()), 1);
}

__global__ void make_terms(Term** terms) { terms[global_id()] = make_term(global_id()); }

__global__ void use_terms(Term** terms, unsigned* out) {
  out[global_id()] = terms[global_id()]->value(5);
  delete terms[global_id()];
}

__global__ void call_table(unsigned* out, size_t offset) {
  const unsigned id = global_id();
  const size_t address = reinterpret_cast<size_t>(table[id % 3]) + offset;
  out[id] = reinterpret_cast<unsigned (*)(unsigned)>(address)(id % 7);
}

// Together the calls take far more than the stack holds.
__global__ void use_alloca(unsigned* out, unsigned words) {
  unsigned sum = 0;
#pragma unroll 1
  for (unsigned round = 0; round < 40; ++round) sum += sum_on_stack(words + global_id() % 4, round);
  out[global_id()] = sum;
}

__global__ void chain(unsigned* out, unsigned depth) { out[global_id()] = hash_down(depth); }

__global__ void take_blocks(unsigned char** blocks, size_t bytes, size_t step, size_t alignment) {
  const unsigned id = global_id();
  bytes += step * id;
  void* const memory = alignment == 0 ? malloc(bytes) : __nv_aligned_device_malloc(bytes, alignment);
  blocks[id] = static_cast<unsigned char*>(memory);
#pragma unroll 1
  for (size_t i = 0; memory != nullptr && i < bytes; i += 1 + bytes / 64) blocks[id][i] = id;
}

__global__ void give_blocks(unsigned char** blocks, size_t bytes, size_t step, unsigned* wrong) {
  const unsigned id = global_id();
  bytes += step * id;
#pragma unroll 1
  for (size_t i = 0; blocks[id] != nullptr && i < bytes; i += 1 + bytes / 64) {
    if (blocks[id][i] != id % 256) atomicAdd(wrong, 1);
  }
  free(blocks[id]);
}

}  // namespace cuda_test

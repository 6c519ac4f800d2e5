#include <cassert>
#include <cstdio>

#include "cuda/kernels/kernels.h"

namespace cuda_test {
namespace {

__device__ unsigned global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__constant__ int primes[5] = {2, 3, 5, 7, 11};
__device__ int squares[4] = {0, 1, 4, 9};
__device__ int* into_squares = &squares[2];
__device__ const char* names[2] = {"ab", "cd"};

__device__ __noinline__ int exchange(int* pointer, int value) {
  const int old = *pointer;
  *pointer = value;
  return old;
}

}  // namespace

__global__ void identify(unsigned* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  unsigned lane = 0;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  unsigned* const own = out + 3 * (block * blockDim.x * blockDim.y * blockDim.z + thread);
  own[0] = threadIdx.x | threadIdx.y << 11 | threadIdx.z << 22;
  own[1] = blockIdx.x | blockIdx.y << 8 | blockIdx.z << 16 | gridDim.z << 24;
  own[2] = lane + warpSize;
}

__global__ void call_functions(int64_t* out, Mixed mixed) {
  out[global_id()] = chain_of_calls(mixed, global_id()) + mixed.list[global_id() % 5];
}

__global__ void diverge(int64_t* out) { out[global_id()] = wander(global_id()); }

__global__ void read_variables(int* out) {
  const unsigned id = global_id();
  out[id] =
      primes[id % 5] + 100 * into_squares[static_cast<int>(id % 4) - 2] + 1000 * names[id % 2][id / 2 % 3];
}

__global__ void reverse_in_shared(int* out) {
  __shared__ char fixed[67];
  extern __shared__ double flexible[];
  fixed[threadIdx.x] = static_cast<char>(threadIdx.x);
  flexible[threadIdx.x] = global_id();
  __syncthreads();
  const unsigned other = blockDim.x - 1 - threadIdx.x;
  out[global_id()] = fixed[other] + 100 * static_cast<int>(flexible[other]);
}

__global__ void pick_space(int* out, int* scratch) {
  __shared__ int in_shared[64];
  int in_local[2] = {30, 30};
  const unsigned id = global_id();
  in_shared[threadIdx.x] = 20;
  scratch[id] = 10;
  int* const choices[] = {&scratch[id], &in_shared[threadIdx.x], &in_local[id % 2]};
  const int old = exchange(choices[id % 3], 1);
  out[id] = old * 1000 + scratch[id] + in_shared[threadIdx.x] + in_local[id % 2];
}

__global__ void move_vectors(const uint4* in, char4* bytes, short2* shorts, double2* doubles) {
  __shared__ uint4 staged[32];
  staged[threadIdx.x] = __ldg(&in[threadIdx.x]);
  __syncthreads();
  const uint4 value = staged[threadIdx.x ^ 1];
  bytes[threadIdx.x] = make_char4(value.w, value.z, value.y, value.x);
  shorts[threadIdx.x] = make_short2(value.x, value.w);
  __syncthreads();
  const char4 narrow = bytes[threadIdx.x ^ 1];
  doubles[threadIdx.x] = make_double2(narrow.x, shorts[threadIdx.x ^ 1].x);
}

__global__ void scan(int* values) {
  extern __shared__ int sums[];
  sums[threadIdx.x] = values[global_id()];
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    const int earlier = threadIdx.x >= step ? sums[threadIdx.x - step] : 0;
    __syncthreads();
    sums[threadIdx.x] += earlier;
  }
  values[global_id()] = sums[threadIdx.x];
}

// Half of the threads leave before each round.
__global__ void rotate_survivors(int* out, int survivors) {
  __shared__ int ring[256];
  int value = threadIdx.x;
  for (; survivors >= 32; survivors /= 2) {
    if (threadIdx.x >= survivors) return;
    ring[threadIdx.x] = value;
    __syncthreads();
    value = ring[(threadIdx.x + 1) % survivors];
    out[global_id()] = value;
    __syncthreads();
  }
}

__global__ void vote_at_barriers(int* out) {
  const int count = __syncthreads_count(threadIdx.x % 3 == blockIdx.x);
  const int all = __syncthreads_and(threadIdx.x + 1 != blockIdx.x);
  const int any = __syncthreads_or(threadIdx.x == 69 * blockIdx.x);
  out[global_id()] = 100 * count + 10 * (all != 0) + (any != 0);
}

// In shared memory only one block may be launched.
__global__ void count_atomically(Counters* counters, bool in_shared) {
  __shared__ Counters staged;
  if (in_shared && threadIdx.x == 0) staged = *counters;
  __syncthreads();
  Counters& to = in_shared ? staged : *counters;
  const unsigned id = global_id();
  atomicAdd(&to.sum, id);
  atomicInc(&to.wrapping_up, 6);
  atomicDec(&to.wrapping_down, 6);
  atomicOr(&to.bits_or, 1U << id % 20);
  atomicAnd(&to.bits_and, ~(1U << id % 20));
  atomicXor(&to.bits_xor, id * id);
  for (unsigned seen = 0, old = 1; seen != old;) {
    old = seen;
    seen = atomicCAS(&to.by_swapping, old, old + 3);
  }
  atomicAdd(&to.exchanged_sum, atomicExch(&to.exchanged, id));
  atomicMin(&to.least, 50 - static_cast<int>(id));
  atomicMax(&to.greatest, 50 - static_cast<int>(id));
  atomicAdd(&to.single_sum, 0.5F);
  atomicAdd(&to.wide_sum, 0xffff'ffffULL);
  atomicMax(&to.wide_greatest, static_cast<unsigned long long>(id) << 56);
  atomicAdd(&to.double_sum, 0.25);
  __threadfence();
  __syncthreads();
  if (in_shared && threadIdx.x == 0) *counters = staged;
}

__global__ void print_conversions(int* returned, const char* text) {
  __shared__ char in_shared[2];
  in_shared[0] = text[0];
  in_shared[1] = 0;
  returned[0] = printf("plain 100%%\n");
  returned[1] =
      printf("%d %5u %#x %c %lld %hd|%-8.3f|%e\n", -1, 2U, 255, 'z', -(1LL << 40), short{-3}, 1.5F, 1e100);
  returned[2] = printf("[%s] [%.2s] [%s] [%*d]\n", text, "literal", in_shared, 4, 7);
}

__global__ void print_ids() { printf("%u\n", global_id()); }

extern "C" __device__ void __assertfail(const void*, const void*, unsigned, const void*, size_t);

__global__ void assert_below(unsigned limit) { assert(global_id() < limit); }

__global__ void assert_as_on_windows() {
  __assertfail(u"a < \u0100", u"wide.cu", 7, nullptr, sizeof(char16_t));
}

}  // namespace cuda_test

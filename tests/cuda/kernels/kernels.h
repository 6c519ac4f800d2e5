#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#ifdef __CUDACC__
#define SHARED_FUNCTION __host__ __device__ __noinline__ inline
#else
#define SHARED_FUNCTION inline
#endif

namespace cuda_test {

// The host's compiler builds these functions too, and so gives the reference for what nvcc makes of them.

struct Mixed {
  int8_t small;
  double real;
  uint16_t list[5];
  float single;
};

SHARED_FUNCTION Mixed advance(Mixed mixed, int step, bool doubles) {
  mixed.list[step % 5] += mixed.small;
  if (doubles)
    return {static_cast<int8_t>(-mixed.small), mixed.real * 2, {mixed.list[4], 1, 2, 3, mixed.list[0]}, 1};
  mixed.single += static_cast<float>(step);
  return mixed;
}

SHARED_FUNCTION void accumulate(int64_t* total, const Mixed& mixed) {
  for (const uint16_t item : mixed.list) *total = *total * 3 + item;
  *total += mixed.small + static_cast<int64_t>(mixed.real) + static_cast<int64_t>(mixed.single);
}

SHARED_FUNCTION int64_t chain_of_calls(Mixed mixed, int id) {
  int64_t total = 0;
  for (int step = id; step < id + id % 4 + 1; ++step) {
    mixed = advance(mixed, step, step % 3 == 0);
    accumulate(&total, mixed);
  }
  return total;
}

SHARED_FUNCTION int64_t wander(int id) {
  uint32_t state = id * 2654435761U;
  int sorted[9] = {};
  for (int count = 0; count < 9; ++count) {
    state = state * 1664525 + 1013904223;
    if (state % 7 == 0) continue;
    if (state % 31 == 0) return -count;
    int place = count;
    for (; place > 0 && sorted[place - 1] > static_cast<int>(state >> 20); --place)
      sorted[place] = sorted[place - 1];
    sorted[place] = static_cast<int>(state >> 20);
    switch (state >> 29) {
      case 0: state ^= 0x5555; [[fallthrough]];
      case 1: state += sorted[count / 2]; break;
      case 2: state /= 3; break;
      case 4:
        while (state % 4 != 0) state = state * 5 + 1;
        break;
      case 5: state = ~state; break;
      default: break;
    }
    if (state % 13 == 0) break;
  }
  return sorted[state % 9] + int64_t{state};
}

struct Counters {
  unsigned sum, wrapping_up, wrapping_down, bits_or, bits_and, bits_xor, by_swapping, exchanged,
      exchanged_sum;
  int least, greatest;
  float single_sum;
  unsigned long long wide_sum, wide_greatest;
  double double_sum;
};

__global__ void identify(unsigned* out);
__global__ void call_functions(int64_t* out, Mixed mixed);
__global__ void diverge(int64_t* out);
__global__ void read_variables(int* out);
__global__ void reverse_in_shared(int* out);
__global__ void pick_space(int* out, int* scratch);
__global__ void move_vectors(const uint4* in, char4* bytes, short2* shorts, double2* doubles);
__global__ void scan(int* values);
__global__ void rotate_survivors(int* out, int survivors);
__global__ void vote_at_barriers(int* out);
__global__ void count_atomically(Counters* counters, bool in_shared);
__global__ void print_conversions(int* returned, const char* text);
__global__ void print_ids();
__global__ void assert_below(unsigned limit);
__global__ void assert_as_on_windows();

}  // namespace cuda_test

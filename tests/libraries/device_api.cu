// NVIDIA's device API, whose results the host API must give. Thread t stores `count` values of its sequence,
// one after another.

#include <curand_kernel.h>

template <typename State>
__device__ void draw(State state, int kind, void* out, int count) {
  for (int index = threadIdx.x * count; index < (threadIdx.x + 1) * count; ++index) {
    if (kind == 0) static_cast<unsigned*>(out)[index] = curand(&state);
    if (kind == 1) static_cast<float*>(out)[index] = curand_uniform(&state);
    if (kind == 2) static_cast<float*>(out)[index] = curand_normal(&state);
    if (kind == 3) static_cast<double*>(out)[index] = curand_uniform_double(&state);
    if (kind == 4) static_cast<double*>(out)[index] = curand_normal_double(&state);
  }
}

#define PSEUDO(name, State)                                                                  \
  extern "C" __global__ void name(unsigned long long seed, int kind, void* out, int count) { \
    State state;                                                                             \
    curand_init(seed, threadIdx.x, 0, &state);                                               \
    draw(state, kind, out, count);                                                           \
  }
PSEUDO(xorwow, curandStateXORWOW)
PSEUDO(mrg32k3a, curandStateMRG32k3a)
PSEUDO(philox, curandStatePhilox4_32_10)

extern "C" __global__ void sobol(unsigned* vectors, int kind, void* out, int count) {
  curandStateSobol32 state;
  curand_init(vectors + 32 * threadIdx.x, 0, &state);
  draw(state, kind, out, count);
}

extern "C" __global__ void discrete(curandDiscreteDistribution_t distribution, int, unsigned* out,
                                    int count) {
  curandStatePhilox4_32_10 state;
  curand_init(1, threadIdx.x, 0, &state);
  for (int index = 0; index < count; ++index)
    out[threadIdx.x * count + index] = curand_discrete(&state, distribution);
}

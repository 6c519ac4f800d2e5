// What the kernels need from HIP's headers, so that clang builds them for AMD's GPUs without ROCm's runtime.

#define __CUDACC__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define BUILT_IN static __device__ inline

using size_t = __SIZE_TYPE__;

struct alignas(8) float2 {
  float x, y;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

struct Axes {
  unsigned x, y;
};

#define threadIdx \
  Axes { __builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y() }
#define blockIdx \
  Axes { __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y() }
#define blockDim \
  Axes { __builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_workgroup_size_y() }
// The hidden arguments start with the grid's size.
#define gridDim (*(const Axes*)__builtin_amdgcn_implicitarg_ptr())

BUILT_IN void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

BUILT_IN int atomicAdd(int* address, int amount) {
  return __hip_atomic_fetch_add(address, amount, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

BUILT_IN float2 make_float2(float x, float y) { return {x, y}; }
BUILT_IN float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
BUILT_IN int min(int a, int b) { return a < b ? a : b; }
BUILT_IN int max(int a, int b) { return a < b ? b : a; }

// As in HIP's headers: the compiler has some functions, and ROCm's device library has the rest.
#define abs __builtin_abs
#define expf __builtin_expf
#define fabsf __builtin_fabsf
#define fmaxf __builtin_fmaxf
#define fminf __builtin_fminf
#define logf __builtin_logf
#define sqrtf __builtin_sqrtf
#define cosf __ocml_cos_f32
#define powf __ocml_pow_f32
#define rsqrtf __ocml_rsqrt_f32
#define sinf __ocml_sin_f32
#define tanhf __ocml_tanh_f32

extern "C" __device__ float cosf(float), powf(float, float), rsqrtf(float), sinf(float), tanhf(float);

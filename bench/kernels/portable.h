// The words in which CUDA and OpenCL C differ, so that both compilers read one text of each kernel.
// Each side gets what its own programmers write: get_global_id is not rebuilt from its parts, and the maths
// functions are each language's defaults.

#ifdef __CUDACC__

#define KERNEL extern "C" __global__ void
#define FUNCTION static __device__ inline
#define GLOBAL
#define SHARED __shared__
#define CONSTANT __constant__
#define RESTRICT __restrict__
#define BARRIER() __syncthreads()

#define THREAD_X threadIdx.x
#define THREAD_Y threadIdx.y
#define BLOCK_X blockIdx.x
#define BLOCK_Y blockIdx.y
#define BLOCK_WIDTH blockDim.x
#define GLOBAL_X (blockIdx.x * blockDim.x + threadIdx.x)
#define GLOBAL_Y (blockIdx.y * blockDim.y + threadIdx.y)
#define GLOBAL_WIDTH (gridDim.x * blockDim.x)

#define ATOMIC_INCREMENT(address) atomicAdd(address, 1)

#else

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define KERNEL __kernel void
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define CONSTANT __constant
#define RESTRICT restrict
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

#define THREAD_X get_local_id(0)
#define THREAD_Y get_local_id(1)
#define BLOCK_X get_group_id(0)
#define BLOCK_Y get_group_id(1)
#define BLOCK_WIDTH get_local_size(0)
#define GLOBAL_X get_global_id(0)
#define GLOBAL_Y get_global_id(1)
#define GLOBAL_WIDTH get_global_size(0)

#define ATOMIC_INCREMENT(address) atomic_inc(address)

#define atomicAdd atomic_add
#define make_float2(x, y) ((float2)(x, y))
#define make_float4(x, y, z, w) ((float4)(x, y, z, w))
#define cosf cos
#define expf exp
#define fabsf fabs
#define fmaxf fmax
#define fminf fmin
#define logf log
#define powf pow
#define rsqrtf rsqrt
#define sinf sin
#define sqrtf sqrt
#define tanhf tanh

#endif

#define INPUT(type) GLOBAL const type* RESTRICT
#define OUTPUT(type) GLOBAL type* RESTRICT

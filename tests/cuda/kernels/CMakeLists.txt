anywarp_cuda_test(instructions instruction_check.cpp integer_test.cpp float_test.cpp handwritten_test.cpp
                  float_format.cpp float_sweep_test.cpp video_test.cpp atomic_test.cpp)
find_external(mpfr mpfr.h mpfr)
target_link_libraries(cuda_instructions_test PRIVATE external::mpfr)
set_source_files_properties(float_format.cpp PROPERTIES COMPILE_OPTIONS -O1)
anywarp_cuda_test(kernels kernels_test.cpp kernels.cu)
anywarp_cuda_test(kernels_debug kernels_test.cpp kernels.cu NVCC_OPTIONS -G)
anywarp_cuda_test(math math_test.cpp math.cu NVCC_OPTIONS -lineinfo)
anywarp_cuda_test(math_fast math_test.cpp math.cu NVCC_OPTIONS --use_fast_math -DFAST_MATH)

# What a Vulkan device does by default, and what one does that has no f64 and no 64-bit atomics on shared memory, or anywhere.
anywarp_register_cuda_test(cuda.instructions.vulkan_inexact cuda_instructions_test vulkan validate)
set_property(TEST cuda.instructions.vulkan_inexact APPEND PROPERTY ENVIRONMENT ANYWARP_EXACT_MATH=0
                                                                   "GTEST_FILTER=*Sweep*:*Atomics.OfFloats")
anywarp_register_cuda_test(cuda.instructions.vulkan_without_f64 cuda_instructions_test vulkan
                           validate,without-float64,without-shared_atomics64)
set_property(TEST cuda.instructions.vulkan_without_f64 APPEND
             PROPERTY ENVIRONMENT "GTEST_FILTER=*Sweep.Arithmetic:*Sweep.Co*From*:*Atomics*-*Vectors")
anywarp_register_cuda_test(cuda.instructions.vulkan_without_atomics64 cuda_instructions_test vulkan
                           validate,without-global_atomics64,without-shared_atomics64)
set_property(TEST cuda.instructions.vulkan_without_atomics64 APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=*Atomics*-*Vectors")

anywarp_cuda_test(warps exchange_test.cpp divergence_test.cpp divergence.cu EVERY_WIDTH)
anywarp_cuda_test(progress progress_test.cpp progress.cu barriers_test.cpp barriers.cu EVERY_WIDTH)
anywarp_cuda_test(groups groups_test.cpp groups.cu EVERY_WIDTH NVCC_OPTIONS -arch=compute_86)
# The target that nvcc 13 takes when it is given none.
anywarp_cuda_test(algorithms algorithms_test.cpp algorithms.cu EVERY_WIDTH NVCC_OPTIONS -arch=compute_75)

# Lavapipe's optimiser takes minutes over kernels that hold several threads an invocation.
set(slow cuda.algorithms.vulkan cuda.algorithms.vulkan_4 cuda.warps.vulkan_4 cuda.progress.vulkan_4)
set_property(TEST ${slow} APPEND PROPERTY ENVIRONMENT GALLIVM_PERF=nopt)
set_property(TEST ${slow} PROPERTY COST 100)

anywarp_register_cuda_test(cuda.progress.vulkan_without_clock cuda_progress_test vulkan validate,without-device_clock)
set_property(TEST cuda.progress.vulkan_without_clock APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=*Clocks*")

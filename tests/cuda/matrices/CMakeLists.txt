anywarp_cuda_test(matrices matrix_check.cpp mma_test.cpp moves_test.cpp wmma_test.cpp wmma.cu)

# Lavapipe takes seconds to compile each product, so it gets a few. The program runs all when started by hand.
set_property(TEST cuda.matrices.vulkan APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=*Polls:*Hundreds*:*Transpose*:*Skips:*Nvcc*")
set_property(TEST cuda.matrices.vulkan_fallbacks APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=*Transpose*:*Skips")

anywarp_cuda_test(textures picture.cpp model.cpp sampling_test.cpp surface_test.cpp resource_test.cpp kernels.cu)
anywarp_register_cuda_test(cuda.textures.memcheck cuda_textures_test memcheck validate) # It must find nothing.

# With every access paged, lavapipe is slow to compile the general sampler. These cover narrow accesses and halves.
set_property(TEST cuda.textures.vulkan_fallbacks APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=*Surfaces.*:*Resources.*:Runtime.*:*Halves*:*View")

add_library(random_kernel STATIC ../random_kernel.cpp ../random_kernel_reference.cpp)
target_include_directories(random_kernel PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(random_kernel PUBLIC anywarp_ir)

anywarp_unit_test(passes anywarp_compiler random_kernel)

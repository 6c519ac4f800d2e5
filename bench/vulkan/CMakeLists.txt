# Built only on request, as the target `bench_vulkan`. scripts/bench-vulkan compiles the twins.

add_library(bench_gpu OBJECT EXCLUDE_FROM_ALL gpu.cpp)
target_link_libraries(bench_gpu PUBLIC external::vulkan_headers -l:libvulkan.so.1)
add_executable(glsl_worker EXCLUDE_FROM_ALL glsl_worker.cpp)
target_link_libraries(glsl_worker PRIVATE bench_worker bench_gpu)
add_executable(driver_compile EXCLUDE_FROM_ALL driver_compile.cpp)
target_link_libraries(driver_compile PRIVATE bench_gpu)
add_custom_target(bench_vulkan DEPENDS glsl_worker driver_compile)

# Built only on request: the target `bench` has the kernels' CUDA side, `opencl_worker` the peers' side, and
# `bench_programs` the whole programs, which only a timed run needs.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cu)
set(includes "")
set(lookups "")
foreach(file IN LISTS kernels)
  cmake_path(GET file STEM kernel)
  string(APPEND includes "#include \"kernels/${kernel}.cu\"\n")
  string(APPEND lookups "  if (name == \"${kernel}\") return reinterpret_cast<const void*>(::${kernel});\n")
endforeach()
configure_file(workers/cuda_kernels.cu.in cuda_kernels.cu @ONLY)
anywarp_nvcc("${CMAKE_CURRENT_BINARY_DIR}/cuda_kernels.o" "${CMAKE_CURRENT_BINARY_DIR}/cuda_kernels.cu" -c
             "-I${CMAKE_CURRENT_SOURCE_DIR}")

add_library(bench_worker OBJECT EXCLUDE_FROM_ALL workers/worker.cpp)
add_executable(cuda_worker EXCLUDE_FROM_ALL workers/cuda.cpp "${CMAKE_CURRENT_BINARY_DIR}/cuda_kernels.o")
target_link_libraries(cuda_worker PRIVATE bench_worker external::cudart)
add_custom_target(bench DEPENDS cuda_worker)

file(GLOB sources CONFIGURE_DEPENDS programs/*.cu)
set(programs "")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  list(APPEND programs "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  anywarp_nvcc("${CMAKE_CURRENT_BINARY_DIR}/${name}" "${source}" -O3)
endforeach()
add_custom_target(bench_programs DEPENDS ${programs})

find_package(OpenCL REQUIRED)
add_executable(opencl_worker EXCLUDE_FROM_ALL workers/opencl.cpp)
target_link_libraries(opencl_worker PRIVATE bench_worker OpenCL::OpenCL)

add_subdirectory(vulkan)

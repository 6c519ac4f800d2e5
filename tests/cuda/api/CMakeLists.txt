set(machine_code "${CMAKE_CURRENT_BINARY_DIR}/machine_code.o")
anywarp_nvcc("${machine_code}" machine_code.cu -c -gencode arch=compute_75,code=sm_75)

anywarp_cuda_test(driver_api setup_test.cpp memory_test.cpp stream_test.cpp module_test.cpp graph_test.cpp)
anywarp_cuda_test(memory pool_test.cpp mapping_test.cpp fault_test.cpp stress_test.cpp)
anywarp_register_cuda_test(cuda.memory.vulkan_pieces cuda_memory_test vulkan
                           validate,vulkan-pieces,without-memory_export)
set_property(TEST cuda.memory.vulkan_pieces APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=*Memory.*-*Graph*")
anywarp_register_cuda_test(cuda.memory.vulkan_without_import cuda_memory_test vulkan validate,without-host_import)
set_property(TEST cuda.memory.vulkan_without_import APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=Registered*")

find_library(vulkan_loader_LIBRARY libvulkan.so.1 REQUIRED)
add_library(losing_loader MODULE losing_loader.cpp)
set_target_properties(losing_loader PROPERTIES OUTPUT_NAME vulkan SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY losing_loader)
target_compile_definitions(losing_loader PRIVATE VK_NO_PROTOTYPES REAL_LOADER="${vulkan_loader_LIBRARY}")
target_link_libraries(losing_loader PRIVATE external::vulkan_headers)
anywarp_register_cuda_test(cuda.memory.vulkan_lost cuda_memory_test vulkan validate)
set_property(TEST cuda.memory.vulkan_lost APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=*LostDevice" GTEST_ALSO_RUN_DISABLED_TESTS=1)
set_property(TEST cuda.memory.vulkan_lost APPEND
             PROPERTY ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:losing_loader>")

anywarp_cuda_test(runtime_api runtime_test.cpp runtime_kernels.cu "${machine_code}" NVCC_OPTIONS -arch=sm_75)

# The same tests under the shared runtime, with a default stream for each thread.
anywarp_cuda_test(per_thread runtime_test.cpp runtime_kernels.cu "${machine_code}" SHARED_RUNTIME
                  NVCC_OPTIONS --default-stream per-thread)
target_compile_definitions(cuda_per_thread_test PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
add_dependencies(cuda_per_thread_test cuda_runtime_api_test) # One rule makes the object that both link.

anywarp_cuda_test(grid grid_test.cpp grid_kernels.cu)
anywarp_cuda_test(two_devices two_devices_test.cpp DEVICES cpu,vulkan vulkan,interpreter:32 cpu,cpu
  vulkan,vulkan)

# Vulkan's loader lists a driver's devices once for each file that names it.
set(second_driver "${CMAKE_CURRENT_BINARY_DIR}/second_driver.json")
configure_file("${ANYWARP_TEST_VULKAN_DRIVER}" "${second_driver}" COPYONLY)
anywarp_cuda_test(two_gpus two_gpus_test.cpp DEVICES vulkan:0,vulkan:1)
set_property(TEST cuda.two_gpus.vulkan:0,vulkan:1 APPEND
             PROPERTY ENVIRONMENT_MODIFICATION "VK_ICD_FILENAMES=path_list_append:${second_driver}")

add_test(NAME cuda.exports
         COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DLIBRARY=$<TARGET_FILE:cuda>"
                 "-DHEADER=${cuda_headers_INCLUDE_DIR}/cuda.h" -P "${CMAKE_CURRENT_SOURCE_DIR}/Exports.cmake")

set(derived "${PROJECT_BINARY_DIR}/src/driver/api")
add_test(NAME cuda.coverage COMMAND "${CMAKE_COMMAND}" "-DPAGE=${PROJECT_SOURCE_DIR}/docs/driver-api.md"
                                    "-DTABLES=${derived}/coverage.md" -P "${PROJECT_SOURCE_DIR}/tests/Coverage.cmake")

find_program(ANYWARP_PYTHON python3 REQUIRED)
add_test(NAME cuda.handles COMMAND "${ANYWARP_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/handles_test.py"
                                   "${cuda_headers_INCLUDE_DIR}/cuda.h" "${derived}/derived_entry_points.cpp")
set_tests_properties(
  cuda.handles PROPERTIES ENVIRONMENT
  "ANYWARP_DEVICE=interpreter;ANYWARP_LOG=off;ANYWARP_CACHE=${PROJECT_BINARY_DIR}/tests/cache;LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/lib/anywarp")

# The command, end to end.

set(fixtures "${CMAKE_CURRENT_BINARY_DIR}/fixtures")
file(MAKE_DIRECTORY "${fixtures}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${fixtures}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${fixtures}")

anywarp_nvcc("${fixtures}/app" app.cu)
anywarp_nvcc("${fixtures}/app-without-ptx" app.cu -gencode arch=compute_86,code=sm_86)
anywarp_nvcc("${fixtures}/faulty" faulty.cu -lineinfo)
add_custom_target(cli_programs ALL DEPENDS "${fixtures}/app" "${fixtures}/app-without-ptx" "${fixtures}/faulty")

add_library(cli_decoy SHARED decoy.cpp)
set_target_properties(cli_decoy PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
add_library(cli_allocator SHARED allocator.cpp)
add_library(cli_auditor MODULE auditor.cpp)
add_executable(cli_print_version print_version.cpp)
target_link_libraries(cli_print_version PRIVATE cli_decoy cli_allocator)
target_link_options(cli_print_version PRIVATE LINKER:--disable-new-dtags) # RPATH, which beats LD_LIBRARY_PATH.

add_executable(cli_compile_at_run_time compile_at_run_time.cpp)
foreach(compiler nvrtc nvJitLink)
  find_library(${compiler}_LIBRARY ${compiler} HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib REQUIRED)
  target_link_libraries(cli_compile_at_run_time PRIVATE "${${compiler}_LIBRARY}")
endforeach()
target_link_libraries(cli_compile_at_run_time PRIVATE external::cuda_headers)
target_compile_options(cli_compile_at_run_time PRIVATE -fno-plt)
target_link_options(cli_compile_at_run_time PRIVATE LINKER:--disable-new-dtags)
add_dependencies(cli_programs anywarp cli_auditor cli_print_version cli_compile_at_run_time)
cmake_path(REPLACE_FILENAME nvrtc_LIBRARY stubs/libcuda.so OUTPUT_VARIABLE driver_stub)

find_program(ANYWARP_PYTHON python3 REQUIRED)
set(environment "TEST_BUILD=${PROJECT_BINARY_DIR}" "TEST_FIXTURES=${fixtures}" "TEST_CMAKE=${CMAKE_COMMAND}"
                "TEST_HAS_CPU=$<BOOL:${ANYWARP_CPU}>" "VK_ICD_FILENAMES=${ANYWARP_TEST_VULKAN_DRIVER}"
                "TEST_NVCC=${ANYWARP_NVCC}" "TEST_NVRTC=${nvrtc_LIBRARY}" "TEST_DRIVER_STUB=${driver_stub}")
list(APPEND environment "TEST_FAULTY_LOADER=$<TARGET_FILE_DIR:losing_loader>" "TEST_C_COMPILER=${CMAKE_C_COMPILER}")
foreach(suite run compile compilers tools hardening)
  add_test(NAME cli.${suite} COMMAND "${ANYWARP_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${suite}_test.py")
  set_tests_properties(cli.${suite} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endforeach()

add_test(NAME cli.nvml COMMAND anywarp run --device interpreter,vulkan -- "${ANYWARP_PYTHON}" -B
                               "${CMAKE_CURRENT_SOURCE_DIR}/nvml_test.py")
set_tests_properties(
  cli.nvml PROPERTIES TIMEOUT 60 ENVIRONMENT
                      "${environment};CUDA_VISIBLE_DEVICES=1;ANYWARP_CACHE=${PROJECT_BINARY_DIR}/tests/cache")

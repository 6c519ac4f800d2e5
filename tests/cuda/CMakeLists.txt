# Programs that use only CUDA's public API. They find libcuda.so.1 as any program does, so without ctest's
# environment they run on NVIDIA's driver: pass --gtest_filter='-Anywarp*:Faulting*' there.

find_library(ANYWARP_CUDART_SHARED NAMES cudart libcudart.so.13 HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib REQUIRED)

function(anywarp_register_cuda_test test command device switches)
  add_test(NAME ${test} COMMAND ${command})
  set(environment "ANYWARP_DEVICE=${device}" "ANYWARP_CACHE=${PROJECT_BINARY_DIR}/tests/cache" GTEST_BRIEF=1
                  "ANYWARP_DEBUG=patient,${switches}" "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/lib/anywarp")
  set_tests_properties(${test} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
  anywarp_test_on_lavapipe(${test})
endfunction()

# anywarp_cuda_test(NAME SOURCES... [SHARED_RUNTIME] [EVERY_WIDTH] [NVCC_OPTIONS ...] [DEVICES ...])
# The GoogleTest program cuda_NAME_test, and a test cuda.NAME.DEVICE for each device. nvcc builds the .cu
# sources, by default to PTX alone for compute_80; the C++ compiler builds the others. EVERY_WIDTH is for kernels
# that use warps: they also run in subgroups of 4 and of 64. Lavapipe is slow to compile them, so their
# fallbacks are left to unit.vulkan.
function(anywarp_cuda_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "SHARED_RUNTIME;EVERY_WIDTH" "" "NVCC_OPTIONS;DEVICES")
  if(NOT test_NVCC_OPTIONS MATCHES "-arch|-gencode")
    list(APPEND test_NVCC_OPTIONS -arch=compute_80)
  endif()
  if(NOT test_DEVICES)
    set(test_DEVICES cpu vulkan interpreter:32)
  endif()
  if(NOT ANYWARP_CPU)
    list(FILTER test_DEVICES EXCLUDE REGEX cpu)
  endif()

  set(program cuda_${name}_test)
  add_executable(${program})
  foreach(source IN LISTS test_UNPARSED_ARGUMENTS)
    if(source MATCHES "\\.cu$")
      cmake_path(GET source STEM stem)
      set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.${stem}.o")
      anywarp_nvcc("${object}" "${source}" -c "-I${PROJECT_SOURCE_DIR}/tests" ${test_NVCC_OPTIONS})
      set(source "${object}")
    endif()
    target_sources(${program} PRIVATE "${source}")
  endforeach()
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/cuda"
                        LINKER_LANGUAGE CXX LINK_DEPENDS_NO_SHARED ON SKIP_BUILD_RPATH ON)
  target_compile_options(${program} PRIVATE -O0) # GoogleTest's macros are slow to optimise.
  target_include_directories(${program} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${program} PRIVATE cuda external::cuda_headers GTest::gmock GTest::gtest_main Threads::Threads
                                           ${CMAKE_DL_LIBS})
  if(test_SHARED_RUNTIME)
    cmake_path(GET ANYWARP_CUDART_SHARED PARENT_PATH runtime_folder)
    target_link_libraries(${program} PRIVATE "${ANYWARP_CUDART_SHARED}" "-Wl,-rpath,${runtime_folder}")
  else()
    target_link_libraries(${program} PRIVATE external::cudart)
  endif()

  foreach(device IN LISTS test_DEVICES)
    string(REPLACE ":32" "" label "${device}")
    anywarp_register_cuda_test(cuda.${name}.${label} ${program} ${device} validate)
    if(device STREQUAL vulkan AND NOT test_EVERY_WIDTH)
      anywarp_register_cuda_test(cuda.${name}.vulkan_fallbacks ${program} vulkan validate,${ANYWARP_VULKAN_FALLBACKS})
    endif()
  endforeach()
  if(test_EVERY_WIDTH)
    anywarp_register_cuda_test(cuda.${name}.interpreter_64 ${program} interpreter:64 validate)
    anywarp_register_cuda_test(cuda.${name}.vulkan_4 ${program} vulkan validate)
    set_property(TEST cuda.${name}.vulkan_4 APPEND PROPERTY ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=128)
  endif()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

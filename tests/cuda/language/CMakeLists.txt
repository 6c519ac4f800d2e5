anywarp_cuda_test(language language_test.cpp language.cu)

# With -dlto, nvlink wants NVVM in one place, and a toolkit made of NVIDIA's wheels has it in another. Linking
# then goes through a tree of links that has it in the first.
set(linking_nvcc "${ANYWARP_NVCC}")
if(NOT EXISTS "${cuda_bin}/../nvvm/lib64/libnvvm.so")
  find_library(nvvm_LIBRARY NAMES nvvm libnvvm.so.4 HINTS ${cuda_roots} PATH_SUFFIXES nvvm/lib64 lib64 lib REQUIRED)
  set(toolkit "${CMAKE_CURRENT_BINARY_DIR}/toolkit")
  file(MAKE_DIRECTORY "${toolkit}/bin" "${toolkit}/nvvm/lib64")
  file(CREATE_LINK "${nvvm_LIBRARY}" "${toolkit}/nvvm/lib64/libnvvm.so" SYMBOLIC)
  file(GLOB parts RELATIVE "${cuda_bin}/.." "${cuda_bin}/../bin/*" "${cuda_bin}/../[ilt]*")
  foreach(part IN LISTS parts)
    file(CREATE_LINK "${cuda_bin}/../${part}" "${toolkit}/${part}" SYMBOLIC)
  endforeach()
  set(linking_nvcc "${toolkit}/bin/nvcc")
endif()

# linked_by_nvcc(NAME SOURCES... OPTIONS ... [DEVICES ...]): a test whose CUDA sources are compiled apart.
function(linked_by_nvcc name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "OPTIONS;DEVICES")
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  foreach(source IN LISTS test_UNPARSED_ARGUMENTS)
    anywarp_nvcc("${stem}.${source}.o" ${source}.cu -dc "-I${PROJECT_SOURCE_DIR}/tests" ${test_OPTIONS})
    list(APPEND objects "${stem}.${source}.o")
  endforeach()
  add_custom_command(
    OUTPUT "${stem}.link.o"
    COMMAND "${linking_nvcc}" -dlink ${objects} -o "${stem}.link.o" ${test_OPTIONS}
    DEPENDS ${objects}
    VERBATIM)
  anywarp_cuda_test(${name} ${objects} "${stem}.link.o" DEVICES ${test_DEVICES})
  target_link_libraries(cuda_${name}_test PRIVATE "${cudadevrt_LIBRARY}" external::cudart)
endfunction()

find_library(cudadevrt_LIBRARY cudadevrt HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib REQUIRED)
add_library(cuda_linking_cases OBJECT linking_test.cpp)
target_compile_options(cuda_linking_cases PRIVATE -O0)
target_include_directories(cuda_linking_cases PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(cuda_linking_cases PRIVATE external::cuda_headers GTest::gtest)

linked_by_nvcc(separate first second OPTIONS -arch=sm_80)
linked_by_nvcc(separate_lineinfo first second OPTIONS -gencode arch=compute_80,code=sm_80 -lineinfo)
linked_by_nvcc(separate_lto first second OPTIONS -arch=sm_80 -dlto DEVICES cpu vulkan)
foreach(name separate separate_lineinfo separate_lto)
  target_link_libraries(cuda_${name}_test PRIVATE cuda_linking_cases)
endforeach()

linked_by_nvcc(children children OPTIONS -arch=sm_80)
target_sources(cuda_children_test PRIVATE children_test.cpp)

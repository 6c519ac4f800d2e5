# Everything that the product takes from outside.

set(ANYWARP_DEPS "${PROJECT_SOURCE_DIR}/build/deps") # What the scripts install.

find_package(Threads REQUIRED)

# Wraps a header, and the library that goes with it if one is named, as the target external::NAME.
function(find_external name header)
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${cuda_roots} PATH_SUFFIXES include ${name} REQUIRED)
  add_library(external::${name} INTERFACE IMPORTED)
  target_include_directories(external::${name} INTERFACE "${${name}_INCLUDE_DIR}")
  if(ARGN)
    find_library(${name}_LIBRARY NAMES ${ARGN} REQUIRED)
    target_link_libraries(external::${name} INTERFACE "${${name}_LIBRARY}")
  endif()
endfunction()

find_program(ANYWARP_NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda "${ANYWARP_DEPS}/cuda"
             PATH_SUFFIXES bin)
if(ANYWARP_NVCC)
  # The nvcc on the path may be a script outside the toolkit. The real one says where it is.
  execute_process(COMMAND "${ANYWARP_NVCC}" -dryrun -E none.cu ERROR_VARIABLE nvcc_steps COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE ".*_HERE_=([^\n]*).*" "\\1/nvcc" ANYWARP_NVCC "${nvcc_steps}")
endif()
cmake_path(GET ANYWARP_NVCC PARENT_PATH cuda_bin)
set(cuda_roots "${cuda_bin}/.." "${cuda_bin}/../targets/x86_64-linux")

find_external(cuda_headers cudaTypedefs.h)
find_external(xxhash xxhash.h)
find_external(abseil absl/container/inlined_vector.h) # Nothing that is used needs its libraries.
find_external(vulkan_headers vulkan/vulkan_core.h)
find_external(vma vk_mem_alloc.h)
find_external(spirv_headers spirv/unified1/spirv.hpp11)

find_program(ANYWARP_CLANG NAMES clang-22 clang-21 clang-20 clang-19 clang REQUIRED)

if(MINGW)
  include(Windows)
  foreach(name zstd lz4)
    find_external(${name} ${name}.h)
    string(TOUPPER ${name} prefix)
    anywarp_late_import(${name} anywarp-${name}.dll "${prefix}_[A-Za-z0-9_]+" "${${name}_INCLUDE_DIR}/${name}.h")
    target_link_libraries(external::${name} INTERFACE import_${name})
  endforeach()
  # Headers alone, since these libraries' CMake packages describe the build machine.
  find_external(fmt fmt/core.h)
  find_external(json nlohmann/json.hpp)
  find_external(cli11 CLI/CLI.hpp)
  # The header-only mode adds over a second to every file, so one file takes it and keeps its functions for all.
  file(CONFIGURE OUTPUT fmt.cpp CONTENT "#define FMT_HEADER_ONLY\n#include <fmt/format.h>\n")
  add_library(fmt_functions STATIC "${PROJECT_BINARY_DIR}/fmt.cpp")
  target_compile_options(fmt_functions PRIVATE -fkeep-inline-functions)
  target_link_libraries(fmt_functions PUBLIC external::fmt)
  add_library(fmt::fmt ALIAS fmt_functions)
  add_library(nlohmann_json::nlohmann_json ALIAS external::json)
  add_library(CLI11::CLI11 ALIAS external::cli11)
else()
  find_external(zstd zstd.h zstd)
  find_external(lz4 lz4.h lz4)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(CLI11 REQUIRED)
endif()

if(ANYWARP_TESTS AND NOT WIN32)
  find_package(GTest REQUIRED)
  include(Nvcc)
endif()

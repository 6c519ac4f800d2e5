cmake_minimum_required(VERSION 3.25)
project(anywarp VERSION 0.1.0 LANGUAGES C CXX)

option(ANYWARP_CPU "Build the CPU device, which needs LLVM" ON)
option(ANYWARP_TESTS "Build the tests, the demo and the benchmarks, which need nvcc" OFF)
option(ANYWARP_FUZZ "Build only the fuzzers, which need clang" OFF)
option(ANYWARP_WERROR "Treat warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Targets)
include(Dependencies)

foreach(folder support container ptx ir lower)
  add_subdirectory(src/${folder})
endforeach()

if(ANYWARP_TESTS OR ANYWARP_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(ANYWARP_FUZZ)
  return()
endif()

foreach(folder passes target/spirv target/llvm compiler device driver libs cli)
  add_subdirectory(src/${folder})
endforeach()
add_subdirectory(packaging)

if(ANYWARP_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()

# The Windows build's tests, under Wine; scripts/test-windows installs what they need. Those labelled "quick" need
# only the target quick_tests.

include(../Lavapipe.cmake)
find_program(ANYWARP_WINE wine64 PATHS /usr/lib/wine REQUIRED)
find_program(ANYWARP_PYTHON python3 REQUIRED)
set(runtimes "${ANYWARP_DEPS}/windows_runtimes/nvidia")
set(runtime_folder "${runtimes}/cu13/bin/x86_64")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_compile_options(-O0) # GoogleTest's macros are slow to optimise.
include_directories("${PROJECT_SOURCE_DIR}/tests")

find_path(gtest_SOURCE_DIR googlemock/src/gmock-all.cc PATHS /usr/src/googletest REQUIRED)
add_library(gtest STATIC "${gtest_SOURCE_DIR}/googletest/src/gtest-all.cc" "${gtest_SOURCE_DIR}/googlemock/src/gmock-all.cc"
                         "${gtest_SOURCE_DIR}/googletest/src/gtest_main.cc")
foreach(part googletest googlemock)
  target_include_directories(gtest SYSTEM PUBLIC "${gtest_SOURCE_DIR}/${part}/include" PRIVATE "${gtest_SOURCE_DIR}/${part}")
endforeach()
target_compile_options(gtest PRIVATE -w)

# Clang wants these in one folder, which conda's toolkit does not have.
set(toolkit "${CMAKE_CURRENT_BINARY_DIR}/toolkit")
file(MAKE_DIRECTORY "${toolkit}/lib")
file(CREATE_LINK "${cuda_bin}" "${toolkit}/bin" SYMBOLIC)
file(CREATE_LINK "${cuda_bin}/../nvvm" "${toolkit}/nvvm" SYMBOLIC)
file(CREATE_LINK "${cuda_headers_INCLUDE_DIR}" "${toolkit}/include" SYMBOLIC)

# program(NAME SOURCES...): nvcc needs Visual C++ for Windows, so clang builds the .cu sources. It has no managed
# variables.
function(program name)
  add_executable(${name})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  foreach(source IN LISTS ARGN)
    if(source MATCHES "\\.cu$")
      cmake_path(ABSOLUTE_PATH source)
      cmake_path(GET source STEM stem)
      set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.${stem}.obj")
      add_custom_command(
        OUTPUT "${object}"
        COMMAND "${ANYWARP_CLANG}" --target=x86_64-w64-mingw32 "--cuda-path=${toolkit}" --cuda-gpu-arch=sm_86
                --cuda-include-ptx=all -w -O2 -std=c++20 "-I${CMAKE_CURRENT_SOURCE_DIR}/include"
                "-I${cuda_headers_INCLUDE_DIR}/cccl" "-I${PROJECT_SOURCE_DIR}/tests" -c "${source}" -o "${object}"
        COMMAND "${ANYWARP_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/name_kernels.py" "${llvm_bin}" "${object}"
        DEPENDS "${source}"
        VERBATIM)
      set(source "${object}")
    endif()
    target_sources(${name} PRIVATE "${source}")
  endforeach()
endfunction()

function(wine_test name device)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(environment "WINEPREFIX=${PROJECT_BINARY_DIR}/wine" WINEDEBUG=-all GTEST_BRIEF=1 WINEDLLOVERRIDES=winedbg.exe=d
                  "WINEPATH=Z:${runtime_folder}\;Z:${runtimes}/cuda_runtime/bin"
                  "VK_ICD_FILENAMES=${ANYWARP_TEST_VULKAN_DRIVER}" "ANYWARP_CACHE=${PROJECT_BINARY_DIR}/tests/cache"
                  ANYWARP_DEBUG=patient,validate "ANYWARP_DEVICE=${device}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endfunction()

set(run "${ANYWARP_WINE}" $<TARGET_FILE:anywarp> run --)
set(devices vulkan)
if(ANYWARP_LLVM_DLLS)
  list(APPEND devices cpu)
endif()

# suite(NAME FOLDER SOURCES...): a GoogleTest program on each device. On Vulkan, AMD's limits hold.
function(suite name folder)
  list(TRANSFORM ARGN PREPEND "${folder}/")
  program(${name}_test ${ARGN})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY limited)
  target_link_libraries(${name}_test PRIVATE gtest cuda external::cuda_headers "${runtime_folder}/cudart64_13.dll")
  add_dependencies(${name}_test amd_loader anywarp)
  foreach(device IN LISTS devices)
    wine_test(cuda.${name}.${device} ${device} ${run} $<TARGET_FILE:${name}_test>)
  endforeach()
endfunction()

add_library(amd_loader SHARED amd_loader.cpp)
set_target_properties(amd_loader PROPERTIES OUTPUT_NAME vulkan-1 RUNTIME_OUTPUT_DIRECTORY limited)
target_compile_definitions(amd_loader PRIVATE VK_NO_PROTOTYPES)
target_link_libraries(amd_loader PRIVATE external::vulkan_headers)

suite(driver_api ../cuda/api setup_test.cpp memory_test.cpp stream_test.cpp module_test.cpp graph_test.cpp)
suite(memory ../cuda/api pool_test.cpp mapping_test.cpp fault_test.cpp stress_test.cpp)
suite(grid ../cuda/api grid_test.cpp grid_kernels.cu)
suite(instructions ../cuda/kernels instruction_check.cpp integer_test.cpp float_test.cpp handwritten_test.cpp
      video_test.cpp)
# Its reference is the host's fma, and MinGW's own is inexact.
set_source_files_properties(../cuda/kernels/float_test.cpp PROPERTIES COMPILE_OPTIONS "-O1;-mfma")
suite(kernels ../cuda/kernels kernels_test.cpp kernels.cu)
suite(warps ../cuda/warps exchange_test.cpp divergence_test.cpp divergence.cu)
suite(textures ../cuda/textures picture.cpp model.cpp sampling_test.cpp surface_test.cpp resource_test.cpp kernels.cu)
suite(runtime . runtime_test.cpp)
set(all_devices ${devices})
set(devices vulkan)
suite(limits . limits_test.cpp limits.cu)
set_property(TEST cuda.limits.vulkan PROPERTY RUN_SERIAL ON) # The reset goes by the clock.

program(conditions_test conditions_test.cpp)
target_link_libraries(conditions_test PRIVATE anywarp_support gtest)
wine_test(conditions "" "${ANYWARP_WINE}" $<TARGET_FILE:conditions_test>)

# The libraries' tests run in Windows's Python, whose NumPy needs Microsoft's C library in place of Wine's.
set(derived "${PROJECT_BINARY_DIR}/src/libs/maths")
foreach(part graph ops cnn adv)
  file(REAL_PATH "${cudnn_INCLUDE_DIR}/cudnn_${part}.h" header)
  configure_file("${header}" "${derived}/cudnn_${part}.txt" COPYONLY)
endforeach()
file(GLOB suites CONFIGURE_DEPENDS ../libraries/*_test.py)
list(FILTER suites EXCLUDE REGEX loading_test)
foreach(suite IN LISTS suites)
  string(REGEX REPLACE ".*/(.*)_test.py" "\\1" name "${suite}")
  foreach(device IN LISTS all_devices)
    wine_test(libraries.${name}.${device} ${device} ${run} "${ANYWARP_DEPS}/windows_python/python.exe" -B "${suite}")
    set_property(TEST libraries.${name}.${device} APPEND PROPERTY ENVIRONMENT "TEST_DECLARATIONS=${derived}"
                 "WINEDLLOVERRIDES=winedbg.exe=d\;ucrtbase=n,b" OPENBLAS_NUM_THREADS=1 "PYTHONPATH=${ANYWARP_DEPS}/windows_numpy"
                 "TEST_DEVICE_API=${ANYWARP_DEPS}/../tests/libraries/device_api.ptx")
  endforeach()
endforeach()

# What the launcher's tests run.
program(probe probe.cpp)
target_link_options(probe PRIVATE -municode)
add_library(decoy SHARED decoy.cpp)
anywarp_import(nvrtc nvrtc64_120_0.dll "" EXTRA nvrtcCompileProgram)
add_library(plugin SHARED plugin.cpp)
program(importer plugin.cpp)
foreach(target plugin importer)
  target_link_libraries(${target} PRIVATE cuda cublas_12 import_nvrtc)
endforeach()
program(app ../cli/app.cu)
target_link_libraries(app PRIVATE "${runtime_folder}/cudart64_13.dll")
program(hybrid ../cli/app.cu visual_c.cpp)
target_link_libraries(hybrid PRIVATE "${runtimes}/cu13/lib/x64/cudart.lib")
file(CONFIGURE OUTPUT small.c CONTENT "int mainCRTStartup(void) { return 0; }\n")
add_custom_command(OUTPUT small.exe COMMAND "${ANYWARP_CLANG}" --target=i686-w64-mingw32 -fuse-ld=lld -nostdlib small.c -o small.exe)
add_custom_target(quick_tests ALL DEPENDS small.exe)
add_dependencies(quick_tests anywarp probe decoy plugin importer app hybrid limits_test runtime_test driver_api_test)

wine_test(launcher "" "${ANYWARP_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/launcher_test.py")
set_property(TEST launcher APPEND PROPERTY ENVIRONMENT "TEST_BUILD=${PROJECT_BINARY_DIR}" "TEST_WINE=${ANYWARP_WINE}"
                                                       "TEST_RUNTIMES=${runtimes}" WINEPATH=)
set_property(TEST launcher cuda.limits.vulkan cuda.runtime.vulkan cuda.driver_api.vulkan PROPERTY LABELS quick)

# For scripts/bench-windows.
set(workers "${PROJECT_SOURCE_DIR}/bench/workers")
add_executable(cuda_worker EXCLUDE_FROM_ALL "${workers}/worker.cpp" "${workers}/cuda.cpp" "${workers}/ptx_kernels.cpp")
target_link_libraries(cuda_worker PRIVATE external::cuda_headers "${runtime_folder}/cudart64_13.dll")

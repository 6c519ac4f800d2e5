# How every target is compiled, and the helpers that declare one.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(WIN32)
  set(CMAKE_SHARED_LIBRARY_PREFIX "")
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# Contraction is off because the interpreter and the tests' references round each operation.
# GCC 12 reports overlaps that are not there in std::string (bug 105329), hence -Wno-restrict.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> $<$<BOOL:${ANYWARP_WERROR}>:-Werror>)

# Parsing these is a third of a cold build. Sources still include what they use, which clang-tidy's run checks.
file(CONFIGURE OUTPUT standard_headers.cpp CONTENT "")
add_library(standard_headers OBJECT "${CMAKE_CURRENT_BINARY_DIR}/standard_headers.cpp")
target_precompile_headers(
  standard_headers PRIVATE <algorithm> <array> <atomic> <bit> <chrono> <cmath> <condition_variable> <cstring> <deque>
  <filesystem> <functional> <map> <memory> <mutex> <numeric> <optional> <ranges> <set> <span> <string> <thread>
  <unordered_map> <utility> <variant> <vector>)

# anywarp_library(NAME DEPENDENCIES...): the static library anywarp_NAME, of the current folder's sources.
function(anywarp_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(anywarp_${name} STATIC ${sources})
  target_precompile_headers(anywarp_${name} REUSE_FROM standard_headers)
  target_include_directories(anywarp_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(anywarp_${name} PUBLIC ${ARGN})
endfunction()

# anywarp_unit_test(NAME DEPENDENCIES...): the GoogleTest program NAME_test, of the current folder's sources.
function(anywarp_unit_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_compile_options(${name}_test PRIVATE -O0) # GoogleTest's macros are slow to optimise.
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  add_test(NAME unit.${name} COMMAND ${name}_test --gtest_brief=1)
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
                                               "ANYWARP_CACHE=${PROJECT_BINARY_DIR}/tests/cache")
endfunction()

# anywarp_ship(TARGET [SUBFOLDER]): puts a library in lib/anywarp, both in the build and in an installation. That
# is beside bin, so that either can be moved.
function(anywarp_ship target)
  set(folder "lib/anywarp/${ARGN}")
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}"
                                             RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  install(TARGETS ${target} LIBRARY DESTINATION ${folder} RUNTIME DESTINATION ${folder})
endfunction()

# anywarp_ptx(OUTPUT SOURCE OPTIONS...): a rule by which clang makes PTX of device code that we ship, with no file
# of NVIDIA's. A Windows target gives it the same `long` as the programs that call it have.
function(anywarp_ptx output source)
  add_custom_command(
    OUTPUT ${output}
    COMMAND "${ANYWARP_CLANG}" -x cuda --cuda-device-only -nocudainc -nocudalib -nostdinc --cuda-feature=+ptx80
            $<$<BOOL:${WIN32}>:--target=x86_64-w64-mingw32> -std=c++20 -ffreestanding -fno-jump-tables
            -fno-verbose-asm -Wall -Wextra -Wno-unknown-cuda-version -Wno-missing-field-initializers
            $<$<BOOL:${ANYWARP_WERROR}>:-Werror> ${ARGN} -I "${PROJECT_SOURCE_DIR}/src" -S "${source}" -o ${output}
            -MD -MF ${output}.d -MT ${output}
    DEPENDS "${source}"
    DEPFILE ${output}.d
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# anywarp_embed_ptx(OUTPUT MODULES...): a rule that makes C++ initialisers of PTX files.
function(anywarp_embed_ptx output)
  set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedPtx.cmake")
  add_custom_command(
    OUTPUT ${output}
    COMMAND "${CMAKE_COMMAND}" "-DMODULES=${ARGN}" -DOUTPUT=${output} -P "${script}"
    DEPENDS ${ARGN} "${script}"
    VERBATIM)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)

set(generated "${CMAKE_CURRENT_BINARY_DIR}/derived_entry_points.cpp")
if(WIN32)
  set(exports "${CMAKE_CURRENT_BINARY_DIR}/exports.def")
else()
  set(exports "${CMAKE_CURRENT_BINARY_DIR}/exports.map")
endif()
add_custom_command(
  OUTPUT "${generated}" "${exports}"
  COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DHEADERS=${cuda_headers_INCLUDE_DIR}"
          "-DSOURCE=${generated}" "-DEXPORTS=${exports}" "-DCOVERAGE=${CMAKE_CURRENT_BINARY_DIR}/coverage.md"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/EntryPoints.cmake"
  DEPENDS EntryPoints.cmake absent.txt ${sources} "${cuda_headers_INCLUDE_DIR}/cuda.h"
  COMMENT "Listing the driver's entry points"
  VERBATIM)
set_source_files_properties("${generated}" PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

add_library(cuda SHARED ${sources} "${generated}" "${exports}")
target_precompile_headers(cuda REUSE_FROM standard_headers)
target_link_libraries(cuda PRIVATE anywarp_driver anywarp_tools)
set_target_properties(cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/anywarp"
                                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/anywarp")
if(WIN32)
  set_target_properties(cuda PROPERTIES OUTPUT_NAME nvcuda)
  target_link_options(cuda PRIVATE LINKER:--gc-sections)
else()
  set_target_properties(cuda PROPERTIES SOVERSION 1 LINK_DEPENDS "${exports}" INSTALL_RPATH $ORIGIN)
  # The pool's threads run this library's code for good, so dlclose must not unload it. The build's identity
  # is part of the kernel cache's key.
  target_link_options(
    cuda PRIVATE "LINKER:--version-script=${exports}" LINKER:--exclude-libs,ALL LINKER:--gc-sections
    LINKER:--no-undefined LINKER:--as-needed LINKER:-Bsymbolic-functions LINKER:-z,nodelete LINKER:--build-id)
endif()

# CUPTI's header numbers the runtime's functions.
find_file(cupti_numbers cupti_runtime_cbid.h HINTS "${ANYWARP_DEPS}/cupti/targets/x86_64-linux" ${cuda_roots}
          PATH_SUFFIXES include REQUIRED)
file(STRINGS "${cupti_numbers}" rows REGEX "CBID_.*_v[0-9]+ += [0-9]+")
list(TRANSFORM rows REPLACE ".*TRACE_CBID_(.*)_v[0-9]+ += ([0-9]+).*" "{\\2, \"\\1\"},\n")
string(JOIN "" rows ${rows})
file(CONFIGURE OUTPUT numbers.inc CONTENT "${rows}")

add_library(anywarp-runtime SHARED adapters.cpp cuda12.cpp entry.cpp)
target_include_directories(anywarp-runtime PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(anywarp-runtime PRIVATE anywarp_support external::cuda_headers)
anywarp_ship(anywarp-runtime)
add_dependencies(anywarp_libs anywarp-runtime)

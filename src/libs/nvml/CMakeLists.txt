add_library(nvidia-ml SHARED devices.cpp library.cpp unsupported.cpp)
target_include_directories(nvidia-ml PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(nvidia-ml PRIVATE cuda external::cuda_headers fmt::fmt)
target_compile_definitions(nvidia-ml PRIVATE ANYWARP_VERSION="${PROJECT_VERSION}")
set_target_properties(nvidia-ml PROPERTIES SOVERSION 1 INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
target_link_options(nvidia-ml PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined LINKER:-Bsymbolic-functions
                                      LINKER:-z,nodelete)
anywarp_ship(nvidia-ml)
add_dependencies(anywarp_libs nvidia-ml)

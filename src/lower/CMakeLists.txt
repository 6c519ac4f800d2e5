anywarp_library(lower anywarp_ptx anywarp_ir)
file(GLOB families CONFIGURE_DEPENDS instructions/*.cpp)

# The device library.
file(GLOB library_sources CONFIGURE_DEPENDS library/*.cu)
set(library_modules)
foreach(source IN LISTS library_sources)
  cmake_path(GET source STEM name)
  anywarp_ptx(${name}.ptx "${source}" --cuda-gpu-arch=sm_75 -O2 -fno-unroll-loops)
  list(APPEND library_modules ${name}.ptx)
endforeach()
anywarp_embed_ptx(library_modules.inc ${library_modules})

target_sources(anywarp_lower PRIVATE ${families} library_modules.inc)
target_include_directories(anywarp_lower PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

# The libraries that `anywarp run` redirects to, besides the driver. On Windows it wraps the compilers itself.
add_custom_target(anywarp_libs)
if(WIN32)
  add_subdirectory(runtime)
else()
  add_subdirectory(compilers)
endif()
add_subdirectory(nvml)
add_subdirectory(maths)

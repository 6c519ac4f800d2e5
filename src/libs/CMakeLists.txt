# The libraries that `anywarp run` redirects to, besides the driver. That command is for Linux alone so far.
add_custom_target(anywarp_libs)
if(NOT WIN32)
  add_subdirectory(compilers)
  add_subdirectory(nvml)
  add_subdirectory(maths)
endif()

# scripts/fuzz links these with libFuzzer. Any other build only compiles them.

foreach(reader container ptx)
  if(ANYWARP_FUZZ)
    add_executable(${reader}_fuzz ${reader}.cpp)
    target_link_options(${reader}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${reader}_fuzz OBJECT ${reader}.cpp)
  endif()
endforeach()
target_link_libraries(container_fuzz PRIVATE anywarp_container)
target_link_libraries(ptx_fuzz PRIVATE anywarp_lower)

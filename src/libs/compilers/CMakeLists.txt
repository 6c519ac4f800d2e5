# A wrapper has the soname and the symbol version of one of NVIDIA's compilers, and defines only the function that
# takes options. The rest come from its one dependency, whose name the audit library turns into the program's copy.
# The Python package has no audit library, and puts a link of that name beside a link to the wrapper.

set(sonames libnvrtc.so.11.2 libnvrtc.so.12 libnvrtc.so.13 libnvJitLink.so.12 libnvJitLink.so.13)
set(prefix anywarp-wrapped-)
set(folder compilers) # No search may find a wrapper, so they are not beside the driver.

list(JOIN sonames "\",\"" quoted)
add_library(anywarp_wrapping INTERFACE)
target_include_directories(anywarp_wrapping INTERFACE "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(anywarp_wrapping INTERFACE "ANYWARP_WRAPPERS=\"${quoted}\""
                           "ANYWARP_WRAPPED_PREFIX=\"${prefix}\"" "ANYWARP_WRAPPER_FOLDER=\"${folder}\"")

file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
foreach(soname IN LISTS sonames)
  string(REGEX MATCH "^lib([A-Za-z]+)\\.so\\.([0-9]+)" match ${soname})
  string(TOLOWER ${CMAKE_MATCH_1} source)
  set(wrapper ${source}_${CMAKE_MATCH_2})

  add_library(${wrapper}_placeholder SHARED "${CMAKE_CURRENT_BINARY_DIR}/empty.c")
  set_target_properties(${wrapper}_placeholder PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${prefix}${soname})

  file(CONFIGURE OUTPUT ${wrapper}.map CONTENT "${soname} { global: *${CMAKE_MATCH_1}C*; local: *; };\n")
  add_library(${wrapper} SHARED ${source}.cpp)
  set_target_properties(${wrapper} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${soname}
                                              INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
  target_compile_definitions(${wrapper} PRIVATE "ANYWARP_SONAME=\"${soname}\"" ANYWARP_MAJOR=${CMAKE_MATCH_2})
  target_link_libraries(${wrapper} PRIVATE anywarp_wrapping -Wl,--no-as-needed ${wrapper}_placeholder
                                           -Wl,--as-needed ${CMAKE_DL_LIBS})
  # NVIDIA's library may outlive a dlclose. Without its wrapper, it would answer to the soname itself.
  target_link_options(${wrapper} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${wrapper}.map"
                                         LINKER:-z,nodelete)
  anywarp_ship(${wrapper} ${folder})
  add_dependencies(anywarp_libs ${wrapper})
endforeach()

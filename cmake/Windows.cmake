# How the Windows build reaches other projects' libraries, which are DLLs that Visual C++ has built.

file(REAL_PATH "${ANYWARP_CLANG}" clang)
cmake_path(GET clang PARENT_PATH llvm_bin)
find_program(ANYWARP_DLLTOOL llvm-dlltool HINTS "${llvm_bin}" REQUIRED)

# LLVM's linker can load a DLL late, and GNU's loses the floating-point arguments of the first call. MinGW's compiler
# will run no other than GNU's, so clang links.
list(GET CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES 0 gcc_libraries)
set(linker "\"${ANYWARP_CLANG}\" --driver-mode=g++ --target=x86_64-w64-mingw32 -fuse-ld=lld -pthread -L${gcc_libraries}")
foreach(rule LINK_EXECUTABLE CREATE_SHARED_LIBRARY)
  string(REPLACE "<CMAKE_CXX_COMPILER>" "${linker}" CMAKE_CXX_${rule} "${CMAKE_CXX_${rule}}")
endforeach()

# anywarp_import(NAME DLL PATTERN HEADERS... [EXTRA FUNCTIONS...]): the target import_NAME, which links the functions
# of HEADERS whose names match PATTERN to a DLL that need not be at hand.
function(anywarp_import name dll pattern)
  cmake_parse_arguments(PARSE_ARGV 3 import "" "" EXTRA)
  foreach(header IN LISTS import_UNPARSED_ARGUMENTS)
    file(READ "${header}" text)
    string(REGEX MATCHALL "(${pattern}) ?\\(" found "${text}")
    list(TRANSFORM found REPLACE " ?\\($" "")
    list(APPEND import_EXTRA ${found})
  endforeach()
  list(REMOVE_DUPLICATES import_EXTRA)
  list(JOIN import_EXTRA "\n" functions)
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/import_${name}")
  file(CONFIGURE OUTPUT "${stem}.def" CONTENT "LIBRARY ${dll}\nEXPORTS\n${functions}\n")
  add_custom_command(OUTPUT "${stem}.a" COMMAND "${ANYWARP_DLLTOOL}" -m i386:x86-64 -d "${stem}.def" -l "${stem}.a"
                     DEPENDS "${stem}.def" VERBATIM)
  add_library(import_${name} INTERFACE "${stem}.a")
  target_link_libraries(import_${name} INTERFACE "${stem}.a")
endfunction()

# The same, for a DLL that is loaded when it is first called; see support/os/library_windows.cpp.
function(anywarp_late_import name dll)
  anywarp_import(${ARGV})
  target_link_options(import_${name} INTERFACE "LINKER:--delayload=${dll}")
endfunction()

# anywarp_ship_support(FILE NAME): puts a DLL in lib/anywarp/support. Another NAME keeps a program from taking it for
# its own copy.
function(anywarp_ship_support file name)
  configure_file("${file}" "${PROJECT_BINARY_DIR}/lib/anywarp/support/${name}" COPYONLY)
  install(FILES "${PROJECT_BINARY_DIR}/lib/anywarp/support/${name}" DESTINATION lib/anywarp/support)
endfunction()

foreach(name zstd lz4 openblas)
  find_file(${name}_DLL ${name}.dll PATH_SUFFIXES bin REQUIRED)
  anywarp_ship_support("${${name}_DLL}" anywarp-${name}.dll)
endforeach()
find_file(vcruntime_DLL vcruntime140.dll PATH_SUFFIXES bin REQUIRED)
anywarp_ship_support("${vcruntime_DLL}" vcruntime140.dll)

set(ANYWARP_LLVM_DLLS "" CACHE STRING "LLVM-C.dll and the DLLs that it needs, if the zip is to hold them")
foreach(file IN LISTS ANYWARP_LLVM_DLLS)
  cmake_path(GET file FILENAME name)
  anywarp_ship_support("${file}" ${name})
endforeach()

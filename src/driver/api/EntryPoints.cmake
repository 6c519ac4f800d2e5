# Writes what follows from NVIDIA's headers and from the functions that this folder defines:
#   SOURCE   a definition of every other function, and the table that cuGetProcAddress searches;
#   EXPORTS  the linker's list of visible symbols;
#   COVERAGE the tables of docs/driver-api.md.
# A per-thread-stream variant calls its plain function; anything else must match a line of absent.txt, which
# names the feature that it belongs to, and reports that.
cmake_minimum_required(VERSION 3.25)

function(preprocess result)
  execute_process(
    COMMAND "${COMPILER}" -E -P -x c++ "-I${HEADERS}" ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "[ \t\r\n]+" " " text "${text}")
  string(REPLACE "__attribute__((__stdcall__))" "" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

preprocess(header -include "${CMAKE_CURRENT_LIST_DIR}/../cuda_api.h" "${HEADERS}/cudaTypedefs.h" -include
           "${HEADERS}/cudaProfilerTypedefs.h")
string(REGEX MATCHALL "CUresult +cu[A-Za-z0-9_]+ *\\([^)]*\\)" declarations "${header}")
string(REGEX MATCHALL "\\* *PFN_cu[A-Za-z0-9_]+" typedefs "${header}")

file(GLOB sources "${CMAKE_CURRENT_LIST_DIR}/*.cpp")
foreach(source IN LISTS sources)
  file(READ "${source}" text)
  string(REGEX MATCHALL "\nCUresult cu[A-Za-z0-9_]+" definitions "${text}")
  list(TRANSFORM definitions REPLACE "\nCUresult " "")
  foreach(name IN LISTS definitions)
    set(defined_${name} ON)
  endforeach()
endforeach()

file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/absent.txt" absences)
macro(find_absence name plain)
  set(feature)
  foreach(absence IN LISTS absences)
    string(REGEX MATCH "^([^|]+)\\|(.*)" whole "${absence}")
    set(candidate "${CMAKE_MATCH_1}")
    if(NOT feature AND "${plain}" MATCHES "${CMAKE_MATCH_2}")
      set(feature "${candidate}")
    endif()
  endforeach()
  if(NOT feature)
    message(FATAL_ERROR "Define ${plain}, or add its feature to absent.txt.")
  endif()
  string(MAKE_C_IDENTIFIER "${feature}" key)
  list(APPEND absent_${key} ${plain})
  string(APPEND absent_names "${name} ")
  set(body "return not_supported(\"${name}\", \"${feature}\");")
endmacro()

# A family is the versions of one function for one kind of default stream: cuMemcpyHtoD_ptds, for example.
foreach(declaration IN LISTS declarations)
  string(REGEX MATCH "(cu[A-Za-z0-9_]+) *\\((.*)\\)" whole "${declaration}")
  set(name "${CMAKE_MATCH_1}")
  set(parameters "${CMAKE_MATCH_2}")
  if(seen_${name})
    continue()
  endif()
  set(seen_${name} ON)
  list(APPEND names ${name})

  string(REGEX MATCH "^([^_]+)(_v[0-9]+)?(_pt..)?$" whole "${name}")
  set(plain "${CMAKE_MATCH_1}${CMAKE_MATCH_2}")
  set(family "${CMAKE_MATCH_1}${CMAKE_MATCH_3}")
  list(APPEND families ${family})
  list(APPEND symbols_${family} ${plain})

  if(defined_${name})
    list(APPEND present ${plain})
    continue()
  elseif(defined_${plain})
    string(REGEX REPLACE "[^,]*[ *]([A-Za-z0-9_]+) *(,|$)" "\\1\\2" arguments "${parameters}")
    set(body "const PerThreadDefaultStream scope; return ${plain}(${arguments});")
  else()
    find_absence(${name} ${plain})
  endif()
  string(APPEND functions "CUresult ${name}(${parameters}) { ${body} }\n")
endforeach()

# The headers for graphics interoperation need those of OpenGL and Direct3D, so these are not declared above.
# ffmpeg does not load a driver that lacks them.
foreach(name cuGLGetDevices_v2 cuGraphicsGLRegisterImage cuD3D11GetDevice cuD3D11GetDevices
             cuGraphicsD3D11RegisterResource)
  list(APPEND names ${name})
  find_absence(${name} ${name})
  string(APPEND functions "extern \"C\" [[gnu::visibility(\"default\")]] CUresult ${name}() { ${body} }\n")
endforeach()

foreach(typedef IN LISTS typedefs)
  if(typedef MATCHES "PFN_([^_]+)_v([0-9]+)(_pt..)?$")
    list(APPEND releases_${CMAKE_MATCH_1}${CMAKE_MATCH_3} ${CMAKE_MATCH_2})
  endif()
endforeach()

# The headers give a family's symbols in one place and the releases that brought them in another. Sorted,
# they pair up.
list(REMOVE_DUPLICATES families)
list(SORT families)
foreach(family IN LISTS families)
  string(REGEX MATCH "^([^_]+)(_pt..)?$" whole "${family}")
  set(base "${CMAKE_MATCH_1}")
  set(suffix "${CMAKE_MATCH_2}")
  list(REMOVE_DUPLICATES releases_${family})
  list(SORT releases_${family} COMPARE NATURAL)
  list(SORT symbols_${family} COMPARE NATURAL)
  list(LENGTH releases_${family} release_count)
  list(LENGTH symbols_${family} symbol_count)
  if(NOT release_count EQUAL symbol_count)
    message(WARNING "The CUDA headers disagree on the versions of ${family}, so cuGetProcAddress will not find it.")
    continue()
  endif()
  set(per_thread false)
  if(suffix)
    set(per_thread true)
  endif()
  foreach(symbol release IN ZIP_LISTS symbols_${family} releases_${family})
    list(APPEND rows "{\"${base}\", ${release}, ${per_thread}, reinterpret_cast<void*>(&${symbol}${suffix})}")
  endforeach()
endforeach()
list(SORT rows)
list(JOIN rows ",\n  " rows)

file(WRITE "${SOURCE}" "// Generated by EntryPoints.cmake.
#include \"driver/api/entry_points.h\"
#include \"driver/stream_set.h\"

using namespace anywarp::driver;

${functions}
extern \"C\" [[gnu::visibility(\"default\")]] const char anywarp_absent_functions[] = \" ${absent_names}\";

static const EntryPoint table[] = {
  ${rows}};

std::span<const EntryPoint> anywarp::driver::entry_points() { return table; }
")

list(APPEND names anywarp_absent_functions) # For `anywarp check`.
list(JOIN names ";\n  " symbols)
if(EXPORTS MATCHES "\\.def$")
  string(REPLACE ";" "" symbols "${symbols}")
  string(REPLACE "_functions" "_functions DATA" symbols "${symbols}")
  file(WRITE "${EXPORTS}" "EXPORTS\n  ${symbols}\n")
else()
  file(WRITE "${EXPORTS}" "{\nglobal:\n  ${symbols};\nlocal:\n  *;\n};\n")
endif()

# One row of a table: the functions of a list, without their versions.
function(add_row label functions)
  list(TRANSFORM functions REPLACE "_v[0-9]+$" "")
  list(REMOVE_DUPLICATES functions)
  list(SORT functions)
  list(LENGTH functions count)
  list(JOIN functions "`, `" text)
  if(count GREATER 0)
    set(page "${page}| ${label} | ${count} | `${text}` |\n" PARENT_SCOPE)
  endif()
endfunction()

set(page "## Absent\n\n| Feature | Count | Functions |\n|---|--:|---|\n")
foreach(absence IN LISTS absences)
  string(REGEX MATCH "^[^|]+" feature "${absence}")
  string(MAKE_C_IDENTIFIER "${feature}" key)
  add_row("${feature}" "${absent_${key}}")
endforeach()
string(APPEND page "\n## Implemented\n\n| Group | Count | Functions |\n|---|--:|---|\n")
foreach(group IN ITEMS "Devices|^cuDevice" "Contexts|^cuCtx" "Modules and linking|^cu(Module|Library|Link)"
                       "Copies and fills|^cuMem(cpy|set)" "Memory|^cu(Mem|Pointer|Ipc)" "Streams and events|^cu(Stream|Event|Thread)"
                       "Kernels|^cu(Func|Kernel|Launch|Param|Occupancy)" "Graphs|^cu(Graph|UserObject)"
                       "Arrays and textures|^cu(Array|Mipmapped|Tex|Surf)" "The driver itself|^cu")
  string(REGEX MATCH "^([^|]+)\\|(.*)" whole "${group}")
  set(label "${CMAKE_MATCH_1}")
  set(pattern "${CMAKE_MATCH_2}")
  set(members ${present})
  list(FILTER members INCLUDE REGEX "${pattern}")
  list(FILTER present EXCLUDE REGEX "${pattern}")
  add_row("${label}" "${members}")
endforeach()
file(WRITE "${COVERAGE}" "${page}")

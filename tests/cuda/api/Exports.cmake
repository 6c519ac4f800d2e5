# Checks that LIBRARY exports every function that HEADER names, and nothing that is not of the API.
cmake_minimum_required(VERSION 3.25)

execute_process(COMMAND "${NM}" --dynamic --defined-only --format=just-symbols "${LIBRARY}"
                OUTPUT_VARIABLE symbols OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" symbols "${symbols}")

set(foreign ${symbols})
list(FILTER foreign EXCLUDE REGEX "^cu[A-Z][A-Za-z0-9]+(_v[0-9])?(_ptds|_ptsz)?$")
list(REMOVE_ITEM foreign anywarp_absent_functions) # For `anywarp check`.
if(foreign)
  message(FATAL_ERROR "Exported, but not of the API: ${foreign}")
endif()

# The header is read as text, apart from the way the build reads it: declarations, and what macros rename to.
file(READ "${HEADER}" text)
string(REGEX MATCHALL "CUDAAPI[ \n]+cu[A-Za-z0-9_]+" missing "${text}")
list(TRANSFORM missing REPLACE "CUDAAPI[ \n]+" "")
string(REGEX MATCHALL "__CUDA_API_PT(DS|SZ)\\(cu[A-Za-z0-9_]+" variants "${text}")
list(TRANSFORM variants REPLACE "__CUDA_API_PTDS\\((.*)" "\\1_ptds")
list(TRANSFORM variants REPLACE "__CUDA_API_PTSZ\\((.*)" "\\1_ptsz")
string(REGEX MATCHALL "#define cu[A-Za-z0-9]+ +cu[A-Za-z0-9_]+" renamed "${text}")
list(TRANSFORM renamed REPLACE ".* " "")
list(APPEND missing ${variants} ${renamed})

list(LENGTH missing count)
list(REMOVE_ITEM missing ${symbols})
if(missing OR count LESS 500)
  message(FATAL_ERROR "Of ${count} names in the header, these are not exported: ${missing}")
endif()

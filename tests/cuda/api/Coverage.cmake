# Checks that PAGE ends with TABLES, or with UPDATE_DOCS=1 in the environment makes it so.
cmake_minimum_required(VERSION 3.25)

file(READ "${PAGE}" page)
file(READ "${TABLES}" tables)
string(FIND "${page}" "## Absent\n" start)
string(SUBSTRING "${page}" 0 ${start} introduction)
if(DEFINED ENV{UPDATE_DOCS})
  file(WRITE "${PAGE}" "${introduction}${tables}")
elseif(NOT page STREQUAL "${introduction}${tables}")
  message(FATAL_ERROR "${PAGE} is stale. Run this test with UPDATE_DOCS=1.")
endif()

include(Lavapipe.cmake)

file(GLOB suites CONFIGURE_DEPENDS unit/*/CMakeLists.txt cuda/CMakeLists.txt cli/CMakeLists.txt
     libraries/CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

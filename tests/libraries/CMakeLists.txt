# The maths libraries, through their public functions, against NumPy. Without ctest's LD_LIBRARY_PATH the same files
# run on NVIDIA's libraries, and skip what only this project promises.

find_program(ANYWARP_NUMPY_PYTHON python3 HINTS "${PROJECT_BINARY_DIR}/deps/python/bin" REQUIRED)
set(derived "${PROJECT_BINARY_DIR}/src/libs/maths")
set(devices vulkan)
if(ANYWARP_CPU)
  list(APPEND devices cpu)
endif()

# For the values of cuDNN's enumerations.
foreach(part graph ops cnn adv)
  file(REAL_PATH "${cudnn_INCLUDE_DIR}/cudnn_${part}.h" header)
  configure_file("${header}" "${derived}/cudnn_${part}.txt" COPYONLY)
endforeach()

file(GLOB suites CONFIGURE_DEPENDS *_test.py)
foreach(suite IN LISTS suites)
  string(REGEX REPLACE ".*/(.*)_test.py" "\\1" name "${suite}")
  foreach(device IN LISTS devices)
    anywarp_register_cuda_test(libraries.${name}.${device} "${ANYWARP_NUMPY_PYTHON};-B;${suite}" ${device} validate)
    set_property(TEST libraries.${name}.${device} APPEND PROPERTY ENVIRONMENT "TEST_DECLARATIONS=${derived}"
                 "TEST_ANYWARP=$<TARGET_FILE:anywarp>" "TEST_DEVICE_API=${CMAKE_CURRENT_BINARY_DIR}/device_api.ptx"
                  OPENBLAS_NUM_THREADS=1)
  endforeach()
endforeach()

anywarp_nvcc("${CMAKE_CURRENT_BINARY_DIR}/device_api.ptx" device_api.cu -ptx -arch=compute_80 "-I${maths_INCLUDE_DIR}")
add_custom_target(library_kernels ALL DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/device_api.ptx")

list(TRANSFORM ANYWARP_MATHS_NAMES REPLACE ".+" "${derived}/\\0.md" OUTPUT_VARIABLE tables)
add_test(NAME libraries.coverage COMMAND "${CMAKE_COMMAND}" "-DPAGE=${PROJECT_SOURCE_DIR}/docs/library-api.md"
                                         "-DTABLES=${tables}" -P "${PROJECT_SOURCE_DIR}/tests/Coverage.cmake")

# One library, libanywarp-maths.so, does the work of all of NVIDIA's that we replace, so there is one copy of
# OpenBLAS and of each kernel. Those that programs load hold only entry points, derived from NVIDIA's headers.

set(roots ${ANYWARP_MATHS_ROOT} "${ANYWARP_MATHS_ROOT}/targets/x86_64-linux" ${cuda_roots})
find_path(maths_INCLUDE_DIR cublas_api.h HINTS ${roots} PATH_SUFFIXES include REQUIRED)
find_path(cudnn_INCLUDE_DIR cudnn_graph.h HINTS ${roots} PATH_SUFFIXES include REQUIRED)
find_path(openblas_INCLUDE_DIR lapacke.h HINTS ${roots} PATH_SUFFIXES include REQUIRED)

find_package(Eigen3 3.4 REQUIRED NO_MODULE PATHS /usr)

set(header_folders "${maths_INCLUDE_DIR}" "${cudnn_INCLUDE_DIR}" "${cuda_headers_INCLUDE_DIR}")
add_library(maths_headers INTERFACE)
target_include_directories(maths_headers SYSTEM INTERFACE ${header_folders})
target_compile_definitions(maths_headers INTERFACE DISABLE_CUSPARSE_DEPRECATED DISABLE_CUSOLVER_DEPRECATED)

add_library(anywarp-maths SHARED)
if(NOT WIN32) # MinGW would keep the precompiled headers' types hidden.
  target_precompile_headers(anywarp-maths REUSE_FROM standard_headers)
endif()
set_target_properties(anywarp-maths PROPERTIES CXX_VISIBILITY_PRESET default)
target_include_directories(anywarp-maths PUBLIC "${PROJECT_SOURCE_DIR}/src" PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(anywarp-maths SYSTEM PRIVATE "${openblas_INCLUDE_DIR}")
target_compile_definitions(anywarp-maths PRIVATE ANYWARP_VERSION="${PROJECT_VERSION}" EIGEN_MPL2_ONLY)
target_link_libraries(anywarp-maths PUBLIC maths_headers fmt::fmt
                      PRIVATE cuda anywarp_support Eigen3::Eigen)
if(WIN32)
  anywarp_late_import(openblas anywarp-openblas.dll "(cblas|LAPACKE|openblas)_[a-z0-9_]+"
                      "${openblas_INCLUDE_DIR}/cblas.h" "${openblas_INCLUDE_DIR}/lapacke.h")
  target_link_libraries(anywarp-maths PRIVATE import_openblas)
  target_compile_definitions(anywarp-maths PRIVATE cpu_set_t=void) # The headers were configured for Linux.
  # Each DLL has its own C++ library. The entry points must catch with the one that throws, and share its
  # thread_local variables, so that one is exported.
  file(CONFIGURE OUTPUT maths.def CONTENT "EXPORTS\n__cxa_begin_catch\n__cxa_end_catch\n__emutls_get_address\n")
  target_sources(anywarp-maths PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/maths.def")
  target_link_options(anywarp-maths PRIVATE LINKER:--export-all-symbols)
else()
  find_library(openblas_LIBRARY libopenblas.a HINTS ${roots} PATH_SUFFIXES lib REQUIRED)
  target_link_libraries(anywarp-maths PRIVATE "${openblas_LIBRARY}")
  # Nothing of OpenBLAS is visible, so it cannot clash with a program's own copy.
  file(CONFIGURE OUTPUT maths.map CONTENT "{ global: _ZN7anywarp*; _ZNK7anywarp*; local: *; };\n")
  target_link_options(anywarp-maths PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/maths.map"
                      LINKER:--wrap=openblas_num_threads_env,--wrap=openblas_thread_timeout LINKER:--gc-sections)
endif()

function(ship_maths_library target)
  if(NOT WIN32)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON
                                               LINK_DEPENDS_NO_SHARED ON)
    target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
  endif()
  anywarp_ship(${target})
  add_dependencies(anywarp_libs ${target})
endfunction()
ship_maths_library(anywarp-maths)

set(ptx_options --cuda-gpu-arch=sm_80 -O3 -ffp-contract=fast-honor-pragmas)

# Adds a folder's sources, and the PTX of its kernels.
macro(add_maths_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(anywarp-maths PRIVATE ${sources})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/kernels/*.cu)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM stem)
    anywarp_ptx(${stem}.ptx "${source}" ${ptx_options})
    list(APPEND modules ${stem}.ptx)
    file(STRINGS "${source}" views REGEX "View<|/operands.h")
    if(views)
      anywarp_ptx(mixed_${stem}.ptx "${source}" ${ptx_options} -DMIXED)
      list(APPEND modules mixed_${stem}.ptx)
    endif()
  endforeach()
endmacro()

# name_library(FILE NAME VERSION): libFILE.so.MAJOR or FILE64_MAJOR.dll, which has the entry points of NAME.
macro(name_library file name version)
  string(REGEX MATCH "^[0-9]+" major ${version})
  string(REPLACE "." "," numbers ${version})
  set(target ${file}_${major})
  file(CONFIGURE OUTPUT ${target}.c CONTENT "const int anywarp_library_version[] = {${numbers}};\n")
  add_library(${target} SHARED "${CMAKE_CURRENT_BINARY_DIR}/${target}.c")
  target_link_libraries(${target} PRIVATE ${name}_entry_points anywarp-maths)
  if(WIN32)
    list(APPEND sonames "\"${file}64_${major}.dll\"")
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file}64_${major})
    target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}.def")
  else()
    list(APPEND sonames "\"lib${file}.so.${major}\"")
    set_target_properties(${target} PROPERTIES SUFFIX .so.${major} OUTPUT_NAME ${file})
    file(CONFIGURE OUTPUT ${target}.map CONTENT "lib${file}.so.${major} { global: cu*; anywarp_absent_functions; local: *; };\n")
    target_link_options(${target} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${target}.map")
  endif()
  ship_maths_library(${target})
endmacro()

# replace_library(NAME HEADERS VERSIONS...): a library for each version, whose first number is its soname's.
macro(replace_library name headers)
  set(folder "${PROJECT_SOURCE_DIR}/src/libs/${name}")
  add_maths_folder("${folder}")
  list(APPEND names ${name})
  add_custom_command(
    OUTPUT ${name}_built.cpp ${name}_absent.cpp ${name}.def ${name}.md
    COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}" -DLIBRARY=${name} "-DHEADERS=${headers}"
            "-DFOLDERS=${header_folders}" "-DTABLE=${folder}/functions.txt" -P
            "${CMAKE_CURRENT_SOURCE_DIR}/EntryPoints.cmake"
    DEPENDS EntryPoints.cmake "${folder}/functions.txt"
    COMMENT "Listing the entry points of ${name}"
    VERBATIM)
  add_library(${name}_entry_points OBJECT ${name}_built.cpp ${name}_absent.cpp)
  set_target_properties(${name}_entry_points PROPERTIES CXX_VISIBILITY_PRESET default)
  target_compile_options(${name}_entry_points PRIVATE -O1 -Wno-unused-parameter -Wno-deprecated-declarations)
  target_include_directories(${name}_entry_points PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(${name}_entry_points PRIVATE maths_headers fmt::fmt)
  foreach(version ${ARGN})
    name_library(${name} ${name} ${version})
  endforeach()
endmacro()

add_maths_folder(.)
replace_library(cublas "cublas_v2.h cublasXt.h + cublas.h" 13.1.0 12.9.1)
replace_library(cublasLt "cublasLt.h" 13.1.0 12.9.1)
replace_library(cufft "cufft.h cufftXt.h" 12.0.0 11.4.1)
replace_library(curand "curand.h" 10.4.0)
replace_library(cusolver "cusolverDn.h cusolverSp.h cusolverRf.h cusolverSp_LOWLEVEL_PREVIEW.h" 12.0.4 11.7.5)
replace_library(cusparse "cusparse.h" 12.6.3)
set(cudnn_version 9.17.0)
replace_library(cudnn "cudnn.h" ${cudnn_version})
# Programs may link to cuDNN's parts, and Python packages load them all.
foreach(part graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled)
  name_library(cudnn_${part} cudnn ${cudnn_version})
endforeach()

if(NOT WIN32)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  find_library(onednn_LIBRARY dnnl REQUIRED)
  add_library(anywarp-onednn SHARED ../cudnn/onednn/convolve.cpp)
  target_link_libraries(anywarp-onednn PRIVATE anywarp-maths "${onednn_LIBRARY}" OpenMP::OpenMP_CXX)
  ship_maths_library(anywarp-onednn)
endif()

# Joe and Kuo's numbers for Sobol sequences come from SciPy's copy, a zip file of two arrays.
file(GLOB site_packages "${ANYWARP_MATHS_ROOT}/lib/python3*/site-packages" /usr/lib/python3/dist-packages)
find_file(ANYWARP_SOBOL_NUMBERS _sobol_direction_numbers.npz HINTS ${site_packages} PATH_SUFFIXES scipy/stats REQUIRED)
file(ARCHIVE_EXTRACT INPUT "${ANYWARP_SOBOL_NUMBERS}" DESTINATION "${CMAKE_CURRENT_BINARY_DIR}/sobol")
set_source_files_properties("${PROJECT_SOURCE_DIR}/src/libs/curand/sobol.cpp" PROPERTIES COMPILE_DEFINITIONS
                            "ANYWARP_SOBOL_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}/sobol\"")

anywarp_embed_ptx(maths_modules.inc ${modules})
target_sources(anywarp-maths PRIVATE maths_modules.inc)

set(ANYWARP_MATHS_NAMES ${names} CACHE INTERNAL "The maths libraries that are replaced")
list(JOIN sonames "," sonames)
add_library(anywarp_maths_names INTERFACE)
target_compile_definitions(anywarp_maths_names INTERFACE "ANYWARP_MATHS_LIBRARIES=${sonames}")

# What an installation has beside the code, and the packages that are made of it.

install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION share/doc/anywarp)
install(DIRECTORY ../docs DESTINATION share/doc/anywarp)

install(DIRECTORY "${PROJECT_BINARY_DIR}/packages/licences" DESTINATION share/doc/anywarp OPTIONAL)

if(WIN32)
  set(CPACK_GENERATOR ZIP)
else()
  install(FILES anywarp.1 DESTINATION share/man/man1)
  install(FILES anywarp.bash DESTINATION share/bash-completion/completions RENAME anywarp)
  # Its soname changes from one system to the next.
  install(IMPORTED_RUNTIME_ARTIFACTS fmt::fmt LIBRARY DESTINATION lib/anywarp)
endif()

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs unmodified CUDA programs on any Vulkan GPU, or on the CPU")
set(CPACK_PACKAGE_DESCRIPTION "A drop-in CUDA driver, with its own cuBLAS, cuDNN, cuFFT, cuRAND, cuSOLVER and cuSPARSE.")
set(CPACK_PACKAGE_CONTACT "The anywarp project")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_FILE_NAME "anywarp-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Placeholders there stand for the compilers that the wrappers find at run time.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${PROJECT_BINARY_DIR}/src/libs/compilers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libvulkan1, mesa-vulkan-drivers | vulkan-icd")
include(CPack)

if(NOT ANYWARP_CPU)
  return()
endif()

# LLVM's package accepts only its own version, so the newest installed is found by its folder.
file(GLOB llvm_folders /usr/lib/llvm-*)
list(SORT llvm_folders COMPARE NATURAL ORDER DESCENDING)
if(WIN32)
  # The build machine's headers of the C API serve.
  find_path(llvm_c_INCLUDE_DIR llvm-c/LLJIT.h HINTS ${llvm_folders} PATH_SUFFIXES include REQUIRED)
  file(GLOB headers "${llvm_c_INCLUDE_DIR}/llvm-c/*.h")
  anywarp_late_import(llvm LLVM-C.dll "LLVM[A-Z][A-Za-z0-9]+" ${headers} EXTRA LLVMIsAConstantInt LLVMInitializeX86Target
                      LLVMInitializeX86TargetInfo LLVMInitializeX86TargetMC LLVMInitializeX86AsmPrinter)
  anywarp_library(llvm anywarp_passes import_llvm)
  target_include_directories(anywarp_llvm SYSTEM PRIVATE "${llvm_c_INCLUDE_DIR}")
  target_compile_definitions(anywarp_llvm PRIVATE ANYWARP_LLVM_C_ONLY LLVM_BUILD_STATIC)
  return()
endif()

find_package(LLVM CONFIG REQUIRED HINTS ${llvm_folders})
if(LLVM_VERSION_MAJOR LESS 19)
  message(FATAL_ERROR "The CPU device needs LLVM 19 or later, and ${LLVM_DIR} holds ${LLVM_VERSION}. "
                      "Set LLVM_DIR, or turn ANYWARP_CPU off.")
endif()

anywarp_library(llvm anywarp_passes)
target_include_directories(anywarp_llvm SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})

# Linked statically, LLVM starts three times as fast, and cannot clash with another copy in the program.
llvm_map_components_to_libnames(llvm_libraries orcjit nativecodegen)
target_link_libraries(anywarp_llvm PRIVATE ${llvm_libraries})

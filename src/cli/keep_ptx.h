#pragma once

#include "cli/audit/text.h"

// How NVIDIA's assemblers are made to keep the PTX in their cubins. The audit library has no libc.

namespace anywarp::cli {

// ptxas takes each option by a short name after one dash, or a long one after two.
inline bool keeps_ptx(const char* option) {
  if (const char* passed_on = after(option, "-Xptxas=")) option = passed_on;
  return equal(option, "-lineinfo") || equal(option, "--generate-line-info") || equal(option, "-g") ||
         equal(option, "--device-debug");
}

inline bool drops_ptx(const char* option) {
  return equal(option, "-suppress-debug-info") || equal(option, "--suppress-debug-info");
}

// ptxas-blackwell is Triton's. nvlink holds a ptxas for link-time optimisation.
inline bool may_assemble(const char* program) {
  return equal(program, "ptxas") || equal(program, "ptxas-blackwell") || equal(program, "nvlink");
}

// Takes a program that may assemble, and its arguments, which end with null. Those that drop the PTX are to
// be left out, and this option added, unless it is empty. Null if the program assembles nothing.
inline const char* option_for_ptx(const char* program, const char* const* arguments) {
  const bool is_linker = equal(program, "nvlink");
  bool is_kept = false;
  bool assembles = !is_linker;
  for (; *arguments != nullptr; ++arguments) {
    assembles = assembles || equal(*arguments, "-dlto");
    is_kept = is_kept || keeps_ptx(*arguments);
  }
  return !assembles ? nullptr : is_kept ? "" : is_linker ? "-Xptxas=-lineinfo" : "-lineinfo";
}

}  // namespace anywarp::cli

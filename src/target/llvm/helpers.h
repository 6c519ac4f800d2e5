#pragma once

#include <span>

namespace anywarp::llvm_target {

struct Helper {
  const char* name;
  void* function;
};

// What LLVM's code calls where the processor has no instruction. Windows's C libraries have another calling
// convention, and an inexact fma.
std::span<const Helper> helpers();

}  // namespace anywarp::llvm_target

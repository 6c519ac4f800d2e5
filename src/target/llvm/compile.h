#pragma once

#include <string>

#include "ir/function.h"

namespace anywarp::llvm_target {

// A processor, in LLVM's terms. With no features given, it has those that its name implies.
struct Host {
  std::string cpu;
  std::string features;
};

// Throws Error(NotFound) where LLVM is loaded at run time, and is missing or too old.
Host this_host();

enum class Output { Ir, LlvmIr, Assembly, Object };

// Compiles what compiler::prepare gives into a function that runs one block; see abi.h.
// `lanes` forces the width of a gang, for tests.
std::string compile(ir::Function function, const Host& host, Output output, unsigned lanes = 0);

}  // namespace anywarp::llvm_target

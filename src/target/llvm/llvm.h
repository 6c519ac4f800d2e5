#pragma once

#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>

#include <memory>
#include <string>
#include <type_traits>

namespace anywarp::llvm_target {

// Owns an object of LLVM's C API.
template <auto dispose, typename Handle>
auto own(Handle handle) {
  return std::unique_ptr<std::remove_pointer_t<Handle>, decltype([](Handle owned) { dispose(owned); })>(
      handle);
}

// Readies LLVM for this kind of processor. Any thread may call it, any number of times.
void initialize_llvm();

// The major version. On Windows it need not be that of the headers.
unsigned llvm_version();

// A new machine that makes ELF objects for this kind of processor.
LLVMTargetMachineRef create_machine(const std::string& cpu, const std::string& features);

// Throws Error if LLVM has reported one.
void check(LLVMErrorRef error);

}  // namespace anywarp::llvm_target

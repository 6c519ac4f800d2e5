#include "target/llvm/llvm.h"

#include <llvm-c/Core.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>

#include <array>

#include "support/error.h"

namespace anywarp::llvm_target {

unsigned llvm_version() {
  unsigned major = 0;
  LLVMGetVersion(&major, nullptr, nullptr);
  return major;
}

void initialize_llvm() {
  static const bool failed = [] {
    // These options reach only our own copy of LLVM. Its schedulers take most of the time on a large kernel,
    // and gain nothing on processors that reorder instructions themselves.
    // The last two keep the pass that prepares for instruction selection from taking quadratic time.
    constexpr std::array options = {"anywarp", "-enable-misched=false", "-disable-post-ra",
                                    "-cgpp-huge-func=0", "-cgp-max-address-users-to-scan=8"};
    LLVMParseCommandLineOptions(options.size(), options.data(), nullptr);
    return LLVMInitializeNativeTarget() != 0 || LLVMInitializeNativeAsmPrinter() != 0;
  }();
  ANYWARP_ASSERT(!failed);
}

LLVMTargetMachineRef create_machine(const std::string& cpu, const std::string& features) {
#ifdef __x86_64__
  const std::string triple = "x86_64-pc-linux-gnu";
#else
  const std::string triple = own<LLVMDisposeMessage>(LLVMGetDefaultTargetTriple()).get();
#endif
  return LLVMCreateTargetMachine(LLVMGetFirstTarget(), triple.c_str(), cpu.c_str(), features.c_str(),
                                 LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
}

void check(LLVMErrorRef error) {
  if (error == nullptr) return;
  fail(ErrorKind::System, "LLVM failed: {}", own<LLVMDisposeErrorMessage>(LLVMGetErrorMessage(error)).get());
}

}  // namespace anywarp::llvm_target

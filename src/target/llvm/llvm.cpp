#include "target/llvm/llvm.h"

#include <llvm-c/Support.h>
#include <llvm-c/Target.h>

#include <array>

#include "support/error.h"

namespace anywarp::llvm_target {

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

void check(LLVMErrorRef error) {
  if (error == nullptr) return;
  fail(ErrorKind::System, "LLVM failed: {}", own<LLVMDisposeErrorMessage>(LLVMGetErrorMessage(error)).get());
}

}  // namespace anywarp::llvm_target

#include "target/llvm/absent_host.h"

// LLVM's C API has no way to ask about a processor.
#ifndef ANYWARP_LLVM_C_ONLY
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/TargetParser/X86TargetParser.h>
#endif

#include "support/error.h"

namespace anywarp::llvm_target {

Host absent_host(Host described) {
#ifdef ANYWARP_LLVM_C_ONLY
  if (described.cpu == this_host().cpu && !described.features.empty()) return described;
  fail(ErrorKind::Unsupported, "this build makes code for its own processor alone. Use --device cpu.");
#else
  if (llvm::X86::parseArchX86(described.cpu, /*Only64Bit=*/true) == llvm::X86::CK_None) {
    fail(ErrorKind::InvalidValue,
         "LLVM knows no x86-64 processor \"{}\". Use a name that `clang -march` takes.", described.cpu);
  }
  if (!described.features.empty()) return described;
  llvm::SmallVector<llvm::StringRef> features;
  llvm::X86::getFeaturesForCPU(described.cpu, features);
  for (const llvm::StringRef feature : features) {
    described.features += (described.features.empty() ? "+" : ",+") + feature.str();
  }
  return described;
#endif
}

}  // namespace anywarp::llvm_target

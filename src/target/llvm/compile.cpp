#include "target/llvm/compile.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/TargetMachine.h>

#include <algorithm>
#include <array>

#include "ir/text.h"
#include "passes/run_pass.h"
#include "support/error.h"
#include "support/settings.h"
#include "target/llvm/emitter.h"
#include "target/llvm/llvm.h"

namespace anywarp::llvm_target {
namespace {

std::string take(char* message) { return own<LLVMDisposeMessage>(message).get(); }

Vectors vectors_of(const Host& host) {
  const std::vector<std::string> features = split_list(host.features);
  const auto has = [&](std::string_view feature) { return std::ranges::count(features, feature) != 0; };
  if (has("+avx512bw")) return {512, 32, true, true};
  if (has("+avx2")) return {256, 16};
  return has("+neon") ? Vectors{128, 32, false} : Vectors{128, 16};
}

}  // namespace

Host this_host() {
  if (llvm_version() < 19) fail(ErrorKind::NotFound, "LLVM {} is too old", llvm_version());
  return {take(LLVMGetHostCPUName()), take(LLVMGetHostCPUFeatures())};
}

std::string compile(ir::Function function, const Host& host, Output output, unsigned lanes) {
  const Vectors vectors = vectors_of(host);
  const bool prefetches = function.block.y > 1 && passes::is_enabled("prefetch");
  const Needs needs = legalize(function, vectors, lanes);
  if (output == Output::Ir) return ir::to_text(function);

  initialize_llvm();
  std::string features = host.features;
  // Where gathers are slow, they are about as slow as the loads that LLVM would use instead, and far shorter.
  if (vectors.bits > 128) features += ",+fast-gather";
  const auto machine = own<LLVMDisposeTargetMachine>(create_machine(host.cpu, features));
  const auto context = own<LLVMContextDispose>(LLVMContextCreate());
  const auto module =
      own<LLVMDisposeModule>(LLVMModuleCreateWithNameInContext(function.name.c_str(), context.get()));
  LLVMSetTarget(module.get(), take(LLVMGetTargetMachineTriple(machine.get())).c_str());
  LLVMSetModuleDataLayout(module.get(),
                          own<LLVMDisposeTargetData>(LLVMCreateTargetDataLayout(machine.get())).get());

  // No optimiser runs on the module. Ours and nvcc's have left it little to do, and it undoes the masks'
  // form.
  Emitter(function, vectors, prefetches, module.get()).run(needs);
  char* message = nullptr;
  if (settings().has_debug("validate")) {
    const bool is_broken = LLVMVerifyModule(module.get(), LLVMReturnStatusAction, &message) != 0;
    const std::string problems = take(message);
    if (is_broken) ANYWARP_UNREACHABLE(problems.c_str());
  }
  if (output == Output::LlvmIr) return take(LLVMPrintModuleToString(module.get()));

  LLVMMemoryBufferRef buffer = nullptr;
  const LLVMCodeGenFileType kind = output == Output::Assembly ? LLVMAssemblyFile : LLVMObjectFile;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module.get(), kind, &message, &buffer) != 0) {
    fail(ErrorKind::System, "LLVM cannot compile kernel {}: {}", function.name, take(message));
  }
  const auto code = own<LLVMDisposeMemoryBuffer>(buffer);
  return {LLVMGetBufferStart(code.get()), LLVMGetBufferSize(code.get())};
}

}  // namespace anywarp::llvm_target

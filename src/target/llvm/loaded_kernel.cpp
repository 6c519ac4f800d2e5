#include "target/llvm/loaded_kernel.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>

#include <chrono>
#include <cstring>
#include <vector>

#include "ir/attributes.h"
#include "support/bits.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/float_modes.h"
#include "support/os/faults.h"
#include "support/os/memory.h"
#include "support/os/process.h"
#include "target/llvm/add_floats.h"
#include "target/llvm/helpers.h"
#include "target/llvm/llvm.h"

namespace anywarp::llvm_target {
namespace {

// A thread's memory for the block that it runs. Empty addresses on each side catch a wild index into shared
// or local memory.
struct Scratch {
  static constexpr size_t guard_bytes = 64 << 20;

  std::byte* start = nullptr;
  size_t bytes = 0;

  void release() noexcept {
    if (start != nullptr) os::release_address_space(start - guard_bytes, bytes + 2 * guard_bytes);
    *this = {};
  }
};

ANYWARP_KERNEL_ABI uint64_t read_clock() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::byte* scratch_of_this_thread(size_t bytes) {
  thread_local constinit Scratch* kept = nullptr;
  if (kept == nullptr) {
    kept = new Scratch;
    os::at_thread_exit([own = kept] {
      if (kept == own) kept = nullptr;
      own->release();
      delete own;
    });
  }
  Scratch& scratch = *kept;
  if (scratch.bytes < bytes) {
    scratch.release();
    auto* const start = static_cast<std::byte*>(os::reserve_address_space(bytes + 2 * Scratch::guard_bytes));
    os::commit_pages(start + Scratch::guard_bytes, bytes);
    scratch = {start + Scratch::guard_bytes, bytes};
  }
  return scratch.start;
}

}  // namespace

void LoadedKernel::Unload::operator()(LLVMOrcOpaqueLLJIT* jit) const {
  LLVMConsumeError(LLVMOrcDisposeLLJIT(jit));
}

LoadedKernel::LoadedKernel(std::string_view object) {
  initialize_llvm();
  // Told of an ELF machine, LLVM takes the linker that keeps an object's sections together.
  const LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
  LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(
      builder, LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(create_machine("", "")));
  LLVMOrcLLJITRef jit = nullptr;
  check(LLVMOrcCreateLLJIT(&jit, builder));
  jit_.reset(jit);

  const LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(jit);
  std::vector<LLVMOrcCSymbolMapPair> symbols;
  for (const Helper& helper : helpers()) {
    symbols.push_back(
        {LLVMOrcLLJITMangleAndIntern(jit, helper.name),
         {reinterpret_cast<uint64_t>(helper.function), {LLVMJITSymbolGenericFlagsExported, 0}}});
  }
  check(LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(symbols.data(), symbols.size())));
  check(LLVMOrcLLJITAddObjectFile(
      jit, library, LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "")));

  const auto find = [&](const char* symbol) {
    LLVMOrcExecutorAddress address = 0;
    check(LLVMOrcLLJITLookup(jit, &address, symbol));
    return address;
  };
  function_ = reinterpret_cast<BlockFunction>(find(function_symbol));
  std::memcpy(&needs_, reinterpret_cast<const void*>(find(needs_symbol)), sizeof needs_);
}

void LoadedKernel::run(std::string_view name, Launch& launch, uint64_t begin, uint64_t end) const {
  const size_t shared_bytes =
      align_up(size_t{needs_.shared_bytes} + launch.dynamic_shared_bytes, scratch_alignment);
  std::byte* const shared =
      scratch_of_this_thread(2 * scratch_margin + shared_bytes + needs_.local_bytes) + scratch_margin;
  const FloatModes modes(needs_.zero_denormals);
  uint32_t outcome = 0;
  const std::optional<uint64_t> fault =
      os::catch_fault([&] { outcome = run_blocks(launch, shared, shared + shared_bytes, begin, end); });
  if (!fault && outcome == 0) return;
  launch.has_failed = true;
  if (fault) fail_at_address(name, *fault);
  fail(ErrorKind::Trap, "kernel {} {}", demangle(name), ir::describe(ir::TrapCause{outcome - 1}));
}

uint32_t LoadedKernel::run_blocks(const Launch& launch, std::byte* shared, std::byte* local, uint64_t begin,
                                  uint64_t end) const {
  const Dim3 grid = launch.grid;
  const uint64_t row = begin / grid.x;
  BlockPlace place{{static_cast<uint32_t>(begin % grid.x), static_cast<uint32_t>(row % grid.y),
                    static_cast<uint32_t>(row / grid.y)},
                   grid,
                   read_clock,
                   add_floats,
                   &launch.has_failed};
  for (uint64_t block = begin; block < end; ++block) {
    if (const uint32_t outcome = function_(launch.arguments, shared, local, &place)) return outcome;
    if (++place.id.x < grid.x) continue;
    place.id.x = 0;
    if (++place.id.y < grid.y) continue;
    place.id.y = 0;
    ++place.id.z;
  }
  return 0;
}

}  // namespace anywarp::llvm_target

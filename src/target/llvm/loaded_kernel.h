#pragma once

#include <memory>
#include <string_view>

#include "target/llvm/abi.h"

struct LLVMOrcOpaqueLLJIT;

namespace anywarp::llvm_target {

// An object file from `compile`, linked into this process for as long as this lives.
class LoadedKernel {
 public:
  explicit LoadedKernel(std::string_view object);

  // Whether a block may wait for an earlier one, so that the next block to start should always be the lowest.
  bool waits_for_blocks() const { return needs_.waits_for_blocks; }

  struct Launch {
    const std::byte* arguments;
    Dim3 grid;
    uint32_t dynamic_shared_bytes = 0;
    std::atomic<bool> has_failed = false;
  };

  // Runs blocks [begin, end) of the grid on this thread, x fastest. Throws Error at the first that traps or
  // faults, and the launch's blocks on other threads then stop waiting.
  void run(std::string_view name, Launch& launch, uint64_t begin, uint64_t end) const;

 private:
  struct Unload {
    void operator()(LLVMOrcOpaqueLLJIT* jit) const;
  };

  uint32_t run_blocks(const Launch& launch, std::byte* shared, std::byte* local, uint64_t begin,
                      uint64_t end) const;

  std::unique_ptr<LLVMOrcOpaqueLLJIT, Unload> jit_;
  BlockFunction function_ = nullptr;
  Needs needs_;
};

}  // namespace anywarp::llvm_target

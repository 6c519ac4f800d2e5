#pragma once

#include <atomic>
#include <cstddef>
#include <span>

#include "ir/function.h"
#include "support/error.h"

namespace anywarp::ir {

// Checks a launch's accesses more closely than the interpreter can.
class Inspector {
 public:
  // Empty if global memory may be used there. Otherwise it goes on from "which is".
  virtual std::string problem_with(uint64_t address, uint32_t bytes) const = 0;
  // Throws the Error for a bad access of any space.
  virtual void report(ErrorKind kind, const std::array<uint32_t, 3>& block, uint32_t thread,
                      std::string_view problem, uint32_t site) const = 0;

 protected:
  ~Inspector() = default;
};

struct Interpretation {
  Dim3 grid;
  std::span<const std::byte> arguments;
  uint32_t dynamic_shared_bytes = 0;
  unsigned lanes = 32;  // Threads that run in lock-step, 1 to 64.
  uint64_t seed = 0;    // Picks the order in which subgroups take turns, and what undefined values are.
  uint64_t loop_limit = UINT64_MAX;  // How often the subgroups of one block may restart a loop.
  bool needs_full_barriers = false;  // Whether even a thread that has exited may not miss one, as in Vulkan.
  // Once set, blocks end where they are: they may be waiting for one that has failed on another thread.
  const std::atomic<bool>* has_failed = nullptr;
  const Inspector* inspector = nullptr;
};

// Runs blocks [begin, end) of the grid, counted with x fastest. Global addresses are host pointers.
// Takes valid IR after any pass. Throws Error for a trap, a misaligned access, one outside shared, local or
// parameter space, a barrier that not all threads reach, and whatever else the opcode table rules out.
void interpret(const Function& function, const Interpretation& launch, uint64_t begin, uint64_t end);

}  // namespace anywarp::ir

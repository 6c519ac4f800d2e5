#pragma once

#include <cstddef>
#include <random>
#include <span>
#include <vector>

#include "ir/interpreter.h"

namespace anywarp::ir::interpreter {

// The address spaces as one block sees them.
class Memory {
 public:
  Memory(const Function& function, const Interpretation& launch);

  // Fills shared and local memory with garbage.
  void scramble(std::mt19937_64& random);

  // Where `bytes` at `address` lie for a thread of the block. Throws Error unless they lie in the space, and
  // are aligned to their size or the access is `unaligned`.
  std::byte* locate(const Instruction& access, Space space, uint64_t address, uint32_t bytes,
                    uint32_t thread);

 private:
  // Words, so that an aligned offset is aligned for the host's atomics.
  using Words = std::vector<uint64_t>;

  const Inspector* inspector_;
  uint32_t shared_bytes_;
  uint32_t local_bytes_;
  uint32_t parameter_bytes_;
  uint32_t local_words_;
  Words shared_;
  Words local_;
  Words parameters_;
};

// Each of these accesses one value, as one atomic operation of the host.
uint64_t read_value(std::byte* place, Type type, Order order);
void write_value(std::byte* place, Type type, Order order, uint64_t bits);
// Returns the old value. See evaluate_atomic.
uint64_t update_value(std::byte* place, Type type, Attributes attributes, uint64_t operand, uint64_t desired);

}  // namespace anywarp::ir::interpreter

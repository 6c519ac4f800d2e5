#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "support/dim3.h"

// Kernels are the same code on every system, so on Windows too they call and are called as on Linux.
#ifdef __x86_64__
#define ANYWARP_KERNEL_ABI __attribute__((sysv_abi))
#else
#define ANYWARP_KERNEL_ABI
#endif

namespace anywarp::llvm_target {

struct BlockPlace {
  Dim3 id;
  Dim3 grid;
  uint64_t(ANYWARP_KERNEL_ABI* read_clock)();
  void(ANYWARP_KERNEL_ABI* add_floats)(float* places, float* values, uint32_t count);
  const std::atomic<bool>* is_abandoned;  // Whether another block has failed.
};

// Runs one block, and returns 0, or 1 plus the cause of a trap.
using BlockFunction = uint32_t(ANYWARP_KERNEL_ABI*)(const std::byte* arguments, std::byte* shared,
                                                    std::byte* local, const BlockPlace* place);

struct Needs {
  uint32_t shared_bytes = 0;
  uint32_t local_bytes = 0;  // For the whole block.
  bool waits_for_blocks = false;
  bool zero_denormals = false;  // x86's mode that takes denormal operands for zero.
  uint16_t padding = 0;
};

// The symbols of a compiled kernel.
inline constexpr const char* function_symbol = "anywarp_block";
inline constexpr const char* needs_symbol = "anywarp_needs";

// Shared and local memory start at this alignment. The code does not mask its reads of them, so that many
// bytes before and after each must be readable and writable too.
inline constexpr size_t scratch_alignment = 64;
inline constexpr size_t scratch_margin = 16 << 10;

}  // namespace anywarp::llvm_target

#pragma once

#include <cstdint>

#include "ir/type.h"

namespace anywarp::ir {

enum class Rounding : uint8_t { Nearest, Zero, Down, Up };

// Global and generic addresses are CUDA pointers; constant memory is global memory read as invariant.
// The other addresses are offsets: into the block's shared memory, the thread's local memory, and the
// launch's argument buffer, which is read-only.
enum class Space : uint8_t { Global, Shared, Local, Parameter, Generic };

constexpr Type address_type(Space space) {
  return space == Space::Global || space == Space::Generic ? i64 : i32;
}

// Where offset 0 of shared, local or parameter space lies among generic addresses. The upper word names
// the space, and no host pointer has such an upper word.
constexpr uint64_t generic_base(Space space) {
  return (uint64_t{0x0100'0000} + static_cast<uint64_t>(space)) << 32;
}

// Volatile accesses are Relaxed at System scope.
enum class Order : uint8_t { Plain, Relaxed, Acquire, Release, AcquireRelease, Sequential };

enum class Scope : uint8_t { Block, Device, System };

// Add is also the float sum. Increment and Decrement wrap at their operand, as PTX's inc and dec do.
enum class AtomicOp : uint8_t {
  Add,
  MinS,
  MinU,
  MaxS,
  MaxU,
  And,
  Or,
  Xor,
  Increment,
  Decrement,
  Exchange,
  CompareExchange,
};

inline constexpr uint32_t warp_size = 32;

enum class TrapCause : uint32_t { Instruction, UnpairedLanes };

// The end of a sentence that starts with the kernel's name.
constexpr const char* describe(TrapCause cause) {
  return cause == TrapCause::Instruction
             ? "ran a trap instruction."
             : "has lanes of a warp that meet at different warp operations, and is too large to be scheduled "
               "for that by default. Run it with ANYWARP_DEBUG=schedule-warps.";
}

// An instruction leaves at their defaults the attributes that its form does not read.
struct Attributes {
  Rounding rounding = Rounding::Nearest;
  bool flush = false;  // PTX's .ftz: denormal operands and results become zeros of the same sign.
  Space space = Space::Global;
  Order order = Order::Plain;
  Scope scope = Scope::Block;
  AtomicOp atomic = AtomicOp::Add;
  bool invariant = false;  // Nothing writes the loaded memory while the kernel runs.
  bool unaligned = false;  // A plain access has any address, and any number of values.
  bool likely = false;     // An `if` nearly always runs its first region.
  // Of an access, for the device "memcheck" alone: where its PTX is, as ptx::LinkedModule numbers that.
  uint32_t site = 0;

  bool operator==(const Attributes&) const = default;
};

}  // namespace anywarp::ir

#pragma once

#include <algorithm>

#include "ir/builder.h"
#include "target/spirv/description.h"
#include "target/spirv/interface.h"

// This target's own passes, a file each. All take scalar SSA form; legalize.cpp gives their order.
namespace anywarp::spirv {

// Appends a load of the field of LaunchHeader at that offset.
inline ir::Value load_header(ir::Builder& builder, const Interface& kernel, ir::Type type, size_t field) {
  return builder.load(type, builder.constant(ir::i32, kernel.header_offset + field),
                      {.space = ir::Space::Parameter});
}

inline ir::Value counter_address(ir::Builder& builder, const Interface& kernel, size_t field) {
  return builder.apply_constant(
      ir::Op::Add, load_header(builder, kernel, ir::i64, offsetof(LaunchHeader, counters)), field);
}

// Appends the store that tells the host of a fault.
void report_fault(ir::Builder& builder, const Interface& kernel, Fault fault);

// Turns the address of every global access from a CUDA pointer into a device address.
void translate_pointers(ir::Function& function, const Description& device, Variant variant,
                        Interface& kernel);

// Turns `trap` into a report and `exit`. That stops no other thread, so in a kernel that may report a fault,
// blocks that wait for memory to change look for one now and then.
void lower_traps(ir::Function& function, const Interface& kernel);

// For tests on a real GPU: a thread that goes round one loop two million times traps.
void bound_loops(ir::Function& function, const Interface& kernel);

// Takes the grid's size and the block's place in it from the header. A kernel that waits for other blocks
// draws its place as a ticket, so that all earlier blocks have started.
void lower_launch(ir::Function& function, Interface& kernel);

// Folds a block that exceeds the device's limit on an axis into one that fits.
void fit_block(ir::Function& function, const Description& device, const Interface& kernel);

// Whether the kernel has 64-bit atomics on shared memory, and the device has none there.
bool must_spill_all(const ir::Function& function, const Description& device);

// Sends to the spill area the accesses to shared memory that lie past what the device has, or all if it must.
void spill_shared_memory(ir::Function& function, const Description& device, Interface& kernel);

// Whether it is an ordered load or store of 16 bytes of global memory. CUB's look-back passes a flag and a
// sum in one, and counts on its not tearing. Vulkan has no such atomic, but GPUs move the bytes together.
bool is_wide_and_ordered(const ir::Function& function, const ir::Instruction& access);

// For a driver that does not: makes all such accesses take turns, through one lock.
void lock_wide_accesses(ir::Function& function, Interface& kernel);

// For a device without 64-bit atomics on global memory: makes them take turns with each other, and with the
// kernel's ordered accesses of that size, through the same lock.
void lock_64_bit_atomics(ir::Function& function, const Description& device, Interface& kernel);

// Appends what an atomic stores, given what it found.
ir::Value atomic_result(ir::Builder& builder, const ir::Instruction& atomic, ir::Value old);

// Afterwards `clock` counts the device's ticks. Where the device has no clock, each thread counts its own
// readings, which ends a timed wait but measures nothing.
void lower_clocks(ir::Function& function, const Description& device, const Interface& kernel);

// Leaves only the accesses that the device has. Narrow values travel in whole words, and missing atomics
// become compare-exchange loops. Afterwards an access of several values is of 32 or 64 bits each, and Plain
// unless it is_wide_and_ordered.
void legalize_accesses(ir::Function& function, const Description& device);

// The size of the elements of shared memory on a device that allows only one view of it: 4 or 8 bytes.
unsigned shared_unit_bytes(const ir::Function& function);

// Makes every thread of the block reach every barrier. Those that have exited, or gone another way, stay
// alive and idle. Leaves alone a function whose barriers are uniform already.
void predicate_exits(ir::Function& function);

// Replaces barrier_sum, which every thread must reach, by barriers and a counter in shared memory.
void lower_barrier_sums(ir::Function& function);
inline constexpr uint32_t barrier_counter_bytes = 32;

// Makes up for what Vulkan's float instructions lack even after passes::expand_math. Afterwards the only
// operations on f16 are the conversions that the device does exactly.
void expand_floats(ir::Function& function, const Description& device);

// Packs the parameters that are read into push constants, and reads from the argument buffer those that do
// not fit or have a computed address. Needs simplified code.
void place_arguments(ir::Function& function, const Description& device, Interface& kernel);

// Moves i8 and i16 arithmetic to i32, and expands what Vulkan has only for 32 bits or for positive numbers.
void expand_integers(ir::Function& function, const Description& device);

enum class Jumps : uint8_t {
  // What SPIR-V allows: no `block`; a `break` leaves the innermost `if` or the innermost loop; a loop's only
  // `continue` ends its region.
  Structured,
  // Also, the only `exit` ends the function, and a loop that holds a barrier is left only at its end:
  //   if c { break } else { break LOOP }; continue
  SingleExit,
};

void reduce_jumps(ir::Function& function, Jumps form);

// Refuses structured code that is nested more deeply than the driver can follow.
void check_nesting(const ir::Function& function, const Description& device);

// Turns (a + b) + constant into (a + constant) + b where the sum is rotated, as in most hashes. Mesa would
// spread the left shift over the first form, which adds a sum and keeps the shifts from joining.
void guard_rotations(ir::Function& function);

// Offers each lanewise instruction to `expand`, which gives its replacement or no value.
template <typename Expand>
void expand_lanewise(ir::Function& function, const Expand& expand) {
  ir::rewrite(function, [&](ir::Builder& builder, const ir::Instruction& instruction) {
    const ir::Value result = ir::is_lanewise(instruction.op) ? expand(builder, instruction) : ir::Value{};
    return result ? std::optional(ir::Values{result}) : std::nullopt;
  });
}

// The offset of a load from parameter space, if it is a constant.
inline std::optional<uint64_t> parameter_offset(const ir::Function& function,
                                                const ir::Instruction& instruction) {
  if (instruction.op != ir::Op::Load || instruction.attributes.space != ir::Space::Parameter) return {};
  return function.constant_bits(instruction.operands[0]);
}

// The same for one of its results.
inline std::optional<uint64_t> parameter_offset(const ir::Function& function, const ir::Instruction& load,
                                                ir::Value result) {
  const auto offset = parameter_offset(function, load);
  if (!offset) return {};
  return *offset +
         function.type(result).bytes() * (std::ranges::find(load.results, result) - load.results.begin());
}

}  // namespace anywarp::spirv

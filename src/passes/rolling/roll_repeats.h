#pragma once

#include "ir/function.h"

namespace anywarp::passes {

// Where a loop keeps values that differ from round to round. Selects take time for each of them in every
// round. Arrays in local memory do not, but only a CPU indexes them cheaply.
enum class RoundValues : uint8_t { InRegisters, InArrays };

// Turns straight code that repeats itself back into loops, so that a kernel which nvcc has unrolled far takes
// less time to compile. Every thread does the same operations in the same order as before.
// Needs simplified scalar SSA form, without member masks. Run simplify afterwards.
void roll_repeats(ir::Function& function, RoundValues kept);

// The same, between two runs of simplify, if the kernel is so large that it is worth the cost in run time.
// The target will make that many copies of the code.
void roll_if_slow(ir::Function& function, RoundValues kept, unsigned copies = 1);

}  // namespace anywarp::passes

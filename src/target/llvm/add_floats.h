#pragma once

#include <cstdint>

#include "target/llvm/abi.h"

namespace anywarp::llvm_target {

inline constexpr unsigned add_floats_margin = 3;

// Adds each of `count` values, at most 32, to its own of the adjacent floats at `places`, as PTX's
// atom.add.f32 does, and leaves in `values` what was there before. The margin's floats on each side of
// `values` are overwritten.
ANYWARP_KERNEL_ABI void add_floats(float* places, float* values, uint32_t count);

}  // namespace anywarp::llvm_target

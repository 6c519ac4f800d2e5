#pragma once

#include <set>

#include "ir/builder.h"

namespace anywarp::passes {

// Appends `code` in a form in which no thread waits for another inside it. In each round of a loop, every
// thread runs until it would have to wait: at a barrier, at a warp operation whose members are not all there,
// or after a few turns of a loop in `polling`. The whole block then settles who can go on.
// Every thread of the block that has not exited must reach `code`, which must hold no jump out of it.
// If the lanes of a warp only ever stop together, warp operations need not wait, and little is kept in
// variables. Returns those that keep a thread's values from one round to the next.
std::set<uint32_t> run_in_rounds(ir::Builder& builder, std::vector<ir::Instruction> code,
                                 const std::set<ir::Label>& polling, bool stops_whole_warps);

}  // namespace anywarp::passes

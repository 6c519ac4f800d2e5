#pragma once

#include "ir/function.h"

namespace anywarp::passes {

// Where a thread reads or writes adjacent places, and the next thread's lie further on, makes one unaligned
// access of up to 16 bytes. A gang can then move each thread's piece whole and transpose, in place of a
// gather for each value. Values narrower than a word travel in words. Needs gangs and SSA form, and finds
// most after split_addresses. Run simplify afterwards.
void merge_accesses(ir::Function& function);

}  // namespace anywarp::passes

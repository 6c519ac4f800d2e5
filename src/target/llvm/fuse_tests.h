#pragma once

#include "ir/function.h"

namespace anywarp::llvm_target {

// Where several likely branches follow closely on one another, tests all their conditions first. The usual
// path through them is then one stretch of straight code, and a copy of the old code takes the other cases.
// Needs SSA form. Run simplify afterwards.
void fuse_tests(ir::Function& function);

}  // namespace anywarp::llvm_target

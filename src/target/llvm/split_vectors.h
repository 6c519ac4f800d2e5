#pragma once

#include "ir/function.h"
#include "target/llvm/legalize.h"

namespace anywarp::llvm_target {

// Reorders straight code on vectors of several registers, where its values would not fit: all of it runs for
// the first register's lanes, then for the next. LLVM would finish each instruction before it starts another.
// Needs SSA form.
void split_vectors(ir::Function& function, const Vectors& vectors);

}  // namespace anywarp::llvm_target

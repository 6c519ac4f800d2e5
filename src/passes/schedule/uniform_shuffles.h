#pragma once

#include "ir/function.h"

namespace anywarp::passes {

// Replaces each shuffle of a value that the whole warp agrees on by that value. Programs shuffle so to tell
// NVIDIA's compiler that a value is uniform, which hides from us that the block agrees on it too.
// Needs SSA form, and that no warp operation pairs with another.
void drop_uniform_shuffles(ir::Function& function);

}  // namespace anywarp::passes

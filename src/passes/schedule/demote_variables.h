#pragma once

#include <set>

#include "ir/function.h"

namespace anywarp::passes {

// Gives each of these variables a place in local memory, and makes its reads and writes accesses.
void demote_variables(ir::Function& function, const std::set<uint32_t>& variables);

}  // namespace anywarp::passes

#pragma once

#include "ir/function.h"

namespace anywarp::passes {

// Regroups each address as what differs between a gang's threads, plus what does not, plus a constant.
// Accesses to nearby places then share the first term, and with it all the work on vectors.
// Needs gangs and SSA form. Run simplify afterwards.
void split_addresses(ir::Function& function);

}  // namespace anywarp::passes

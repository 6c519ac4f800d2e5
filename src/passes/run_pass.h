#pragma once

#include <functional>
#include <string_view>

#include "ir/function.h"

namespace anywarp::passes {

// Runs one pass. ANYWARP_LOG=debug times it; in ANYWARP_DEBUG, `validate` checks its output, `print-ir`
// prints it, and `no-NAME` skips a pass that is optional.
void run_pass(std::string_view name, ir::Function& function, const std::function<void(ir::Function&)>& pass);
void run_optional_pass(std::string_view name, ir::Function& function,
                       const std::function<void(ir::Function&)>& pass);

// The same switch, for an optimisation that is part of a pass.
bool is_enabled(std::string_view name);

}  // namespace anywarp::passes

#pragma once

#include "libs/maths/status.h"

namespace anywarp::cusolver {

inline constexpr maths::Statuses statuses = {.not_initialized = 1,
                                             .invalid_value = 3,
                                             .not_supported = 9,
                                             .out_of_memory = 2,
                                             .execution_failed = 6,
                                             .internal_error = 7};

}  // namespace anywarp::cusolver

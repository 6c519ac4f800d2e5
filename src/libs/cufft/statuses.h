#pragma once

#include "libs/maths/status.h"

namespace anywarp::cufft {

inline constexpr maths::Statuses statuses = {.not_initialized = 7,
                                             .invalid_value = 4,
                                             .not_supported = 16,
                                             .out_of_memory = 2,
                                             .execution_failed = 6,
                                             .internal_error = 5};

inline constexpr maths::Cause invalid_plan = {.own = 1};
inline constexpr maths::Cause invalid_type = {.own = 3};
inline constexpr maths::Cause invalid_size = {.own = 8};
inline constexpr maths::Cause invalid_device = {.own = 11};
inline constexpr maths::Cause no_workspace = {.own = 13};

}  // namespace anywarp::cufft

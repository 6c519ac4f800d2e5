#pragma once

#include "libs/maths/status.h"

namespace anywarp::curand {

inline constexpr maths::Cause type_error = {.own = 103};
inline constexpr maths::Cause out_of_range = {.own = 104};
inline constexpr maths::Cause length_not_multiple = {.own = 105};

// It has no status for a bad argument or an absent function.
inline constexpr maths::Statuses statuses = {.not_initialized = 101,
                                             .invalid_value = out_of_range.own,
                                             .not_supported = type_error.own,
                                             .out_of_memory = 102,
                                             .execution_failed = 201,
                                             .internal_error = 999};

}  // namespace anywarp::curand

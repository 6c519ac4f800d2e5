#pragma once

#include "libs/maths/status.h"

namespace anywarp::cusparse {

inline constexpr maths::Statuses statuses = {.not_initialized = 1,
                                             .invalid_value = 3,
                                             .not_supported = 10,
                                             .out_of_memory = 2,
                                             .execution_failed = 6,
                                             .internal_error = 7};

inline constexpr maths::Cause matrix_type_not_supported = {.own = 8};
inline constexpr maths::Cause insufficient_resources = {.own = 11};

maths::StatusText describe_status(int status);

}  // namespace anywarp::cusparse

#pragma once

#include "libs/maths/status.h"

namespace anywarp::cudnn {

inline constexpr maths::Statuses statuses = {.not_initialized = 1001,
                                             .invalid_value = 2000,
                                             .not_supported = 3000,
                                             .out_of_memory = 4004,
                                             .execution_failed = 5000,
                                             .internal_error = 4000};

const char* status_name(int status);

}  // namespace anywarp::cudnn

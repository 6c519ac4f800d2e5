#pragma once

#include "libs/maths/status.h"

namespace anywarp::cublas {

inline constexpr maths::Statuses statuses = {.not_initialized = 1,
                                             .invalid_value = 7,
                                             .not_supported = 15,
                                             .out_of_memory = 3,
                                             .execution_failed = 13,
                                             .internal_error = 14};

const char* status_name(int status);
const char* status_text(int status);

}  // namespace anywarp::cublas

#pragma once

#include "libs/cublas/statuses.h"

namespace anywarp::cublasLt {

using cublas::statuses;

}  // namespace anywarp::cublasLt

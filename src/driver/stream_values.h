#pragma once

#include <span>
#include <vector>

#include "driver/operation.h"

namespace anywarp::driver {

// Checks writes of words in memory, and waits for them, and gives the operations that do them in order.
std::vector<Operation> value_operations(std::span<const CUstreamBatchMemOpParams> requests);

}  // namespace anywarp::driver

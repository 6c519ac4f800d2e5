#pragma once

#include <string_view>

namespace anywarp::runtime {

// The function that stands in front of CUDA 12's, if CUDA 13 changed its parameters or their layout. Else
// null.
void* adapter(std::string_view name);

}  // namespace anywarp::runtime

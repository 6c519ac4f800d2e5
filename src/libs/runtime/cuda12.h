#pragma once

#include <string>

// The user's copy of CUDA 12's runtime.

namespace anywarp::runtime {

bool has_cuda12();

// Says how to get it, once.
void report_missing_cuda12();

// The newest form of a function, which is the one that CUDA 13 kept under the plain name. Null if there is
// none.
void* cuda12_function(const std::string& name);

}  // namespace anywarp::runtime

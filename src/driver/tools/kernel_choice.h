#pragma once

#include <string_view>

#include "lower/layout.h"

// How the options --kernel and --block apply to a kernel.

namespace anywarp::tools {

// A plain name may leave out the return type, the namespaces, the parameters, and then the template
// arguments. An empty one stands for every kernel.
bool is_called(std::string_view mangled, std::string_view wanted);

inline constexpr uint32_t deepest_block = 64;

bool suits(const lower::KernelLayout& layout, Dim3 block);

}  // namespace anywarp::tools

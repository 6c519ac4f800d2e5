#pragma once

#include <vector>

#include "libs/curand/kernels/engines.h"

// The states from which each of `count` sequences starts, as the device API's curand_init makes them. The
// sequences take turns, and `offset` words of them all have been used.

namespace anywarp::curand {

std::vector<Xorwow> seed_xorwow(Wide seed, Wide offset, Index count);
std::vector<Mrg32k3a> seed_mrg32k3a(Wide seed, Wide offset, Index count);
std::vector<Mtgp32> seed_mtgp32(Wide seed, Index count);

}  // namespace anywarp::curand

#pragma once

#include <array>

#include "libs/curand/kernels/engines.h"

namespace anywarp::curand {

inline constexpr Index most_dimensions = 20000;

// A dimension's 64 direction vectors, and then the constant that scrambles it. The 32-bit ones are the upper
// halves. NVIDIA does not say how it scrambles, so ours is Matousek's method with constants of our own.
std::array<Wide, 65> sobol_dimension(Index dimension, bool is_scrambled);

// For all dimensions, and kept for good. These are for Word and Wide, and the first takes a
// curandDirectionVectorSet_t.
template <typename T>
T* direction_vectors(int set);
template <typename T>
T* scramble_constants();

}  // namespace anywarp::curand

#pragma once

#include "libs/maths/queue.h"

// Products and triangular solves by OpenBLAS, for a device whose memory is the host's.

namespace anywarp::maths {

// Whether its sizes fit OpenBLAS's 32-bit integers.
bool fits_host_blas(const Product& work);
// Whether OpenBLAS can read it as a matrix of that type.
bool suits_host_blas(const Matrix& matrix, Type type);

// These return false, having done nothing, if a type or a layout does not suit.
bool multiply_on_host(Queue& queue, const Product& work);
bool solve_on_host(Queue& queue, const Substitution& work, Index batch);

}  // namespace anywarp::maths

#pragma once

// OpenBLAS's BLAS and LAPACK. But for a large factorisation, each call runs on the calling thread alone: the
// driver's pool shares work out, so that no second set of threads contends with it.

#include <complex>
#include <tuple>

#include "libs/maths/types.h"

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <cblas.h>
#include <lapacke.h>

namespace anywarp::maths {

// Comes before any call. On Windows it loads the library.
void prepare_openblas();

template <typename T>
using RealOf = decltype(std::abs(T{}));

template <typename T>
constexpr bool is_real = std::is_floating_point_v<T>;

// One of the single, double, complex and double complex forms of a function.
template <typename T, typename... Functions>
auto for_precision(Functions... functions) {
  prepare_openblas();
  return std::get<(is_real<T> ? 0 : 2) + (sizeof(RealOf<T>) == 8 ? 1 : 0)>(std::tuple(functions...));
}

template <typename T>
T conjugate(T value, bool does = true) {
  return does ? narrowed<T>(std::conj(std::complex<double>(value))) : value;
}

// BLAS takes real factors by value, and complex ones by address.
template <typename T>
auto factor(const T& value) {
  if constexpr (is_real<T>) {
    return value;
  } else {
    return &value;
  }
}

}  // namespace anywarp::maths

// These stand for the function's form for T. LAPACK names some differently for complex types.
#define BLAS(name) \
  ::anywarp::maths::for_precision<T>(cblas_s##name, cblas_d##name, cblas_c##name, cblas_z##name)
#define LAPACK_PAIR(real, complex) \
  ::anywarp::maths::for_precision<T>(LAPACKE_s##real, LAPACKE_d##real, LAPACKE_c##complex, LAPACKE_z##complex)
#define LAPACK(name) LAPACK_PAIR(name, name)

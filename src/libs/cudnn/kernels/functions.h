#pragma once

#include "libs/maths/kernels/elementary.h"

// The functions that networks are made of, for any argument.

namespace anywarp::cudnn {

using namespace maths;

template <typename T>
constexpr T infinity = __builtin_inff();

template <typename T>
SHARED T exponential_less_one(T x) {
  if (magnitude(x) > T(0.35)) return exponential(x) - 1;
  return x * series<Format<T>::is_single ? 7 : 13>(x, [](int k) { return inverse_factorial(k + 1); });
}

template <typename T>
SHARED T any_logarithm(T x) {
  if (!(x > 0 && x < infinity<T>)) return x == 0 ? -infinity<T> : x < 0 ? T(__builtin_nanf("")) : x;
  const bool is_tiny = x < T(0x1p-100);
  return logarithm(is_tiny ? x * T(0x1p60) : x) - (is_tiny ? T(60 * 0.6931471805599453) : 0);
}

template <typename T>
SHARED T sigmoid(T x) {
  return 1 / (1 + exponential(-x));
}

template <typename T>
SHARED T hyperbolic_tangent(T x) {
  const T fall = exponential_less_one(-2 * magnitude(x));
  return __builtin_elementwise_copysign(fall / (fall + 2), x);
}

// By a series whose terms all have one sign.
template <typename T>
SHARED T error_function(T x) {
  if (!(magnitude(x) < (Format<T>::is_single ? 4 : 6))) return x > 0 ? 1 : x < 0 ? -1 : x;
  T sum = 0;
  T term = x;
  for (T odd = 3; sum + term != sum; odd += 2) {
    sum += term;
    term *= 2 * x * x / odd;
  }
  return T(1.1283791670955126) * exponential(-x * x) * sum;
}

template <typename T>
SHARED Complex<T> on_circle(T angle) {
  const T turns = angle * T(0.15915494309189535);
  const T rest = magnitude(turns) - __builtin_elementwise_floor(magnitude(turns));
  return conjugate_if(turns < 0, turned(rest));
}

template <typename T>
SHARED T power(T base, T exponent) {
  if (exponent == 0 || base == 1) return 1;
  if (exponent == 2) return base * base;
  const bool is_whole = __builtin_elementwise_floor(exponent) == exponent;
  const T size = exponential(exponent * any_logarithm(is_whole ? magnitude(base) : base));
  return base < 0 && 2 * __builtin_elementwise_floor(exponent / 2) != exponent ? -size : size;
}

// The greater, or else with `sign` -1 the lesser.
template <typename T>
SHARED T extreme(T a, T b, bool keeps_nan, T sign = 1) {
  if (__builtin_isnan(a) || __builtin_isnan(b)) return keeps_nan == __builtin_isnan(a) ? a : b;
  return sign * a > sign * b ? a : b;
}

}  // namespace anywarp::cudnn

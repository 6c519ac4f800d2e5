#pragma once

#include "libs/maths/kernels/number.h"

// Elementary functions for kernels, which may not use NVIDIA's. Each is a series on a reduced argument, good
// to a few units in the last place, and gives the same result on the host.

namespace anywarp::maths {

template <typename T>
struct Format {
  static constexpr bool is_single = sizeof(T) == 4;
  using Bits = decltype([] {
    if constexpr (sizeof(T) == 4) {
      return 0;
    } else {
      return 0LL;
    }
  }());
  static constexpr int fraction = is_single ? 23 : 52;
  static constexpr Bits bias = is_single ? 127 : 1023;
};

// The sum of term(k) * x^k for k below `count`.
template <int count, int from = 0, typename T, typename Term>
SHARED constexpr T series(T x, Term term) {
  constexpr auto coefficient = static_cast<T>(Term{}(from));
  if constexpr (from + 1 == count) {
    return coefficient;
  } else {
    return coefficient + x * series<count, from + 1>(x, term);
  }
}

constexpr double inverse_factorial(int n) { return n < 2 ? 1 : inverse_factorial(n - 1) / n; }

// Of a positive normal number.
template <typename T>
SHARED T logarithm(T x) {
  using Bits = Format<T>::Bits;
  const Bits bits = __builtin_bit_cast(Bits, x);
  const Bits exponent = (bits - __builtin_bit_cast(Bits, T(0.7071067811865476))) >> Format<T>::fraction;
  const T near_one = __builtin_bit_cast(T, bits - (exponent << Format<T>::fraction));
  const T z = (near_one - 1) / (near_one + 1);
  return static_cast<T>(static_cast<int>(exponent)) * T(0.6931471805599453) +
         z * series<Format<T>::is_single ? 5 : 11>(z * z, [](int k) { return 2.0 / (2 * k + 1); });
}

template <typename T>
SHARED T exponential(T x) {
  using Bits = Format<T>::Bits;
  constexpr T limit = Format<T>::is_single ? 110 : 760;
  const T bounded = x > limit ? limit : x > -limit ? x : -limit;
  const int whole = static_cast<int>(bounded * T(1.4426950408889634) + (bounded < 0 ? T(-0.5) : T(0.5)));
  // The first part of log(2) has so few bits that its product is exact.
  const T rest = bounded - static_cast<T>(whole) * T(0.693145751953125) -
                 static_cast<T>(whole) * T(1.4286068203094173e-6);
  const auto power = [](Bits n) {
    return __builtin_bit_cast(T, (n + Format<T>::bias) << Format<T>::fraction);
  };
  const T result = series<Format<T>::is_single ? 8 : 14>(rest, [](int k) { return inverse_factorial(k); });
  return __builtin_isnan(x) ? x : result * power(whole / 2) * power(whole - whole / 2);
}

// GELU's approximation by tanh, written as x * gate, or else its slope.
template <typename T>
SHARED T rough_gelu(T x, bool wants_slope) {
  constexpr T linear = 1.5957691216057308;
  constexpr T cubic = 1.5957691216057308 * 0.044715;
  const T gate = 1 / (1 + exponential(-x * (linear + cubic * x * x)));
  return gate * (wants_slope ? 1 + x * (1 - gate) * (linear + 3 * cubic * x * x) : x);
}

// The point of the unit circle after that many turns, from 0 to 1.
template <typename T>
SHARED constexpr Complex<T> turned(T turns) {
  const int quarters = static_cast<int>(4 * turns + T(0.5));
  const T angle = (turns - static_cast<T>(quarters) / 4) * T(6.283185307179586);
  constexpr int terms = Format<T>::is_single ? 5 : 9;
  const T cosine = series<terms>(-angle * angle, [](int k) { return inverse_factorial(2 * k); });
  const T sine = angle * series<terms>(-angle * angle, [](int k) { return inverse_factorial(2 * k + 1); });
  const T sign = (quarters & 2) != 0 ? -1 : 1;
  return {sign * ((quarters & 1) != 0 ? -sine : cosine), sign * ((quarters & 1) != 0 ? cosine : sine)};
}

}  // namespace anywarp::maths

#pragma once

#include "libs/maths/kernels/matrix.h"

// Arithmetic that is written alike for real and complex numbers.

namespace anywarp::maths {

template <typename Part>
struct Complex {
  Part real;
  Part imaginary;

  friend SHARED Complex operator+(Complex a, Complex b) {
    return {a.real + b.real, a.imaginary + b.imaginary};
  }
  friend SHARED Complex operator-(Complex a, Complex b) {
    return {a.real - b.real, a.imaginary - b.imaginary};
  }
  friend SHARED Complex operator-(Complex a) { return {-a.real, -a.imaginary}; }
  friend SHARED Complex operator*(Complex a, Part b) { return {a.real * b, a.imaginary * b}; }
  friend SHARED Complex operator*(Complex a, Complex b) {
    return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
  }
};

template <typename T>
struct Parts {
  using Real = T;
  static constexpr bool is_complex = false;
};

template <typename Part>
struct Parts<Complex<Part>> {
  using Real = Part;
  static constexpr bool is_complex = true;
};

template <typename T>
using Real = Parts<T>::Real;

template <typename T>
constexpr bool has_two_parts = Parts<T>::is_complex;

template <typename T>
SHARED T number(Real<T> real, Real<T> imaginary = 0) {
  if constexpr (has_two_parts<T>) {
    return {real, imaginary};
  } else {
    return real;
  }
}

template <typename T>
SHARED Real<T> real_part(T value) {
  if constexpr (has_two_parts<T>) {
    return value.real;
  } else {
    return value;
  }
}

template <typename T>
SHARED Real<T> imaginary_part(T value) {
  if constexpr (has_two_parts<T>) {
    return value.imaginary;
  } else {
    return 0;
  }
}

template <typename T>
SHARED T conjugate_if(bool condition, T value) {
  return number<T>(real_part(value), condition ? -imaginary_part(value) : imaginary_part(value));
}

template <typename T>
SHARED bool is_zero(T value) {
  return real_part(value) == 0 && imaginary_part(value) == 0;
}

template <typename T>
SHARED T least(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
SHARED T most(T a, T b) {
  return a > b ? a : b;
}

SHARED float magnitude(float value) { return __builtin_fabsf(value); }
SHARED double magnitude(double value) { return __builtin_fabs(value); }
SHARED float square_root(float value) { return __builtin_sqrtf(value); }
SHARED double square_root(double value) { return __builtin_sqrt(value); }

// sum + a * b, in the order that fuses every product.
template <typename T>
SHARED T add_product(T sum, T a, T b) {
  if constexpr (has_two_parts<T>) {
    return {sum.real + a.real * b.real - a.imaginary * b.imaginary,
            sum.imaginary + a.real * b.imaginary + a.imaginary * b.real};
  } else {
    return sum + a * b;
  }
}

// A real factor makes no NaN of an infinite part, and one changes no bit.
template <typename T>
SHARED T scaled(T factor, T value) {
  if (imaginary_part(factor) != 0) return factor * value;
  return real_part(factor) == 1 ? value : value * real_part(factor);
}

template <typename T>
SHARED T quotient(T a, T b) {
  if constexpr (has_two_parts<T>) {
    // Scaled, so that the divisor's square neither overflows nor vanishes.
    const Real<T> size = most(magnitude(b.real), magnitude(b.imaginary));
    const T unit = {b.real / size, -b.imaginary / size};
    const Real<T> divisor = (unit.real * unit.real + unit.imaginary * unit.imaginary) * size;
    const T product = a * unit;
    return {product.real / divisor, product.imaginary / divisor};
  } else {
    return a / b;
  }
}

template <typename T>
SHARED T changed(T value, unsigned changes) {
  if ((changes & Scalar::Indicate) != 0) value = number<T>(is_zero(value) ? 0 : 1);
  value = conjugate_if((changes & Scalar::Conjugate) != 0, value);
  return (changes & Scalar::Negate) != 0 ? -value : value;
}

}  // namespace anywarp::maths

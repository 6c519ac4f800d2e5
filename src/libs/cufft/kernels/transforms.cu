// A fused product that may cancel costs an old Radeon 30 instructions, and saves other devices little here.
#pragma clang fp contract(off)

#include "libs/cufft/kernels/steps.h"
#include "libs/maths/kernels/device.h"
#include "libs/maths/kernels/elementary.h"

namespace anywarp::cufft {

using namespace maths;

template <int value>
struct Constant {
  constexpr operator int() const { return value; }
};

template <int count, int from = 0, typename Body>
SHARED void unroll(const Body& body) {
  if constexpr (from < count) {
    body(Constant<from>{});
    unroll<count, from + 1>(body);
  }
}

// x * exp(-2 pi i k / n).
template <int k, int n, typename T>
SHARED Complex<T> rotated(Complex<T> x) {
  if constexpr (k % n == 0) return x;
  if constexpr (k % n * 4 == n) return {x.imaginary, -x.real};
  if constexpr (k % n * 2 == n) return -x;
  if constexpr (k % n * 4 == 3 * n) return {-x.imaginary, x.real};
  constexpr Complex<double> root = turned(static_cast<double>(k % n) / n);
  return x * Complex<T>{T(root.real), T(-root.imaginary)};
}

constexpr int first_factor(int n) {
  if (n > 4 && n % 4 == 0) return 4;
  int factor = 2;
  while (n % factor != 0) ++factor;
  return factor;
}

// A forward transform in registers.
template <int n, typename T>
SHARED void transform(Complex<T> (&x)[n]) {
  constexpr int factor = first_factor(n);
  if constexpr (n == 2) {
    const Complex<T> difference = x[0] - x[1];
    x[0] = x[0] + x[1];
    x[1] = difference;
  } else if constexpr (factor == n) {
    // Outputs k and n - k share their products.
    Complex<T> sums[n / 2], differences[n / 2];
    const Complex<T> first = x[0];
    unroll<n / 2>([&](auto j) {
      sums[j] = x[j + 1] + x[n - 1 - j];
      differences[j] = x[j + 1] - x[n - 1 - j];
      x[0] = x[0] + sums[j];
    });
    unroll<n / 2 + 1, 1>([&](auto k) {
      Complex<T> even = first, odd;
      unroll<n / 2>([&](auto j) {
        constexpr Complex<double> root =
            turned(static_cast<double>((decltype(j){} + 1) * decltype(k){} % n) / n);
        even = even + sums[j] * T(root.real);
        odd = j == 0 ? differences[j] * T(root.imaginary) : odd + differences[j] * T(root.imaginary);
      });
      x[k] = even + rotated<1, 4>(odd);
      x[n - k] = even - rotated<1, 4>(odd);
    });
  } else {
    constexpr int rest = n / factor;
    Complex<T> rows[factor][rest];
    unroll<rest>([&](auto p) {
      Complex<T> column[factor];
      unroll<factor>([&](auto j) { column[j] = x[p + j * rest]; });
      transform(column);
      unroll<factor>([&](auto k) { rows[k][p] = rotated<decltype(p){} * decltype(k){}, n>(column[k]); });
    });
    unroll<factor>([&](auto k) {
      transform(rows[k]);
      unroll<rest>([&](auto p) { x[k + p * factor] = rows[k][p]; });
    });
  }
}

// The inputs lie `stride` apart and the outputs `run`, and their factors `span`. A radix of 0 is any.
template <typename T, int fixed_radix>
SHARED void butterfly(const Pass& work, const Complex<T>* from, Index stride, Complex<T>* to, Index run,
                      Index p) {
  const int radix = fixed_radix != 0 ? fixed_radix : work.radix;
  const auto* factors = static_cast<const Complex<T>*>(work.buffers.factors);
  const auto turn = [&](int k, Complex<T> value) {
    return value * conjugate_if(work.buffers.is_backward, factors[(k - 1) * work.span + p]);
  };
  // A backward transform is a forward one of the inputs in reverse, but for the first.
  const Complex<T>* const origin = from + (work.buffers.is_backward ? radix * stride : 0);
  const Index step = work.buffers.is_backward ? -stride : stride;

  if constexpr (fixed_radix != 0) {
    Complex<T> values[fixed_radix] = {*from};
    unroll<fixed_radix, 1>([&](auto j) { values[j] = origin[j * step]; });
    transform(values);
    if (work.span > 1) unroll<fixed_radix, 1>([&](auto k) { values[k] = turn(k, values[k]); });
    unroll<fixed_radix>([&](auto k) { to[k * run] = values[k]; });
  } else {
    const Complex<T>* roots = factors + (radix - 1) * work.span;
#pragma nounroll
    for (int k = 0; 2 * k < radix; ++k) {
      Complex<T> even = *from, odd{};
#pragma nounroll
      for (int j = 1, root = k; 2 * j < radix; ++j, root += root + k < radix ? k : k - radix) {
        const Complex<T> near = origin[j * step];
        const Complex<T> far = origin[(radix - j) * step];
        even = even + (near + far) * roots[root].real;
        odd = odd + (near - far) * roots[root].imaginary;
      }
      to[k * run] = k == 0 ? even : turn(k, even - rotated<1, 4>(odd));
      if (k != 0) to[(radix - k) * run] = turn(radix - k, even + rotated<1, 4>(odd));
    }
  }
}

// Adjacent threads run along the run, or in a first pass, which has none, along the span.
template <typename T, int fixed_radix, bool is_first>
SHARED void pass(const Pass& work) {
  const int radix = fixed_radix != 0 ? fixed_radix : work.radix;
  const Index run = is_first ? 1 : work.run;
  const Index width = is_first ? work.span : run;
  const auto height = static_cast<unsigned>(is_first ? work.count : work.count * work.span);
  Place place;
  const Index left = place.tile(width, work.tile_width);
  const Index right = least<Index>(left + work.tile_width, width);
  const unsigned top = place.rest * work.tile_height;
#pragma nounroll
  for (unsigned y = top + thread_y(); y < least(top + work.tile_height, height); y += threads_y()) {
    const Index array = is_first ? y : y / static_cast<unsigned>(work.span);
    const Index line = is_first ? 0 : y - array * work.span;
    const Index start = array * radix * work.span * run;
    const auto* from = static_cast<const Complex<T>*>(work.buffers.from) + start + line * run;
    auto* to = static_cast<Complex<T>*>(work.buffers.to) + start + line * radix * run;
#pragma nounroll
    for (Index first = left; first < right; first += threads_x()) {
      const Index x = first + thread_x();
      if (x < right)
        butterfly<T, fixed_radix>(work, from + x, work.span * run, to + x * (is_first ? radix : 1), run,
                                  is_first ? x : line);
    }
  }
}

template <typename T>
SHARED void halve(const Halving& work) {
  const bool is_backward = work.buffers.is_backward;
  const Index read_length = work.half + (is_backward ? 1 : 0);
  const Index written_length = work.half + (is_backward ? 0 : 1);
  for_elements(work.half, work.count, [&](Index k, Index array, Index) {
    const auto* from = static_cast<const Complex<T>*>(work.buffers.from) + array * read_length;
    auto* to = static_cast<Complex<T>*>(work.buffers.to) + array * written_length;
    const Complex<T> near = from[k];
    if (k == 0) {
      // The two ends of a real signal's spectrum are real.
      const T other = is_backward ? from[work.half].real : near.imaginary;
      to[0] = {near.real + other, is_backward ? near.real - other : 0};
      if (!is_backward) to[work.half] = {near.real - other, 0};
      return;
    }
    const Complex<T> far = conjugate_if(true, from[work.half - k]);
    const Complex<T> factor = conjugate_if(is_backward, at<Complex<T>>(work.buffers.factors, k));
    to[k] = add_product(near + far, factor, near - far) * T(is_backward ? 1 : 0.5);
  });
}

template <typename T, bool is_contiguous>
SHARED void move(const Move& work) {
  for_elements(work.sizes[0], work.sizes[1], [&](Index i, Index j, Index rest) {
    const Index outer = static_cast<unsigned>(rest) / static_cast<unsigned>(work.sizes[2]);
    const auto place = [&](const Move::Side& side, Index first) {
      return first * (is_contiguous ? 1 : side.strides[0]) + j * side.strides[1] +
             (rest - outer * work.sizes[2]) * side.strides[2] + outer * side.strides[3];
    };
    const Index along = work.axis == 0 ? i : j;
    Complex<T> value{};
    if (along < work.limit) {
      value = load<Complex<T>>(work.buffers.from, work.source.type, place(work.source, i));
      if (work.buffers.factors != nullptr)
        value = value * conjugate_if(work.buffers.is_backward, at<Complex<T>>(work.buffers.factors, along));
    } else if (work.mirrors) {
      value = conjugate_if(true, at<Complex<T>>(work.buffers.from, place(work.source, work.sizes[0] - i)));
    }
    store(work.buffers.to, work.destination.type, place(work.destination, i), value);
  });
}

#define PASSES(radix)                                       \
  REAL_KERNELS(first_pass_##radix, Pass, pass, radix, true) \
  REAL_KERNELS(later_pass_##radix, Pass, pass, radix, false)
// clang-format off
PASSES(0) PASSES(2) PASSES(3) PASSES(4) PASSES(5) PASSES(6) PASSES(7) PASSES(8) PASSES(9) PASSES(10)
PASSES(11) PASSES(12) PASSES(13) PASSES(14) PASSES(15) PASSES(16)
    // clang-format on
    REAL_KERNELS(halve, Halving, halve) REAL_KERNELS(move_runs, Move, move, true)
        REAL_KERNELS(move_apart, Move, move, false)

}  // namespace anywarp::cufft

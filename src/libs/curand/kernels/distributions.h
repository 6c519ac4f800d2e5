#pragma once

#include "libs/curand/kernels/engines.h"
#include "libs/maths/kernels/elementary.h"

// Turns random words into values, in place, by the formulas that give the device API's values.

namespace anywarp::curand {

enum class Distribution { Bits, Uniform, Normal, Poisson };

// What the words are.
enum class Source { Plain, Modular, Quasi32, Quasi64 };

constexpr int quantile_terms = 32;
// Quantiles are a Chebyshev series in log(-log(p)), which runs over this range for p from 1/2 to 2^-55.
constexpr double quantile_low = -0.3666;
constexpr double quantile_high = 3.65;

template <typename T>
struct Shaping {
  void* values;
  Index items;
  Source source;
  bool is_logarithm;  // Of the values wanted.
  T mean;
  T deviation;
  // For normal quasi-random values, the quantiles' coefficients. For Poisson's, the last word that gives each
  // of `steps` values from `first` on.
  const void* table;
  Word first;
  Word steps;
};

// In (0, 1], from the words that lie where the value will.
template <typename T>
SHARED T uniform(Source source, const Word* words) {
  if (source == Source::Modular) return static_cast<T>(words[0] * 2.3283065498378288e-10);
  if constexpr (sizeof(T) == 4) {
    return static_cast<T>(words[0]) * 0x1p-32F + 0x1p-33F;
  } else {
    if (source == Source::Quasi32) return words[0] * 0x1p-32 + 0x1p-32;
    const Wide bits = (Wide{words[1]} << 21) ^ (source == Source::Quasi64 ? words[0] >> 11 : words[0]);
    return static_cast<T>(bits) * 0x1p-53 + 0x1p-54;
  }
}

// The normal distribution's quantile. The upper half mirrors the lower, where small numbers are exact.
template <typename T>
SHARED T quantile(const Shaping<T>& work, const Word* words) {
  const bool is_wide = sizeof(T) == 8 && work.source == Source::Quasi64;
  const bool is_upper = words[is_wide ? 1 : 0] >> 31 != 0;
  const Word flip = is_upper ? ~0U : 0;
  const Word mirrored[2] = {words[0] ^ flip, words[is_wide ? 1 : 0] ^ flip};
  const T p =
      is_wide ? uniform<T>(work.source, mirrored) : static_cast<T>(mirrored[0]) * T(0x1p-32) + T(0x1p-33);
  const T x = (maths::logarithm(-maths::logarithm(p)) - T((quantile_high + quantile_low) / 2)) *
              T(2 / (quantile_high - quantile_low));
  const T* const terms = static_cast<const T*>(work.table);
  T later = 0;
  T sum = 0;
  for (int term = sizeof(T) == 4 ? quantile_terms / 2 : quantile_terms - 1; term > 0; --term) {
    const T next = terms[term] + 2 * x * sum - later;
    later = sum;
    sum = next;
  }
  const T distance = terms[0] / 2 + x * sum - later;
  return is_upper ? distance : -distance;
}

template <typename T, Distribution distribution>
SHARED void shape(const Shaping<T>& work, Index item) {
  constexpr int size = sizeof(T) / sizeof(Word);
  const auto words_of = [&](Index value, Word* into) {
    __builtin_memcpy(into, static_cast<const T*>(work.values) + value, sizeof(T));
    return into;
  };
  const auto put = [&](Index value, T standard) {
    const T result = work.mean + work.deviation * standard;
    static_cast<T*>(work.values)[value] = work.is_logarithm ? maths::exponential(result) : result;
  };
  Word words[2 * size + 1] = {};

  if constexpr (distribution == Distribution::Uniform) {
    static_cast<T*>(work.values)[item] = uniform<T>(work.source, words_of(item, words));
  } else if constexpr (distribution == Distribution::Normal) {
    if (work.table != nullptr) return put(item, quantile(work, words_of(item, words)));
    // Box and Muller's method makes a pair.
    const T radius =
        maths::square_root(-2 * maths::logarithm(uniform<T>(work.source, words_of(2 * item, words))));
    const maths::Complex<T> point =
        maths::turned(uniform<T>(work.source, words_of(2 * item + 1, words + size)));
    put(2 * item, radius * point.imaginary);
    put(2 * item + 1, radius * point.real);
  } else {
    Word& word = static_cast<Word*>(work.values)[item];
    const Word bits = work.source == Source::Modular ? static_cast<Word>(word * 1.000000048662) : word;
    Word below = 0;
    for (Word step = work.steps / 2; distribution == Distribution::Poisson && step > 0; step /= 2)
      below += static_cast<const Word*>(work.table)[below + step - 1] < bits ? step : 0;
    word = distribution == Distribution::Poisson ? work.first + below : bits;
  }
}

}  // namespace anywarp::curand

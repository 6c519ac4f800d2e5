#pragma once

// The self-test's arithmetic. The host's compiler and the device's each compile it, and must agree.

#ifdef __CUDA__
#define BOTH __attribute__((device, always_inline)) inline
#else
#define BOTH inline
#endif

namespace anywarp::selftest {

using Word = unsigned long long;

constexpr unsigned block_threads = 128;
constexpr unsigned bins = 16;

struct Arguments {
  Word* results;  // One for each thread, and zero at first.
  Word seed;
  Word* memory;
  Word words;
};

// The nth operand of a thread.
BOTH Word random(Word seed, Word thread, unsigned n = 0) {
  Word word = (seed + thread * 4 + n + 1) * 0x9e3779b97f4a7c15;
  word = (word ^ word >> 32) * 0xd6e8feb86659fd93;
  return word ^ word >> 29;
}

// From 2^-8 to 2^8 in size, so that no result is denormal: a device may flush those.
BOTH float single(Word word) {
  return __builtin_bit_cast(float, (static_cast<unsigned>(word) & 0x87ffffff) + (119U << 23));
}
BOTH double wide(Word word) {
  return __builtin_bit_cast(double, (word & 0x80ffffffffffffff) + (1015ULL << 52));
}
BOTH Word bits(float value) { return __builtin_bit_cast(unsigned, value); }
BOTH Word bits(double value) { return __builtin_bit_cast(Word, value); }
BOTH unsigned low(Word word) { return static_cast<unsigned>(word); }
#ifdef __CUDA__
BOTH float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
BOTH double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }
BOTH double root(double value) { return __builtin_sqrt(value); }
#endif
// From -3 to 3.
BOTH float small(Word word) { return static_cast<float>(low(word) % 6001) / 1000 - 3; }

// Keeps every unit busy, and lets any slip change the result.
BOTH Word churn(Word a, Word b) {
  float value = single(a);
  unsigned word = low(b);
  for (int round = 0; round < 2000; ++round) {
    word = (word ^ word >> 15 ^ low(bits(value))) * 0x2c1b3c6dU;
    value = single(word) * single(word >> 3) + single(word * 7);
  }
  return bits(value) << 32 | word;
}

}  // namespace anywarp::selftest

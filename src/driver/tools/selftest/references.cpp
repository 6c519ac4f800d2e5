#include "driver/tools/selftest/references.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/soft_float.h"

namespace anywarp::selftest {
namespace {

using Results = std::span<Word>;

// MinGW's fma is inexact.
template <typename T>
T fused(T a, T b, T c) {
  const Word result =
      ir::SoftFloat(sizeof(T) == 4 ? ir::f32 : ir::f64, ir::Rounding::Nearest).fma(bits(a), bits(b), bits(c));
  return std::bit_cast<T>(static_cast<std::conditional_t<sizeof(T) == 4, unsigned, Word>>(result));
}

// So is its square root of a double.
double root(double value) {
  return std::bit_cast<double>(ir::SoftFloat(ir::f64, ir::Rounding::Nearest).sqrt(bits(value)));
}

// Calls visit(thread, a, b, c).
template <typename Visit>
void for_threads(Word seed, Results results, const Visit& visit) {
  for (unsigned thread = 0; thread < results.size(); ++thread)
    visit(thread, random(seed, thread), random(seed, thread, 1), random(seed, thread, 2));
}

void shuffles(Word seed, Results results) {
  for_threads(seed, results, [&](unsigned thread, Word, Word b, Word) {
    results[thread] = low(random(seed, thread / 32 * 32 + b % 32)) ^ low(random(seed, thread ^ 5, 2));
  });
}

void votes_in_branches(Word seed, Results results) {
  for_threads(seed, results, [&](unsigned thread, Word a, Word b, Word) {
    for (unsigned other = thread / 32 * 32; a % 3 == 0 && other < thread / 32 * 32 + 32; ++other)
      results[other] |= (random(seed, other) % 3 != 0 ? Word{1} << 32 : b % 2 == 0 ? 1 : 0) << thread % 32;
  });
}

void barriers(Word seed, Results results) {
  for_threads(seed, results, [&](unsigned thread, Word a, Word, Word) {
    results[thread] = a + (thread % block_threads != 0 ? results[thread - 1] : 0);
  });
}

void shared_atomics(Word seed, Results results) {
  for_threads(seed, results, [&](unsigned thread, Word a, Word b, Word) {
    for (Word reader = b % bins; reader < block_threads; reader += bins) {
      Word& sum = results[thread - thread % block_threads + reader];
      sum = low(sum + a);
    }
  });
}

void global_atomics(Word seed, Results results) {
  for_threads(seed, results, [&](unsigned, Word a, Word b, Word) {
    const auto bin = [&](Word kind) -> Word& { return results[kind * bins + b % bins]; };
    bin(0) = low(bin(0) + a);
    bin(1) = std::max<Word>(bin(1), low(a));
    bin(2) += a;
    bin(3) = bits(__builtin_bit_cast(float, low(bin(3))) + static_cast<float>(a % 4));
    bin(4) = low((bin(4) + 1) * (2 * a + 1) - 1);
  });
}

void narrow_stores(Word seed, Results results) {
  for_threads(seed, results, [&](unsigned thread, Word a, Word, Word) {
    results[thread / 8] |= (a & 0xff) << thread % 8 * 8;
  });
}

#define EACH(result)                                                                   \
  [](Word seed, Results results) {                                                     \
    for_threads(seed, results,                                                         \
                [&](unsigned thread, [[maybe_unused]] Word a, [[maybe_unused]] Word b, \
                    [[maybe_unused]] Word c) { results[thread] = result; });           \
  }
#define SAME(name, result) {#name, EACH(result)},
#define CLOSE(name, instruction, operand, reference, error) \
  {#name, EACH(bits(static_cast<float>([](double x) { return reference; }(operand)))), error},
constexpr Check all[] = {
#include "driver/tools/selftest/checks.def"
    {"shuffles", shuffles},
    {"votes_in_branches", votes_in_branches},
    {"barriers", barriers},
    {"shared_atomics", shared_atomics},
    {"global_atomics", global_atomics},
    {"narrow_stores", narrow_stores},
};

}  // namespace

std::span<const Check> checks() { return all; }

}  // namespace anywarp::selftest

#include "libs/curand/seeding.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

// Saito and Matsumoto's parameters, under their BSD licence.
#include <curand_mtgp32dc_p_11213.h>

namespace anywarp::curand {
namespace {

// Both engines are linear, so a number of steps is a matrix. It is kept as the images of the unit states.
template <typename Engine>
struct Linear;

template <>
struct Linear<Xorwow> {
  static constexpr int size = 160;
  static constexpr int doublings_between_sequences = 67;

  static Xorwow unit(int index) {
    Xorwow state{};
    state.shifts[index / 32] = 1U << index % 32;
    return state;
  }

  // The counter is not linear, and stays.
  static Xorwow apply(const std::array<Xorwow, size>& images, const Xorwow& state) {
    Xorwow sum = {.counter = state.counter};
    for (int word = 0; word < 5; ++word) {
      for (Word bits = state.shifts[word]; bits != 0; bits &= bits - 1) {
        const Xorwow& image = images[32 * word + std::countr_zero(bits)];
        for (int part = 0; part < 5; ++part) sum.shifts[part] ^= image.shifts[part];
      }
    }
    return sum;
  }
};

template <>
struct Linear<Mrg32k3a> {
  static constexpr int size = 3;
  static constexpr int doublings_between_sequences = 76;

  static Mrg32k3a unit(int index) {
    Mrg32k3a state{};
    state.parts[0][index] = state.parts[1][index] = 1;
    return state;
  }

  static Mrg32k3a apply(const std::array<Mrg32k3a, size>& images, const Mrg32k3a& state) {
    Mrg32k3a sum{};
    for (int part = 0; part < 3; ++part) {
      for (int index = 0; index < size; ++index) {
        const auto add = [&](int which) {
          sum.parts[which][part] =
              (sum.parts[which][part] + Wide{state.parts[which][index]} * images[index].parts[which][part]) %
              Mrg32k3a::moduli[which];
        };
        add(0);
        add(1);
      }
    }
    return sum;
  }
};

template <typename Engine>
std::vector<Engine> spread(Engine state, Wide offset, Index count) {
  using Map = Linear<Engine>;
  using Jump = std::array<Engine, Map::size>;
  // Jump k is 2^k steps.
  static const auto* const jumps = [] {
    auto* all = new std::array<Jump, Map::doublings_between_sequences + 1>;
    for (int index = 0; index < Map::size; ++index) (all->front()[index] = Map::unit(index)).next();
    for (Jump* last = all->data(); last != &all->back(); ++last)
      std::ranges::transform(*last, last[1].begin(),
                             [&](const Engine& image) { return Map::apply(*last, image); });
    return all;
  }();
  for (Wide steps = offset / count; steps != 0; steps &= steps - 1)
    state = Map::apply((*jumps)[std::countr_zero(steps)], state);
  std::vector<Engine> states(count);
  for (Index index = 0; index < count; ++index, state = Map::apply(jumps->back(), state)) {
    states[index] = state;
    if (static_cast<Wide>(index) < offset % count) states[index].next();
  }
  return states;
}

}  // namespace

std::vector<Xorwow> seed_xorwow(Wide seed, Wide offset, Index count) {
  const Word low = (Word(seed) ^ 0xaad26b49) * 1099087573;
  const Word high = (Word(seed >> 32) ^ 0xf7dcefdd) * 2591861531U;
  return spread(Xorwow{{123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low},
                       6615241 + low + high + Word(offset / count) * Xorwow::counter_step},
                offset, count);
}

std::vector<Mrg32k3a> seed_mrg32k3a(Wide seed, Wide offset, Index count) {
  const Wide halves[2] = {Word(seed) ^ 0x55555555, Word(seed >> 32) ^ 0xaaaaaaaa};
  Mrg32k3a state{};
  for (int which = 0; which < 2; ++which) {
    for (int part = 0; part < 3; ++part)
      state.parts[which][part] =
          12345 * (seed == 0 ? 1 : halves[(which + part) % 2]) % Mrg32k3a::moduli[which];
  }
  return spread(state, offset, count);
}

std::vector<Mtgp32> seed_mtgp32(Wide seed, Index count) {
  std::vector<Mtgp32> states(count);
  for (Index index = 0; index < count; ++index) {
    const mtgp32_params_fast_t& given = mtgp32dc_params_fast_11213[index];
    Mtgp32& state = states[index];
    state = {Word(given.pos), Word(given.sh1), Word(given.sh2), given.mask};
    std::ranges::copy(given.tbl, state.recursion);
    std::ranges::copy(given.tmp_tbl, state.tempering);
    const Word hidden = given.tbl[4] ^ (given.tbl[8] << 16);
    const Word folded = hidden + (hidden >> 16);
    std::fill_n(state.ring, Mtgp32::length, ((folded + (folded >> 8)) & 0xff) * 0x01010101);
    state.ring[0] = Word(seed ^ (seed >> 32)) + Word(index) + 1;
    state.ring[1] = hidden;
    for (Word at = 1; at < Mtgp32::length; ++at)
      state.ring[at] ^= 1812433253 * (state.ring[at - 1] ^ (state.ring[at - 1] >> 30)) + at;
  }
  return states;
}

}  // namespace anywarp::curand

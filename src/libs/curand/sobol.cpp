#include "libs/curand/sobol.h"

#include <curand.h>

#include <bit>
#include <cstring>
#include <random>

#include "libs/maths/status.h"

// NumPy's files of 64-bit integers: each dimension's primitive polynomial, and by columns its first numbers.
asm(".data\n"
    "sobol_polynomials: .incbin \"" ANYWARP_SOBOL_FOLDER
    "/poly.npy\"\n"
    "sobol_numbers: .incbin \"" ANYWARP_SOBOL_FOLDER
    "/vinit.npy\"\n"
    ".text");
extern "C" [[gnu::visibility("hidden")]] const unsigned char sobol_polynomials[], sobol_numbers[];

namespace anywarp::curand {
namespace {

constexpr Index stored_dimensions = 21201;

// Bytes 8 and 9 give the length of the header that follows them.
Wide element(const unsigned char* file, Index index) {
  Wide value = 0;
  std::memcpy(&value, file + 10 + file[8] + 256 * file[9] + index * sizeof value, sizeof value);
  return value;
}

template <typename T>
T* gather(bool is_scrambled, int first, int count) {
  T* const all = new T[most_dimensions * count];
  for (Index dimension = 0; dimension < most_dimensions; ++dimension) {
    const std::array<Wide, 65> wide = sobol_dimension(dimension, is_scrambled);
    for (int index = 0; index < count; ++index)
      all[dimension * count + index] = wide[first + index] >> (64 - 8 * sizeof(T));
  }
  return all;
}

}  // namespace

std::array<Wide, 65> sobol_dimension(Index dimension, bool is_scrambled) {
  std::array<Wide, 65> vectors{};
  const Wide polynomial = element(sobol_polynomials, dimension);
  const int degree = std::bit_width(polynomial) - 1;
  for (int bit = 0; bit < 64; ++bit) {
    if (degree == 0 || bit < degree) {
      vectors[bit] = (degree == 0 ? 1 : element(sobol_numbers, bit * stored_dimensions + dimension))
                     << (63 - bit);
      continue;
    }
    vectors[bit] = vectors[bit - degree] >> degree;
    for (int back = 1; back <= degree; ++back)
      vectors[bit] ^= (polynomial >> (degree - back) & 1) * vectors[bit - back];
  }
  if (!is_scrambled) return vectors;

  // Each bit flips random ones among those below it.
  std::mt19937_64 random(dimension);
  std::array<Wide, 64> images{};
  for (int bit = 0; bit < 64; ++bit) images[bit] = (random() | Wide{1} << 63) >> (63 - bit);
  for (Wide& vector : vectors) {
    Wide scrambled = 0;
    for (Wide bits = vector; bits != 0; bits &= bits - 1) scrambled ^= images[std::countr_zero(bits)];
    vector = scrambled;
  }
  vectors.back() = random();
  return vectors;
}

template <typename T>
T* direction_vectors(int set) {
  constexpr int plain =
      sizeof(T) == 4 ? CURAND_DIRECTION_VECTORS_32_JOEKUO6 : CURAND_DIRECTION_VECTORS_64_JOEKUO6;
  maths::require(set == plain || set == plain + 1,
                 "there is no such set of direction vectors for this width");
  if (set == plain) {
    static T* const vectors = gather<T>(false, 0, 8 * sizeof(T));
    return vectors;
  }
  static T* const scrambled = gather<T>(true, 0, 8 * sizeof(T));
  return scrambled;
}

template <typename T>
T* scramble_constants() {
  static T* const constants = gather<T>(true, 64, 1);
  return constants;
}

template Word* direction_vectors(int);
template Wide* direction_vectors(int);
template Word* scramble_constants();
template Wide* scramble_constants();

}  // namespace anywarp::curand

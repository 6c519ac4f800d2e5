#pragma once

#include <cstddef>
#include <cstdint>

namespace cuda_test {

inline constexpr unsigned reversed_words = 12 << 10;

struct ManyWords {
  uint32_t words[1000];
};

void launch_reverse_in_shared(uint32_t* words, unsigned blocks);
void launch_copy_argument(ManyWords argument, uint32_t* words);
void launch_square_halves(uint16_t* halves, unsigned count);
// Adds 1 to each of `count` words, `stride` apart.
void launch_increment(uint32_t* words, size_t stride, unsigned count);
// Each block takes its word through that many steps of a generator.
void launch_steps(uint32_t* words, unsigned blocks, unsigned thousands);

inline constexpr uint32_t step(uint32_t word) { return (word ^ word >> 15) * 1664525 + 1013904223; }

}  // namespace cuda_test

#include "target/llvm/add_floats.h"

#include <array>
#include <bit>
#include <cstring>

#include "ir/attributes.h"

namespace anywarp::llvm_target {
namespace {

using Words = int32_t __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));
__extension__ using Whole = unsigned __int128;

Floats flushed(Words bits) {
  return std::bit_cast<Floats>(bits & ~(((bits & 0x7f80'0000) == 0) & 0x7fff'ffff));
}

// Four aligned floats, of which those in `is_own` get their term.
struct Update {
  Words terms;
  Words is_own;
  Words old;
  Words wanted;

  void prepare(const float* places) {
    old = *reinterpret_cast<const volatile Words*>(places);
    const Floats sums = flushed(old & is_own) + flushed(terms & is_own);
    wanted = std::bit_cast<Words>(flushed(std::bit_cast<Words>(sums))) | (old & ~is_own);
  }
};

}  // namespace

// One exchange of 16 aligned bytes costs little more than one of four. It puts back the neighbours that it
// covers as they are, which nobody can see. No work overlaps an exchange, so all are prepared first.
#ifdef __x86_64__
[[gnu::target("cx16")]]
#endif
ANYWARP_KERNEL_ABI void add_floats(float* places, float* values, uint32_t count) {
  const auto skew = static_cast<int32_t>(reinterpret_cast<uintptr_t>(places) / sizeof(float) % 4);
  places -= skew;
  values -= skew;
  const size_t needed = (count + skew + 3) / 4;
  std::array<Update, ir::warp_size / 4 + 1> updates;
  Words index = Words{0, 1, 2, 3} - skew;
  for (size_t i = 0; i < needed; ++i, index += 4) {
    std::memcpy(&updates[i].terms, values + 4 * i, sizeof(Words));
    updates[i].is_own = (index >= 0) & (index < static_cast<int32_t>(count));
    updates[i].prepare(places + 4 * i);
  }
  for (size_t i = 0; i < needed; ++i) {
    while (!__sync_bool_compare_and_swap(reinterpret_cast<Whole*>(places + 4 * i),
                                         std::bit_cast<Whole>(updates[i].old),
                                         std::bit_cast<Whole>(updates[i].wanted))) {
      updates[i].prepare(places + 4 * i);
    }
  }
  for (size_t i = 0; i < needed; ++i) std::memcpy(values + 4 * i, &updates[i].old, sizeof(Words));
}

}  // namespace anywarp::llvm_target

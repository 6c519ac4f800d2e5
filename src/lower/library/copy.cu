// The asynchronous copies whose size is known only when they run. They finish before they return.

#include "lower/library/device.h"

namespace anywarp::lower {
namespace {

struct alignas(16) Chunk {
  unsigned words[4];
};

}  // namespace

extern "C" {

// Nothing past the source's bytes is read: it may lie outside any allocation.
DEVICE void __anywarp_copy_and_pad(char* to, const char* from, unsigned bytes, unsigned source_bytes) {
  for (unsigned i = 0; i < bytes; ++i) to[i] = i < source_bytes ? from[i] : 0;
}

DEVICE void __anywarp_copy_chunks(Chunk* to, const Chunk* from, unsigned bytes) {
  for (unsigned i = 0; i < bytes / sizeof(Chunk); ++i) to[i] = from[i];
}

// Of each chunk, the bytes whose bit is in `mask`, but not the first `left` or the last `right` of them all.
DEVICE void __anywarp_copy_parts_of_chunks(Chunk* to, const Chunk* from, unsigned bytes, unsigned mask,
                                           unsigned left, unsigned right) {
  constexpr unsigned whole = 0xffff;
  const unsigned count = bytes / sizeof(Chunk);
  for (unsigned i = 0; i < count; ++i) {
    const unsigned wanted = mask & whole << (i == 0 ? left : 0) & whole >> (i + 1 == count ? right : 0);
    if (wanted == whole) {
      to[i] = from[i];
      continue;
    }
    for (unsigned rest = wanted; rest != 0; rest &= rest - 1) {
      const int byte = __builtin_ctz(rest);
      reinterpret_cast<char*>(to + i)[byte] = reinterpret_cast<const char*>(from + i)[byte];
    }
  }
}

}  // extern "C"
}  // namespace anywarp::lower

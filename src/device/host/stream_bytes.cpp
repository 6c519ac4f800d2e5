#include "device/host/stream_bytes.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace anywarp::device {

void stream_bytes(std::byte* to, const std::byte* from, size_t bytes) {
  size_t done = 0;
#ifdef __x86_64__
  constexpr size_t line_bytes = 64;
  constexpr size_t prefetch_bytes = 512;
  done = std::min(bytes, -reinterpret_cast<uintptr_t>(to) % line_bytes);
  std::memcpy(to, from, done);
  const auto load = [&](size_t offset) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done + offset));
  };
  // A load waits for an earlier store at the same place in another page, so the loads run ahead. Those 16
  // bytes matter, since malloc's large blocks start that far into a page.
  __m128i ahead = done + prefetch_bytes < bytes ? load(0) : __m128i{};
  for (; done + prefetch_bytes < bytes; done += line_bytes) {
    __builtin_prefetch(from + done + prefetch_bytes);
    const __m128i first = ahead;
    const __m128i second = load(16);
    const __m128i third = load(32);
    const __m128i fourth = load(48);
    ahead = load(line_bytes);
    auto* const line = reinterpret_cast<__m128i*>(to + done);
    _mm_stream_si128(line, first);
    _mm_stream_si128(line + 1, second);
    _mm_stream_si128(line + 2, third);
    _mm_stream_si128(line + 3, fourth);
  }
  // A later store with release order would not wait for these.
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace anywarp::device

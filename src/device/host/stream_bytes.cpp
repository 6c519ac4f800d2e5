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
  for (; done + prefetch_bytes < bytes; done += line_bytes) {
    __builtin_prefetch(from + done + prefetch_bytes);
    const auto* const source = reinterpret_cast<const __m128i*>(from + done);
    auto* const line = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
    for (size_t part = 0; part < line_bytes / sizeof *line; ++part)
      _mm_stream_si128(line + part, _mm_loadu_si128(source + part));
  }
  // No lock or atomic store that follows would order these stores.
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace anywarp::device

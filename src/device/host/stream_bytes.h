#pragma once

#include <cstddef>

namespace anywarp::device {

// Copies between ranges that do not overlap, without keeping the destination in the caches.
//
// glibc does that only from a size that it derives from the reported cache, 192 MiB in a virtual machine on
// Zen 3, and then walks two pages at once. That takes three times as long there if the destination lies a
// little further into its page than the source.
void stream_bytes(std::byte* to, const std::byte* from, size_t bytes);

}  // namespace anywarp::device

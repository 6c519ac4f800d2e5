#pragma once

#include <cstdint>

#include "support/dim3.h"

namespace anywarp::driver {

// What every device reports, and what launches are checked against: the figures of compute capability 8.6.
inline constexpr uint32_t warp_size = 32;
inline constexpr uint32_t max_block_threads = 1024;
inline constexpr Dim3 max_block = {1024, 1024, 64};
inline constexpr Dim3 max_grid = {0x7fff'ffff, 65535, 65535};
inline constexpr uint32_t default_shared_bytes = 48 * 1024;  // What a kernel may use without opting in.
inline constexpr uint32_t max_multiprocessor_threads = 1536;
inline constexpr uint32_t max_multiprocessor_blocks = 16;
inline constexpr uint32_t multiprocessor_registers = 65536;
inline constexpr int greatest_priority = -5;
inline constexpr uint64_t pitch_alignment = 256;

// No device tells us how many registers a kernel takes. This many never limit a launch or its occupancy.
inline constexpr uint32_t reported_thread_registers = 32;

}  // namespace anywarp::driver

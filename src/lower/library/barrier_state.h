#pragma once

namespace anywarp::lower {

inline constexpr unsigned barrier_count = 16;
// A cluster is one block, so its barrier is one more of these.
inline constexpr unsigned cluster_barrier = barrier_count;

// What a block's named barriers keep in shared memory. It starts as zeros.
struct BarrierState {
  unsigned arrived_warps[barrier_count + 1];  // A bit for each warp.
  unsigned exited_warps;
  unsigned exited_lanes[32];  // Of each warp, counted.
  unsigned votes[32];         // What each warp brings to a `bar.red`, and then what it takes away.
};

}  // namespace anywarp::lower

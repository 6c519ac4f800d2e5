#pragma once

#include "libs/maths/kernels/matrix.h"

// The kernels that a transform is made of. Each reads one buffer and writes another. The backward direction
// is the conjugate of the forward one.

namespace anywarp::cufft {

using maths::Index;

struct Buffers {
  const void* from;
  void* to;
  const void* factors;
  bool is_backward;
};

// One pass of Stockham's method. Of `count` arrays [radix][span][run] it makes [span][radix][run], by
// transforms of length `radix`. The factors are [radix - 1][span], followed by the radix's own roots.
struct Pass {
  Buffers buffers;
  Index count;
  Index span;
  Index run;
  int radix;
  // How many butterflies a block takes, along the direction of adjacent threads and across it.
  unsigned tile_width;
  unsigned tile_height;
};

// A real transform of even length is a complex one of `half` that length. This turns each of `count` such
// transforms into the real one's half + 1 values, or backward the reverse.
struct Halving {
  Buffers buffers;
  Index count;
  Index half;
};

// A copy between layouts and types, of four dimensions with the fastest first. Along one `axis`, 0 or 1, each
// element is multiplied by its factor if there are any, and those from `limit` on are zeros or mirror the
// others.
struct Move {
  struct Side {
    Index strides[4];
    maths::Type type;
  };

  Buffers buffers;
  Index sizes[4];
  Side source;
  Side destination;
  Index limit = maths::unbounded;
  int axis = 0;
  bool mirrors = false;
};

constexpr int largest_unrolled_radix = 16;

}  // namespace anywarp::cufft

#pragma once

#include "libs/maths/kernels/matrix.h"

namespace anywarp::cublas {

// (x, y) = (h[0] * x + h[2] * y, h[1] * x + h[3] * y), where the flag may fix some of h, as in rotm.
struct Rotation {
  maths::Matrix x;
  maths::Matrix y;
  maths::Scalar flag;
  maths::Scalar h[4];
  bool only_swaps;
};

// Each block reduces `share` elements, or with `joins` that many partial results. One that is alone in its
// grid stores the result, and any other its partial result.
struct Reduction {
  maths::Matrix x;
  maths::Matrix y;
  maths::Index share;
  void* partials;
  void* result;
  maths::Type result_type;
  bool joins;
  bool is_contiguous;
};

// c = a, with each row or each column multiplied by its element of x. Both matrices lie in columns.
struct Weighting {
  maths::Matrix a;
  maths::Matrix x;
  maths::Matrix c;
  bool weights_rows;
};

constexpr int partial_bytes = 32;
constexpr int reduction_threads = 64;

}  // namespace anywarp::cublas

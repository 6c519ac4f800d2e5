#pragma once

#include "libs/cudnn/convolution.h"

namespace anywarp::cudnn {

// One thread's share of a convolution of floats, whose result it overwrites.
struct Piece {
  Pass pass;
  std::array<Tensor, 3> tensors;  // x, w and y.
  Index groups;
  Window window;
  int padding_after[3];
  bool has_channels_last;
};

constexpr int result_index(Pass pass) { return pass == Pass::Data ? 0 : pass == Pass::Filter ? 1 : 2; }

extern "C" void anywarp_convolve(const Piece& piece);

// Hands the work to oneDNN. Returns false, having done nothing, if that cannot take it.
bool convolve_on_host(Queue& queue, const Convolution& work);

}  // namespace anywarp::cudnn

#pragma once

#include "libs/cudnn/images.h"

namespace anywarp::cudnn {

// Which of a convolution's tensors is the result. Where that is x or w, it and y are gradients.
enum class Pass { Forward, Data, Filter };

// The filters are a tensor of output channels, a group's input channels, and taps.
struct Convolution {
  // Checks the shapes. The window's size comes from the filters.
  Convolution(Pass pass, WindowShape shape, const Tensor& x, const Tensor& w, const Tensor& y,
              Blend blend = {});

  const Tensor& result() const { return pass == Pass::Forward ? y : pass == Pass::Data ? x : w; }

  Pass pass;
  Tensor x, w, y;
  Blend blend;
  Index groups;
  Window window;
};

WindowShape sized_by(WindowShape shape, const Tensor& w);

void convolve(Queue& queue, const Convolution& work);

}  // namespace anywarp::cudnn

#pragma once

#include "libs/maths/kernels/matrix.h"

// The parameters of the kernels that slide a window over an image, or sample it. A batch of images is a batch
// of matrices, with a row for each position and a column for each channel.

namespace anywarp::cudnn {

// Depth, height and width. Images of fewer dimensions start with ones.
struct Window {
  int input[3] = {1, 1, 1};
  int output[3] = {1, 1, 1};
  int size[3] = {1, 1, 1};
  int stride[3] = {1, 1, 1};
  int dilation[3] = {1, 1, 1};
  int padding[3] = {};  // Before the image. That after it follows from the output's size.
  bool is_flipped = false;

  SHARED int taps() const { return size[0] * size[1] * size[2]; }
};

enum class Pooling : int { Maximum, Average, AverageOfImage, TapOfMaximum };

// One of the input and the output becomes alpha * (what the kernel computes) + beta * itself.
struct Sliding {
  maths::Matrix input;
  maths::Matrix output;
  // A convolution's filters, a matrix each, with a row for each tap; or each output's tap of the maximum.
  maths::Matrix other;
  maths::Scalar alpha;
  maths::Scalar beta;
  Window window;
  bool runs_along_channels = false;  // What adjacent threads take.
  Pooling pooling = Pooling::Maximum;
  bool keeps_nan = true;
  int group_inputs = 1;
  int group_outputs = 1;
  // An unfolded image has a row for each output position from `first` on, and a column for each channel and
  // tap. Those of a group are together, in the order of the filters' memory.
  int first = 0;
  int channel_step = 0;
  int tap_step = 0;
};

// Bilinear sampling, at the points that `grid` has as its rows. -1 and 1 are the corner pixels' centres.
struct Sampling {
  maths::Matrix input;
  maths::Matrix grid;
  maths::Matrix output;          // For the backward pass, its gradient.
  maths::Matrix input_gradient;  // In the arithmetic type, and added to.
  maths::Matrix grid_gradient;
  maths::Scalar alpha;
  maths::Scalar beta;
  int height;
  int width;
};

}  // namespace anywarp::cudnn

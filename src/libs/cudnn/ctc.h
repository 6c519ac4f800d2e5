#pragma once

#include "libs/cudnn/tensor.h"

struct cudnnCTCLossStruct {
  int data_type = 0;
  int normalisation = 0;  // A cudnnLossNormalizationMode_t.
  int gradient_mode = 0;  // One leaves the gradient of a sequence that is too short for its labels as it is.
  int longest_label = 256;
};

namespace anywarp::cudnn {

struct Labels {
  const int* labels;
  const int* label_lengths;
  const int* input_lengths;
  bool are_on_device;
};

// Connectionist temporal classification (Graves et al., 2006), on the host. Scores are steps x sequences x
// classes, of which the first is the blank. A gradient that is a constant is not wanted.
void ctc_loss(Queue& queue, const cudnnCTCLossStruct& settings, const Tensor& scores, const Labels& labels,
              void* costs, const Tensor& gradient);

}  // namespace anywarp::cudnn

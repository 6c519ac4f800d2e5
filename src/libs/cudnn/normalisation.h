#pragma once

#include <optional>

#include "libs/cudnn/elementwise.h"

// Operations that depend on statistics of their operand. Those are taken along the axes that the statistics
// lack, so batch, layer and instance normalisation are one.

namespace anywarp::cudnn {

struct Statistics {
  Tensor mean;  // The constant zero for normalisation by the root mean square.
  Tensor inverse_deviation;
};

// new = (1 - weight) * old + weight * (this batch's), with the unbiased variance.
struct RunningStatistics {
  Tensor mean, variance;
  Tensor old_mean, old_variance;
  Tensor weight;
};

void measure(Queue& queue, const Statistics& result, const Tensor& x, const Tensor& epsilon,
             const std::optional<RunningStatistics>& running = {});

// y = (x - mean) * inverse_deviation * scale + bias + addend.
void normalise(Queue& queue, const Tensor& y, const Tensor& x, const Statistics& statistics,
               const Tensor& scale, const Tensor& bias, Blend blend = {}, const Tensor& addend = -0.0);

// Those that are constants are not wanted.
struct NormalisationGradients {
  Tensor x, scale, bias;
  Blend data_blend, parameter_blend;
};

void normalise_back(Queue& queue, const NormalisationGradients& result, const Tensor& dy, const Tensor& x,
                    const Statistics& statistics, const Tensor& scale);

// `shape` is that of the sums.
void softmax(Queue& queue, const Tensor& y, const Tensor& x, const Tensor& shape, bool is_logarithm,
             Blend blend = {});
void softmax_back(Queue& queue, const Tensor& dx, const Tensor& dy, const Tensor& y, const Tensor& shape,
                  bool is_logarithm, Blend blend);

}  // namespace anywarp::cudnn

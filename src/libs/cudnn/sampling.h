#pragma once

#include "libs/cudnn/tensor.h"

// The shape of the images that a spatial transformer makes. Its grid has a point, across and then down, for
// each of their positions.
struct cudnnSpatialTransformerStruct : anywarp::cudnn::Tensor {};

namespace anywarp::cudnn {

// `transforms` has a matrix of 2 x 3 for each image. Going back, both are gradients, and that is the result.
void transform_grid(Queue& queue, const Tensor& shape, const void* grid, const void* transforms,
                    bool goes_back);

void sample(Queue& queue, const Tensor& y, const Tensor& x, const void* grid, Blend blend);
void sample_back(Queue& queue, const Tensor& dx, Blend blend, void* grid_gradient, Blend grid_blend,
                 const Tensor& dy, const Tensor& x, const void* grid);

}  // namespace anywarp::cudnn

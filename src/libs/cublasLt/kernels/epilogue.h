#pragma once

#include "libs/maths/kernels/matrix.h"

namespace anywarp::cublasLt {

enum class Activation { None, Relu, Gelu, ReluSlope, GeluSlope };

// d = activation(alpha * product + beta * c + bias). Any of the three columns, and the auxiliary matrix, may
// have null data. An activation stores its input there, or for ReLU one bit of it, and a slope reads that
// back.
struct Epilogue {
  maths::Scalar alpha;
  maths::Scalar beta;
  maths::Matrix alphas;  // A factor for each row, in place of the scalar.
  maths::Matrix betas;
  maths::Matrix bias;
  maths::Matrix product;
  maths::Matrix c;
  maths::Matrix d;
  maths::Matrix auxiliary;
  Activation activation;
};

}  // namespace anywarp::cublasLt

#pragma once

#include <cmath>

#include "libs/cudnn/tensor.h"

// The three operations that all but convolutions and cells are made of. A result may be the same memory as an
// operand of its own shape and strides.

namespace anywarp::cudnn {

// max(floor, (value - shift) * factor + addend + other * other_factor). The defaults change no bit.
struct AffineTerms {
  Tensor value;
  Tensor shift = 0.0;
  Tensor factor = 1;
  Tensor addend = -0.0;
  Tensor other = -0.0;
  Tensor other_factor = 1;
  double floor = -INFINITY;
};

void affine(Queue& queue, const Tensor& result, const AffineTerms& terms, Blend blend = {});

inline void copy(Queue& queue, const Tensor& to, const Tensor& from, Blend blend = {}) {
  affine(queue, to, {from}, blend);
}

// A function, with the numbers that shape it.
struct Formula {
  Function function;
  double coefficient = 0;
  double lower = 0;
  double upper = INFINITY;
  bool keeps_nan = true;
  double a_factor = 1;
  double b_factor = 1;
};

// The formula of an activation's gradient.
inline Formula slope_of(Formula activation) {
  activation.function = Function{static_cast<int>(activation.function) + 1};
  return activation;
}

void evaluate(Queue& queue, const Tensor& result, const Formula& formula,
              const std::array<Tensor, 3>& operands, Blend blend = {});

// Terms of (value - shift) * (other - other_shift), joined along the axes that the result lacks.
struct JoinedTerms {
  Tensor value;
  Tensor shift = 0.0;
  Tensor other = 1;
  Tensor other_shift = 0.0;
  Term term = Term::Product;
  Join join = Join::Add;
  bool keeps_nan = true;
};

void reduce(Queue& queue, const Tensor& result, const JoinedTerms& terms, Blend blend = {});

// Takes a cudnnReduceTensorOp_t.
void reduce_as(Queue& queue, int operation, const Tensor& result, const Tensor& operand, bool keeps_nan,
               Blend blend = {});

}  // namespace anywarp::cudnn

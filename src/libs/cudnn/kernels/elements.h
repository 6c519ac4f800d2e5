#pragma once

#include "libs/maths/kernels/matrix.h"

// The parameters of the kernels that take tensors of any rank and strides.

namespace anywarp::cudnn {

using maths::Index;

constexpr int most_axes = 8;

// In both precisions, since a GPU may lack doubles.
struct Number {
  Number(double value = 0) : wide(value), narrow(static_cast<float>(value)) {}

  double wide;
  float narrow;
};

// Operand 0 is the result: it becomes alpha * (what the kernel computes) + beta * itself. Axis 0 is the one
// that adjacent threads run along. An operand without data is its constant.
template <int count>
struct Elements {
  void* data[count];
  maths::Type types[count];
  int axes;
  Number alpha, beta;
  Number constants[count];
  Index sizes[most_axes];
  Index strides[count][most_axes];
};

// max(floor, (a - b) * c + d + e * f), which keeps a NaN.
struct Affine {
  Elements<7> elements;
  Number floor;
};

// Functions of a, b and c. A slope is that of the function before it, at b, times a.
enum class Function : int {
  Add,
  AddSquare,
  Subtract,
  Multiply,
  Divide,
  Maximum,
  Minimum,
  Remainder,
  Power,
  Identity,
  Magnitude,
  Ceiling,
  Floor,
  Negate,
  Reciprocal,
  Root,
  InverseRoot,
  Exponential,
  Logarithm,
  Sine,
  Cosine,
  Tangent,
  Error,
  Complement,
  Equal,
  Unequal,
  Greater,
  GreaterOrEqual,
  Less,
  LessOrEqual,
  And,
  Or,
  Not,
  Select,
  Relu,
  ReluSlope,
  Tanh,
  TanhSlope,
  Sigmoid,
  SigmoidSlope,
  Elu,
  EluSlope,
  Gelu,
  GeluSlope,
  RoughGelu,
  RoughGeluSlope,
  Softplus,
  SoftplusSlope,
  Swish,
  SwishSlope,
  TanhSlopeAtResult,
  SigmoidSlopeAtResult,
  EluSlopeAtResult,
  OverRoot,  // a / sqrt(b + c)
  Softmax,   // exp(a - b) / c
};

struct Pointwise {
  Elements<4> elements;
  Function function;
  bool keeps_nan;
  Number a_factor, b_factor;
  Number coefficient;  // Of ELU, softplus and swish. For ReLU, the slope below `lower`.
  Number lower, upper;
};

enum class Term : int { Product, Magnitude, Exponential, OneForZero };
enum class Join : int { Add, Multiply, Minimum, Maximum };

// Joins the terms of (a - b) * (c - d). Axes 1 to `last_joined` are joined, and so is axis 0 if the result
// does not run along it. An item is a tile of axis 0 at one place of those; a block takes `part_items` of
// them, and each part has its own result, `part_stride` after the last.
struct Reduction {
  Elements<5> elements;
  Term term;
  Join join;
  bool keeps_nan;
  bool joins_first;
  int last_joined;
  Index items, part_items, parts, part_stride;
};

constexpr int reduction_threads = 64;
constexpr int reduction_tile = 64 * reduction_threads;

}  // namespace anywarp::cudnn

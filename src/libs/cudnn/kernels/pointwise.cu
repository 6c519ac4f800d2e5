#include "libs/cudnn/kernels/functions.h"
#include "libs/cudnn/kernels/operands.h"

namespace anywarp::cudnn {

// Gives the activation at x, or else its slope there.
template <typename T>
SHARED T activate(const Pointwise& work, Function function, T x, bool wants_slope) {
  const T coefficient = value_of<T>(work.coefficient);
  switch (function) {
    case Function::Relu: {
      const T lower = value_of<T>(work.lower);
      const T upper = value_of<T>(work.upper);
      if (wants_slope) return x <= lower ? coefficient : x >= upper ? 0 : 1;
      if (x > lower || (work.keeps_nan && __builtin_isnan(x))) return x > upper ? upper : x;
      return coefficient == 0 ? lower : lower + coefficient * (x - lower);
    }
    case Function::Tanh: {
      const T y = hyperbolic_tangent(x);
      return wants_slope ? 1 - y * y : y;
    }
    case Function::Elu:
      if (x > 0) return wants_slope ? 1 : x;
      return coefficient * (exponential_less_one(x) + (wants_slope ? 1 : 0));
    case Function::Gelu: {
      const T gate = (1 + error_function(x * T(0.7071067811865476))) / 2;
      return wants_slope ? gate + x * T(0.3989422804014327) * exponential(-x * x / 2) : x * gate;
    }
    case Function::RoughGelu: return rough_gelu(x, wants_slope);
    default: break;
  }
  const T scaled_x = function == Function::Sigmoid ? x : coefficient * x;
  const T gate = sigmoid(scaled_x);
  if (function == Function::Sigmoid) return wants_slope ? gate * (1 - gate) : gate;
  if (function == Function::Swish) return wants_slope ? gate * (1 + scaled_x * (1 - gate)) : x * gate;
  if (wants_slope) return gate;
  return (most<T>(scaled_x, 0) - logarithm(scaled_x > 0 ? gate : 1 - gate)) / coefficient + 0 * gate;
}

template <typename T>
SHARED T evaluate(const Pointwise& work, T a, T b, T c) {
  using enum Function;
  switch (work.function) {
    case Add: return a + b;
    case AddSquare: return a + b * b;
    case Subtract: return a - b;
    case Multiply: return a * b;
    case Divide: return a / b;
    case Maximum:
    case Minimum: return extreme<T>(a, b, work.keeps_nan, work.function == Maximum ? 1 : -1);
    case Remainder: return magnitude(a) < magnitude(b) ? a : a - b * __builtin_elementwise_trunc(a / b);
    case Power: return power(a, b);
    case Identity: return a;
    case Magnitude: return magnitude(a);
    case Ceiling: return __builtin_elementwise_ceil(a);
    case Floor: return __builtin_elementwise_floor(a);
    case Negate: return -a;
    case Reciprocal: return 1 / a;
    case Root: return square_root(a);
    case InverseRoot: return 1 / square_root(a);
    case Exponential: return exponential(a);
    case Logarithm: return any_logarithm(a);
    case Sine:
    case Cosine:
    case Tangent: {
      const auto [cosine, sine] = on_circle(a);
      return work.function == Sine ? sine : work.function == Cosine ? cosine : sine / cosine;
    }
    case Error: return error_function(a);
    case Complement: return 1 - a;
    case Equal: return a == b;
    case Unequal: return a != b;
    case Greater: return a > b;
    case GreaterOrEqual: return a >= b;
    case Less: return a < b;
    case LessOrEqual: return a <= b;
    case And: return a != 0 && b != 0;
    case Or: return a != 0 || b != 0;
    case Not: return a == 0;
    case Select: return c != 0 ? a : b;
    case TanhSlopeAtResult: return a * (1 - b * b);
    case SigmoidSlopeAtResult: return a * b * (1 - b);
    case EluSlopeAtResult: return b > 0 ? a : a * (b + value_of<T>(work.coefficient));
    case OverRoot: return a / square_root(b + c);
    case Softmax: return exponential(a - b) / c;
    default: break;
  }
  const int is_slope = (static_cast<int>(work.function) - static_cast<int>(Relu)) % 2;
  const T result =
      activate(work, Function{static_cast<int>(work.function) - is_slope}, is_slope ? b : a, is_slope);
  return is_slope ? a * result : result;
}

template <typename T>
SHARED void pointwise(const Pointwise& work) {
  map<T>(work.elements, [&](const T* values) {
    return evaluate(work, value_of<T>(work.a_factor) * values[0], value_of<T>(work.b_factor) * values[1],
                    values[2]);
  });
}

REAL_KERNELS(pointwise, Pointwise, pointwise)

}  // namespace anywarp::cudnn

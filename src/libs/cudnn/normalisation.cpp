#include "libs/cudnn/normalisation.h"

namespace anywarp::cudnn {
namespace {

double terms_in(const Tensor& statistic, const Tensor& whole) {
  return static_cast<double>(whole.count()) / static_cast<double>(statistic.count());
}

}  // namespace

void measure(Queue& queue, const Statistics& result, const Tensor& x, const Tensor& epsilon,
             const std::optional<RunningStatistics>& running) {
  const double count = terms_in(result.inverse_deviation, x);
  if (!result.mean.is_constant()) reduce(queue, result.mean, {x}, {1 / count});
  const TemporaryTensor variance(queue, x.arithmetic(), result.inverse_deviation);
  reduce(queue, variance, {x, result.mean, x, result.mean}, {1 / count});
  evaluate(queue, result.inverse_deviation, {Function::OverRoot}, {1, variance, epsilon});
  if (!running) return;

  // A weight of one must replace even a NaN, since programs start so from memory that they have not set.
  const auto update = [&](const Tensor& into, const Tensor& old, const Tensor& value) {
    if (running->weight.is_constant() && running->weight.constant == 1) return copy(queue, into, value);
    affine(queue, into, {value, old, running->weight, old});
  };
  if (count > 1) copy(queue, variance, variance, {count / (count - 1)});
  update(running->mean, running->old_mean, result.mean);
  update(running->variance, running->old_variance, variance);
}

void normalise(Queue& queue, const Tensor& y, const Tensor& x, const Statistics& statistics,
               const Tensor& scale, const Tensor& bias, Blend blend, const Tensor& addend) {
  require_same_shape(x, y);
  const TemporaryTensor factor(queue, x.arithmetic(), joint_shape(statistics.inverse_deviation, scale));
  affine(queue, factor, {.value = statistics.inverse_deviation, .factor = scale});
  affine(queue, y, {x, statistics.mean, factor, bias, addend}, blend);
}

void normalise_back(Queue& queue, const NormalisationGradients& result, const Tensor& dy, const Tensor& x,
                    const Statistics& statistics, const Tensor& scale) {
  require_same_shape(x, dy);
  require_same_shape(x, result.x);
  const auto& [mean, inverse] = statistics;
  const Type type = x.arithmetic();
  if (!scale.is_constant() && scale.sizes != inverse.sizes) {
    const TemporaryTensor whole(queue, type, x);
    affine(queue, whole, {x, mean, inverse});
    if (!result.scale.is_constant())
      reduce(queue, result.scale, {.value = dy, .other = whole}, result.parameter_blend);
    if (!result.bias.is_constant()) reduce(queue, result.bias, {dy}, result.parameter_blend);
    affine(queue, whole, {.value = dy, .factor = scale});
    return normalise_back(queue, {.x = result.x, .data_blend = result.data_blend}, whole, x, statistics, 1);
  }

  // dx = factor * (dy - mean(dy) - (x - mean) * inverse^2 * mean(dy * (x - mean))).
  const TemporaryTensor sum(queue, type, inverse);
  const TemporaryTensor moment(queue, type, inverse);
  const TemporaryTensor factor(queue, type, inverse);
  affine(queue, factor, {.value = inverse, .factor = scale});
  reduce(queue, sum, {dy});
  reduce(queue, moment, {x, mean, dy});
  affine(queue, moment, {.value = moment, .factor = inverse});
  if (!result.scale.is_constant()) copy(queue, result.scale, moment, result.parameter_blend);
  if (!result.bias.is_constant()) copy(queue, result.bias, sum, result.parameter_blend);
  const Blend negated_mean = {-1 / terms_in(inverse, x)};
  affine(queue, sum, {.value = sum, .factor = factor}, negated_mean);
  affine(queue, moment, {.value = moment, .factor = inverse});
  affine(queue, moment, {.value = moment, .factor = factor}, negated_mean);
  affine(queue, result.x, {x, mean, moment, mean.is_constant() ? mean : Tensor(sum), dy, factor},
         result.data_blend);
}

void softmax(Queue& queue, const Tensor& y, const Tensor& x, const Tensor& shape, bool is_logarithm,
             Blend blend) {
  require_same_shape(x, y);
  const TemporaryTensor greatest(queue, x.arithmetic(), shape);
  const TemporaryTensor sum(queue, x.arithmetic(), shape);
  reduce(queue, greatest, {.value = x, .join = Join::Maximum});
  reduce(queue, sum, {.value = x, .shift = greatest, .term = Term::Exponential});
  if (!is_logarithm) return evaluate(queue, y, {Function::Softmax}, {x, greatest, sum}, blend);
  evaluate(queue, sum, {Function::Logarithm}, {sum}, {-1});
  affine(queue, y, {.value = x, .shift = greatest, .addend = sum}, blend);
}

void softmax_back(Queue& queue, const Tensor& dx, const Tensor& dy, const Tensor& y, const Tensor& shape,
                  bool is_logarithm, Blend blend) {
  require_same_shape(y, dy);
  require_same_shape(y, dx);
  const TemporaryTensor sum(queue, y.arithmetic(), shape);
  reduce(queue, sum, {.value = dy, .other = is_logarithm ? 1 : y});
  if (!is_logarithm) return affine(queue, dx, {dy, sum, y}, blend);
  const TemporaryTensor negated(queue, y.arithmetic(), y);
  evaluate(queue, negated, {Function::Exponential}, {y}, {-1});
  affine(queue, dx, {.value = negated, .factor = sum, .addend = dy}, blend);
}

}  // namespace anywarp::cudnn

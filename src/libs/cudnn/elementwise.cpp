#include "libs/cudnn/elementwise.h"

#include <cudnn.h>

#include <algorithm>
#include <numeric>

#include "support/bits.h"

namespace anywarp::cudnn {
namespace {

// A thread adds no more terms than this in a row, which keeps sums accurate.
constexpr Index most_terms = 256;

template <int count>
struct Arranged {
  Elements<count> elements;
  Kernel kernel;
};

// Orders the axes as the memory of `whole` runs, and merges those that all operands cross in one stride.
template <int count>
Arranged<count> arrange(std::string_view stem, const Tensor& whole,
                        const std::array<const Tensor*, count>& operands, Blend blend) {
  Elements<count> elements = {.alpha = blend.alpha, .beta = blend.beta};
  Kernel kernel = {stem, operands[0]->arithmetic()};
  for (int n = 0; n < count; ++n) {
    const Tensor& operand = *operands[n];
    require_repeats_into(operand, whole);
    elements.data[n] = operand.data.pointer;
    elements.types[n] = operand.data.type;
    elements.constants[n] = operand.constant;
    if (operand.is_constant()) continue;
    if (operand.arithmetic() != kernel.type) unsupported("a mixture of doubles and other types");
    kernel.is_mixed = kernel.is_mixed || operand.data.type != kernel.type;
  }
  std::array<int, most_axes> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int axis) { return whole.strides[axis]; });
  std::ranges::fill(elements.sizes, 1);
  for (const int axis : order) {
    if (whole.sizes[axis] == 1) continue;
    const auto stride = [&](int n) { return operands[n]->sizes[axis] == 1 ? 0 : operands[n]->strides[axis]; };
    const int last = elements.axes - 1;
    bool goes_on = last >= 0;
    for (int n = 0; n < count && goes_on; ++n)
      goes_on = stride(n) == elements.strides[n][last] * elements.sizes[last];
    for (int n = 0; n < count && !goes_on; ++n) elements.strides[n][last + 1] = stride(n);
    if (!goes_on) ++elements.axes;
    elements.sizes[elements.axes - 1] *= whole.sizes[axis];
  }
  return {elements, kernel};
}

template <int count>
Index places(const Elements<count>& elements, int first, int end = most_axes) {
  return std::reduce(elements.sizes + first, elements.sizes + end, Index{1}, std::multiplies());
}

template <typename Parameters>
void map(Queue& queue, Kernel kernel, const Parameters& work) {
  queue.for_elements(kernel, work.elements.sizes[0], work.elements.sizes[1], places(work.elements, 2), work);
}

Reduction plan_reduction(Elements<5> elements, const JoinedTerms& terms) {
  int last_joined = 0;
  for (int axis = 1; axis < elements.axes; ++axis) {
    if (elements.strides[0][axis] != 0) continue;
    std::swap(elements.sizes[++last_joined], elements.sizes[axis]);
    for (auto& strides : elements.strides) std::swap(strides[last_joined], strides[axis]);
  }
  const bool joins_first = elements.strides[0][0] == 0;
  const Index length = joins_first ? elements.sizes[0] : 1;
  const Index items = divide_up<Index>(length, reduction_tile) * places(elements, 1, last_joined + 1);
  if (items > INT32_MAX) unsupported("a reduction of this size");
  const Index part_items =
      most_terms / divide_up<Index>(std::min<Index>(length, reduction_tile), reduction_threads);
  return {elements,        terms.term,  terms.join,
          terms.keeps_nan, joins_first, last_joined,
          items,           part_items,  divide_up(items, part_items)};
}

}  // namespace

void affine(Queue& queue, const Tensor& result, const AffineTerms& terms, Blend blend) {
  const auto [elements, kernel] = arrange<7>(
      "affine", result,
      {&result, &terms.value, &terms.shift, &terms.factor, &terms.addend, &terms.other, &terms.other_factor},
      blend);
  map(queue, kernel, Affine{elements, terms.floor});
}

void evaluate(Queue& queue, const Tensor& result, const Formula& formula,
              const std::array<Tensor, 3>& operands, Blend blend) {
  const auto& [a, b, c] = operands;
  const auto [elements, kernel] = arrange<4>("pointwise", result, {&result, &a, &b, &c}, blend);
  map(queue, kernel,
      Pointwise{elements, formula.function, formula.keeps_nan, formula.a_factor, formula.b_factor,
                formula.coefficient, formula.lower, formula.upper});
}

void reduce(Queue& queue, const Tensor& result, const JoinedTerms& terms, Blend blend) {
  const auto plan = [&](const Tensor& into, Blend its_blend) {
    const auto [elements, kernel] =
        arrange<5>("reduce_tensor", terms.value,
                   {&into, &terms.value, &terms.shift, &terms.other, &terms.other_shift}, its_blend);
    return std::pair(kernel, plan_reduction(elements, terms));
  };
  const auto launch = [&](Kernel kernel, const Reduction& work) {
    const Index tiles = work.joins_first ? 1 : divide_up<Index>(work.elements.sizes[0], reduction_threads);
    queue.launch(kernel, tiles * work.parts * places(work.elements, work.last_joined + 1),
                 {reduction_threads}, work);
  };
  const auto [kernel, work] = plan(result, blend);
  if (work.parts == 1) return launch(kernel, work);

  // The parts lie along one of the axes that are joined, and are then joined in their turn.
  const auto axis = std::ranges::mismatch(result.sizes, terms.value.sizes).in1 - result.sizes.begin();
  Tensor parts = terms.value;
  parts.sizes = result.sizes;
  parts = packed_like({result.data.pointer, result.arithmetic()}, parts);
  auto [part_kernel, part_work] = plan(parts, {});
  const Temporary memory(queue, result.arithmetic(), result.count() * part_work.parts);
  parts.data = memory.data();
  parts.sizes[axis] = part_work.parts;
  parts.strides[axis] = part_work.part_stride = result.count();
  part_work.elements.data[0] = parts.data.pointer;
  launch(part_kernel, part_work);
  reduce(queue, result, {.value = parts, .join = terms.join, .keeps_nan = terms.keeps_nan}, blend);
}

void reduce_as(Queue& queue, int operation, const Tensor& result, const Tensor& operand, bool keeps_nan,
               Blend blend) {
  JoinedTerms terms = {.value = operand, .keeps_nan = keeps_nan};
  switch (at_most<int>(operation, CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS, "the reduction")) {
    case CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS: terms.term = Term::OneForZero; [[fallthrough]];
    case CUDNN_REDUCE_TENSOR_MUL: terms.join = Join::Multiply; break;
    case CUDNN_REDUCE_TENSOR_MIN: terms.join = Join::Minimum; break;
    case CUDNN_REDUCE_TENSOR_AMAX: terms.term = Term::Magnitude; [[fallthrough]];
    case CUDNN_REDUCE_TENSOR_MAX: terms.join = Join::Maximum; break;
    case CUDNN_REDUCE_TENSOR_AVG:
      blend.alpha *= static_cast<double>(result.count()) / static_cast<double>(operand.count());
      break;
    case CUDNN_REDUCE_TENSOR_NORM1: terms.term = Term::Magnitude; break;
    case CUDNN_REDUCE_TENSOR_NORM2: {
      const TemporaryTensor squares(queue, result.arithmetic(), result);
      reduce(queue, squares, {.value = operand, .other = operand});
      return evaluate(queue, result, {Function::Root}, {squares}, blend);
    }
    default: break;
  }
  reduce(queue, result, terms, blend);
}

}  // namespace anywarp::cudnn

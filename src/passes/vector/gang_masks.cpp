#include <algorithm>
#include <bit>

#include "ir/term.h"
#include "passes/vector/gang.h"
#include "support/bits.h"

namespace anywarp::passes {

using ir::Op;
using ir::Term;
using ir::Value;

Mask Gang::full_mask() {
  return {builder_.constant(ir::i1.with_lanes(width()), 1), builder_.constant(ir::i64, low_bits(width()))};
}

Mask Gang::mask_of(Value old) {
  const Value lanes = vector(old);
  if (uniformity_.is_uniform(old))
    return {lanes, builder_.select(scalar(old), full_mask().bits, builder_.constant(ir::i64, 0))};
  return {lanes,
          forms_[old.id].bits ? forms_[old.id].bits : builder_.emit_value(Op::MaskBits, ir::i64, {lanes})};
}

Mask Gang::without(Mask mask, Mask removed) {
  return combine(Op::And, mask, combine(Op::Xor, removed, full_mask()));
}

Mask Gang::combine(Op op, Mask left, Mask right) {
  return {builder_.apply(op, {left.lanes, right.lanes}), builder_.apply(op, {left.bits, right.bits})};
}

Value Gang::scalar_bits(const ir::Instruction& instruction) {
  if (ir::form(instruction.op) == ir::Form::IntegerCompare) return comparison_bits(instruction);
  const auto has_bits = [&](Value old) { return uniformity_.is_uniform(old) || forms_[old.id].bits; };
  if (ir::form(instruction.op) != ir::Form::Logic || !std::ranges::all_of(instruction.operands, has_bits))
    return {};
  const Value left = mask_of(instruction.operands[0]).bits;
  return builder_.apply(instruction.op, {left, mask_of(instruction.operands[1]).bits});
}

// Rising numbers are below a limit up to some lane, which is how kernels check their bounds.
Value Gang::comparison_bits(const ir::Instruction& comparison) {
  const Op op = comparison.op;
  const auto is_simple = [&](Value operand) {
    const auto stride = strides_[operand];
    return stride && stride->run >= width() && !stride->rests_on_guess &&
           (has_vector_accesses_ || stride->basis == Stride::Basis::Exact);
  };
  if (!compares_scalars_ || !std::ranges::all_of(comparison.operands, is_simple)) return {};
  const bool is_limit_first = strides_[comparison.operands[0]]->step == 0;
  const Value limit = comparison.operands[is_limit_first ? 0 : 1];
  const Value index = comparison.operands[is_limit_first ? 1 : 0];
  const int64_t step = strides_[index]->step;
  const bool is_equality = op == Op::Equal || op == Op::NotEqual;
  if (strides_[limit]->step != 0 || source_.type(index).bits() < 32 || step < 0 ||
      step > (is_equality ? 1 : 1 << 16) || std::popcount<uint64_t>(step) > 1) {
    return {};
  }

  const bool is_signed = op == Op::LessS || op == Op::LessEqualS;
  const Term all(builder_, full_mask().bits);
  const Term first(builder_, by_stride(index, 0));
  const Term end(builder_, by_stride(limit, 0));
  const auto count_lanes = [&] {
    if (step == 0) return select(is_limit_first ? end.apply(op, {first}) : first.apply(op, {end}), all, 0);
    if (is_equality) {
      const Term place = (end - first).apply(Op::MinU, {width()}).resize(ir::i64);
      const Term same = (all.with_bits(1) << place) & all;
      return op == Op::Equal ? same : same ^ all;
    }
    const bool is_inclusive = (op == Op::LessEqualS || op == Op::LessEqualU) != is_limit_first;
    const Op is_below =
        is_inclusive ? (is_signed ? Op::LessEqualS : Op::LessEqualU) : (is_signed ? Op::LessS : Op::LessU);
    const Term room = end - first - (is_inclusive ? 0 : 1);
    const Term last =
        (room >> std::countr_zero<uint64_t>(step)).apply(Op::MinU, {width() - 1}).resize(ir::i64);
    const Term up_to_last = (all.with_bits(2) << last) - 1;
    const Term below = select(first.apply(is_below, {end}), up_to_last, 0);
    return is_limit_first ? below ^ all : below;
  };
  const auto look_at_lanes = [&] {
    ir::Values operands;
    for (const Value operand : comparison.operands) operands.push_back(rebuild(operand));
    return ir::Values{builder_.emit_value(Op::MaskBits, ir::i64, {builder_.apply(op, operands)})};
  };
  Value is_regular = builder_.bit_and(holds(index), holds(limit));
  if (!is_equality) is_regular = builder_.bit_and(is_regular, stays_in_range(index, is_signed));
  return builder_.if_likely(is_regular, [&] { return ir::Values{count_lanes().value()}; }, look_at_lanes)[0];
}

}  // namespace anywarp::passes

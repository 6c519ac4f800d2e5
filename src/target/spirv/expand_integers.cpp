#include <algorithm>

#include "support/bits.h"
#include "target/spirv/passes.h"

namespace anywarp::spirv {

using namespace ir;

namespace {

bool is_narrow(Type type) { return type == i8 || type == i16; }

bool reads_sign(Op op) {
  constexpr Op signed_ops[] = {Op::MulHighS, Op::DivS,  Op::RemS,       Op::MinS,    Op::MaxS,
                               Op::ShrS,     Op::LessS, Op::LessEqualS, Op::SToFloat};
  return std::ranges::count(signed_ops, op) != 0;
}

// Vulkan leaves the remainder of negative numbers undefined, but not their quotient.
Value signed_remainder(Builder& builder, const Values& operands) {
  return builder.sub(operands[0], builder.mul(builder.apply(Op::DivS, operands), operands[1]));
}

Value widen(Builder& builder, const Instruction& instruction) {
  const Op op = instruction.op;
  const unsigned bits = builder.type(instruction.operands[0]).bits();
  Values operands;
  for (const Value operand : instruction.operands)
    operands.push_back(builder.resize(i32, operand, reads_sign(op)));
  switch (op) {
    case Op::SToFloat:
    case Op::UToFloat: return builder.convert(op, builder.type(instruction.result()), operands[0]);
    case Op::MulHighS:
    case Op::MulHighU: return builder.apply_constant(Op::ShrU, builder.mul(operands[0], operands[1]), bits);
    case Op::RemS: return signed_remainder(builder, operands);
    case Op::Shl:
    case Op::ShrS:
    case Op::ShrU:
      return builder.apply(op, {operands[0], builder.apply_constant(Op::And, operands[1], bits - 1)});
    case Op::LeadingZeros: return builder.apply_constant(Op::Sub, builder.apply(op, operands), 32 - bits);
    case Op::TrailingZeros:
      return builder.apply(op, {builder.apply_constant(Op::Or, operands[0], 1U << bits)});
    case Op::ReverseBits: return builder.apply_constant(Op::ShrU, builder.apply(op, operands), 32 - bits);
    default: return builder.apply(op, operands);
  }
}

Value by_halves(Builder& builder, Op op, Value value) {
  const Value low = builder.apply(op, {builder.resize(i32, value)});
  const Value high = builder.apply(op, {builder.resize(i32, builder.apply_constant(Op::ShrU, value, 32))});
  if (op == Op::ReverseBits) {
    const Value upper = builder.apply_constant(Op::Shl, builder.resize(i64, low), 32);
    return builder.bit_or(upper, builder.resize(i64, high));
  }
  const Value sum = builder.add(low, high);
  if (op == Op::CountOnes) return builder.resize(i64, sum);
  const Value first = op == Op::LeadingZeros ? high : low;
  return builder.resize(i64, builder.select(builder.apply_constant(Op::Equal, first, 32), sum, first));
}

Value high_product(Builder& builder, Value left, Value right, bool is_signed) {
  const auto low = [&](Value value) { return builder.apply_constant(Op::And, value, low_bits(32)); };
  const auto high = [&](Value value) { return builder.apply_constant(Op::ShrU, value, 32); };
  const Value left_low = low(left);
  const Value left_high = high(left);
  const Value right_low = low(right);
  const Value right_high = high(right);
  const Value carry = high(builder.mul(left_low, right_low));
  const Value first = builder.add(builder.mul(left_high, right_low), carry);
  const Value first_low = low(first);
  const Value second = builder.add(builder.mul(left_low, right_high), first_low);
  Value product = builder.mul(left_high, right_high);
  for (const Value middle : {first, second}) product = builder.add(product, high(middle));
  if (!is_signed) return product;
  for (const auto& [sign, other] : {std::pair(left, right), std::pair(right, left)}) {
    product = builder.sub(product, builder.bit_and(builder.apply_constant(Op::ShrS, sign, 63), other));
  }
  return product;
}

Value dot_bytes(Builder& builder, const Values& operands) {
  Value sum;
  for (const unsigned above : {24, 16, 8, 0}) {
    Values factors;
    for (const Value word : operands)
      factors.push_back(builder.apply_constant(Op::ShrS, builder.apply_constant(Op::Shl, word, above), 24));
    const Value product = builder.apply(Op::Mul, factors);
    sum = sum ? builder.add(sum, product) : product;
  }
  return sum;
}

Value expand(Builder& builder, const Instruction& instruction, const Features& has) {
  const Op op = instruction.op;
  const Values& operands = instruction.operands;
  const Type type = builder.type(instruction.result());
  if (op == Op::FloatToS || op == Op::FloatToU) {
    return is_narrow(type) ? builder.resize(type, builder.convert(op, i32, operands[0])) : Value{};
  }
  if (form(op) == Form::Select || form(op) == Form::Convert) return {};
  if (is_narrow(builder.type(operands[0]))) return builder.resize(type, widen(builder, instruction));
  if (op == Op::DotBytes && !has.dot_product) return dot_bytes(builder, operands);
  if (op == Op::RemS) return signed_remainder(builder, operands);
  if (type != i64) return {};
  if (form(op) == Form::IntegerUnary) return by_halves(builder, op, operands[0]);
  if (op != Op::MulHighS && op != Op::MulHighU) return {};
  return high_product(builder, operands[0], operands[1], op == Op::MulHighS);
}

}  // namespace

void expand_integers(Function& function, const Description& device) {
  expand_lanewise(function, [&](Builder& builder, const Instruction& instruction) {
    return expand(builder, instruction, device.features);
  });
}

}  // namespace anywarp::spirv

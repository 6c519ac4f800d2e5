#include "support/error.h"
#include "target/spirv/passes.h"

namespace anywarp::spirv {

using namespace ir;

namespace {

// Vulkan bounds a quotient's error only while the divisor's reciprocal is a normal number.
Value divide_over_full_range(Builder& builder, Value dividend, Value divisor) {
  const auto number = [&](double value) { return builder.float_constant(f32, value); };
  const Value size = builder.apply(Op::FAbs, {divisor});
  Value scale = builder.select(builder.apply(Op::FLess, {size, number(0x1p-96)}), number(0x1p32), number(1));
  scale = builder.select(builder.apply(Op::FLess, {number(0x1p96), size}), number(0x1p-32), scale);
  const Value quotient = builder.apply(Op::DivApprox, {dividend, builder.apply(Op::FMul, {divisor, scale})});
  return builder.apply(Op::FMul, {quotient, scale});
}

// From 2^52 on every f64 is whole, so adding that much rounds to nearest.
Value round_to_whole(Builder& builder, Value value, Rounding rounding) {
  const Value threshold = builder.float_constant(f64, 0x1p52);
  const Value size = builder.apply(Op::FAbs, {value});
  const Value sign = builder.apply_constant(Op::And, builder.bitcast(i64, value), uint64_t{1} << 63);
  const auto with_sign = [&](Value number) {
    return builder.bitcast(f64, builder.bit_or(builder.bitcast(i64, number), sign));
  };
  const auto step = [&](Value number, Value if_less, Value than, double amount) {
    const Value moved = builder.apply(Op::FAdd, {number, builder.float_constant(f64, amount)});
    return builder.select(builder.apply(Op::FLess, {if_less, than}), moved, number);
  };
  Value whole = builder.apply(Op::FSub, {builder.apply(Op::FAdd, {size, threshold}), threshold});
  if (rounding == Rounding::Zero) whole = step(whole, size, whole, -1);
  whole = with_sign(whole);
  if (rounding == Rounding::Down) whole = step(whole, value, whole, -1);
  if (rounding == Rounding::Up) whole = with_sign(step(whole, whole, value, 1));
  return builder.select(builder.apply(Op::FLess, {size, threshold}), whole, value);
}

constexpr uint32_t exponent_gap = (127 - 15) << 23;

Value widen_half(Builder& builder, Value half) {
  const Value bits = builder.resize(i32, builder.bitcast(i16, half));
  const Value size = builder.apply_constant(Op::And, bits, 0x7fff);
  const Value moved = builder.apply_constant(Op::Shl, size, 13);
  const Value normal = builder.apply_constant(Op::Add, moved, exponent_gap);
  const Value special = builder.apply_constant(Op::Or, moved, 0x7f80'0000);
  const Value denormal = builder.bitcast(
      i32, builder.apply(Op::FMul,
                         {builder.convert(Op::UToFloat, f32, size), builder.float_constant(f32, 0x1p-24)}));
  Value result = builder.select(builder.apply_constant(Op::LessU, size, 0x7c00), normal, special);
  result = builder.select(builder.apply_constant(Op::LessU, size, 0x0400), denormal, result);
  const Value sign = builder.apply_constant(Op::Shl, builder.bit_xor(bits, size), 16);
  return builder.bitcast(f32, builder.bit_or(result, sign));
}

Value narrow_to_half(Builder& builder, Value single) {
  const Value bits = builder.bitcast(i32, single);
  const Value size = builder.apply_constant(Op::And, bits, 0x7fff'ffff);
  const Value is_odd = builder.apply_constant(Op::And, builder.apply_constant(Op::ShrU, size, 13), 1);
  const Value rounded = builder.add(builder.apply_constant(Op::Add, size, 0xfff - exponent_gap), is_odd);
  const Value normal =
      builder.apply_constant(Op::MinU, builder.apply_constant(Op::ShrU, rounded, 13), 0x7c00);
  // The last place of 0.5 is worth the least f16, so this sum rounds as the conversion must.
  const Value sum = builder.apply(Op::FAdd, {builder.bitcast(f32, size), builder.float_constant(f32, 0.5)});
  const Value denormal = builder.apply_constant(Op::And, builder.bitcast(i32, sum), 0x7ff);
  Value result = builder.select(builder.apply_constant(Op::LessU, size, 0x3880'0000), denormal, normal);
  result = builder.bit_or(result, builder.apply_constant(Op::ShrU, builder.bit_xor(bits, size), 16));
  result = builder.select(builder.apply_constant(Op::LessEqualU, size, 0x7f80'0000), result,
                          builder.constant(i32, 0x7fff));
  return builder.bitcast(f16, builder.resize(i16, result));
}

}  // namespace

void expand_floats(Function& function, const Description& device) {
  expand_lanewise(function, [&](Builder& builder, const Instruction& instruction) -> Value {
    const Op op = instruction.op;
    const Value operand = instruction.operands[0];
    const Type from = builder.type(operand);
    const Type to = builder.type(instruction.result());
    if (op == Op::DivApprox) return divide_over_full_range(builder, operand, instruction.operands[1]);
    if (op == Op::Round && from == f64 && !device.behaviour.rounds64)
      return round_to_whole(builder, operand, instruction.attributes.rounding);
    if ((from != f16 && to != f16) || op == Op::Select || op == Op::Bitcast) return {};
    if (op == Op::FNeg || op == Op::FAbs) {
      const Value bits = builder.bitcast(i16, operand);
      return builder.bitcast(f16, op == Op::FNeg ? builder.apply_constant(Op::Xor, bits, 0x8000)
                                                 : builder.apply_constant(Op::And, bits, 0x7fff));
    }
    if (op != Op::FConvert) return {};
    ANYWARP_ASSERT(from == f32 || to == f32);
    if (device.has_exact_halves() && (to == f32 || !device.behaviour.narrows_slowly)) return {};
    return to == f32 ? widen_half(builder, operand) : narrow_to_half(builder, operand);
  });
}

}  // namespace anywarp::spirv

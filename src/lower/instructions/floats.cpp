// Floating-point arithmetic in f16, bf16, f32 and f64 (PTX manual, 9.7.3 and 9.7.4).

#include "lower/instructions/floats.h"

#include "lower/opcode_table.h"

namespace anywarp::lower {
namespace {

// With no rounding stated, NVIDIA's compiler may fuse a product with a sum. We never do.
ir::Attributes take_attributes(Statement& statement, bool needs_rounding) {
  std::optional<ir::Rounding> rounding;
  if (statement.take("rn")) rounding = ir::Rounding::Nearest;
  if (!rounding && statement.type().lane_bits > 16) rounding = take_rounding(statement);
  const bool flush = take_flush(statement, statement.type());
  if (!rounding && needs_rounding && !(statement.is_before_sm20() && statement.opcode() == "mad"))
    statement.missing("a rounding such as .rn");
  return {.rounding = rounding.value_or(ir::Rounding::Nearest), .flush = flush};
}

// Statement::map_lanes for floats of any format.
void map_numbers(Statement& statement, Builder& build, unsigned source_count,
                 const std::function<Value(const Values&)>& compute) {
  statement.map_lanes(source_count, [&](Values sources) {
    for (Value& source : sources) source = as_number(build, statement.type(), source);
    return as_lane(build, statement.type(), compute(sources));
  });
}

// An fma of widened bf16s, with its last bit set if it is inexact, so that narrowing sees no false tie. Their
// product is exact unless it is too small to matter, or overflows; then the sum is exact and the error a NaN.
Value fused_to_odd(Builder& build, const Values& sources) {
  const auto minus = [&](Value left, Value right) { return build.apply(Op::FSub, {left, right}); };
  const Value sum = build.apply(Op::Fma, sources);
  const Value product = build.apply(Op::FMul, {sources[0], sources[1]});
  const Value share = minus(sum, product);
  const Value lost_of_product = minus(product, minus(sum, share));
  const Value error = build.apply(Op::FAdd, {lost_of_product, minus(sources[2], share)});

  const Value bits = as_integer(build, sum);
  const Value overshot = build.apply_constant(Op::ShrU, build.bit_xor(bits, as_integer(build, error)), 31);
  const Value odd = build.bitcast(ir::f32, build.apply_constant(Op::Or, build.sub(bits, overshot), 1));
  const Value size = build.apply(Op::FAbs, {error});
  return build.select(build.apply(Op::FLess, {build.constant(ir::f32, 0), size}), odd, sum);
}

// Before sm_90, CUDA's headers spell a bf16 sum as an fma with a factor of 1, and a product as one that adds
// -0.
bool is_sum_or_product(Statement& statement, Builder& build) {
  const uint64_t each_lane = statement.type().lanes == 2 ? 0x1'0001 : 1;
  return build.function().constant_bits(statement.read(2)) == 0x3f80 * each_lane ||
         build.function().constant_bits(statement.read(3)) == 0x8000 * each_lane;
}

Value with_sign_of(Builder& build, Value magnitude, Value sign_source) {
  const ir::Type type = build.type(magnitude);
  const ir::FloatFormat format(type);
  const Value sign = build.apply_constant(Op::And, as_integer(build, sign_source), format.sign());
  const Value rest = build.apply_constant(Op::And, as_integer(build, magnitude), format.magnitude_mask());
  return build.bitcast(type, build.bit_or(rest, sign));
}

template <Op Operation>
void arithmetic(Statement& statement, Builder& build) {
  const ptx::Type& type = statement.type();
  const ir::Attributes attributes = take_attributes(statement, Operation == Op::Fma);
  const bool saturates = type.lane_bits < 64 && statement.take("sat");
  const bool has_relu = Operation == Op::Fma && type.lane_bits == 16 && statement.take("relu");
  const bool may_see_false_tie =
      Operation == Op::Fma && is_bfloat(type) && !is_sum_or_product(statement, build);
  map_numbers(statement, build, Operation == Op::Fma ? 3 : 2, [&](const Values& sources) {
    const Value result =
        may_see_false_tie ? fused_to_odd(build, sources) : build.apply(Operation, sources, attributes);
    return saturates ? build.apply(Op::Saturate, {result}) : has_relu ? rectify(build, result) : result;
  });
}

template <Op Operation>
void change_sign(Statement& statement, Builder& build) {
  const bool flush = take_flush(statement, statement.type());
  statement.map_lanes(
      1, [&](const Values& sources) { return build.apply(Operation, sources, {.flush = flush}); });
}

template <Op Operation, uint32_t Mask>
void change_sign_bits(Statement& statement, Builder& build) {
  statement.write(0, build.apply_constant(Operation, statement.read(1), Mask));
}

void copy_sign(Statement& statement, Builder& build) {
  const Value sign_source = statement.read(1);
  statement.write(0, with_sign_of(build, statement.read(2), sign_source));
}

template <Op Operation>
void extremum(Statement& statement, Builder& build) {
  const ptx::Type& type = statement.type();
  const bool flush = take_flush(statement, type);
  const bool keeps_nan = type.lane_bits < 64 && statement.take("NaN");
  const bool of_magnitudes = type.lane_bits < 64 && statement.take("abs");
  const bool has_third = type.name == "f32" && statement.operand_count() == 4;
  const bool xors_signs = of_magnitudes && !has_third && statement.take("xorsign");
  map_numbers(statement, build, has_third ? 3 : 2, [&](const Values& sources) {
    Value result;
    for (const Value source : sources) {
      const Value next = of_magnitudes ? build.apply(Op::FAbs, {source}) : source;
      const Value best = result ? build.apply(Operation, {result, next}, {.flush = flush}) : next;
      result = result && keeps_nan ? build.select(build.apply(Op::FUnordered, {result, next}),
                                                  canonical_nan(build, build.type(next)), best)
                                   : best;
    }
    if (!xors_signs) return result;
    const Value signs = build.apply(Op::Xor, {as_integer(build, sources[0]), as_integer(build, sources[1])});
    const Value with_sign = with_sign_of(build, result, signs);
    return build.select(is_nan(build, result), result, with_sign);
  });
}

void divide(Statement& statement, Builder& build) {
  const Value dividend = statement.read(1);
  Value divisor = statement.read(2);
  const bool is_single = statement.type().bits() == 32;
  const bool is_approximate = is_single && statement.take("approx");
  if (!is_approximate && !(is_single && statement.take("full"))) {
    return statement.write(0, build.apply(Op::FDiv, {dividend, divisor}, take_attributes(statement, true)));
  }
  const ir::Attributes attributes = {.flush = statement.take_ftz()};
  if (is_approximate) {
    // It is documented to treat a divisor above 2^126 as infinite, which four times that divisor is.
    const Value is_huge =
        build.apply(Op::FLess, {build.float_constant(ir::f32, 0x1p126), build.apply(Op::FAbs, {divisor})});
    const Value scaled = build.apply(Op::FMul, {divisor, build.float_constant(ir::f32, 4)}, attributes);
    divisor = build.select(is_huge, scaled, divisor);
  }
  statement.write(0, build.apply(Op::DivApprox, {dividend, divisor}, attributes));
}

// Writes an approximate function of operand 1, given that `.approx` is taken. Halves go through f32.
void write_approximation(Statement& statement, Builder& build, Op op) {
  const ptx::Type& type = statement.type();
  const bool flush =
      op != Op::TanhApprox && (type.lane_bits == 32 || is_bfloat(type)) && statement.take_ftz();
  statement.map_lanes(1, [&](const Values& sources) {
    if (type.lane_bits == 32) return build.apply(op, sources, {.flush = flush});
    return narrow_single(build, type,
                         build.apply(op, {widen_to_single(build, type, sources[0])}, {.flush = flush}));
  });
}

template <Op Operation>
void approximate(Statement& statement, Builder& build) {
  statement.require("approx");
  write_approximation(statement, build, Operation);
}

Value reciprocal_of(Builder& build, Value value, ir::Attributes attributes = {}) {
  return build.apply(Op::FDiv, {build.float_constant(build.type(value), 1), value}, attributes);
}

// The `.approx.ftz.f64` instructions read and write only the upper word of a double.
Value upper_word(Builder& build, Value value) {
  constexpr ir::FloatFormat format(ir::f64);
  const Value bits = as_integer(build, value);
  const Value sign = build.apply_constant(Op::And, bits, format.sign());
  const Value is_subnormal =
      build.apply_constant(Op::Equal, build.apply_constant(Op::And, bits, format.infinity()), 0);
  const Value upper = build.apply_constant(Op::And, bits, ~low_bits(32));
  return build.bitcast(ir::f64, build.select(is_subnormal, sign, upper));
}

void write_upper_word(Statement& statement, Builder& build, Value result) {
  const Value nan = canonical_nan(build, ir::f64);
  statement.write(0, upper_word(build, build.select(is_nan(build, result), nan, result)));
}

void reciprocal(Statement& statement, Builder& build) {
  if (!statement.take("approx")) {
    const ir::Attributes attributes = take_attributes(statement, true);
    return statement.write(0, reciprocal_of(build, statement.read(1), attributes));
  }
  if (statement.type().bits() == 32) return write_approximation(statement, build, Op::RcpApprox);
  statement.require("ftz");
  write_upper_word(statement, build, reciprocal_of(build, upper_word(build, statement.read(1))));
}

void square_root(Statement& statement, Builder& build) {
  if (statement.type().bits() == 32 && statement.take("approx")) {
    return write_approximation(statement, build, Op::SqrtApprox);
  }
  const ir::Attributes attributes = take_attributes(statement, true);
  statement.write(0, build.apply(Op::Sqrt, {statement.read(1)}, attributes));
}

void reciprocal_square_root_of_double(Statement& statement, Builder& build) {
  statement.require("approx");
  const bool is_coarse = statement.take("ftz");
  const Value value = is_coarse ? upper_word(build, statement.read(1)) : statement.read(1);
  const Value result = reciprocal_of(build, build.apply(Op::Sqrt, {value}));
  if (is_coarse) return write_upper_word(statement, build, result);
  statement.write(0, result);
}

// On the bits, so that it holds on a device that flushes subnormals.
void test_property(Statement& statement, Builder& build) {
  const ir::FloatFormat format(lane_type(statement.type()));
  const uint64_t least_normal = format.least_normal();
  const uint64_t infinity = format.infinity();
  const Value magnitude =
      build.apply_constant(Op::And, as_integer(build, statement.read(1)), format.magnitude_mask());
  const auto is_within = [&](uint64_t least, uint64_t greatest) {
    return build.apply_constant(Op::LessEqualU, build.apply_constant(Op::Sub, magnitude, least),
                                greatest - least);
  };
  if (statement.take("normal")) {
    const Value is_zero = is_within(0, 0);  // The manual counts zero as normal.
    return statement.write(0, build.bit_or(is_zero, is_within(least_normal, infinity - 1)));
  }
  const auto range = statement.take_choice<std::pair<uint64_t, uint64_t>>({
      {"finite", {0, infinity - 1}},
      {"infinite", {infinity, infinity}},
      {"number", {0, infinity}},
      {"notanumber", {infinity + 1, format.magnitude_mask()}},
      {"subnormal", {1, least_normal - 1}},
  });
  if (!range) statement.missing("a property such as .finite");
  statement.write(0, is_within(range->first, range->second));
}

constexpr TypeSet all_floats = float_types | half_types;
constexpr TypeSet arithmetic_types = all_floats | bfloat_types | "f32x2";

constexpr Opcode opcodes[] = {
    {"add", arithmetic_types, arithmetic<Op::FAdd>},
    {"sub", arithmetic_types, arithmetic<Op::FSub>},
    {"mul", arithmetic_types, arithmetic<Op::FMul>},
    {"fma", arithmetic_types, arithmetic<Op::Fma>},
    {"mad", float_types, arithmetic<Op::Fma>},
    {"div", float_types, divide},
    {"abs", all_floats, change_sign<Op::FAbs>},
    {"neg", all_floats, change_sign<Op::FNeg>},
    {"abs", bfloat_types, change_sign_bits<Op::And, 0x7fff'7fff>},
    {"neg", bfloat_types, change_sign_bits<Op::Xor, 0x8000'8000>},
    {"copysign", float_types, copy_sign},
    {"min", all_floats | bfloat_types, extremum<Op::FMin>},
    {"max", all_floats | bfloat_types, extremum<Op::FMax>},
    {"rcp", float_types, reciprocal},
    {"sqrt", float_types, square_root},
    {"rsqrt", "f32", approximate<Op::RsqrtApprox>},
    {"rsqrt", "f64", reciprocal_square_root_of_double},
    {"sin", "f32", approximate<Op::SinApprox>},
    {"cos", "f32", approximate<Op::CosApprox>},
    {"lg2", "f32", approximate<Op::Log2Approx>},
    {"ex2", half_types | bfloat_types | "f32", approximate<Op::Exp2Approx>},
    {"tanh", half_types | bfloat_types | "f32", approximate<Op::TanhApprox>},
    {"testp", float_types, test_property},
};

}  // namespace

std::span<const Opcode> float_opcodes() { return opcodes; }

}  // namespace anywarp::lower

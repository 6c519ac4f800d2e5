// mov and cvt (PTX manual, 9.7.9.3, 9.7.9.4, 9.7.9.21 and 9.7.9.22).

#include <bit>
#include <cmath>

#include "lower/instructions/floats.h"
#include "lower/opcode_table.h"

namespace anywarp::lower {
namespace {

// The type of one of `count` equal parts of the instruction's type.
ir::Type part_type(const ptx::Type& type, unsigned count) {
  if (count == 1 && type.bits() <= 64) return whole_type(type);
  const unsigned bits = type.bits() / count;
  if (type.kind != ptx::Type::Kind::Bits || !std::has_single_bit(count) || bits < 8 || bits > 64) {
    invalid("a .{} cannot be made of {} parts", type.name, count);
  }
  return ir::integer_type(bits);
}

void move(Statement& statement, Builder& build) {
  const ptx::Type& type = statement.type();
  const ptx::Operand& destination = statement.operand(0);
  const ptx::Operand& source = statement.operand(1);
  if (const unsigned length = statement.take_vector_length(); length > 1) {
    return statement.write_elements(destination, statement.read_elements(source, length, part_type(type, 1)));
  }
  const unsigned source_count = statement.element_count(source);
  const unsigned destination_count = statement.element_count(destination);
  const ir::Type destination_type = part_type(type, destination_count);
  const Values parts = statement.read_elements(source, source_count, part_type(type, source_count));
  if (source_count == destination_count) return statement.write_elements(destination, parts);
  Values results;
  const size_t group = std::max(source_count / destination_count, 1U);
  for (size_t first = 0; first < parts.size(); first += group) {
    const Value whole = concatenate(build, std::span(parts).subspan(first, group));
    for (const Value part : split(build, whole, destination_type)) results.push_back(part);
  }
  statement.write_elements(destination, results);
}

std::optional<ir::Rounding> take_integer_rounding(Statement& statement) {
  using enum ir::Rounding;
  return statement.take_choice<ir::Rounding>({{"rni", Nearest}, {"rzi", Zero}, {"rmi", Down}, {"rpi", Up}});
}

ir::Rounding require_rounding(Statement& statement) {
  const std::optional<ir::Rounding> rounding = take_rounding(statement);
  if (!rounding) statement.missing("a rounding such as .rn");
  return *rounding;
}

// The types of a cvt. Its `.ftz` concerns only the side that is f32.
struct Conversion {
  const ptx::Type& to;
  const ptx::Type& from;
  bool flush;
};

Value integer_to_integer(Statement& statement, Builder& build, const Conversion& conversion, Value value) {
  const auto& [to, from, flush] = conversion;
  if (statement.take("sat")) {
    const Value clamped = clamp_to_range(build, value, from.is_signed(), to.bits(), to.is_signed());
    if (clamped == value) invalid("every .{} is a .{}, so there is no .sat", from.name, to.name);
    value = clamped;
  }
  return build.resize(whole_type(to), value, from.is_signed());
}

// To bf16, from a number that f32 may have to round. Rounding twice in one direction does no harm. To the
// nearest, the first step takes the odd neighbour, so that the second sees no false tie.
Value bfloat_through_single(Builder& build, const ptx::Type& to, Op op, Value value, ir::Rounding rounding) {
  Value single;
  if (rounding != ir::Rounding::Nearest) {
    single = build.convert(op, ir::f32, value, {rounding});
  } else {
    const Value below = build.convert(op, ir::f32, value, {ir::Rounding::Down});
    const Value above = build.convert(op, ir::f32, value, {ir::Rounding::Up});
    single = build.select(build.resize(ir::i1, as_integer(build, below)), below, above);
  }
  return narrow_single(build, to, single, {rounding});
}

// Halves go through f32. That rounds only integers above 2^24, which no f16 comes near, so once is all.
Value integer_to_float(Statement& statement, Builder& build, const Conversion& conversion, Value value) {
  const auto& [to, from, flush] = conversion;
  const ir::Rounding rounding = require_rounding(statement);
  const Op op = from.is_signed() ? Op::SToFloat : Op::UToFloat;
  const bool is_short = from.bits() < 32;
  if (is_bfloat(to) && !is_short) return bfloat_through_single(build, to, op, value, rounding);
  if (is_short) value = build.resize(ir::i32, value, from.is_signed());
  const bool is_exact = is_short || (from.bits() == 32 && to.bits() == 64);
  const Value result = build.convert(op, to.bits() == 64 ? ir::f64 : ir::f32, value,
                                     {is_exact ? ir::Rounding::Nearest : rounding});
  return to.bits() == 16 ? narrow_single(build, to, result, {rounding}) : result;
}

Value float_to_integer(Statement& statement, Builder& build, const Conversion& conversion, Value value) {
  const auto& [to, from, flush] = conversion;
  const std::optional<ir::Rounding> rounding = take_integer_rounding(statement);
  if (!rounding) statement.missing("a rounding such as .rzi");
  statement.take("sat");  // It always saturates.
  if (from.bits() == 16) value = widen_to_single(build, from, value);
  if (rounding != ir::Rounding::Zero) value = build.apply(Op::Round, {value}, {*rounding, flush});

  const ir::Type float_type = build.type(value);
  const ir::Type type = to.bits() == 64 ? ir::i64 : ir::i32;
  const int magnitude_bits = static_cast<int>(to.bits()) - (to.is_signed() ? 1 : 0);
  const double limit = std::ldexp(1, magnitude_bits);
  const uint64_t greatest = low_bits(magnitude_bits);
  const uint64_t least = to.is_signed() ? ~greatest : 0;
  Value result = build.convert(to.is_signed() ? Op::FloatToS : Op::FloatToU, type, value);
  const Value is_above_least =
      build.apply(Op::FLess, {build.float_constant(float_type, to.is_signed() ? -limit : 0), value});
  result = build.select(is_above_least, result, build.constant(type, least));
  const Value is_too_great = build.apply(Op::FLessEqual, {build.float_constant(float_type, limit), value});
  result = build.select(is_too_great, build.constant(type, greatest), result);

  // So far a NaN gives the least value. It must give 0, or the top bit alone if either type has 64 bits.
  const uint64_t for_nan = from.bits() == 64 || to.bits() == 64 ? uint64_t{1} << (to.bits() - 1) : 0;
  if (for_nan != (least & low_bits(to.bits()))) {
    result = build.select(is_nan(build, value), build.constant(type, for_nan), result);
  }
  return build.resize(whole_type(to), result);
}

Value flushed(Builder& build, Value single) {
  return build.apply(Op::FMul, {single, build.float_constant(ir::f32, 1)}, {.flush = true});
}

// The numbers to be narrowed, the lowest lane's first. Of two sources, the first gives the upper lane.
Values read_singles(Statement& statement, Builder& build, const Conversion& conversion, Value value) {
  const auto& [to, from, flush] = conversion;
  if (from.name == "f32") return to.lanes == 2 ? Values{statement.read(2, ir::f32), value} : Values{value};
  Values lanes = {value};
  if (from.lanes == 2) lanes.push_back(build.apply_constant(Op::ShrU, value, from.lane_bits));
  for (Value& lane : lanes) {
    if (from.lanes == 2) lane = build.resize(from.lane_bits == 16 ? ir::i16 : ir::i8, lane);
    lane = widen_to_single(build, from, lane);
  }
  return lanes;
}

Narrowing take_narrowing(Statement& statement, const Conversion& conversion) {
  const auto& [to, from, flush] = conversion;
  Narrowing narrowing{.ties_away = to.name == "tf32" && statement.take("rna")};
  if (to.lane_bits < 16) {
    statement.require("rn");
    statement.require("satfinite");
    return {.stays_finite = true};
  }
  if (from.bits() == 16 && from.lanes == 1) {
    narrowing.rounding = take_rounding(statement).value_or(ir::Rounding::Nearest);
  } else if (!narrowing.ties_away) {
    narrowing.rounding = require_rounding(statement);
  }
  narrowing.stays_finite = statement.take("satfinite");
  return narrowing;
}

// To a narrow format, from f32 or from another narrow one.
Value to_narrow(Statement& statement, Builder& build, const Conversion& conversion, Value value) {
  const auto& [to, from, flush] = conversion;
  const Narrowing narrowing = take_narrowing(statement, conversion);
  const bool has_relu = statement.take("relu");
  Values lanes = read_singles(statement, build, conversion, value);
  for (Value& lane : lanes) {
    // On the way to f16, NVIDIA's hardware is reported to ignore `.ftz`. That shows only under `.rm` and
    // `.rp`.
    if (flush && !to.is_float()) lane = flushed(build, lane);
    lane = narrow_single(build, to, has_relu ? rectify(build, lane) : lane, narrowing);
  }
  if (to.lane_bits >= 8) return concatenate(build, lanes);
  return build.bit_or(lanes[0], build.apply_constant(Op::Shl, lanes[1], to.lane_bits));
}

Value within_format(Statement& statement, Builder& build, const Conversion& conversion, Value value) {
  const auto& [to, from, flush] = conversion;
  const std::optional<ir::Rounding> rounding = take_integer_rounding(statement);
  if (!rounding) return flush ? flushed(build, value) : value;
  if (to.bits() > 16) return build.apply(Op::Round, {value}, {*rounding, flush});
  return narrow_single(build, to, build.apply(Op::Round, {widen_to_single(build, from, value)}, {*rounding}));
}

Value float_to_float(Statement& statement, Builder& build, const Conversion& conversion, Value value) {
  const auto& [to, from, flush] = conversion;
  if (&to == &from) return within_format(statement, build, conversion, value);
  const bool is_to_wide = to.name == "f32" || to.name == "f64";
  if (!is_to_wide && from.bits() < 64) return to_narrow(statement, build, conversion, value);
  if (is_bfloat(to))
    return bfloat_through_single(build, to, Op::FConvert, value, require_rounding(statement));
  if (is_bfloat(from)) {
    take_rounding(statement);  // The manual allows one, though nothing is rounded.
    value = widen_to_single(build, from, value);
    if (to.bits() == 32) return flush ? flushed(build, value) : value;
  }
  const ir::Rounding rounding = to.bits() < from.bits() ? require_rounding(statement) : ir::Rounding::Nearest;
  return build.convert(Op::FConvert, lane_type(to), value, {rounding, flush});
}

// cvt.pack. The first source gives the upper field, and a third, if they are narrow, what lies above both.
void convert_and_pack(Statement& statement, Builder& build) {
  statement.require("sat");
  const std::optional<int> signed_bits = statement.take_choice<int>(
      {{"u2", 2}, {"u4", 4}, {"u8", 8}, {"u16", 16}, {"s2", -2}, {"s4", -4}, {"s8", -8}, {"s16", -16}});
  if (!signed_bits) statement.missing("a type of 2 to 16 bits");
  const unsigned bits = std::abs(*signed_bits);
  statement.take_type("s32");
  if (bits < 16) statement.take_type("b32");
  Value result = bits < 16 ? statement.read(3) : build.constant(ir::i32, 0);
  for (const size_t source : {1, 2}) {
    const Value clamped = clamp_to_range(build, statement.read(source), true, bits, *signed_bits < 0);
    result = build.apply(Op::Or, {build.apply_constant(Op::Shl, result, bits),
                                  build.apply_constant(Op::And, clamped, low_bits(bits))});
  }
  statement.write(0, result);
}

constexpr TypeSet scalars = integer_types | float_types | "u8 s8 f16 bf16";
constexpr TypeSet tiny_pairs = "e4m3x2 e5m2x2 e2m3x2 e3m2x2 e2m1x2";

TypeSet sources_of(const ptx::Type& to) {
  if (scalars.contains(to)) return scalars;
  if (tiny_pairs.contains(to)) return "f32 f16x2";
  return to.name == "f16x2" ? tiny_pairs | "f32" : "f32";
}

void convert(Statement& statement, Builder& build) {
  if (statement.take("pack")) return convert_and_pack(statement, build);
  const ptx::Type& to = statement.take_type(scalars | tiny_pairs | "f16x2 bf16x2 tf32");
  const ptx::Type& from = statement.take_type(sources_of(to));
  const Conversion conversion{to, from, (to.name == "f32" || from.name == "f32") && statement.take_ftz()};
  statement.allow_wider_registers();
  const auto lower = holds_floats(from) ? (holds_floats(to) ? float_to_float : float_to_integer)
                                        : (holds_floats(to) ? integer_to_float : integer_to_integer);
  Value result = lower(statement, build, conversion, statement.read(1, whole_type(from)));
  if (to.is_float() && to.lanes == 1 && statement.take("sat")) result = build.apply(Op::Saturate, {result});
  statement.write(statement.operand(0), result, to.is_signed());
}

constexpr Opcode opcodes[] = {
    {"mov", scalar_types | "pred b128", move},
    {"cvt", {}, convert},
};

}  // namespace

std::span<const Opcode> conversion_opcodes() { return opcodes; }

}  // namespace anywarp::lower

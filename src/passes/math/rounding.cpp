#include "passes/math/rounding.h"

#include <cmath>

#include "passes/math/in_integers.h"
#include "passes/run_pass.h"

namespace anywarp::passes::math {
namespace {

// A result rounded to nearest, and on which side of it the exact one lies.
struct Rounded {
  Term nearest;
  Term is_above;
  Term is_below;
};

// Neighbouring floats have neighbouring bits, and the largest finite one lies next to infinity.
Term round_directed(const Rounded& result, Rounding rounding) {
  const Term bits = result.nearest.bits();
  const Type type = result.nearest.type();
  if (rounding == Rounding::Zero)
    return (bits - select(bits < 0, result.is_above, result.is_below).resize(bits.type())).as(type);
  const Term upward = bits.apply(Op::ShrS, {type.bits() - 1}) | 1;
  if (rounding == Rounding::Up) return select(result.is_above, bits + upward, bits).as(type);
  return select(result.is_below, bits - upward, bits).as(type);
}

// Taking the larger operand from the sum is exact. Taking the smaller may round, but never across the other.
Rounded sum(Term a, Term b) {
  const Term nearest = a + b;
  const Term share_of_b = nearest - a;
  const Term share_of_a = nearest - b;
  return {nearest, (share_of_b < b) | (share_of_a < a), (share_of_b > b) | (share_of_a > a)};
}

// The error must not underflow.
Rounded product(Term a, Term b) {
  const Term nearest = a * b;
  const Term error = fma(a, b, -nearest);
  return {nearest, error > 0, error < 0};
}

// The product is exact in the wider type. Rounding the sum to odd there keeps the second rounding from
// seeing a tie or an exact number that is not one.
Term through_wider(const MathSupport& support, const Operation& operation, Type wider) {
  const std::vector<Term> operands = widen(support, operation, wider).operands;
  Term result = operands[0] * operands[1];
  if (operation.op == Op::Fma) {
    const Rounded total = sum(result, operands[2]);
    const Term truncated = round_directed(total, Rounding::Zero).bits();
    result = (truncated | (total.is_above | total.is_below).resize(truncated.type())).as(wider);
  }
  return convert_float(support, result, operation.type(), operation.rounding);
}

Term high_word(Term wide) { return (wide.bits() >> 32).resize(ir::i32); }

// An f32 fma, rounded to nearest, whose result is normal or flushed. Rounding to f64 first does harm only
// where that gives a tie, which is then moved toward the exact sum.
Term fma_by_f64(const MathSupport& support, const Operation& operation) {
  const std::vector<Term>& narrow = operation.operands;
  const std::vector<Term> wide = widen(support, operation, ir::f64).operands;
  const Term total = fma(wide[0], wide[1], wide[2]);
  const Term moved = unless(
      equal(total.bits().resize(ir::i32) & low_bits(29), 1 << 28),
      [&] {
        // Taking the larger term from the sum is exact. Terms of about one size have an exact sum.
        const Term addend_leads = abs(narrow[0] * narrow[1]) < abs(narrow[2]);
        const Term error = fma(wide[0], wide[1], select(addend_leads, wide[2], 0) - total) +
                           select(addend_leads, 0, wide[2]);
        const Term outward = (high_word(error) ^ high_word(total)).apply(Op::ShrS, {31}) | 1;
        return (total.bits() + select(equal(error, 0), 0, outward).resize(ir::i64, true)).as(ir::f64);
      },
      total);
  return convert_float(support, moved, ir::f32);
}

// The result shares its sign and exponent with the addend, so their difference is exact and the step
// between neighbours is a constant.
Term dominated_fma(const Operation& operation, bool fuses) {
  const size_t constant_index = operation.operands[0].constant_bits() ? 0 : 1;
  const Term factor = operation.operands[constant_index];
  const Term bounded = operation.operands[1 - constant_index];
  const Term addend = operation.operands[2];
  const Term nearest = fuses ? fma(bounded, factor, addend) : bounded * factor + addend;
  const Term taken = addend - nearest;
  const auto split_error = [&] {
    const Term high = (bounded.bits() & ~low_bits(12)).as(ir::f32);
    return high * factor + taken + (bounded - high) * factor;
  };
  const Term error = fuses ? fma(bounded, factor, taken) : split_error();

  const FloatFormat format = addend.format();
  const uint64_t addend_bits = *addend.constant_bits();
  const Term step =
      addend.with_bits((addend_bits & format.infinity()) - format.fraction_bits * format.least_normal());
  const bool is_upward = operation.rounding == Rounding::Up ||
                         (operation.rounding == Rounding::Zero && format.is_negative(addend_bits));
  return is_upward ? nearest + select(error > 0, step, 0) : nearest - select(error < 0, step, 0);
}

// Whether an operand is so small, or a divisor so large, that the result or its error may be denormal.
Term nears_denormals(const Operation& operation) {
  const FloatFormat format(operation.type());
  const int least = format.least_exponent() / 2 + format.fraction_bits + 1;
  Term result(operation.operands[0].builder(), operation.operands[0].builder().boolean(false));
  for (const Term& operand : operation.operands)
    result = result | (operand.magnitude_bits() - 1).apply(Op::LessU, {format.power_of_two(least)});
  if (operation.op == Op::FDiv)
    result = result | (operation.operands[1].magnitude_bits() > format.power_of_two(-least));
  return result;
}

// The gap between a number and the next one toward zero, times 2^scale; zero if that one is denormal.
Term gap_below(Term number, int scale) {
  const FloatFormat format = number.format();
  const Term previous = number * number.with_bits(format.one() - 1);
  return (previous.bits() & format.infinity()).as(number.type()) *
         std::ldexp(1.0, scale - format.fraction_bits);
}

// An f32 quotient or root is a tie, or lies further than 2^-50 of itself from one, so two of Newton's steps
// in f64 settle its rounding. They start from f32 estimates, since drivers spend 40 instructions on each in
// f64. Where the target loses denormals, they are converted by way of their bits.
Term quotient_or_root_by_f64(const MathSupport& support, const Operation& operation) {
  const bool loses_denormals = !keeps_denormals(support, ir::f32);
  const auto widened = [&](Term number) {
    const Term plain = number.convert(Op::FConvert, ir::f64);
    if (!loses_denormals) return plain;
    const Term size = number.magnitude_bits().convert(Op::UToFloat, ir::f64) * 0x1p-149;
    return select(number.is_tiny(), select(number.is_negative(), -size, size), plain);
  };
  const bool is_root = operation.op == Op::Sqrt;
  const Term a = widened(operation.operands.front());
  const Term b = widened(operation.operands.back());
  // Once scaled, a number and its reciprocal are both normal.
  const Term is_small = abs(operation.operands.back()) < 1;
  const auto scale = [&](int exponent) {
    return select(is_small, a.like(std::ldexp(1.0, exponent)), std::ldexp(1.0, -exponent));
  };
  const Term scaled = (b * scale(32)).convert(Op::FConvert, ir::f32);
  const Term divisor = is_root ? scaled.apply(Op::Sqrt) : scaled;
  const Term slope =
      (scaled.like(is_root ? 0.5 : 1) / divisor).convert(Op::FConvert, ir::f64) * scale(is_root ? 16 : 32);
  const Term estimate = is_root ? divisor.convert(Op::FConvert, ir::f64) * scale(-16) : a * slope;
  Term result = estimate;
  for (int step = 0; step < 2; ++step) result = fma(fma(result, is_root ? -result : -b, a), slope, result);
  // The steps spoil infinities and the sign of zero.
  result = select(abs(result) > 0, result, estimate);

  const Term plain = result.convert(Op::FConvert, ir::f32);
  if (!loses_denormals) return plain;
  // The last place of 2^-97 is worth the least f32.
  const Term size = (abs(result) + 0x1p-97).bits().resize(ir::i32);
  const Term sign = high_word(result) & plain.format().sign();
  return select(abs(result) < 0x1p-126, (size | sign).as(ir::f32), plain);
}

bool has_fused_f64(const MathSupport& support) { return support.has_f64 && support.f64.fuses; }

// c - a * b in f32, where that nearly cancels, by Dekker's exact product. No part of it may be denormal.
Term unfused_residual(Term a, Term b, Term c) {
  const auto high = [](Term number) { return (number.bits() & ~low_bits(12)).as(ir::f32); };
  const Term a_high = high(a);
  const Term b_high = high(b);
  const Term a_low = a - a_high;
  const Term b_low = b - b_high;
  const Term product = a * b;
  Term error = a_high * b_high - product;
  for (const auto& [left, right] : {std::pair(a_high, b_low), {a_low, b_high}, {a_low, b_low}})
    error = left * right + error;
  return c - product - error;
}

// One Newton step nearly always rounds correctly, and its residual proves whether it has.
Term refine_quotient_or_root(const MathSupport& support, const Operation& operation) {
  const bool is_root = operation.op == Op::Sqrt;
  const bool fuses = support_of(support, operation.type()).fuses;
  const Term a = operation.operands.front();
  const Term b = operation.operands.back();
  const auto residual = [&](Term result) {
    const Term factor = is_root ? result : b;
    return fuses ? fma(-result, factor, a) : unfused_residual(result, factor, a);
  };
  const Term root = is_root ? a.apply(Op::Sqrt) : a;
  const Term slope = is_root ? a.like(0.5) / root : a.like(1) / b;
  const Term estimate = is_root ? root : a * slope;
  const Term result =
      fuses ? fma(residual(estimate), slope, estimate) : residual(estimate) * slope + estimate;

  const Term bound = is_root ? gap_below(result, 0) * result : gap_below(result, -1) * abs(b);
  const Term least = fuses ? a.with_bits(a.format().least_normal()) : a.like(0x1p-100);
  Term is_proved = (abs(residual(result)) < bound) & (bound > least);
  if (!fuses && !is_root) is_proved = is_proved & (abs(b) > least) & (abs(result) > least);
  const Term is_zero = keeps_denormals(support, a.type()) ? equal(abs(a) + abs(estimate), 0)
                                                          : a.is_zero() & estimate.is_zero();
  const auto otherwise = [&] {
    return operation.type() == ir::f32 && has_fused_f64(support) && is_enabled("short-math")
               ? quotient_or_root_by_f64(support, operation)
               : arithmetic_in_integers(support, operation);
  };
  return unless(~(is_proved | is_zero), otherwise, select(is_zero, estimate, result));
}

// Newton's steps leave one of the two numbers round the root. By Tuckerman's test, r is the nearer if the
// square lies above its product with the number below it, and not above that with the number above it.
// Needs a fused fma, and denormal operands.
Term root_by_neighbours(Term square) {
  const FloatFormat format = square.format();
  // No residual of a scaled square is denormal.
  const Term is_small = square < square.with_bits(format.power_of_two(format.least_exponent() / 2));
  const auto scaled = [&](Term number, int exponent) {
    return number * select(is_small, square.with_bits(format.power_of_two(exponent)), 1);
  };
  const Term a = scaled(square, 4 * format.fraction_bits);
  const Term estimate = a.apply(Op::Sqrt);
  const Term slope = a.like(0.5) / estimate;
  Term root = estimate;
  // Vulkan promises no more accuracy for f64 than for f32.
  for (int step = 0; step < format.bits / 32; ++step) root = fma(fma(-root, root, a), slope, root);
  const Term below = (root.bits() - 1).as(a.type());
  const Term above = (root.bits() + 1).as(a.type());
  const Term nearest = select(fma(-root, above, a) > 0, above, select(fma(-root, below, a) > 0, root, below));
  // The steps spoil infinity and zeros.
  return select(root > 0, scaled(nearest, -2 * format.fraction_bits), estimate);
}

enum class Way {
  Native,
  Split,
  Dominated,
  Sum,
  Product,
  ThroughF64,
  FusedInF64,
  Refined,
  Neighbours,
  Integers
};

Way choose_way(const MathSupport& support, const Operation& operation) {
  const FloatSupport& own = support_of(support, operation.type());
  const bool is_directed = operation.is_directed();
  const bool has_wider = operation.type() == ir::f32 && support.has_f64;
  if (lacks(support, operation.type())) return Way::Integers;
  switch (operation.op) {
    case Op::FAdd:
    case Op::FSub: return is_directed ? Way::Sum : Way::Native;
    case Op::FMul:
      return !is_directed ? Way::Native
             : has_wider  ? Way::ThroughF64
             : own.fuses  ? Way::Product
                          : Way::Integers;
    case Op::Fma:
      if (is_directed && operation.is_dominated) return Way::Dominated;
      if (!is_directed && operation.may_split && !support.exact && (!own.fuses || own.fuses_slowly))
        return Way::Split;
      if (!is_directed && own.fuses) return Way::Native;
      if (!is_directed && operation.type() == ir::f32 && has_fused_f64(support) && !support.exact &&
          own.denormals == Denormals::Flushed && is_enabled("short-math"))
        return Way::FusedInF64;
      return has_wider ? Way::ThroughF64 : Way::Integers;
    default:
      if (operation.op == Op::Sqrt && !is_directed && !own.rounds_division && own.fuses &&
          own.denormals == Denormals::Kept && is_enabled("short-math"))
        return Way::Neighbours;
      return is_directed                                                              ? Way::Integers
             : own.rounds_division                                                    ? Way::Native
             : own.fuses || (operation.type() == ir::f32 && is_enabled("short-math")) ? Way::Refined
                                                                                      : Way::Integers;
  }
}

Operation as_sum(Operation operation) {
  if (operation.op == Op::FSub) operation.operands[1] = operation.operands[1].negated();
  if (operation.op == Op::FSub) operation.op = Op::FAdd;
  return operation;
}

Term follow(Way way, const MathSupport& support, const Operation& operation) {
  const std::vector<Term>& operands = operation.operands;
  switch (way) {
    case Way::Native: return operation.native();
    case Way::Split: return operands[0] * operands[1] + operands[2];
    case Way::Dominated: return dominated_fma(operation, support.f32.fuses);
    case Way::Sum: return round_directed(sum(operands[0], operands[1]), operation.rounding);
    case Way::Product: return round_directed(product(operands[0], operands[1]), operation.rounding);
    case Way::ThroughF64: return through_wider(support, operation, ir::f64);
    case Way::FusedInF64: return fma_by_f64(support, operation);
    case Way::Refined: return refine_quotient_or_root(support, operation);
    case Way::Neighbours: return root_by_neighbours(operands[0]);
    default: return arithmetic_in_integers(support, as_sum(operation));
  }
}

}  // namespace

Term arithmetic(const MathSupport& support, Operation operation) {
  const Type type = operation.type();
  if (operation.is_directed()) operation = as_sum(std::move(operation));
  // Rounding down is rounding up in a mirror. That gives terms which cancel their sum of -0.
  if (operation.rounding == Rounding::Down && !operation.is_dominated &&
      (operation.op == Op::FAdd || operation.op == Op::Fma)) {
    operation.operands.front() = operation.operands.front().negated();
    operation.operands.back() = operation.operands.back().negated();
    operation.rounding = Rounding::Up;
    return arithmetic(support, std::move(operation)).negated();
  }
  if (type == ir::f16) {
    const Op op = operation.op;
    const bool is_offered =
        op == Op::Fma ? support.has_f16_fma : support.has_f16_sums && op != Op::FDiv && op != Op::Sqrt;
    if (is_offered && !operation.is_directed()) return operation.native();
    if (op == Op::Fma) return through_wider(support, operation, ir::f32);
    // With more than twice the digits, rounding twice does no harm to the other operations.
    const Term wide = arithmetic(without_denormals(support), widen(support, operation, ir::f32));
    return convert_float(support, wide, type, operation.rounding);
  }

  const Way way = choose_way(support, operation);
  // Flushing the error of a normal result would change that result, which no mode allows.
  const bool needs_denormals = support.exact || (operation.is_directed() && way != Way::Dominated);
  const bool is_always_right = way == Way::Refined || way == Way::Integers;
  if (way != Way::Product && (is_always_right || keeps_denormals(support, type) || !needs_denormals))
    return follow(way, support, operation);
  return unless(
      nears_denormals(operation), [&] { return follow(Way::Integers, support, operation); },
      follow(way, without_denormals(support), operation));
}

Term convert_float(const MathSupport& support, Term from, Type to, Rounding rounding) {
  if (from.type() == to) return from;
  if (from.type() == ir::f16 && to == ir::f64)
    return convert_float(support, convert_float(support, from, ir::f32), to);
  const bool is_directed = from.type().bits() > to.bits() && rounding != Rounding::Nearest;
  const bool keeps_both = keeps_denormals(support, from.type()) && keeps_denormals(support, to);
  if (emulates_denormals(support, ir::f32) || lacks(support, from.type()) || lacks(support, to) ||
      (is_directed && !keeps_both) || (from.type() == ir::f64 && to == ir::f16))
    return float_conversion_in_integers(from, to, rounding);
  const Term nearest = from.convert(Op::FConvert, to);
  if (!is_directed) return nearest;
  const Term back = nearest.convert(Op::FConvert, from.type());
  return round_directed({nearest, from > back, from < back}, rounding);
}

Term convert_integer(const MathSupport& support, Term from, bool is_signed, Type to, Rounding rounding) {
  // An integer that f32 has to round is far beyond the range of f16.
  if (to == ir::f16)
    return convert_float(without_denormals(support),
                         convert_integer(support, from, is_signed, ir::f32, Rounding::Nearest), to, rounding);
  const bool is_exact = static_cast<int>(from.type().bits()) <= FloatFormat(to).fraction_bits;
  if ((rounding == Rounding::Nearest || is_exact) && !lacks(support, to))
    return from.convert(is_signed ? Op::SToFloat : Op::UToFloat, to);
  return integer_conversion_in_integers(from, is_signed, to, rounding);
}

Operation widen(const MathSupport& support, Operation operation, Type to) {
  for (Term& operand : operation.operands) operand = convert_float(support, operand, to);
  return operation;
}

}  // namespace anywarp::passes::math

#include "unit/math/targets.h"

#include <cstdlib>

#include "ir/builder.h"
#include "unit/run_ir.h"

namespace anywarp::test {

using namespace ir;
using namespace passes;

namespace {

const FloatSupport& support_of(const MathSupport& support, Type type) {
  return type == f64 ? support.f64 : support.f32;
}

bool is_offered(const MathSupport& support, Op op, Type type, Type result_type) {
  if (!support.has_f64 && (type == f64 || result_type == f64)) return false;
  if (type == f16 && op == Op::Fma) return support.has_f16_fma;
  if (type == f16 && (op == Op::FAdd || op == Op::FSub || op == Op::FMul)) return support.has_f16_sums;
  if (type == f16 || result_type == f16) return op == Op::FConvert && (type == f32 || result_type == f32);
  if (op == Op::FMin || op == Op::FMax) return support.has_min_max;
  if (op == Op::Saturate) return support.has_saturate;
  if (op >= Op::DivApprox && op <= Op::RsqrtApprox) return support.has_reciprocals && type == f32;
  if (op >= Op::Exp2Approx && op <= Op::CosApprox) return support.has_transcendentals;
  return op != Op::TanhApprox;
}

// Up to 2 units off for f32 and 2^27 for f64, unless the result is a zero, an infinity or a NaN.
Value spoil(Builder& builder, Value result) {
  const Type type = builder.type(result);
  const FloatFormat format(type);
  const Value bits = builder.bitcast(integer_type(type.bits()), result);
  const Value noise = builder.apply_constant(Op::And, builder.apply_constant(Op::ShrU, bits, 3),
                                             type == f32 ? 2 : low_bits(27));
  const Value field = builder.apply_constant(
      Op::And, builder.apply_constant(Op::Add, bits, format.least_normal()), format.infinity());
  const Value is_special = builder.apply_constant(Op::LessEqualU, field, format.least_normal());
  return builder.select(is_special, result, builder.bitcast(type, builder.bit_xor(bits, noise)));
}

}  // namespace

void imitate(Function& function, const MathSupport& support) {
  rewrite(function, [&](Builder& builder, Instruction& instruction) -> std::optional<Values> {
    const Op op = instruction.op;
    if (!is_float_operation(op)) return std::nullopt;
    const Values& operands = instruction.operands;
    const Type type = builder.type(operands[0]);
    const Type result_type = builder.type(instruction.result());
    Attributes attributes = instruction.attributes;
    ANYWARP_ASSERT(is_offered(support, op, type, result_type) && !attributes.flush &&
                   (attributes.rounding == Rounding::Nearest || op == Op::Round));
    if (op == Op::FloatToS || op == Op::FloatToU || (type == f16 && result_type == f16)) return std::nullopt;
    const FloatSupport& own = support_of(support, op == Op::FConvert ? f32 : type);
    attributes.flush = own.denormals == Denormals::Flushed;
    if (op == Op::Fma && !own.fuses) {
      const Value product = builder.apply(Op::FMul, {operands[0], operands[1]}, attributes);
      return Values{builder.apply(Op::FAdd, {product, operands[2]}, attributes)};
    }
    const Value result = builder.emit_value(op, result_type, operands, attributes);
    return Values{(op == Op::FDiv || op == Op::Sqrt) && !own.rounds_division ? spoil(builder, result)
                                                                             : result};
  });
}

size_t sample_count(size_t blocks) {
  const char* scale = std::getenv("MATH_TEST_SCALE");
  return blocks * block_threads * (scale == nullptr ? 1 : std::stoul(scale));
}

bool may_flush(const MathSupport& support, Type type) {
  return type.is_float() && !support.exact && support_of(support, type).denormals != Denormals::Kept;
}

std::vector<uint64_t> run_on(const Function& function, const std::vector<Operands>& operands,
                             const void* table) {
  require_valid(function);
  std::vector<uint64_t> results(operands.size());
  run(function, {.grid = {static_cast<uint32_t>(operands.size() / block_threads)}, .lanes = 64}, operands,
      results, table);
  return results;
}

std::vector<uint64_t> run_expanded(Function function, const MathSupport& support,
                                   const std::vector<Operands>& operands, const void* table) {
  expand_math(function, support);
  imitate(function, support);
  return run_on(function, operands, table);
}

}  // namespace anywarp::test

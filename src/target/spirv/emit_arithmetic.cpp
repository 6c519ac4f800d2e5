#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "support/bits.h"
#include "support/error.h"
#include "target/spirv/emitter.h"

namespace anywarp::spirv {

using namespace ir;
using enum spv::Op;

namespace {

constexpr std::pair<Op, spv::Op> core_instructions[] = {
    {Op::Add, OpIAdd},
    {Op::Sub, OpISub},
    {Op::Mul, OpIMul},
    {Op::DivS, OpSDiv},
    {Op::DivU, OpUDiv},
    {Op::RemU, OpUMod},
    {Op::Shl, OpShiftLeftLogical},
    {Op::ShrS, OpShiftRightArithmetic},
    {Op::ShrU, OpShiftRightLogical},
    {Op::And, OpBitwiseAnd},
    {Op::Or, OpBitwiseOr},
    {Op::Xor, OpBitwiseXor},
    {Op::CountOnes, OpBitCount},
    {Op::ReverseBits, OpBitReverse},
    {Op::Equal, OpIEqual},
    {Op::NotEqual, OpINotEqual},
    {Op::LessS, OpSLessThan},
    {Op::LessU, OpULessThan},
    {Op::LessEqualS, OpSLessThanEqual},
    {Op::LessEqualU, OpULessThanEqual},
    {Op::FAdd, OpFAdd},
    {Op::FSub, OpFSub},
    {Op::FMul, OpFMul},
    {Op::FDiv, OpFDiv},
    {Op::DivApprox, OpFDiv},
    {Op::FNeg, OpFNegate},
    {Op::FEqual, OpFOrdEqual},
    {Op::FLess, OpFOrdLessThan},
    {Op::FLessEqual, OpFOrdLessThanEqual},
    {Op::Select, OpSelect},
    {Op::SToFloat, OpConvertSToF},
    {Op::UToFloat, OpConvertUToF},
    {Op::FloatToS, OpConvertFToS},
    {Op::FloatToU, OpConvertFToU},
};

constexpr std::pair<Op, spv::Op> boolean_instructions[] = {
    {Op::And, OpLogicalAnd}, {Op::Or, OpLogicalOr}, {Op::Xor, OpLogicalNotEqual}};

constexpr std::pair<Op, GLSLstd450> extended_instructions[] = {
    {Op::MinS, GLSLstd450SMin},
    {Op::MinU, GLSLstd450UMin},
    {Op::MaxS, GLSLstd450SMax},
    {Op::MaxU, GLSLstd450UMax},
    {Op::Fma, GLSLstd450Fma},
    {Op::Sqrt, GLSLstd450Sqrt},
    {Op::FMin, GLSLstd450NMin},
    {Op::FMax, GLSLstd450NMax},
    {Op::FAbs, GLSLstd450FAbs},
    {Op::SqrtApprox, GLSLstd450Sqrt},
    {Op::RsqrtApprox, GLSLstd450InverseSqrt},
    {Op::Exp2Approx, GLSLstd450Exp2},
    {Op::Log2Approx, GLSLstd450Log2},
    {Op::SinApprox, GLSLstd450Sin},
    {Op::CosApprox, GLSLstd450Cos},
};

// In the order of ir::Rounding.
constexpr GLSLstd450 rounding_instructions[] = {GLSLstd450RoundEven, GLSLstd450Trunc, GLSLstd450Floor,
                                                GLSLstd450Ceil};

template <typename Code, size_t Size>
std::optional<Code> look_up(const std::pair<Op, Code> (&table)[Size], Op op) {
  const auto* found = std::ranges::find(table, op, &std::pair<Op, Code>::first);
  return found != std::end(table) ? std::optional(found->second) : std::nullopt;
}

}  // namespace

Id Emitter::emit_lanewise(const Instruction& instruction) {
  const Op op = instruction.op;
  const Type result_type = function_.type(instruction.result());
  const bool is_arithmetic = form(op) >= Form::FloatUnary && form(op) <= Form::FloatTernary;
  const bool is_half = is_arithmetic && result_type == f16;
  const Id type = is_half ? float_type(16) : type_of(result_type);
  Words operands;
  for (const Value operand : instruction.operands)
    operands.emplace_back(is_half ? unpack_half(id_of(operand)) : id_of(operand));
  if (op == Op::Shl || op == Op::ShrS || op == Op::ShrU) {
    const uint64_t mask = result_type.bits() - 1;
    const std::optional<uint64_t> amount = function_.constant_bits(instruction.operands[1]);
    operands[1] = amount ? number(*amount & mask)
                         : module_.value(OpBitwiseAnd, type, {operands[1], constant(result_type, mask)});
  }

  const bool is_boolean = form(op) == Form::Logic && result_type == i1;
  auto core = is_boolean ? look_up(boolean_instructions, op) : look_up(core_instructions, op);
  if (op == Op::Fma && !is_half && (result_type == f32 ? features_.fma32 : features_.fma64)) {
    module_.require(spv::Capability::FMAKHR, "SPV_KHR_fma");
    core = OpFmaKHR;
  }
  const auto extended = look_up(extended_instructions, op);
  const Id result = core       ? module_.value(*core, type, operands)
                    : extended ? module_.extended(*extended, type, operands)
                               : emit_special(instruction, type, operands);
  // Without this a driver may fuse, split and reorder roundings.
  if (is_arithmetic) module_.decorate(result, spv::Decoration::NoContraction);
  return is_half ? pack_half(result) : result;
}

Id Emitter::emit_special(const Instruction& instruction, Id type, Words operands) {
  const Op op = instruction.op;
  const Type from = function_.type(instruction.operands[0]);
  const Type to = function_.type(instruction.result());
  switch (op) {
    case Op::MulHighS:
    case Op::MulHighU: {
      const Id halves = module_.value(op == Op::MulHighS ? OpSMulExtended : OpUMulExtended,
                                      module_.type(OpTypeStruct, {type, type}), operands);
      return module_.value(OpCompositeExtract, type, {halves, 1});
    }
    case Op::DotBytes:
      module_.require(spv::Capability::DotProduct, "SPV_KHR_integer_dot_product");
      module_.require(spv::Capability::DotProductInput4x8BitPacked);
      operands.emplace_back(spv::PackedVectorFormat::PackedVectorFormat4x8Bit);
      return module_.value(OpSDot, type, operands);
    // Both searches give -1 for 0.
    case Op::LeadingZeros:
      return module_.value(OpISub, type, {number(31), module_.extended(GLSLstd450FindUMsb, type, operands)});
    case Op::TrailingZeros:
      return module_.extended(GLSLstd450UMin, type,
                              {module_.extended(GLSLstd450FindILsb, type, operands), number(32)});
    case Op::Round:
      return module_.extended(rounding_instructions[static_cast<size_t>(instruction.attributes.rounding)],
                              type, operands);
    case Op::RcpApprox: return module_.value(OpFDiv, type, {constant(f32, 0x3f80'0000), operands[0]});
    case Op::FUnordered:
      for (Word& operand : operands) operand = module_.value(OpIsNan, type, {operand});
      return module_.value(OpLogicalOr, type, operands);
    case Op::Bitcast: return reinterpret(from, to, operands[0].bits);
    case Op::Truncate:
    case Op::ExtendS:
    case Op::ExtendU: return emit_resize(op, from, to, operands[0].bits);
    case Op::FConvert: return emit_float_conversion(from, to, operands[0].bits);
    default: ANYWARP_UNREACHABLE(fmt::format("`{}` reached the SPIR-V emitter", info(op).name).c_str());
  }
}

Id Emitter::reinterpret(Type from, Type to, Id value) {
  return type_of(from) == type_of(to) ? value : module_.value(OpBitcast, type_of(to), {value});
}

Id Emitter::emit_resize(Op op, Type from, Type to, Id value) {
  const bool is_signed = op == Op::ExtendS;
  if (from == i1) {
    return module_.value(OpSelect, type_of(to),
                         {value, constant(to, is_signed ? low_bits(to.bits()) : 1), constant(to, 0)});
  }
  const Id word = type_of(i32);
  if (from == i64) value = module_.value(OpUConvert, word, {value});
  if (is_signed && from.bits() < 32)
    value = module_.value(OpBitFieldSExtract, word, {value, number(0), number(from.bits())});
  if (to == i64) return module_.value(is_signed ? OpSConvert : OpUConvert, type_of(i64), {value});
  if (to != i32 && op != Op::ExtendU)
    value = module_.value(OpBitwiseAnd, word, {value, number(low_bits(to.bits()))});
  return to == i1 ? module_.value(OpINotEqual, type_of(i1), {value, number(0)}) : value;
}

Id Emitter::unpack_half(Id word) {
  const Id pair = module_.value(OpBitcast, vector_type(float_type(16), 2), {word});
  return module_.value(OpCompositeExtract, float_type(16), {pair, 0});
}

Id Emitter::pack_half(Id half) {
  const Id pair = module_.value(OpCompositeConstruct, vector_type(float_type(16), 2),
                                {half, module_.constant(OpConstantNull, float_type(16))});
  return module_.value(OpBitcast, type_of(f16), {pair});
}

Id Emitter::emit_float_conversion(Type from, Type to, Id value) {
  if (from == f16) value = unpack_half(value);
  value = module_.value(OpFConvert, float_type(to.bits()), {value});
  module_.decorate(value, spv::Decoration::NoContraction);
  return to == f16 ? pack_half(value) : value;
}

}  // namespace anywarp::spirv

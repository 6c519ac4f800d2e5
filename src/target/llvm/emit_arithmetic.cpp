#include <algorithm>
#include <bit>
#include <utility>

#include "support/error.h"
#include "target/llvm/abi.h"
#include "target/llvm/emitter.h"

namespace anywarp::llvm_target {
namespace {

using ir::Form;
using ir::Op;

LLVMIntPredicate integer_predicate(Op op) {
  switch (op) {
    case Op::Equal: return LLVMIntEQ;
    case Op::NotEqual: return LLVMIntNE;
    case Op::LessS: return LLVMIntSLT;
    case Op::LessU: return LLVMIntULT;
    case Op::LessEqualS: return LLVMIntSLE;
    default: return LLVMIntULE;
  }
}

LLVMRealPredicate float_predicate(Op op) {
  return op == Op::FEqual       ? LLVMRealOEQ
         : op == Op::FLess      ? LLVMRealOLT
         : op == Op::FLessEqual ? LLVMRealOLE
                                : LLVMRealUNO;
}

}  // namespace

// LLVM compares each vector constant with all earlier ones, so it sees only the first few hundred. No
// register would have been left for the others. Divisors and shifts need their constants.
bool Emitter::is_surplus(Op op, ir::Value operand) {
  constexpr size_t most_constants = 256;
  constexpr std::array ops = {Op::Add,  Op::Mul,  Op::And,  Op::Or, Op::Xor,
                              Op::FAdd, Op::FSub, Op::FMul, Op::Fma};
  const ir::Type of = function_.type(operand);
  if (!of.is_vector() || of.bits() < 32 || !function_.constant_bits(operand) ||
      std::ranges::count(ops, op) == 0)
    return false;
  if (shown_constants_.size() < most_constants) shown_constants_.insert(operand);
  return !shown_constants_.contains(operand);
}

Emitter::Ref Emitter::load_constant(ir::Value value) {
  const ir::Type of = function_.type(value);
  const Ref global = LLVMAddGlobal(module_, type(of.element()), "");
  LLVMSetInitializer(global, constant(of.element(), function_.constant_bits(value).value()));
  LLVMSetGlobalConstant(global, 1);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  const Ref loaded = load(type(of.element()), global, of.element().bytes());
  LLVMSetVolatile(loaded, 1);
  return splat(loaded, of.lanes);
}

Emitter::Ref Emitter::emit_pure(const ir::Instruction& instruction) {
  const Op op = instruction.op;
  const Form form = ir::form(op);
  const ir::Type of = function_.type(instruction.result());
  if (!ir::is_lanewise(op)) return emit_lane_operation(instruction);

  // Logic and choices among masks work on them as they are held.
  Refs operands;
  for (const ir::Value operand : instruction.operands) {
    const bool is_data = form == Form::Logic || (form == Form::Select && !operands.empty());
    operands.push_back(is_surplus(op, operand) ? load_constant(operand)
                       : is_data               ? held(operand)
                                               : get(operand));
  }
  switch (form) {
    case Form::IntegerUnary:
    case Form::IntegerBinary:
    case Form::Logic:
      return emit_integer(op, of, operands.front(), operands.back(),
                          source_of(instruction.operands.back(), Op::Broadcast) != nullptr);
    case Form::IntegerCompare:
      return LLVMBuildICmp(builder_, integer_predicate(op), operands[0], operands[1], "");
    case Form::FloatCompare:
      return LLVMBuildFCmp(builder_, float_predicate(op), operands[0], operands[1], "");
    case Form::Select: return LLVMBuildSelect(builder_, operands[0], operands[1], operands[2], "");
    case Form::Convert:
    case Form::FloatConvert: return emit_conversion(op, of, operands[0]);
    default: return emit_float(instruction, operands);
  }
}

// The even bytes and then the odd ones, in the form that x86 multiplies and adds as pairs of 16 bits.
Emitter::Ref Emitter::dot_bytes(ir::Type of, Ref a, Ref b) {
  const auto twice = [&](unsigned bits) {
    return LLVMVectorType(LLVMIntTypeInContext(context_, bits), 2 * of.lanes);
  };
  const Ref eights = LLVMConstBitCast(constant(of, 0x0008'0008), twice(16));
  const auto sum_of_pairs = [&](bool is_even) {
    const auto widen = [&](Ref words) {
      Ref pairs = LLVMBuildBitCast(builder_, words, twice(16), "");
      if (is_even) pairs = LLVMBuildShl(builder_, pairs, eights, "");
      return LLVMBuildSExt(builder_, LLVMBuildAShr(builder_, pairs, eights, ""), twice(32), "");
    };
    const Ref left = widen(a);
    const Ref products = LLVMBuildMul(builder_, left, widen(b), "");
    const auto every_other = [&](int first) {
      std::vector<int> picks(of.lanes);
      for (int& pick : picks) pick = std::exchange(first, first + 2);
      return shuffle(products, products, picks);
    };
    const Ref firsts = every_other(0);
    return LLVMBuildAdd(builder_, firsts, every_other(1), "");
  };
  const Ref even = sum_of_pairs(true);
  return LLVMBuildBitCast(builder_, LLVMBuildAdd(builder_, even, sum_of_pairs(false), ""), type(of), "");
}

Emitter::Ref Emitter::emit_integer(Op op, ir::Type of, Ref a, Ref b, bool is_b_uniform) {
  const auto binary = [&](LLVMOpcode opcode) { return LLVMBuildBinOp(builder_, opcode, a, b, ""); };
  const auto intrinsic = [&](const char* name, Refs arguments) {
    return call(name, {type(of)}, std::move(arguments));
  };
  const auto shift = [&](LLVMOpcode opcode) {
    return LLVMBuildBinOp(builder_, opcode, a, LLVMBuildAnd(builder_, b, constant(of, of.bits() - 1), ""),
                          "");
  };
  const auto high_product = [&](LLVMOpcode extension) {
    const LLVMTypeRef element = LLVMIntTypeInContext(context_, 2 * of.bits());
    const LLVMTypeRef wide = of.is_vector() ? LLVMVectorType(element, of.lanes) : element;
    const auto widen = [&](Ref value) { return LLVMBuildCast(builder_, extension, value, wide, ""); };
    const Ref left = widen(a);
    const Ref product = LLVMBuildMul(builder_, left, widen(b), "");
    return LLVMBuildTrunc(builder_, LLVMBuildLShr(builder_, product, widen(constant(of, of.bits())), ""),
                          type(of), "");
  };
  // No processor divides vectors of integers, but a quotient of words is exact enough in f64 to truncate.
  const auto divide = [&](LLVMOpcode opcode) {
    if (!of.is_vector() || of.bits() > 32 || LLVMIsConstant(b) != 0) return binary(opcode);
    const bool is_signed = opcode == LLVMSDiv || opcode == LLVMSRem;
    const auto widen = [&](Ref value) {
      return emit_conversion(is_signed ? Op::SToFloat : Op::UToFloat, ir::f64.with_lanes(of.lanes), value);
    };
    const Ref dividend = widen(a);
    Ref real = nullptr;
    if (is_b_uniform) {
      // The excess lifts a whole quotient over the rounding errors, and no other to the next whole number.
      const Ref excess = constant(ir::f64, std::bit_cast<uint64_t>(1 + 0x1p-40));
      const Ref divisor = LLVMBuildExtractElement(builder_, widen(b), constant(ir::i32, 0), "");
      real = LLVMBuildFMul(builder_, dividend, splat(LLVMBuildFDiv(builder_, excess, divisor, ""), of.lanes),
                           "");
    } else {
      real = LLVMBuildFDiv(builder_, dividend, widen(b), "");
    }
    const Ref quotient = emit_conversion(is_signed ? Op::FloatToS : Op::FloatToU, of, real);
    if (opcode == LLVMSDiv || opcode == LLVMUDiv) return quotient;
    return LLVMBuildSub(builder_, a, LLVMBuildMul(builder_, quotient, b, ""), "");
  };

  switch (op) {
    case Op::Add: return binary(LLVMAdd);
    case Op::Sub: return binary(LLVMSub);
    case Op::Mul: return binary(LLVMMul);
    case Op::MulHighS: return high_product(LLVMSExt);
    case Op::MulHighU: return high_product(LLVMZExt);
    case Op::DotBytes: return dot_bytes(of, a, b);
    case Op::DivS: return divide(LLVMSDiv);
    case Op::DivU: return divide(LLVMUDiv);
    case Op::RemS: return divide(LLVMSRem);
    case Op::RemU: return divide(LLVMURem);
    case Op::MinS: return intrinsic("llvm.smin", {a, b});
    case Op::MinU: return intrinsic("llvm.umin", {a, b});
    case Op::MaxS: return intrinsic("llvm.smax", {a, b});
    case Op::MaxU: return intrinsic("llvm.umax", {a, b});
    case Op::Shl: return shift(LLVMShl);
    case Op::ShrS: return shift(LLVMAShr);
    case Op::ShrU: return shift(LLVMLShr);
    case Op::And: return binary(LLVMAnd);
    case Op::Or: return binary(LLVMOr);
    case Op::Xor: return binary(LLVMXor);
    case Op::CountOnes: return intrinsic("llvm.ctpop", {a});
    case Op::LeadingZeros: return intrinsic("llvm.ctlz", {a, constant(ir::i1, 0)});
    case Op::TrailingZeros: return intrinsic("llvm.cttz", {a, constant(ir::i1, 0)});
    case Op::ReverseBits: return intrinsic("llvm.bitreverse", {a});
    default: ANYWARP_UNREACHABLE("an unknown integer operation");
  }
}

Emitter::Ref Emitter::emit_float(const ir::Instruction& instruction, Refs operands) {
  const auto binary = [&](LLVMOpcode opcode) {
    return LLVMBuildBinOp(builder_, opcode, operands[0], operands[1], "");
  };
  const auto intrinsic = [&](const char* name) { return call(name, {LLVMTypeOf(operands[0])}, operands); };
  constexpr std::array roundings = {"llvm.roundeven", "llvm.trunc", "llvm.floor", "llvm.ceil"};
  switch (instruction.op) {
    case Op::FAdd: return binary(LLVMFAdd);
    case Op::FSub: return binary(LLVMFSub);
    case Op::FMul: return binary(LLVMFMul);
    case Op::FDiv: return binary(LLVMFDiv);
    case Op::Fma: return intrinsic("llvm.fma");
    case Op::Sqrt: return intrinsic("llvm.sqrt");
    case Op::FNeg: return LLVMBuildFNeg(builder_, operands[0], "");
    case Op::FAbs: return intrinsic("llvm.fabs");
    case Op::Round: return intrinsic(roundings[static_cast<size_t>(instruction.attributes.rounding)]);
    default: ANYWARP_UNREACHABLE("a floating-point operation that expand_math should have replaced");
  }
}

Emitter::Ref Emitter::emit_conversion(Op op, ir::Type to, Ref value) {
  const auto cast = [&](LLVMOpcode opcode) { return LLVMBuildCast(builder_, opcode, value, type(to), ""); };
  switch (op) {
    case Op::Bitcast: return cast(LLVMBitCast);
    case Op::Truncate: return cast(LLVMTrunc);
    case Op::ExtendS: return cast(LLVMSExt);
    case Op::ExtendU: return cast(LLVMZExt);
    case Op::FConvert: return LLVMBuildFPCast(builder_, value, type(to), "");
    case Op::SToFloat: return cast(LLVMSIToFP);
    case Op::UToFloat: return cast(LLVMUIToFP);
    default: return LLVMBuildFreeze(builder_, cast(op == Op::FloatToS ? LLVMFPToSI : LLVMFPToUI), "");
  }
}

Emitter::Ref Emitter::lane_ids(ir::Type of, int64_t step) const {
  Refs ids;
  for (int64_t id = 0; id < of.lanes; ++id) ids.push_back(LLVMConstInt(type(of.element()), id * step, 1));
  return LLVMConstVector(ids.data(), ids.size());
}

// LLVM would copy the vector to memory in each round of a loop over its lanes.
Emitter::Ref Emitter::extract_lane(ir::Value vector, ir::Value index) {
  const ir::Type of = function_.type(vector);
  if (function_.is_literal(index) || of.bits() == 1 || loop_depths_[vector.id] >= loop_.depth) {
    return LLVMBuildExtractElement(builder_, get(vector), get(index), "");
  }
  Ref& slot = loop_.spilled[vector];
  if (slot == nullptr) {
    slot = stack_slot(type(of));
    const LLVMBasicBlockRef here = LLVMGetInsertBlock(builder_);
    LLVMPositionBuilderBefore(builder_, LLVMGetBasicBlockTerminator(loop_.preheader));
    store(get(vector), slot);
    LLVMPositionBuilderAtEnd(builder_, here);
  }
  return element_of(slot, type(of.element()), LLVMBuildZExt(builder_, get(index), type(ir::i64), ""));
}

Emitter::Ref Emitter::permute_lanes(ir::Value vector, ir::Value picks) {
  const ir::Type of = function_.type(vector);
  const Ref wrapped = LLVMBuildAnd(builder_, get(picks), constant(function_.type(picks), of.lanes - 1), "");
  if (LLVMIsConstant(wrapped) != 0) {
    return LLVMBuildShuffleVector(builder_, get(vector), LLVMGetPoison(type(of)), wrapped, "");
  }
  if (!vectors_.is_x86 || vectors_.bits < 256 || of.element() != ir::i32 || of.lanes < 8) {
    const Ref slot = spill(get(vector), 0);
    Ref index = wrapped;
    const Ref places = LLVMBuildGEP2(builder_, type(of.element()), slot, &index, 1, "");
    return call_masked("llvm.masked.gather", {type(of), LLVMTypeOf(places)}, {places},
                       {constant(ir::i1.with_lanes(of.lanes), 1), constant(of, 0)});
  }

  // Each register of the result is permuted out of each source register that its picks can lie in.
  constexpr int part_lanes = 8;
  const auto part = [&](Ref whole, int index) { return slice(whole, index * part_lanes, part_lanes); };
  const ir::Type words = ir::i32.with_lanes(part_lanes);
  const Ref known_part = coarse_picks(picks, part_lanes);
  Refs parts;
  for (int to = 0; to < of.lanes / part_lanes; ++to) {
    const Ref own = part(get(picks), to);
    const Ref coarse = part(known_part != nullptr ? known_part : wrapped, to);
    const Ref source = LLVMBuildAnd(builder_, coarse, constant(words, of.lanes - part_lanes), "");
    Ref result = nullptr;
    for (int from = 0; from < of.lanes / part_lanes; ++from) {
      const Ref is_here = LLVMBuildICmp(builder_, LLVMIntEQ, source, constant(words, from * part_lanes), "");
      if (LLVMIsNull(is_here) != 0) continue;
      const Ref permuted = call("llvm.x86.avx2.permd", {}, {part(get(vector), from), own});
      result = result == nullptr ? permuted : LLVMBuildSelect(builder_, is_here, permuted, result, "");
    }
    parts.push_back(result);
  }
  return concatenate(parts);
}

// A constant that has the same quotient by `group` as the picks, if there is one to be seen.
Emitter::Ref Emitter::coarse_picks(ir::Value picks, unsigned group) {
  const ir::Instruction* sum = definitions_[picks.id];
  if (sum == nullptr || sum->op != Op::Add) return nullptr;
  for (const size_t side : {0, 1}) {
    const ir::Value base = sum->operands[side];
    if (LLVMIsConstant(held(base)) != 0 && uint64_t{1} << bounds_[base].low_zeros >= group &&
        bounds_[sum->operands[1 - side]].maximum < group) {
      return held(base);
    }
  }
  return nullptr;
}

Emitter::Ref Emitter::emit_lane_operation(const ir::Instruction& instruction) {
  const ir::Type of = function_.type(instruction.result());
  const auto operand = [&](size_t index) { return get(instruction.operands[index]); };
  const ir::Type words = ir::i32.with_lanes(of.lanes);
  switch (instruction.op) {
    case Op::BlockId:
    case Op::GridSize: {
      const size_t field =
          instruction.op == Op::BlockId ? offsetof(BlockPlace, id) : offsetof(BlockPlace, grid);
      return load(type(of),
                  offset_pointer(LLVMGetParam(body_, 3), field + instruction.immediate * of.bytes()),
                  of.bytes());
    }
    case Op::Broadcast:
      return splat(LLVMBuildSExtOrBitCast(builder_, operand(0), LLVMGetElementType(held_type(of)), ""),
                   of.lanes);
    case Op::LaneIds: return lane_ids(of);
    case Op::ExtractLane: return extract_lane(instruction.operands[0], instruction.operands[1]);
    case Op::InsertLane: {
      const Ref is_chosen =
          LLVMBuildICmp(builder_, LLVMIntEQ, lane_ids(words), splat(operand(1), of.lanes), "");
      return LLVMBuildSelect(builder_, is_chosen, splat(operand(2), of.lanes), operand(0), "");
    }
    case Op::PermuteLanes: return permute_lanes(instruction.operands[0], instruction.operands[1]);
    case Op::SliceLanes:
      return slice(held(instruction.operands[0]), *function_.constant_bits(instruction.operands[1]),
                   of.lanes);
    case Op::JoinLanes: return concatenate({held(instruction.operands[0]), held(instruction.operands[1])});
    case Op::MaskBits: return mask_bits(instruction.operands[0]);
    case Op::BitsMask: return bits_mask(operand(0), of.lanes);
    case Op::SumLanes: return call("llvm.vector.reduce.add", {LLVMTypeOf(operand(0))}, {operand(0)});
    default: ANYWARP_UNREACHABLE("an operation that legalizing should have removed");
  }
}

}  // namespace anywarp::llvm_target

#include "passes/bounds.h"

#include <algorithm>
#include <bit>

#include "support/bits.h"

namespace anywarp::passes {

using ir::Op;

void BoundsTable::learn(ir::Value result, Op op, std::span<const ir::Value> operands, uint32_t immediate) {
  if (function_.type(result).is_float()) return;
  if (bounds_.size() <= result.id) bounds_.resize(function_.value_count());
  bounds_[result.id] = derive(function_.type(result), op, operands, immediate);
}

Bounds BoundsTable::operator[](ir::Value value) const {
  const unsigned width = function_.type(value).bits();
  const auto bits = function_.constant_bits(value);
  const Bounds known = bits ? Bounds{*bits, static_cast<unsigned>(std::countr_zero(*bits))}
                       : value.id < bounds_.size() ? bounds_[value.id]
                                                   : Bounds{};
  const unsigned low_zeros = std::min(known.low_zeros, width);
  return {std::min(known.maximum, low_bits(width)) & ~low_bits(low_zeros), low_zeros};
}

bool BoundsTable::is_non_negative(ir::Value value) const {
  return (*this)[value].maximum >> (function_.type(value).bits() - 1) == 0;
}

// A maximum above the type's range stands for "may wrap": reading it back clamps it.
Bounds BoundsTable::derive(ir::Type type, Op op, std::span<const ir::Value> operands,
                           uint32_t immediate) const {
  const auto operand = [&](size_t index) {
    return index < operands.size() ? (*this)[operands[index]] : Bounds{};
  };
  const Bounds a = operand(0);
  const Bounds b = operand(1);
  const unsigned shared_zeros = std::min(a.low_zeros, b.low_zeros);
  const auto product = [](uint64_t left, uint64_t right) {
    uint64_t result = 0;
    return __builtin_mul_overflow(left, right, &result) ? UINT64_MAX : result;
  };
  const auto constant = operands.size() == 2 ? function_.constant_bits(operands[1]) : std::nullopt;
  const unsigned shift = constant.value_or(0) % type.bits();

  switch (op) {
    case Op::ThreadId: return {function_.block[immediate] - 1U};
    case Op::BlockId: return {immediate == 0 ? 0x7fff'fffeU : 0xfffeU};
    case Op::GridSize: return {immediate == 0 ? 0x7fff'ffffU : 0xffffU};
    case Op::LaneIds: return {type.lanes - 1U};
    case Op::MaskBits: return {low_bits(function_.type(operands[0]).lanes)};
    case Op::CountOnes:
    case Op::LeadingZeros:
    case Op::TrailingZeros: return {type.bits()};
    case Op::Add: return {a.maximum + std::min(b.maximum, UINT64_MAX - a.maximum), shared_zeros};
    case Op::Sub: return {UINT64_MAX, shared_zeros};
    case Op::Mul: return {product(a.maximum, b.maximum), a.low_zeros + b.low_zeros};
    case Op::Shl:
      return {constant ? product(a.maximum, uint64_t{1} << shift) : UINT64_MAX, a.low_zeros + shift};
    case Op::ShrU: return {a.maximum >> shift, constant && a.low_zeros > shift ? a.low_zeros - shift : 0};
    case Op::DivU: return {a.maximum / std::max<uint64_t>(constant.value_or(1), 1)};
    case Op::RemU: return {std::min(a.maximum, b.maximum - 1)};
    case Op::And: return {std::min(a.maximum, b.maximum), std::max(a.low_zeros, b.low_zeros)};
    case Op::Or:
    case Op::Xor: return {low_bits(std::bit_width(a.maximum | b.maximum)), shared_zeros};
    case Op::MinU: return {std::min(a.maximum, b.maximum), shared_zeros};
    case Op::MaxU:
    case Op::MinS:
    case Op::MaxS: return {std::max(a.maximum, b.maximum), shared_zeros};
    case Op::Select:
      return {std::max(b.maximum, operand(2).maximum), std::min(b.low_zeros, operand(2).low_zeros)};
    case Op::ExtendS: return {UINT64_MAX, a.low_zeros};
    case Op::ExtendU:
    case Op::Truncate:
    case Op::Broadcast:
    case Op::SliceLanes:
    case Op::ExtractLane: return a;
    default: return {};
  }
}

}  // namespace anywarp::passes

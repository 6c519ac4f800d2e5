#include "passes/fold.h"

#include <algorithm>
#include <bit>

#include "ir/evaluate.h"
#include "support/bits.h"

namespace anywarp::passes {
namespace {

using ir::Form;
using ir::Op;
using ir::Value;

// Rules call one another; this bounds the work that one instruction can start.
constexpr unsigned depth_limit = 12;

bool is_commutative(Op op) {
  constexpr std::array ops = {Op::Add,  Op::Mul, Op::MulHighS, Op::MulHighU, Op::MinS,  Op::MinU,    Op::MaxS,
                              Op::MaxU, Op::And, Op::Or,       Op::Xor,      Op::Equal, Op::NotEqual};
  return std::ranges::count(ops, op) != 0;
}

// Each target has its own approximations, and a constant must give what a variable gives.
bool is_approximate(Op op) { return op >= Op::DivApprox && op <= Op::TanhApprox; }

bool is_extension(Op op) { return op == Op::ExtendS || op == Op::ExtendU; }

// The operation that agrees with a signed one on operands that are not negative.
Op unsigned_twin(Op op) {
  switch (op) {
    case Op::DivS: return Op::DivU;
    case Op::RemS: return Op::RemU;
    case Op::ShrS: return Op::ShrU;
    default: return op;
  }
}

}  // namespace

Folder::Folder(ir::Builder& builder)
    : builder_(builder), bounds_(function()), buckets_(std::bit_ceil(function().value_count() + 1)) {}

// A bucket lies near that of the newest operand, so a sweep over a large kernel stays within the cache.
uint32_t& Folder::bucket_of(const Expression& expression) {
  constexpr int reach_bits = 14;
  uint64_t hash = static_cast<uint64_t>(expression.op) << 32 | expression.immediate;
  uint32_t newest = 0;
  for (const Value operand : expression.operands) {
    hash = (hash ^ operand.id) * 0x9e37'79b9'7f4a'7c15;
    if (operand) newest = std::max(newest, operand.id);
  }
  return buckets_[(newest + (hash >> (64 - reach_bits))) & (buckets_.size() - 1)];
}

Value Folder::emit(Expression expression, ir::Instruction* original) {
  auto& operands = expression.operands;
  if (is_commutative(expression.op) && bits(operands[0]) && !bits(operands[1]))
    std::swap(operands[0], operands[1]);
  if (depth_ < depth_limit) {
    ++depth_;
    const Value folded = fold(expression);
    --depth_;
    if (folded) return folded;
  }

  uint32_t& bucket = bucket_of(expression);
  for (uint32_t link = bucket; link != 0; link = scope_[link - 1].next) {
    if (const Value known = scope_[link - 1].value; definitions_[known.id] == expression) return known;
  }
  ir::Instruction fresh;
  if (original == nullptr) {
    fresh = {expression.op,
             expression.attributes,
             expression.immediate,
             {},
             {function().new_value(expression.type)}};
  }
  ir::Instruction& instruction = original != nullptr ? *original : fresh;
  const Value result = instruction.result();
  scope_.push_back({result, bucket});
  bucket = scope_.size();
  if (definitions_.size() <= result.id) definitions_.resize(function().value_count());
  definitions_[result.id] = expression;

  instruction.operands.assign(operands.begin(), std::ranges::find(operands, Value{}));
  bounds_.learn(result, expression.op, instruction.operands, expression.immediate);
  builder_.append(std::move(instruction));
  return result;
}

void Folder::leave_scope(size_t mark) {
  for (; scope_.size() > mark; scope_.pop_back())
    bucket_of(definitions_[scope_.back().value.id]) = scope_.back().next;
}

Value Folder::negated(Value value) const {
  const Expression source = definition(value);
  return source.op == Op::Xor && source.type.bits() == 1 && bits(source.operands[1]) == 1 ? source.operands[0]
                                                                                          : Value{};
}

Value Folder::fold(const Expression& expression) {
  if (const Value constant = fold_constants(expression)) return constant;
  const auto [a, b, c] = expression.operands;
  switch (ir::form(expression.op)) {
    case Form::IntegerBinary:
    case Form::Logic: return fold_arithmetic(expression);
    case Form::IntegerCompare: return fold_comparison(expression);
    case Form::Select: return fold_select(a, b, c);
    case Form::Convert: return fold_conversion(expression.op, expression.type, a);
    default: return fold_lanes(expression);
  }
}

Value Folder::fold_constants(const Expression& expression) {
  const Op op = expression.op;
  if (op == Op::BlockSize) return builder_.constant(ir::i32, function().block[expression.immediate]);
  if (op == Op::ThreadId && function().block[expression.immediate] == 1) return builder_.constant(ir::i32, 0);
  if (!ir::is_lanewise(op) || is_approximate(op)) return {};

  std::array<uint64_t, 3> operands{};
  ir::Type last;
  for (size_t i = 0; i < operands.size() && expression.operands[i]; ++i) {
    const auto known = bits(expression.operands[i]);
    if (!known) return {};
    operands[i] = *known;
    last = function().type(expression.operands[i]);
  }
  return builder_.constant(expression.type, ir::evaluate(op, expression.attributes, expression.type.element(),
                                                         last.element(), operands));
}

Value Folder::fold_arithmetic(const Expression& expression) {
  const Op op = expression.op;
  const Value left = expression.operands[0];
  const Value right = expression.operands[1];
  if (unsigned_twin(op) != op && bounds_.is_non_negative(left) && bounds_.is_non_negative(right)) {
    return binary(unsigned_twin(op), left, right);
  }
  if (const auto constant = bits(right)) {
    if (const Value folded = fold_with_constant(op, left, *constant)) return folded;
  }
  if (left == right) {
    if (op == Op::And || op == Op::Or) return left;
    if (op == Op::Sub || op == Op::Xor) return builder_.constant_like(left, 0);
  }
  if (op == Op::Or && expression.type.bits() > 1) {
    // Address analysis follows sums, and nvcc writes a sum of disjoint bits as `or`.
    const auto is_below = [&](Value low, Value high) {
      return bounds_[low].maximum <= low_bits(bounds_[high].low_zeros);
    };
    if (is_below(left, right) || is_below(right, left)) return binary(Op::Add, left, right);
  }
  if (op == Op::Add && !bits(right)) {
    // A constant goes last, where it can join another or become a displacement.
    for (const auto& [sum, other] : {std::pair(left, right), std::pair(right, left)}) {
      const Expression inner = definition(sum);
      if (inner.op == Op::Add && bits(inner.operands[1])) {
        return binary(Op::Add, binary(Op::Add, inner.operands[0], other), inner.operands[1]);
      }
    }
  }
  return {};
}

Value Folder::fold_with_constant(Op op, Value left, uint64_t right) {
  const ir::Type type = function().type(left);
  const uint64_t ones = low_bits(type.bits());
  const Bounds known = bounds_[left];
  const Expression inner = definition(left);
  const auto inner_right = bits(inner.operands[1]);
  const auto constant = [&](uint64_t value) { return builder_.constant(type, value); };

  const bool is_associative = op == Op::Add || op == Op::Mul || ir::form(op) == Form::Logic;
  if (is_associative && inner.op == op && inner_right) {
    return binary(op, inner.operands[0], binary(op, inner.operands[1], constant(right)));
  }
  switch (op) {
    case Op::Add:
    case Op::Xor: return right == 0 ? left : Value{};
    case Op::Sub: return with_constant(Op::Add, left, -right);
    case Op::Or: return right == 0 ? left : right == ones ? constant(ones) : Value{};
    case Op::Mul:
      if (right == 0) return constant(0);
      return std::has_single_bit(right) ? with_constant(Op::Shl, left, std::countr_zero(right)) : Value{};
    case Op::DivU:
      if (known.maximum < right) return constant(0);
      return std::has_single_bit(right) ? with_constant(Op::ShrU, left, std::countr_zero(right)) : Value{};
    case Op::RemU:
      if (known.maximum < right) return left;
      return std::has_single_bit(right) ? with_constant(Op::And, left, right - 1) : Value{};
    case Op::MinU: return known.maximum <= right ? left : Value{};
    case Op::And: {
      const uint64_t possible = low_bits(std::bit_width(known.maximum)) & ~low_bits(known.low_zeros);
      if ((possible & right) == 0) return constant(0);
      return (possible & ~right) == 0 ? left : fold_split_sum(op, left, right);
    }
    case Op::Shl:
    case Op::ShrS:
    case Op::ShrU:
      if (right >= type.bits()) return with_constant(op, left, right % type.bits());
      if (right == 0) return left;
      if (op == Op::ShrU && known.maximum >> right == 0) return constant(0);
      if (inner.op == op && inner_right && *inner_right < type.bits() - right) {
        return with_constant(op, inner.operands[0], *inner_right + right);
      }
      if (op == Op::ShrU && inner.op == Op::Shl && inner_right == right) {
        return with_constant(Op::And, inner.operands[0], ones >> right);
      }
      return op == Op::Shl ? Value{} : fold_split_sum(op, left, right);
    default: return {};
  }
}

void Folder::collect_terms(Value sum, unsigned depth, ir::Values& terms) const {
  const Expression source = definition(sum);
  if (source.op != Op::Add || depth == 0) return terms.push_back(sum);
  collect_terms(source.operands[0], depth - 1, terms);
  collect_terms(source.operands[1], depth - 1, terms);
}

// Where some terms of a sum are multiples of 2^n and the others add up to less, no carry crosses bit n.
// Offers each such split, as the two sums and n, to `use`, until that gives a value.
Value Folder::split_sum(Value sum, const std::function<Value(Terms low, Terms high, unsigned)>& use) {
  if (definition(sum).op != Op::Add) return {};
  ir::Values terms;
  collect_terms(sum, 3, terms);
  std::ranges::sort(terms, {}, [&](Value term) { return std::pair(bounds_[term].low_zeros, term); });
  uint64_t low_maximum = 0;
  for (size_t split = 1; split < terms.size(); ++split) {
    if (__builtin_add_overflow(low_maximum, bounds_[terms[split - 1]].maximum, &low_maximum)) return {};
    const unsigned low_width = std::bit_width(low_maximum);
    if (low_width > bounds_[terms[split]].low_zeros || low_width >= function().type(sum).bits()) continue;
    if (const Value used = use(Terms(terms).first(split), Terms(terms).subspan(split), low_width))
      return used;
  }
  return {};
}

Value Folder::add_up(Terms terms) {
  Value total = terms[0];
  for (const Value term : terms.subspan(1)) total = binary(Op::Add, total, term);
  return total;
}

Value Folder::without_low_terms(Value sum, unsigned width) {
  const Value rest = split_sum(sum, [&](Terms, Terms high, unsigned low_width) {
    return low_width <= width ? add_up(high) : Value{};
  });
  return rest ? rest : sum;
}

// A right shift or a mask can treat the two parts of a split sum apart. This unpacks packed words, and shows
// that (32 * warp + lane) / 32 does not depend on the lane, nor its low bits on the warp.
Value Folder::fold_split_sum(Op op, Value sum, uint64_t right) {
  return split_sum(sum, [&](Terms low, Terms high, unsigned low_width) {
    if (op == Op::And && right <= low_bits(low_width)) return with_constant(op, add_up(low), right);
    const uint64_t kept = op == Op::And ? right & low_bits(low_width) : low_bits(low_width) >> right;
    if (kept != 0 && (op != Op::And || kept != low_bits(low_width))) return Value{};
    const Value upper = with_constant(op, add_up(high), right);
    return kept == 0 ? upper : binary(Op::Add, upper, add_up(low));
  });
}

Value Folder::fold_comparison(const Expression& expression) {
  Op op = expression.op;
  const Value left = expression.operands[0];
  const Value right = expression.operands[1];
  const auto truth = [&](bool holds) { return builder_.constant(expression.type, holds ? 1 : 0); };
  if (left == right) return truth(op == Op::Equal || op == Op::LessEqualS || op == Op::LessEqualU);

  // A predicate that was turned into a number and back.
  const Expression source = definition(left);
  if ((op == Op::Equal || op == Op::NotEqual) && bits(right) && source.op == Op::Select &&
      bits(source.operands[1]) && bits(source.operands[2])) {
    const auto compare = [&](size_t arm) {
      return truth((source.operands[arm] == right) == (op == Op::Equal));
    };
    return emit({Op::Select, expression.type, {source.operands[0], compare(1), compare(2)}});
  }

  // Against a multiple of 2^n, the terms of a sum that stay below 2^n decide nothing: `tid < 64` is the same
  // in all the lanes of a warp.
  if (op != Op::Equal && op != Op::NotEqual) {
    const bool is_strict = op == Op::LessS || op == Op::LessU;
    const auto zeros = [&](Value limit, bool is_inclusive) -> unsigned {
      if (!is_inclusive) return bounds_[limit].low_zeros;
      return std::countr_one(bits(limit).value_or(0));
    };
    const Value high_left = without_low_terms(left, zeros(right, !is_strict));
    const Value high_right = without_low_terms(right, zeros(left, is_strict));
    if (high_left != left) return emit({op, expression.type, {high_left, right}});
    if (high_right != right) return emit({op, expression.type, {left, high_right}});
  }

  if (bounds_.is_non_negative(left) && bounds_.is_non_negative(right)) {
    op = op == Op::LessS ? Op::LessU : op == Op::LessEqualS ? Op::LessEqualU : op;
  }
  const unsigned width = function().type(left).bits();
  if (op == Op::LessEqualS && bits(right) && bounds_.is_non_negative(right) &&
      (low_bits(width - 1) & ~low_bits(bounds_[left].low_zeros)) <= *bits(right)) {
    return truth(true);
  }
  const uint64_t left_least = bits(left).value_or(0);
  const uint64_t right_least = bits(right).value_or(0);
  const bool is_less = bounds_[left].maximum < right_least;
  const bool is_greater = bounds_[right].maximum < left_least;
  switch (op) {
    case Op::Equal:
    case Op::NotEqual: return is_less || is_greater ? truth(op == Op::NotEqual) : Value{};
    case Op::LessU: return is_less || bounds_[right].maximum <= left_least ? truth(is_less) : Value{};
    case Op::LessEqualU:
      return is_greater || bounds_[left].maximum <= right_least ? truth(!is_greater) : Value{};
    default: return {};
  }
}

Value Folder::fold_select(Value condition, Value if_true, Value if_false) {
  if (const auto known = bits(condition)) return *known != 0 ? if_true : if_false;
  if (if_true == if_false || function().is_undefined(if_false)) return if_true;
  if (function().is_undefined(if_true)) return if_false;
  const ir::Type type = function().type(if_true);
  if (const Value opposite = negated(condition))
    return emit({Op::Select, type, {opposite, if_false, if_true}});
  if (type.bits() != 1) return {};

  const auto inverse = [&] { return with_constant(Op::Xor, condition, 1); };
  if (const auto known = bits(if_true)) {
    return *known != 0 ? binary(Op::Or, condition, if_false) : binary(Op::And, inverse(), if_false);
  }
  if (const auto known = bits(if_false)) {
    return *known != 0 ? binary(Op::Or, inverse(), if_true) : binary(Op::And, condition, if_true);
  }
  return {};
}

Value Folder::fold_conversion(Op op, ir::Type type, Value source) {
  const Expression inner = definition(source);
  const Value origin = inner.operands[0];
  switch (op) {
    case Op::Bitcast:
      if (function().is_undefined(source)) return function().undefined(type);
      if (inner.op != Op::Bitcast) return {};
      return function().type(origin) == type ? origin : emit({op, type, {origin}});
    case Op::ExtendS:
      if (bounds_.is_non_negative(source)) return emit({Op::ExtendU, type, {source}});
      [[fallthrough]];
    case Op::ExtendU: return inner.op == op ? emit({op, type, {origin}}) : Value{};
    case Op::Truncate: return fold_truncation(type, source);
    default: return {};
  }
}

Value Folder::fold_truncation(ir::Type type, Value source) {
  if (bounds_[source].low_zeros >= type.bits()) return builder_.constant(type, 0);
  const Expression inner = definition(source);
  const Value origin = inner.operands[0];
  if (inner.op == Op::Truncate || is_extension(inner.op)) {
    const unsigned origin_bits = function().type(origin).bits();
    if (origin_bits == type.bits()) return origin;
    return emit({origin_bits > type.bits() ? Op::Truncate : inner.op, type, {origin}});
  }

  for (const size_t side : {0, 1}) {
    if (inner.op == Op::Add && bounds_[inner.operands[side]].low_zeros >= type.bits()) {
      return emit({Op::Truncate, type, {inner.operands[1 - side]}});
    }
  }

  // The low word of these needs only the operands' low words, and 64-bit arithmetic is dear on every target.
  const bool narrows = inner.op == Op::Add || inner.op == Op::Sub || inner.op == Op::Mul ||
                       (inner.op == Op::Shl && bits(inner.operands[1]).value_or(32) < 32);
  if (!narrows || type.bits() != 32) return {};
  const Value left = emit({Op::Truncate, type, {origin}});
  return binary(inner.op, left, emit({Op::Truncate, type, {inner.operands[1]}}));
}

Value Folder::fold_lanes(const Expression& expression) {
  const Value source = expression.operands[0];
  const auto known = bits(source);
  switch (expression.op) {
    case Op::SliceLanes:
    case Op::ExtractLane:
      if (definition(source).op == Op::Broadcast) {
        const Value lane = definition(source).operands[0];
        return expression.type.is_vector() ? emit({Op::Broadcast, expression.type, {lane}}) : lane;
      }
      [[fallthrough]];
    case Op::Broadcast:
      if (function().is_undefined(source)) return function().undefined(expression.type);
      return known ? builder_.constant(expression.type, *known) : Value{};
    case Op::MaskBits:
      if (definition(source).op == Op::BitsMask) {
        return with_constant(Op::And, definition(source).operands[0],
                             low_bits(function().type(source).lanes));
      }
      return known ? builder_.constant(ir::i64, *known * low_bits(function().type(source).lanes)) : Value{};
    default: return {};
  }
}

}  // namespace anywarp::passes

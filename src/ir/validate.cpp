#include "ir/validate.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <span>

#include "ir/text.h"

namespace anywarp::ir {
namespace {

using Types = std::vector<Type>;

bool is_boolean(Type type) { return type.scalar == Scalar::I1; }
bool is_integer(Type type) { return !type.is_float() && !is_boolean(type); }
bool is_mask(Type type) { return is_boolean(type) && type.is_vector() && type.lanes <= 64; }

bool is_conversion(Op op, Type from, Type to) {
  if (from.lanes != to.lanes) return false;
  const bool between_integers = !from.is_float() && !to.is_float();
  switch (op) {
    case Op::Bitcast: return from.bits() == to.bits() && from != to;
    case Op::Truncate: return between_integers && from.bits() > to.bits();
    case Op::ExtendS:
    case Op::ExtendU: return between_integers && from.bits() < to.bits();
    case Op::FConvert: return from.is_float() && to.is_float() && from != to;
    case Op::SToFloat:
    case Op::UToFloat: return is_integer(from) && to.is_float();
    default: return from.is_float() && is_integer(to);
  }
}

// Whether these can lie side by side in memory, as what one access moves.
bool is_memory_data(std::span<const Type> data, unsigned lanes, bool is_unaligned = false) {
  return (is_unaligned ? !data.empty() : std::has_single_bit(data.size())) && !is_boolean(data[0]) &&
         data[0].lanes == lanes && std::ranges::all_of(data, [&](Type type) { return type == data[0]; });
}

// The types of an instruction's operands and results, and what each form asks of them.
struct Signature {
  const Function& function;
  const Instruction& instruction;
  Types operands;
  Types results;

  bool is(std::initializer_list<Type> wanted_operands, std::initializer_list<Type> wanted_results) const {
    return std::ranges::equal(operands, wanted_operands) && std::ranges::equal(results, wanted_results);
  }

  bool fits_access() const {
    const Attributes& attributes = instruction.attributes;
    const Op op = instruction.op;
    const Type address = address_type(attributes.space);
    if (operands.empty() || operands[0].element() != address) return false;
    if (op == Op::Atomic) {
      if (results.empty()) return false;
      const Type data = results[0];
      const AtomicOp atomic = attributes.atomic;
      const bool may_be_vector = data.element() == f32 && atomic == AtomicOp::Add && attributes.flush &&
                                 attributes.space == Space::Global;
      if (!is_memory_data(results, may_be_vector ? data.lanes : 1)) return false;
      if (atomic == AtomicOp::CompareExchange) return is({address, data, data}, {data});
      return is({address, data}, {data}) &&
             (!data.is_float() || atomic == AtomicOp::Add || atomic == AtomicOp::Exchange);
    }
    const bool has_mask = op == Op::LoadLanes || op == Op::StoreLanes;
    if (has_mask && (operands.size() < 2 || !is_mask(operands[1]))) return false;
    const unsigned lanes = has_mask ? operands[1].lanes : 1;
    if (operands[0].is_vector() && operands[0].lanes != lanes) return false;
    const auto stored = std::span(operands).subspan(has_mask ? 2 : 1);
    if (op == Op::Load || op == Op::LoadLanes)
      return stored.empty() && is_memory_data(results, lanes, attributes.unaligned);
    return results.empty() && is_memory_data(stored, lanes, attributes.unaligned);
  }

  bool fits() const {
    const Type first = operands.empty() ? Type{} : operands[0];
    const Type result = results.empty() ? Type{} : results[0];
    const Type truth = i1.with_lanes(first.lanes);
    switch (form(instruction.op)) {
      case Form::IntegerUnary: return is_integer(first) && is({first}, {first});
      case Form::IntegerBinary:
        return is_integer(first) && (instruction.op != Op::DotBytes || first.bits() == 32) &&
               is({first, first}, {first});
      case Form::Logic: return !first.is_float() && is({first, first}, {first});
      case Form::IntegerCompare: return is_integer(first) && is({first, first}, {truth});
      case Form::FloatUnary: return first.is_float() && is({first}, {first});
      case Form::FloatBinary: return first.is_float() && is({first, first}, {first});
      case Form::FloatTernary: return first.is_float() && is({first, first, first}, {first});
      case Form::FloatCompare: return first.is_float() && is({first, first}, {truth});
      case Form::Select:
        return is({i1.with_lanes(first.is_vector() ? result.lanes : 1), result, result}, {result});
      case Form::Convert:
      case Form::FloatConvert: return is({first}, {result}) && is_conversion(instruction.op, first, result);
      case Form::Geometry: return is({}, {i32});
      case Form::ToGeneric: return is({i32.with_lanes(first.lanes)}, {i64.with_lanes(first.lanes)});
      case Form::Broadcast: return result.is_vector() && is({result.element()}, {result});
      case Form::LaneIds: return result.is_vector() && is_integer(result) && is({}, {result});
      case Form::ExtractLane: return first.is_vector() && is({first, i32}, {first.element()});
      case Form::InsertLane: return first.is_vector() && is({first, i32, first.element()}, {first});
      case Form::PermuteLanes: return first.is_vector() && is({first, i32.with_lanes(first.lanes)}, {first});
      case Form::SliceLanes:
        return result.is_vector() && is({first, i32}, {first.with_lanes(result.lanes)}) &&
               function.constant_bits(instruction.operands[1]).value_or(first.lanes) + result.lanes <=
                   first.lanes;
      case Form::JoinLanes:
        return first.is_vector() && is({first, first}, {first.with_lanes(2 * first.lanes)});
      case Form::MaskBits: return is_mask(first) && is({first}, {i64});
      case Form::BitsMask: return is_mask(result) && is({i64}, {result});
      case Form::SumLanes: return first.is_vector() && is_integer(first) && is({first}, {first.element()});
      case Form::Load:
      case Form::Store:
      case Form::Atomic:
      case Form::LoadLanes:
      case Form::StoreLanes: return fits_access();
      case Form::Clock: return is({}, {i64});
      case Form::BarrierSum: return is({i32}, {i32});
      case Form::Shuffle: return is({i32, i32}, {i32}) || is({i32, i32, i32}, {i32});
      case Form::Ballot: return is({i1}, {i64}) || is({i1, i32}, {i64});
      case Form::WarpBarrier: return is({}, {}) || is({i32}, {});
      case Form::GetVariable: return is({}, {function.variables[instruction.immediate]});
      case Form::SetVariable: return is({function.variables[instruction.immediate]}, {});
      case Form::Block: return operands.empty();
      case Form::If: return operands.size() == 1 && first == i1;
      case Form::Loop: return true;
      case Form::Jump: return results.empty();
      case Form::Fence:
      case Form::Barrier:
      case Form::Stop: return is({}, {});
    }
    return false;
  }
};

// The attributes that a form reads, with the others at their defaults.
Attributes relevant_attributes(Form of, const Attributes& all) {
  switch (of) {
    case Form::FloatUnary:
    case Form::FloatBinary:
    case Form::FloatTernary:
    case Form::FloatConvert: return {.rounding = all.rounding, .flush = all.flush};
    case Form::FloatCompare: return {.flush = all.flush};
    case Form::If: return {.likely = all.likely};
    case Form::ToGeneric: return {.space = all.space};
    case Form::StoreLanes: return {.space = all.space, .unaligned = all.unaligned};
    case Form::LoadLanes: return {.space = all.space, .invariant = all.invariant, .unaligned = all.unaligned};
    case Form::Load:
    case Form::Store:
      return {.space = all.space,
              .order = all.order,
              .scope = all.scope,
              .invariant = all.invariant && of == Form::Load,
              .unaligned = all.unaligned && all.order == Order::Plain};
    case Form::Atomic:
      return {.flush = all.flush,
              .space = all.space,
              .order = all.order,
              .scope = all.scope,
              .atomic = all.atomic};
    case Form::Fence: return {.order = all.order, .scope = all.scope};
    default: return {};
  }
}

struct Violation {
  const char* rule;
  const Instruction* instruction;
};

class Validator {
 public:
  explicit Validator(const Function& function)
      : function_(function), values_(function.value_count()), labels_(function.label_count()) {}

  // Throws a Violation.
  void check(const Region& region, const Instruction* owner) {
    current_ = owner;
    const bool is_loop = owner != nullptr && owner->op == Op::Loop;
    for (const Value parameter : region.parameters) define(parameter);
    require(is_loop ? types(region.parameters) == types(owner->operands) : region.parameters.empty(),
            "the region's parameters are not those of a loop's operands");
    require(!region.instructions.empty(), "a region is empty");
    for (const Instruction& instruction : region.instructions) {
      current_ = &instruction;
      const bool is_last = &instruction == &region.instructions.back();
      require(is_terminator(instruction.op) == is_last,
              is_last ? "a region does not end with a terminator" : "a terminator is not last in its region");
      check(instruction);
    }
    hide(region.parameters);
    for (const Instruction& instruction : region.instructions) hide(instruction.results);
  }

 private:
  enum class State : uint8_t { Unseen, Visible, Hidden };
  struct LabelState {
    State state = State::Unseen;
    const Instruction* construct = nullptr;
  };

  void require(bool holds, const char* rule) const {
    if (!holds) throw Violation{rule, current_};
  }

  Types types(const Values& values) const {
    Types result;
    result.reserve(values.size());
    for (const Value value : values) {
      require(value.id < values_.size(), "a value is not of this function");
      result.push_back(function_.type(value));
    }
    return result;
  }

  void define(Value value) {
    require(value.id < values_.size() && !function_.is_literal(value) && values_[value.id] == State::Unseen,
            "a value is defined twice, or is not one that can be defined");
    require(function_.type(value).lanes > 0, "a type has no lanes");
    values_[value.id] = State::Visible;
  }

  void hide(const Values& values) {
    for (const Value value : values) values_[value.id] = State::Hidden;
  }

  void check_attributes(const Instruction& instruction) const {
    const Op op = instruction.op;
    Attributes attributes = instruction.attributes;
    if (is_memory_access(op)) attributes.site = 0;
    require(attributes == relevant_attributes(form(op), attributes),
            "the operation does not take that attribute");
    if (op == Op::ToGeneric) require(address_type(attributes.space) == i32, "the space has no offsets");
    if (op == Op::Store || op == Op::StoreLanes || op == Op::Atomic)
      require(attributes.space != Space::Parameter, "parameter space is read-only");
    if (form(op) == Form::Geometry) require(instruction.immediate < 3, "there is no such axis");
    if (op == Op::GetVariable || op == Op::SetVariable)
      require(instruction.immediate < function_.variables.size(), "there is no such variable");
  }

  void check_jump(const Instruction& jump, const Types& passed) const {
    require(jump.immediate < labels_.size() && labels_[jump.immediate].state == State::Visible,
            "the label is not that of an enclosing construct");
    const Instruction& target = *labels_[jump.immediate].construct;
    if (jump.op == Op::Break)
      return require(passed == types(target.results), "the operands are not the construct's results");
    require(target.op == Op::Loop, "the label is not that of a loop");
    require(passed == types(target.operands), "the operands are not the loop's parameters");
  }

  void check_construct(const Instruction& construct) {
    const Label label = construct.immediate;
    require(label < labels_.size() && labels_[label].state == State::Unseen,
            "the label is not unique in the function");
    labels_[label] = {State::Visible, &construct};
    for (const Region& region : construct.regions) check(region, &construct);
    labels_[label].state = State::Hidden;
    current_ = &construct;
  }

  void check(const Instruction& instruction) {
    const Op op = instruction.op;
    const Signature signature{function_, instruction, types(instruction.operands),
                              types(instruction.results)};
    for (const Value operand : instruction.operands)
      require(function_.is_literal(operand) || values_[operand.id] == State::Visible,
              "an operand is not visible here");
    check_attributes(instruction);
    require(signature.fits(), "the types do not fit the operation");
    const size_t region_count = op == Op::If ? 2 : is_construct(op) ? 1 : 0;
    require(instruction.regions.size() == region_count, "the number of regions is wrong");
    if (is_jump(op)) check_jump(instruction, signature.operands);
    if (is_construct(op)) check_construct(instruction);
    for (const Value result : instruction.results) define(result);
  }

  const Function& function_;
  std::vector<State> values_;
  std::vector<LabelState> labels_;
  const Instruction* current_ = nullptr;
};

}  // namespace

std::optional<std::string> validate(const Function& function) {
  if (function.block.volume() == 0) return "the block has no threads";
  try {
    Validator(function).check(function.body, nullptr);
    return std::nullopt;
  } catch (const Violation& violation) {
    if (violation.instruction == nullptr) return violation.rule;
    return fmt::format("{}, at `{}`", violation.rule, to_text(function, *violation.instruction));
  }
}

}  // namespace anywarp::ir

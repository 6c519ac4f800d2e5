#include "target/spirv/address_origins.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "target/spirv/passes.h"

namespace anywarp::spirv {

using namespace ir;

namespace {

// Whether a large constant operand of the operation only makes the result smaller.
bool shrinks(Op op) {
  return op == Op::And || op == Op::MulHighS || op == Op::MulHighU || op == Op::DivS || op == Op::DivU ||
         op == Op::RemS || op == Op::RemU;
}

}  // namespace

AddressOrigins::AddressOrigins(const Function& function, uint64_t suspects)
    : function_(function),
      definitions_(function.value_count()),
      incoming_(function.value_count()),
      magnitudes_(function.value_count(), 64),
      anchor_words_(function.value_count(), none),
      opaque_(function.value_count(), none),
      collected_(function.value_count()) {
  for (Value value{0}; value.id < function.value_count(); ++value.id) {
    const auto bits = function.constant_bits(value);
    if (bits) magnitudes_[value.id] = std::bit_width(std::min(*bits, -*bits));
  }
  std::vector<const Instruction*> constructs(function.label_count());
  walk(function.body, [&](const Instruction& instruction) { record(instruction, constructs); });

  for (Value value{0}; value.id < function.value_count(); ++value.id) {
    if (function.type(value) != i64) continue;
    anchor_words_[value.id] = argument_offset(value).value_or(none);
    const uint32_t word = anchor_words_[value.id] / 8;
    if (is_anchored(value) ? word < 64 && (suspects >> word & 1) != 0 : starts_opaque(value))
      opaque_[value.id] = many;
  }
  spread(anchor_words_, &AddressOrigins::anchors);
  spread(opaque_, &AddressOrigins::inputs);
}

std::optional<uint32_t> AddressOrigins::argument_offset(Value value) const {
  const Instruction* load = definitions_[value.id];
  if (load == nullptr) return std::nullopt;
  return parameter_offset(function_, *load, value);
}

std::optional<uint32_t> AddressOrigins::sole_anchor(Value address) const {
  const uint32_t word = anchor_words_[address.id];
  return word < many ? std::optional(word) : std::nullopt;
}

void AddressOrigins::record(const Instruction& instruction, std::vector<const Instruction*>& constructs) {
  const auto flow = [&](const Values& into) {
    for (size_t i = 0; i < into.size(); ++i) incoming_[into[i].id].push_back(instruction.operands[i]);
  };
  if (is_construct(instruction.op)) {
    constructs[instruction.immediate] = &instruction;
    flow(instruction.regions[0].parameters);
  } else if (is_jump(instruction.op)) {
    const Instruction& target = *constructs[instruction.immediate];
    flow(instruction.op == Op::Break ? target.results : target.regions[0].parameters);
  } else {
    for (const Value result : instruction.results) {
      definitions_[result.id] = &instruction;
      if (function_.type(result) == i64) magnitudes_[result.id] = std::min(64U, magnitude(instruction));
    }
  }
}

unsigned AddressOrigins::magnitude(const Instruction& instruction) const {
  const Values& operands = instruction.operands;
  if (instruction.op == Op::ExtendS || instruction.op == Op::ExtendU)
    return function_.type(operands[0]).bits();
  if (operands.size() != 2) return 64;
  const unsigned left = magnitudes_[operands[0].id];
  const unsigned right = magnitudes_[operands[1].id];
  const std::optional<uint64_t> constant = function_.constant_bits(operands[1]);
  const bool is_positive = constant && static_cast<int64_t>(*constant) > 0;
  switch (instruction.op) {
    case Op::Add:
    case Op::Sub: return std::max(left, right) + 1;
    case Op::Mul: return left + (is_positive ? std::bit_width(*constant - 1) : right);
    case Op::Shl: return constant ? left + *constant % 64 : 64;
    case Op::ShrS:
    case Op::ShrU: return constant ? 64 - *constant % 64 : 64;
    case Op::And:
    case Op::RemU: return is_positive ? right : 64;
    default: return 64;
  }
}

bool AddressOrigins::is_short(Value value) const {
  return magnitudes_[value.id] < std::countr_zero(window_guard_bytes);
}

// The 64-bit values that may put a pointer, or the distance between two, into this one.
Values AddressOrigins::inputs(Value value) const {
  const Instruction* definition = definitions_[value.id];
  if (definition == nullptr) return incoming_[value.id];
  if (is_short(value) || !is_pure(definition->op)) return {};
  Values result;
  for (const Value operand : definition->operands) {
    const bool is_harmless = shrinks(definition->op) && function_.is_literal(operand);
    if (function_.type(operand) == i64 && !is_harmless) result.push_back(operand);
  }
  return result;
}

// Whether the value may be a pointer that the host cannot see.
bool AddressOrigins::starts_opaque(Value value) const {
  if (const auto bits = function_.constant_bits(value)) return !is_small_number(*bits);
  const Instruction* definition = definitions_[value.id];
  if (definition == nullptr || is_short(value)) return false;
  // A long shift is how a pointer is put together from halves or bytes.
  if (definition->op == Op::Shl) return function_.constant_bits(definition->operands[1]).value_or(63) >= 16;
  return !is_pure(definition->op) || form(definition->op) == Form::Convert;
}

Values AddressOrigins::anchors(Value value) const {
  const Instruction* definition = definitions_[value.id];
  if (definition == nullptr) return incoming_[value.id];
  switch (definition->op) {
    case Op::Sub: return {definition->operands[0]};
    case Op::Add:
    case Op::And:
    case Op::Or:
    case Op::Select: return inputs(value);
    default: return {};
  }
}

// Gives every value the mark of those among its edges, directly or not; `many` if they differ.
void AddressOrigins::spread(std::vector<uint32_t>& marks,
                            Values (AddressOrigins::*edges)(Value) const) const {
  std::vector<Values> users(marks.size());
  Values work;
  for (Value value{0}; value.id < marks.size(); ++value.id) {
    if (function_.type(value) != i64) continue;
    if (marks[value.id] != none) work.push_back(value);
    for (const Value source : (this->*edges)(value)) users[source.id].push_back(value);
  }
  for (size_t i = 0; i < work.size(); ++i) {
    for (const Value user : users[work[i].id]) {
      const uint32_t mark = marks[work[i].id];
      const uint32_t joined = marks[user.id] == none || marks[user.id] == mark ? mark : many;
      if (std::exchange(marks[user.id], joined) != joined) work.push_back(user);
    }
  }
}

void AddressOrigins::collect_arguments(Value address, std::set<uint32_t>& offsets) {
  Values work{address};
  for (size_t i = 0; i < work.size(); ++i) {
    const Value value = work[i];
    if (collected_[value.id]) continue;
    collected_[value.id] = true;
    for (const Value input : inputs(value)) work.push_back(input);
    if (const auto offset = argument_offset(value)) offsets.insert(*offset);
  }
}

Value AddressOrigins::base_of(Value address) const {
  for (uint64_t room = window_guard_bytes;;) {
    const Instruction* sum = definitions_[address.id];
    if (sum == nullptr || sum->op != Op::Add) return address;
    const auto [step, rest] = std::ranges::minmax(sum->operands[1], sum->operands[0], {},
                                                  [&](Value term) { return magnitudes_[term.id]; });
    if (!is_short(step) || uint64_t{1} << magnitudes_[step.id] >= room) return address;
    room -= uint64_t{1} << magnitudes_[step.id];
    address = rest;
  }
}

Values AddressOrigins::carriers(Value value) const {
  const Instruction* definition = definitions_[value.id];
  if (definition == nullptr) return incoming_[value.id];
  const Values& operands = definition->operands;
  switch (definition->op) {
    case Op::Add: {
      // Either term gives the right sum; the one that looks like the pointer is shared by more accesses.
      const auto likeness = [&](Value term) { return std::pair(is_anchored(term), magnitudes_[term.id]); };
      return {std::ranges::max(operands, {}, likeness)};
    }
    case Op::Sub: return {operands[0]};
    case Op::Select: return {operands[1], operands[2]};
    default: return {};
  }
}

}  // namespace anywarp::spirv

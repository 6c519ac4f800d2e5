#include "passes/schedule/reentry.h"

#include <algorithm>
#include <utility>

namespace anywarp::passes {

using ir::Instruction;
using ir::Op;
using ir::Value;

Reentry::Reentry(ir::Builder& builder, IsSite is_site, EmitSite emit_site)
    : builder_(builder),
      is_site_(std::move(is_site)),
      emit_site_(std::move(emit_site)),
      position_(builder.function().new_variable(ir::i32)) {}

uint32_t Reentry::use(Variable variable) {
  if (variable.run != run_ || run_ % 2 == 0) carried_.insert(variable.number);
  return variable.number;
}

Value Reentry::read(Value value) {
  const auto variable = variables_.find(value);
  return variable == variables_.end() ? value : builder_.get(use(variable->second));
}

void Reentry::write(Value value, Value to) {
  const auto [variable, is_new] = variables_.try_emplace(value);
  if (is_new) variable->second = {builder_.function().new_variable(builder_.type(value)), run_};
  builder_.set(use(variable->second), to);
}

void Reentry::pass(const ir::Values& from, const ir::Values& to) {
  ir::Values values;
  for (const Value value : from) values.push_back(read(value));
  for (size_t i = 0; i < to.size(); ++i) write(to[i], values[i]);
}

void Reentry::hoist(std::vector<Instruction>& code) {
  std::set<Value> staying;
  for (Instruction& instruction : std::exchange(code, {})) {
    const bool is_parameter =
        instruction.op == Op::Load && instruction.attributes.space == ir::Space::Parameter;
    const bool is_fixed = is_parameter && builder_.function().is_literal(instruction.operands[0]);
    if ((ir::is_pure(instruction.op) || is_fixed) &&
        std::ranges::none_of(instruction.operands,
                             [&](Value operand) { return staying.contains(operand); })) {
      builder_.append(std::move(instruction));
    } else {
      staying.insert(instruction.results.begin(), instruction.results.end());
      code.push_back(std::move(instruction));
    }
  }
}

uint32_t Reentry::count_sites(std::span<const Instruction> code) const {
  uint32_t count = 0;
  for (const Instruction& instruction : code) {
    ir::walk_from(instruction, [&](const Instruction& nested) { count += is_site_(nested) ? 1 : 0; });
  }
  return count;
}

void Reentry::emit(std::span<const Instruction> code) {
  const auto emit_if_running = [&](std::span<const Instruction> run) {
    if (run.empty()) return;
    builder_.if_then(is_at(running), [&] {
      ++run_;
      for (const Instruction& instruction : run) emit_plain(instruction);
      ++run_;
    });
  };
  size_t start = 0;
  for (size_t i = 0; i < code.size(); ++i) {
    if (count_sites(code.subspan(i, 1)) == 0) continue;
    emit_if_running(code.subspan(start, i - start));
    start = i + 1;
    is_site_(code[i]) ? emit_site_(code[i], ++last_site_) : emit_holder(code[i]);
  }
  emit_if_running(code.subspan(start));
}

void Reentry::emit_plain(const Instruction& instruction) {
  if (ir::is_jump(instruction.op)) {
    const auto [target, label] = constructs_.at(instruction.immediate);
    const bool is_break = instruction.op == Op::Break;
    pass(instruction.operands, is_break ? target->results : target->regions[0].parameters);
    return is_break ? builder_.break_to(label) : builder_.continue_at(label);
  }
  if (ir::is_construct(instruction.op)) {
    if (instruction.op == Op::Loop) pass(instruction.operands, instruction.regions[0].parameters);
    const auto fill = [&](const ir::Region& region, ir::Label) {
      for (const Instruction& nested : region.instructions) emit_plain(nested);
    };
    return emit_construct(instruction, fill,
                          instruction.op == Op::If ? read(instruction.operands[0]) : Value{});
  }
  ir::Values operands;
  for (const Value operand : instruction.operands) operands.push_back(read(operand));
  const ir::Values results = builder_.emit(instruction.op, builder_.types(instruction.results), operands,
                                           instruction.attributes, instruction.immediate);
  for (size_t i = 0; i < results.size(); ++i) write(instruction.results[i], results[i]);
}

void Reentry::emit_construct(const Instruction& construct,
                             const std::function<void(const ir::Region&, ir::Label)>& fill, Value condition) {
  const auto region = [&](size_t index) {
    return [&, index](ir::Label label, const ir::Values& = {}) {
      constructs_[construct.immediate] = {&construct, label};
      fill(construct.regions[index], label);
    };
  };
  if (construct.op == Op::If) {
    builder_.branch({}, condition, region(0), region(1));
  } else if (construct.op == Op::Loop) {
    builder_.loop({}, {}, region(0));
  } else {
    builder_.block({}, region(0));
  }
}

// A thread that seeks an earlier site has found it by now, so only the last of a construct's sites is tested.
void Reentry::emit_holder(const Instruction& construct) {
  const auto seeks_within = [&](std::span<const Instruction> code) {
    return builder_.apply_constant(Op::LessEqualU, builder_.get(position_), last_site_ + count_sites(code));
  };
  builder_.if_then(seeks_within({&construct, 1}), [&] {
    Value condition;
    if (construct.op == Op::If) {
      condition = builder_.select(is_at(running), read(construct.operands[0]),
                                  seeks_within(construct.regions[0].instructions));
    } else if (construct.op == Op::Loop) {
      builder_.if_then(is_at(running), [&] { pass(construct.operands, construct.regions[0].parameters); });
    }
    const auto fill = [&](const ir::Region& region, ir::Label label) {
      const std::span code(region.instructions);
      if (code.back().op != Op::Continue) {
        emit(code);
        return builder_.break_to(label);
      }
      // The `continue` stays at the end of the body.
      emit(code.first(code.size() - 1));
      if (is_site_(code.back())) emit_site_(code.back(), ++last_site_);
      builder_.if_then(builder_.bit_not(is_at(running)), [&] { builder_.break_to(label); });
      emit_plain(code.back());
    };
    emit_construct(construct, fill, condition);
  });
}

}  // namespace anywarp::passes

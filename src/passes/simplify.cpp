#include "passes/simplify.h"

#include <algorithm>
#include <utility>

#include "passes/dead_code.h"
#include "passes/fold.h"

namespace anywarp::passes {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

bool is_expression(const Instruction& instruction) {
  const ir::Attributes& attributes = instruction.attributes;
  return ir::is_pure(instruction.op) ||
         (instruction.op == Op::Load && instruction.results.size() == 1 && !has_effect(instruction) &&
          (attributes.invariant || attributes.space == ir::Space::Parameter));
}

bool ends_with_break(const ir::Region& region, ir::Label label) {
  return region.instructions.back().op == Op::Break && region.instructions.back().immediate == label;
}

// One sweep in program order, which rebuilds every region through a Folder.
class Sweep {
 public:
  Sweep(ir::Function& function, ir::Values& replacements)
      : function_(function),
        replacements_(replacements),
        builder_(function, function.body),
        folder_(builder_),
        targets_(function.label_count()),
        owners_(function.value_count(), UINT32_MAX) {
    replacements_.resize(function.value_count());
  }

  // Returns whether it found a loop parameter to replace, which takes another sweep.
  bool run() {
    visit(function_.body);
    return found_parameter_;
  }

 private:
  // What all the jumps to one place pass in one position.
  struct Incoming {
    Value value;  // Empty while only undefined values have come.
    bool differs = false;
  };

  struct Target {
    uint32_t break_count = 0;
    bool restarts = false;
    ir::Values parameters;
    std::vector<Incoming> to_results;
    std::vector<Incoming> to_parameters;
  };

  Value resolve(Value value) const {
    while (value.id < replacements_.size() && replacements_[value.id]) value = replacements_[value.id];
    return value;
  }

  void replace(Value value, Value by) {
    if (value != by) replacements_[value.id] = by;
  }

  void visit(ir::Region& region) {
    const size_t scope = folder_.enter_scope();
    builder_.fill(region, [&] {
      std::vector<Instruction> old = std::exchange(region.instructions, {});
      region.instructions.reserve(old.size());
      for (Instruction& instruction : old) {
        visit(instruction);
        if (builder_.is_terminated()) break;
      }
    });
    folder_.leave_scope(scope);
  }

  void visit(Instruction& instruction) {
    for (Value& operand : instruction.operands) operand = resolve(operand);
    if (is_expression(instruction)) {
      Expression expression{instruction.op,
                            function_.type(instruction.result()),
                            {},
                            instruction.attributes,
                            instruction.immediate};
      std::ranges::copy(instruction.operands, expression.operands.begin());
      const Value result = instruction.result();
      return replace(result, folder_.emit(expression, &instruction));
    }
    if (ir::is_construct(instruction.op)) return visit_construct(instruction);
    if (ir::is_jump(instruction.op)) note_jump(instruction);
    builder_.append(std::move(instruction));
  }

  void note(Incoming& incoming, Value value) const {
    if (function_.is_undefined(value)) return;
    incoming.differs |= incoming.value && incoming.value != value;
    incoming.value = value;
  }

  void note_jump(const Instruction& jump) {
    Target& target = targets_[jump.immediate];
    target.restarts |= jump.op == Op::Continue;
    target.break_count += jump.op == Op::Break ? 1 : 0;
    for (size_t i = 0; i < jump.operands.size(); ++i) {
      if (jump.op == Op::Break) {
        note(target.to_results[i], jump.operands[i]);
      } else if (jump.operands[i] != target.parameters[i]) {
        note(target.to_parameters[i], jump.operands[i]);
      }
    }
  }

  void visit_construct(Instruction& construct) {
    if (construct.op == Op::If) decide_condition(construct);
    const ir::Label label = construct.immediate;
    Target& target = targets_[label];
    target.parameters = construct.regions[0].parameters;
    target.to_parameters.resize(target.parameters.size());
    target.to_results.resize(construct.results.size());

    uint32_t breaks_in_first = 0;
    for (ir::Region& region : construct.regions) {
      visit(region);
      if (&region == construct.regions.data()) breaks_in_first = target.break_count;
    }
    if (construct.op == Op::Loop) settle_loop(construct);
    if (construct.op == Op::If) {
      if (replace_by_selects(construct)) return;
      if ((breaks_in_first == 0) != (breaks_in_first == target.break_count)) {
        move_arm_out(construct, breaks_in_first == 0 ? 1 : 0);
      }
    }
    const bool ends_with_own_break = ends_with_break(construct.regions[0], label);
    if (construct.op == Op::Block && target.break_count == (ends_with_own_break ? 1 : 0)) {
      return splice(construct);
    }
    settle_results(construct);
    builder_.append(std::move(construct));
    if (target.break_count == 0) builder_.stop(Op::Unreachable);
  }

  void decide_condition(Instruction& branch) const {
    if (const Value opposite = folder_.negated(branch.operands[0]); opposite && !branch.attributes.likely) {
      branch.operands[0] = opposite;
      std::swap(branch.regions[0], branch.regions[1]);
    }
    if (const auto known = function_.constant_bits(branch.operands[0])) keep_arm(branch, *known != 0 ? 0 : 1);
  }

  static void keep_arm(Instruction& branch, size_t arm) {
    branch.op = Op::Block;
    branch.attributes = {};
    branch.operands.clear();
    branch.regions.erase(branch.regions.begin() + (1 - arm));
  }

  void settle_loop(Instruction& loop) {
    const Target& target = targets_[loop.immediate];
    for (size_t i = 0; i < target.parameters.size(); ++i) {
      const Incoming& incoming = target.to_parameters[i];
      const bool is_fixed = !incoming.differs && (!incoming.value || incoming.value == loop.operands[i]);
      if (!is_fixed || resolve(target.parameters[i]) != target.parameters[i]) continue;
      replace(target.parameters[i], loop.operands[i]);
      found_parameter_ = true;
    }
    if (target.restarts || !target.parameters.empty()) return;
    loop.op = Op::Block;
  }

  // A result that is always the same value from outside the construct is that value.
  void settle_results(const Instruction& construct) {
    if (construct.results.empty()) return;
    const auto own = [&](const ir::Values& values) {
      owners_.resize(function_.value_count(), UINT32_MAX);
      for (const Value value : values) owners_[value.id] = construct.immediate;
    };
    own(construct.regions[0].parameters);
    for (const ir::Region& region : construct.regions) {
      ir::walk(region, [&](const Instruction& nested) {
        own(nested.results);
        if (nested.op == Op::Loop) own(nested.regions[0].parameters);
      });
    }
    for (size_t i = 0; i < construct.results.size(); ++i) {
      const Incoming& incoming = targets_[construct.immediate].to_results[i];
      const Value result = construct.results[i];
      if (!incoming.value) {
        replace(result, function_.undefined(function_.type(result)));
      } else if (!incoming.differs && owners_[incoming.value.id] != construct.immediate) {
        replace(result, incoming.value);
      }
    }
  }

  bool replace_by_selects(const Instruction& branch) {
    const auto only_breaks = [&](const ir::Region& arm) {
      return arm.instructions.size() == 1 && ends_with_break(arm, branch.immediate);
    };
    const auto is_vector = [&](Value result) { return function_.type(result).is_vector(); };
    if (!std::ranges::all_of(branch.regions, only_breaks) || std::ranges::any_of(branch.results, is_vector)) {
      return false;
    }
    for (size_t i = 0; i < branch.results.size(); ++i) {
      const auto passed = [&](size_t arm) { return branch.regions[arm].instructions[0].operands[i]; };
      replace(branch.results[i], folder_.emit({Op::Select,
                                               function_.type(branch.results[i]),
                                               {branch.operands[0], passed(0), passed(1)}}));
    }
    return true;
  }

  // When only one arm reaches the end of an `if`, it can follow the `if` as a block. That takes what comes
  // after an early exit out from under the exit's condition.
  void move_arm_out(Instruction& branch, size_t arm) {
    if (branch.regions[arm].instructions.size() == 1 && branch.results.empty()) return;
    Instruction test{Op::If, branch.attributes,         function_.new_label(), branch.operands,
                     {},     std::vector<ir::Region>(2)};
    test.regions[1 - arm] = std::move(branch.regions[1 - arm]);
    ir::Builder(function_, test.regions[arm]).break_to(test.immediate);
    builder_.append(std::move(test));
    keep_arm(branch, arm);
  }

  void splice(Instruction& block) {
    std::vector<Instruction>& body = block.regions[0].instructions;
    if (ends_with_break(block.regions[0], block.immediate)) {
      for (size_t i = 0; i < block.results.size(); ++i) replace(block.results[i], body.back().operands[i]);
      body.pop_back();
    }
    for (Instruction& instruction : body) builder_.append(std::move(instruction));
  }

  ir::Function& function_;
  ir::Values& replacements_;
  ir::Builder builder_;
  Folder folder_;
  std::vector<Target> targets_;
  std::vector<ir::Label> owners_;  // The last construct that was found to define the value.
  bool found_parameter_ = false;
};

size_t size_of(const ir::Function& function) {
  size_t size = 0;
  ir::walk(function.body, [&](const Instruction& instruction) { size += 1 + instruction.operands.size(); });
  return size;
}

}  // namespace

void simplify(ir::Function& function) {
  ir::Values replacements;
  const uint32_t first_value_count = function.value_count();
  const size_t first_size = size_of(function);
  for (size_t size = SIZE_MAX;;) {
    const bool is_pending = Sweep(function, replacements).run();
    if (is_pending) continue;
    remove_dead_code(function);
    const size_t before = std::exchange(size, size_of(function));
    const bool was_simple = size == first_size && function.value_count() == first_value_count;
    if (size >= before || was_simple) return;
  }
}

}  // namespace anywarp::passes

#include <set>

#include "passes/run_pass.h"
#include "passes/vector/gang.h"
#include "support/settings.h"

namespace anywarp::passes {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;
using ir::Values;

// Lavapipe's time to compile a kernel grows with the square of its accesses. This many take it a second.
constexpr size_t most_unrolled_accesses = 384;

// Local memory is left out, since a driver keeps it in registers while its addresses are constant.
bool is_in_memory(const Instruction& instruction) {
  const ir::Space space = instruction.attributes.space;
  return ir::is_memory_access(instruction.op) && (space == ir::Space::Global || space == ir::Space::Shared);
}

// Whether a lane can run it from start to end while the others wait.
bool is_solitary(const Instruction& instruction) {
  std::set<ir::Label> labels;
  return !ir::contains(instruction, [&](const Instruction& each) {
    if (ir::is_construct(each.op)) return !labels.insert(each.immediate).second;
    if (ir::is_jump(each.op)) return !labels.contains(each.immediate);
    if (each.op != Op::Load && each.op != Op::Store) return !ir::is_pure(each.op);
    return each.attributes.order != ir::Order::Plain || each.attributes.space == ir::Space::Local;
  });
}

}  // namespace

bool has_many_accesses(const ir::Function& function, unsigned copies) {
  size_t count = 0;
  ir::walk(function.body, [&](const Instruction& each) {
    if (is_in_memory(each)) count += std::max(each.results.size(), each.operands.size() - 1);
  });
  return count * copies > most_unrolled_accesses || settings().has_debug("always-shrink");
}

Gang::Stretch Gang::find_stretch(std::span<const Instruction> code) const {
  // What leaves a loop over some of the lanes is no longer provably uniform, and a barrier may depend on it.
  const auto can_join = [&](const Instruction& instruction) {
    const auto is_uniform = [&](Value result) { return uniformity_.is_uniform(result); };
    return is_solitary(instruction) &&
           (ir::is_pure(instruction.op) || std::ranges::none_of(instruction.results, is_uniform));
  };
  const auto end = takes_turns_ ? std::ranges::find_if_not(code, can_join) : code.end();
  const auto would_unroll = [&](const Instruction& instruction) {
    return ir::contains(instruction, [&](const Instruction& each) {
      return is_in_memory(each) && !uniformity_.is_uniform(each.operands[0]);
    });
  };
  const size_t length = end - code.begin();
  return {code.first(std::max<size_t>(length, 1)),
          takes_turns_ && std::any_of(code.begin(), end, would_unroll)};
}

// What is pure is computed both in the loop and after it, and every other result is carried out of it. Dead
// code removal keeps the copies that get used.
void Gang::emit_in_turn(std::span<const Instruction> code, Mask mask) {
  Values olds;
  Values initial;
  for (const Instruction& instruction : code) {
    if (ir::is_pure(instruction.op)) continue;
    for (const Value old : instruction.results) {
      olds.push_back(old);
      initial.push_back(builder_.function().undefined(type(old)));
    }
  }
  const Values results = for_each_lane(mask, initial, [&](Value index, Values carried) {
    copy_for_lane(code, index);
    return with_lane(std::move(carried), index, olds);
  });
  for (size_t i = 0; i < olds.size(); ++i) define(olds[i], results[i], mask);
  for (const Instruction& instruction : code) {
    if (ir::is_pure(instruction.op)) emit_pure(instruction, mask);
  }
}

// The copy keeps the thread's values and labels, which nothing else in the gang's function defines.
void Gang::copy_for_lane(std::span<const Instruction> code, Value index) {
  std::map<Value, Value> known;
  for (Instruction copy : code) {
    ir::walk_from(copy, [&](Instruction& each) {
      for (Value& operand : each.operands) {
        const auto [found, is_new] = known.try_emplace(operand);
        if (is_new) found->second = source_.is_literal(operand) ? operand : lane(operand, index);
        operand = found->second;
      }
      const bool is_lane = each.op == Op::ThreadId && each.immediate == 0;
      for (const Value result : each.results) known[result] = is_lane ? index : result;
      for (const ir::Region& region : each.regions) {
        for (const Value parameter : region.parameters) known[parameter] = parameter;
      }
    });
    builder_.append(std::move(copy));
  }
}

}  // namespace anywarp::passes

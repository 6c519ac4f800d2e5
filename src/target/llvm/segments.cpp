#include "target/llvm/segments.h"

#include <algorithm>

#include "passes/dead_code.h"

namespace anywarp::llvm_target {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

// In scalar instructions. A vector one counts double.
constexpr uint32_t recomputing_limit = 12;

bool is_exit(const Instruction& instruction) { return instruction.op == Op::Exit; }

bool is_cheap(Op op) {
  const ir::Form form = ir::form(op);
  return ir::is_pure(op) && op != Op::MaskBits && op != Op::SumLanes && !ir::is_division(op) &&
         form != ir::Form::FloatUnary && form != ir::Form::FloatBinary && form != ir::Form::FloatTernary;
}

}  // namespace

SegmentPlan::SegmentPlan(const ir::Function& function)
    : function_(function), uniformity_(function), values_(function.value_count()) {
  for (uint32_t id = 0; id < values_.size(); ++id) {
    if (function.is_literal({id})) values_[id].carrier = Carrier::Block;
  }
  plan(function.body);
}

bool SegmentPlan::is_boundary(const Instruction& instruction) const {
  return ir::is_barrier(instruction.op) || ir::is_terminator(instruction.op) ||
         (ir::is_construct(instruction.op) && block_constructs_.contains(instruction.immediate));
}

ir::Values SegmentPlan::arrays_read_by(const Instruction& instruction) const {
  const auto found = reads_.find(&instruction);
  ir::Values arrays = found == reads_.end() ? ir::Values{} : found->second;
  ir::erase_if(arrays, [&](Value value) { return carrier(value) != Carrier::Array; });
  return arrays;
}

ir::Values SegmentPlan::receivers(const Instruction& boundary) const {
  if (boundary.op != Op::Loop && !ir::is_jump(boundary.op)) return {};
  const Instruction& target = *block_constructs_.at(boundary.immediate);
  return boundary.op == Op::Break ? target.results : target.regions[0].parameters;
}

// A jump out of a segment is uniform, since its target holds a barrier: the block can take it as one.
bool SegmentPlan::needs_block(const Instruction& construct) const {
  return ir::contains(construct, [&](const Instruction& nested) {
    return ir::is_barrier(nested.op) ||
           (ir::is_jump(nested.op) && block_constructs_.contains(nested.immediate));
  });
}

bool SegmentPlan::exits_as_one(const Instruction& instruction) const {
  if (!ir::is_construct(instruction.op)) return is_exit(instruction);
  return !uniformity_.is_divergent(instruction.immediate) &&
         std::ranges::any_of(instruction.regions, [&](const ir::Region& region) {
           return std::ranges::any_of(region.instructions,
                                      [&](const Instruction& nested) { return exits_as_one(nested); });
         });
}

bool SegmentPlan::can_hoist(const Instruction& instruction, bool follows_effect) const {
  const bool is_plain_load = instruction.op == Op::Load && !passes::has_effect(instruction) &&
                             (!follows_effect || instruction.attributes.space == ir::Space::Parameter);
  return (ir::is_pure(instruction.op) || is_plain_load) && uniformity_.is_uniform(instruction.result()) &&
         std::ranges::all_of(instruction.operands,
                             [&](Value operand) { return carrier(operand) == Carrier::Block; });
}

uint32_t SegmentPlan::recomputing_cost(const Instruction& instruction) const {
  if (!is_cheap(instruction.op) || uniformity_.is_uniform(instruction.result())) return 0;
  uint32_t cost = function_.type(instruction.result()).is_vector() ? 2 : 1;
  for (const Value operand : instruction.operands) {
    if (uniformity_.is_uniform(operand)) continue;
    const uint32_t own = values_[operand.id].cost;
    if (own == 0 && function_.type(operand).is_vector()) return 0;
    cost += std::max(own, 1U);
  }
  return cost <= recomputing_limit ? cost : 0;
}

void SegmentPlan::plan(const ir::Region& region) {
  // What follows the last barrier of a region that ends the thread is one segment, however its threads leave
  // it.
  auto tail = region.instructions.end();
  if (!ir::is_jump(region.instructions.back().op)) {
    while (tail != region.instructions.begin() && !needs_block(tail[-1])) --tail;
  }
  bool follows_effect = false;
  for (auto place = region.instructions.begin(); place != region.instructions.end(); ++place) {
    const Instruction& instruction = *place;
    user_ = &instruction;
    if (ir::is_construct(instruction.op) && place < tail &&
        (needs_block(instruction) || exits_as_one(instruction))) {
      block_constructs_[instruction.immediate] = &instruction;
    }
    if (is_boundary(instruction)) {
      plan_boundary(instruction);
      follows_effect = false;
      continue;
    }
    if (can_hoist(instruction, follows_effect)) {
      for (const Value result : instruction.results) values_[result.id].carrier = Carrier::Block;
      continue;
    }
    ir::walk_from(instruction, [&](const Instruction& nested) {
      for (const Value operand : nested.operands) use(operand, segment_);
      follows_effect |= passes::has_effect(nested) && !ir::is_jump(nested.op);
      loses_threads_ |= is_exit(nested) && place < tail;
    });
    const uint32_t cost = recomputing_cost(instruction);
    for (const Value result : instruction.results) {
      values_[result.id] = {Carrier::None, &instruction, segment_, cost};
    }
  }
}

void SegmentPlan::plan_boundary(const Instruction& boundary) {
  receive(boundary.results);
  if (boundary.op == Op::Loop) receive(boundary.regions[0].parameters);
  const ir::Values targets = receivers(boundary);
  for (size_t i = 0; i < boundary.operands.size(); ++i) {
    const bool is_per_thread =
        boundary.op == Op::BarrierSum || (i < targets.size() && carrier(targets[i]) == Carrier::Array);
    use(boundary.operands[i], is_per_thread ? segment_ : 0);
  }

  ++segment_;
  for (const ir::Region& nested : boundary.regions) plan(nested);
}

void SegmentPlan::receive(const ir::Values& values) {
  for (const Value value : values) {
    values_[value.id].carrier = uniformity_.is_uniform(value) ? Carrier::Block : Carrier::Array;
  }
}

// Segment 0 is the block itself.
void SegmentPlan::use(Value value, uint32_t segment) {
  Entry& entry = values_[value.id];
  reads_[user_].push_back(value);
  if (entry.segment == 0 || entry.segment == segment) return;
  entry.carrier = uniformity_.is_uniform(value) ? Carrier::Variable
                  : entry.cost != 0             ? Carrier::Recomputed
                                                : Carrier::Array;
  if (entry.carrier != Carrier::Recomputed) return;
  for (const Value operand : entry.definition->operands) use(operand, segment);
}

}  // namespace anywarp::llvm_target

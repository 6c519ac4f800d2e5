#include "passes/schedule/polling.h"

#include <algorithm>
#include <set>

#include "passes/barriers.h"
#include "passes/uniformity.h"
#include "support/bits.h"

namespace anywarp::passes {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Space;
using ir::Value;

// What a loop holds, nested constructs included.
class Contents {
 public:
  explicit Contents(const Instruction& loop) {
    ir::walk_from(loop, [&](const Instruction& instruction) {
      used_.insert(instruction.operands.begin(), instruction.operands.end());
      has_fence_ |= instruction.op == Op::Fence;
      if (instruction.op == Op::Store) stored_.insert(instruction.attributes.space);
      if (instruction.op == Op::Bitcast) casts_[instruction.result()] = uncast(instruction.operands[0]);
      if (instruction.op == Op::Equal || instruction.op == Op::NotEqual) {
        compared_.insert(std::minmax({uncast(instruction.operands[0]), uncast(instruction.operands[1])}));
      }
      if (instruction.op != Op::Loop || instruction.regions[0].instructions.back().op != Op::Continue) return;
      const ir::Region& body = instruction.regions[0];
      for (size_t i = 0; i < body.parameters.size(); ++i)
        next_[body.parameters[i]] = body.instructions.back().operands[i];
    });
  }

  // Programs also poll with plain loads, and a fence to keep them in the loop.
  bool sees_other_threads(const Instruction& access) const {
    const ir::Attributes& attributes = access.attributes;
    if (access.op != Op::Load && access.op != Op::Atomic) return false;
    // An immediate of 1 promises that the code around it goes on whatever other threads do.
    if (access.immediate == 1) return false;
    if (attributes.space != Space::Global && attributes.space != Space::Shared) return false;
    if (std::ranges::none_of(access.results, [&](Value result) { return used_.contains(result); }))
      return false;
    if (access.op == Op::Atomic) return !is_retried(access);
    return attributes.order != ir::Order::Plain || (has_fence_ && !attributes.invariant);
  }

  // Unoptimised code passes what it has read through memory.
  bool may_reload(const Instruction& access) const {
    const Space space = access.attributes.space;
    return access.op == Op::Load && space != Space::Global && stored_.contains(space);
  }

 private:
  Value uncast(Value value) const { return casts_.contains(value) ? casts_.at(value) : value; }

  bool is_retried(const Instruction& atomic) const {
    if (atomic.attributes.atomic != ir::AtomicOp::CompareExchange) return false;
    const Value expected = uncast(atomic.operands[1]);
    return next_.contains(expected) && uncast(next_.at(expected)) == atomic.result() &&
           compared_.contains(std::minmax({expected, atomic.result()}));
  }

  std::set<Value> used_;
  std::set<Space> stored_;
  std::map<Value, Value> casts_;
  std::map<Value, Value> next_;
  std::set<std::pair<Value, Value>> compared_;
  bool has_fence_ = false;
};

bool may_race(const Instruction& instruction) {
  return instruction.op == Op::Fence || instruction.attributes.order != ir::Order::Plain;
}

bool reads_downwards(const ir::Function& function, const Instruction& loop) {
  const ir::Region& body = loop.regions[0];
  const Instruction& restart = body.instructions.back();
  std::set<Value> falling;
  for (const Instruction& step : body.instructions) {
    if (step.op != Op::Add || restart.op != Op::Continue) continue;
    const uint64_t amount = function.constant_bits(step.operands[1]).value_or(0);
    if (sign_extend(amount, function.type(step.result()).bits()) >= 0) continue;
    for (size_t i = 0; i < body.parameters.size(); ++i) {
      if (step.operands[0] == body.parameters[i] && step.result() == restart.operands[i])
        falling.insert(body.parameters[i]);
    }
  }
  return ir::contains(loop, [&](const Instruction& instruction) {
    if (std::ranges::none_of(instruction.operands, [&](Value operand) { return falling.contains(operand); }))
      return false;
    if (ir::is_pure(instruction.op)) falling.insert(instruction.result());
    return instruction.op == Op::Load && instruction.attributes.space == Space::Global &&
           may_race(instruction);
  });
}

bool watches(const Instruction& loop, const std::function<bool(Space)>& is_watched) {
  if (!ir::contains(loop, may_race)) return false;
  const Contents contents(loop);
  return ir::contains(loop, [&](const Instruction& access) {
    return contents.sees_other_threads(access) && is_watched(access.attributes.space);
  });
}

}  // namespace

bool polls(const ir::Function& function, const Instruction& loop) {
  if (!watches(loop, [](Space) { return true; })) return false;
  const Contents contents(loop);
  // Threads leave the loop in different rounds if it is their reads that decide.
  const Uniformity influence(function, loop, [&](const Instruction& access) {
    return contents.sees_other_threads(access) || contents.may_reload(access);
  });
  return influence.is_uneven(loop);
}

bool may_wait_for_blocks(const ir::Function& function, const Instruction& loop) {
  return watches(loop, [](Space space) { return space == Space::Global; }) &&
         (holds_barrier(loop) || polls(function, loop));
}

bool looks_back(const ir::Function& function) {
  bool found = false;
  ir::walk(function.body, [&](const Instruction& loop) {
    found = found || (loop.op == Op::Loop && polls(function, loop) && reads_downwards(function, loop));
  });
  return found;
}

bool waits_each_round(const Instruction& loop) {
  return std::ranges::any_of(loop.regions[0].instructions, ir::is_barrier, &Instruction::op);
}

}  // namespace anywarp::passes

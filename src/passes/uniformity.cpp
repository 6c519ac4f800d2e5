#include "passes/uniformity.h"

#include <algorithm>
#include <span>

namespace anywarp::passes {
namespace {

using ir::Op;

// Whether its results vary, where that does not just follow from its operands.
using Verdict = std::function<std::optional<bool>(const ir::Instruction&, const std::vector<bool>& varying)>;

std::optional<bool> varies_among(ThreadSet threads, Dim3 block, const ir::Instruction& instruction,
                                 const std::vector<bool>& varying) {
  switch (instruction.op) {
    case Op::ThreadId: {
      const uint32_t axis = instruction.immediate;
      return block[axis] > 1 && (axis == 0 ? threads.x : axis == 1 ? threads.y : threads.z);
    }
    case Op::Clock:
    case Op::Atomic: return true;
    case Op::BarrierSum: return false;
    case Op::Ballot: return !threads.is_within_warp;
    case Op::Shuffle: return !threads.is_within_warp || varying[instruction.operands[1].id];
    case Op::Load:
    case Op::LoadLanes: {
      // Only a load that may race can give two threads different values from one place.
      const ir::Attributes& attributes = instruction.attributes;
      const bool is_private = attributes.space == ir::Space::Local || attributes.space == ir::Space::Generic;
      const bool may_race = attributes.order != ir::Order::Plain && !threads.shares_loads;
      return is_private || may_race ? std::optional(true) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

// Starts from "all is uniform" and sweeps the code until a sweep finds nothing new.
class Analysis {
 public:
  Analysis(Verdict verdict, std::vector<bool>& varying, std::vector<bool>& divergent)
      : verdict_(std::move(verdict)), varying_(varying), divergent_(divergent) {}

  void run(std::span<const ir::Instruction> code) {
    do {
      changed_ = false;
      visit(code);
    } while (changed_);
  }

 private:
  void mark(std::vector<bool>& flags, uint32_t index) {
    changed_ |= !flags[index];
    flags[index] = true;
  }

  void mark_varying(const ir::Values& values) {
    for (const ir::Value value : values) mark(varying_, value.id);
  }

  void pass_on(const ir::Values& from, const ir::Values& to) {
    for (size_t i = 0; i < from.size(); ++i) {
      if (varying_[from[i].id]) mark(varying_, to[i].id);
    }
  }

  bool varies(const ir::Instruction& instruction) const {
    if (const auto verdict = verdict_(instruction, varying_)) return *verdict;
    return std::ranges::any_of(instruction.operands, [&](ir::Value operand) { return varying_[operand.id]; });
  }

  void visit(std::span<const ir::Instruction> code) {
    for (const ir::Instruction& instruction : code) {
      if (ir::is_construct(instruction.op)) {
        visit_construct(instruction);
      } else if (ir::is_jump(instruction.op)) {
        visit_jump(instruction);
      } else if (varies(instruction)) {
        mark_varying(instruction.results);
      }
    }
  }

  void visit_construct(const ir::Instruction& construct) {
    if (construct.op == Op::If && varying_[construct.operands[0].id]) mark(divergent_, construct.immediate);
    if (construct.op == Op::Loop) pass_on(construct.operands, construct.regions[0].parameters);
    open_.push_back(&construct);
    for (const ir::Region& region : construct.regions) visit(region.instructions);
    open_.pop_back();
    if (divergent_[construct.immediate]) mark_varying(construct.results);
  }

  // A jump out of a divergent construct is taken by only some of the threads in those around it.
  void visit_jump(const ir::Instruction& jump) {
    bool is_partial = false;
    auto place = open_.rbegin();
    for (;; ++place) {
      if (place == open_.rend()) return;
      if (is_partial) mark(divergent_, (*place)->immediate);
      is_partial = divergent_[(*place)->immediate];
      if ((*place)->immediate == jump.immediate) break;
    }
    const ir::Instruction& target = **place;
    if (jump.op == Op::Break) return pass_on(jump.operands, target.results);

    // Threads that are still in a loop have all come round by the end of its body, unless there is another
    // way.
    const ir::Region& body = target.regions[0];
    pass_on(jump.operands, body.parameters);
    if (is_partial && &jump != &body.instructions.back()) mark_varying(body.parameters);
  }

  Verdict verdict_;
  std::vector<bool>& varying_;
  std::vector<bool>& divergent_;
  std::vector<const ir::Instruction*> open_;
  bool changed_ = false;
};

}  // namespace

Uniformity::Uniformity(const ir::Function& function, ThreadSet threads)
    : varying_(function.value_count()), divergent_(function.label_count()) {
  Analysis(std::bind_front(varies_among, threads, function.block), varying_, divergent_)
      .run(function.body.instructions);
}

bool Uniformity::is_uneven(const ir::Instruction& construct) const {
  const auto exits = [](const ir::Instruction& each) { return each.op == Op::Exit; };
  return is_divergent(construct.immediate) || ir::contains(construct, [&](const ir::Instruction& nested) {
           return ir::is_construct(nested.op) && is_divergent(nested.immediate) &&
                  ir::contains(nested, exits);
         });
}

Uniformity::Uniformity(const ir::Function& function, const ir::Instruction& construct,
                       const std::function<bool(const ir::Instruction&)>& is_source)
    : varying_(function.value_count()), divergent_(function.label_count()) {
  const auto verdict = [&](const ir::Instruction& instruction, const std::vector<bool>&) {
    return is_source(instruction) ? std::optional(true) : std::nullopt;
  };
  Analysis(verdict, varying_, divergent_).run({&construct, 1});
}

}  // namespace anywarp::passes

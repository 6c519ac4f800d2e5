#include "target/llvm/fuse_tests.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/builder.h"

namespace anywarp::llvm_target {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

// What lies between two branches is compiled twice.
constexpr size_t longest_gap = 8;
constexpr size_t most_branches = 16;

// One that ends at its own end, and so can be moved and copied as if it were a single instruction.
bool is_simple_test(const Instruction& branch) {
  if (branch.op != Op::If || !branch.attributes.likely) return false;
  std::set<ir::Label> inside;
  return !ir::contains(branch, [&](const Instruction& nested) {
    if (ir::is_construct(nested.op)) inside.insert(nested.immediate);
    if (ir::is_jump(nested.op)) return !inside.contains(nested.immediate);
    return ir::is_terminator(nested.op) || ir::is_barrier(nested.op);
  });
}

// Appends copies of instructions, with new values and labels.
class Copier {
 public:
  explicit Copier(ir::Builder& builder) : builder_(builder) {}

  // Gives all their results. `outcome` is that of every branch, if it is known.
  ir::Values copy_all(const std::vector<Instruction>& code, std::optional<bool> outcome) {
    ir::Values results;
    for (Instruction instruction : code) {
      if (instruction.op == Op::If && outcome) instruction.operands[0] = builder_.boolean(*outcome);
      rename(instruction);
      results.insert(results.end(), instruction.results.begin(), instruction.results.end());
      builder_.append(std::move(instruction));
    }
    return results;
  }

 private:
  void renew(ir::Values& values) {
    for (Value& value : values) {
      const Value fresh = builder_.function().new_value(builder_.type(value));
      values_[std::exchange(value, fresh)] = fresh;
    }
  }

  void rename(Instruction& outermost) {
    ir::walk_from(outermost, [&](Instruction& instruction) {
      for (Value& operand : instruction.operands) {
        if (const auto found = values_.find(operand); found != values_.end()) operand = found->second;
      }
      renew(instruction.results);
      if (ir::is_jump(instruction.op)) instruction.immediate = labels_.at(instruction.immediate);
      if (!ir::is_construct(instruction.op)) return;
      const ir::Label label = builder_.function().new_label();
      labels_[std::exchange(instruction.immediate, label)] = label;
      renew(instruction.regions[0].parameters);
    });
  }

  ir::Builder& builder_;
  std::map<Value, Value> values_;
  std::map<ir::Label, ir::Label> labels_;
};

class Fuser {
 public:
  Fuser(ir::Function& function, ir::Region& region) : builder_(function, region) {}

  void add(Instruction instruction) {
    const bool is_test = is_simple_test(instruction);
    const bool is_free = std::ranges::none_of(instruction.operands,
                                              [&](Value operand) { return held_results_.contains(operand); });
    const bool is_fixed = instruction.op == Op::Load && instruction.attributes.space == ir::Space::Parameter;
    if ((ir::is_pure(instruction.op) || is_fixed) && is_free) return builder_.append(std::move(instruction));

    const bool is_straight = ir::is_pure(instruction.op) || ir::is_memory_access(instruction.op);
    if (is_test ? !is_free || conditions_.size() == most_branches
                : !is_straight || gap_.size() == longest_gap)
      flush();
    if (!is_test && conditions_.empty()) return builder_.append(std::move(instruction));
    held_results_.insert(instruction.results.begin(), instruction.results.end());
    gap_.push_back(std::move(instruction));
    if (!is_test) return;
    conditions_.push_back(gap_.back().operands[0]);
    std::ranges::move(std::exchange(gap_, {}), std::back_inserter(held_));
  }

 private:
  void flush() {
    if (conditions_.size() > 1) {
      fuse();
    } else {
      for (Instruction& instruction : held_) builder_.append(std::move(instruction));
    }
    for (Instruction& instruction : gap_) builder_.append(std::move(instruction));
    held_.clear();
    gap_.clear();
    conditions_.clear();
    held_results_.clear();
  }

  void fuse() {
    const std::set<Value> distinct(conditions_.begin(), conditions_.end());
    Value all = builder_.boolean(true);
    for (const Value condition : distinct) all = builder_.bit_and(all, condition);
    builder_.if_likely(
        all, [&] { return Copier(builder_).copy_all(held_, true); },
        [&] {
          return Copier(builder_).copy_all(held_, distinct.size() == 1 ? std::optional(false) : std::nullopt);
        });
    ir::Values& results = builder_.region().instructions.back().results;
    results.clear();
    for (const Instruction& instruction : held_)
      results.insert(results.end(), instruction.results.begin(), instruction.results.end());
  }

  ir::Builder builder_;
  std::vector<Instruction> held_;  // From the first branch to the latest.
  std::vector<Instruction> gap_;   // What has come since.
  ir::Values conditions_;
  std::set<Value> held_results_;
};

void visit(ir::Function& function, ir::Region& region) {
  Fuser fuser(function, region);
  for (Instruction& instruction : std::exchange(region.instructions, {})) {
    if (!instruction.attributes.likely) {
      for (ir::Region& nested : instruction.regions) visit(function, nested);
    }
    fuser.add(std::move(instruction));
  }
}

}  // namespace

void fuse_tests(ir::Function& function) { visit(function, function.body); }

}  // namespace anywarp::llvm_target

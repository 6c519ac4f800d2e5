#include <algorithm>

#include "passes/run_pass.h"
#include "passes/simplify.h"
#include "passes/vector/form_gangs.h"
#include "passes/vector/split_inductions.h"
#include "passes/vector/strides.h"
#include "support/bits.h"
#include "target/llvm/legalize.h"

namespace anywarp::llvm_target {
namespace {

using ir::Op;
using ir::Value;

constexpr double assumed_rounds = 8;
// A gang that straddles two rows gathers. For rows of 13 to 256, this width was never far from the best.
constexpr unsigned lanes_in_row = 16;

// Estimates, from a function in gangs, where its time goes.
class Profile {
 public:
  explicit Profile(const ir::Function& function)
      : function_(function),
        uniformity_(function, passes::gang_lanes),
        strides_(function, uniformity_, false),
        values_(function.value_count()) {
    loops_.push_back({1});
    visit(function.body, 0);
  }

  // How many words each thread has in registers, on average. What a loop only reads can stay in memory.
  double pressure() const { return live_time_ / std::max(time_, 1.0); }

  // The share of the time spent where each thread walks along its own list, of its own length. Vectors would
  // gather what scalar code streams, with many lanes idle.
  double share_of_walks() const { return walk_time_ / std::max(time_, 1.0); }

  // Whether an index is split into row and column by a length known only at run time, and an inner loop then
  // loads by those.
  bool loops_within_rows() const { return loops_within_rows_; }

 private:
  struct Loop {
    double weight = 1;
    uint32_t length = 0;  // Its vector instructions so far, without those of inner loops.
    bool has_walk = false;
    bool splits_index = false;
  };

  struct Entry {
    uint32_t loop = 0;
    uint32_t last_use = 0;
    unsigned words = 0;
    bool advances = false;   // Whether it goes up by a few elements in each round of its loop.
    bool is_of_row = false;  // Whether it comes from splitting an index into row and column.
  };

  bool is_vector(Value value) const { return !strides_[value].has_value(); }

  bool splits_index(const ir::Instruction& instruction) const {
    return ir::is_division(instruction.op) && !function_.is_literal(instruction.operands[1]) &&
           !uniformity_.is_uniform(instruction.result()) && !is_vector(instruction.result());
  }

  void define(Value value, uint32_t loop) {
    const unsigned words = is_vector(value) ? divide_up(function_.type(value).bits(), 32U) : 0;
    values_[value.id] = {loop, loops_[loop].length, words};
  }

  void use(Value value) {
    Entry& entry = values_[value.id];
    const Loop& loop = loops_[entry.loop];
    live_time_ += loop.weight * entry.words * (loop.length - entry.last_use);
    entry.last_use = loop.length;
  }

  void visit(const ir::Region& region, uint32_t loop) {
    for (const ir::Instruction& instruction : region.instructions) {
      const auto is_vector_value = [&](Value value) { return is_vector(value); };
      if (std::ranges::any_of(instruction.results, is_vector_value) || instruction.op == Op::Store) {
        ++loops_[loop].length;
        time_ += loops_[loop].weight;
      }
      bool advances = false;
      bool is_of_row = splits_index(instruction);
      for (const Value operand : instruction.operands) {
        use(operand);
        advances |= values_[operand.id].advances && values_[operand.id].loop == loop;
        is_of_row |= values_[operand.id].is_of_row;
      }
      loops_[loop].splits_index |= splits_index(instruction);
      loops_within_rows_ |= instruction.op == Op::Load && is_of_row && !loops_[loop].splits_index;
      loops_[loop].has_walk |= instruction.op == Op::Load && advances && is_vector(instruction.operands[0]);
      if (instruction.op == Op::Loop) {
        visit_loop(instruction, loop);
      } else {
        for (const ir::Region& nested : instruction.regions) visit(nested, loop);
      }
      for (const Value result : instruction.results) {
        define(result, loop);
        values_[result.id].advances = advances && ir::is_pure(instruction.op) && instruction.op != Op::Mul;
        values_[result.id].is_of_row = is_of_row && !is_vector(result);
      }
    }
  }

  void visit_loop(const ir::Instruction& instruction, uint32_t outer) {
    const uint32_t loop = loops_.size();
    loops_.push_back({loops_[outer].weight * assumed_rounds});
    const ir::Region& body = instruction.regions[0];
    for (size_t i = 0; i < body.parameters.size(); ++i) {
      define(body.parameters[i], loop);
      values_[body.parameters[i].id].is_of_row = values_[instruction.operands[i].id].is_of_row;
    }
    for (const ir::Instruction& step : body.instructions) {
      if (step.op != Op::Add || std::ranges::count(body.parameters, step.operands[0]) == 0) continue;
      values_[step.operands[0].id].advances |=
          function_.constant_bits(step.operands[1]).value_or(UINT64_MAX) <= 64;
    }
    visit(body, loop);
    if (loops_[loop].has_walk && uniformity_.is_uneven(instruction))
      walk_time_ += loops_[loop].weight * loops_[loop].length;
  }

  const ir::Function& function_;
  passes::Uniformity uniformity_;
  passes::Strides strides_;
  std::vector<Loop> loops_;
  std::vector<Entry> values_;
  double time_ = 0;
  double live_time_ = 0;
  double walk_time_ = 0;
  bool loops_within_rows_ = false;
};

}  // namespace

unsigned choose_lanes(const ir::Function& function, const Vectors& vectors) {
  const unsigned least = vectors.bits / 32;
  if (function.block.volume() == 1) return 1;
  ir::Function trial = function;
  passes::form_gangs(trial, least);
  passes::simplify(trial);
  passes::split_inductions(trial);
  const Profile profile(trial);
  if (profile.share_of_walks() > 0.5) return 1;

  // Some spilling costs less than the latency that it hides.
  unsigned lanes = std::min(4 * least, ir::warp_size);
  if (profile.loops_within_rows() && passes::is_enabled("short-rows")) lanes = std::min(lanes, lanes_in_row);
  const auto is_too_wide = [&] {
    const bool wastes_lanes = align_up(function.block.x, lanes) > align_up(function.block.x, least);
    return wastes_lanes || profile.pressure() * lanes / least > 1.5 * vectors.registers;
  };
  while (lanes > least && is_too_wide()) lanes /= 2;
  return lanes;
}

}  // namespace anywarp::llvm_target

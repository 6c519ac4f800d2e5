#include "passes/rolling/roll_repeats.h"

#include <algorithm>
#include <span>
#include <utility>

#include "passes/rolling/rolled_loop.h"
#include "passes/run_pass.h"
#include "passes/simplify.h"
#include "passes/uniformity.h"
#include "support/settings.h"

namespace anywarp::passes {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

// Weights are in arithmetic instructions. An access that LLVM splits into lanes takes as long as many.
constexpr size_t access_weight = 16;
constexpr size_t usual_rounds = 4;
constexpr size_t slow_weight = 12'000;
constexpr size_t least_saving = 64;
// A round must do this many times the work that it takes to choose its operands and to keep its results.
// Within a loop that has been rolled there is less to gain, and the costs would multiply.
constexpr size_t outer_work_per_overhead = 4;
constexpr size_t inner_work_per_overhead = 16;
// These two bound the search from each start.
constexpr size_t most_members = 4096;
constexpr size_t most_attempts = 12;
// After this many starts in a row have failed, a run is passed over whole, and not a round at a time.
constexpr size_t most_failures = 16;
// A loop may start anywhere in a round, so plain arithmetic need not be tried at every instruction.
constexpr size_t pure_start_interval = 16;

size_t weight_of(const Instruction& instruction, size_t rounds_of_loops = 1) {
  if (ir::is_memory_access(instruction.op)) return access_weight;
  size_t weight = 1;
  for (const ir::Region& region : instruction.regions) {
    for (const Instruction& nested : region.instructions) weight += weight_of(nested, rounds_of_loops);
  }
  return instruction.op == Op::Loop ? weight * rounds_of_loops : weight;
}

// Targets keep local memory and parameters in registers while their addresses are constant.
bool can_repeat(const Instruction& instruction) {
  const ir::Attributes& attributes = instruction.attributes;
  if (instruction.op == Op::Load || instruction.op == Op::Store) {
    return attributes.order == ir::Order::Plain &&
           (attributes.space == ir::Space::Global || attributes.space == ir::Space::Shared);
  }
  return ir::is_pure(instruction.op) || ir::is_warp_operation(instruction.op) ||
         ir::is_construct(instruction.op) || ir::is_jump(instruction.op);
}

// For each place, how far the sequence from there matches its own start. This is Gusfield's Z algorithm.
std::vector<size_t> match_lengths(const std::vector<size_t>& sequence) {
  std::vector<size_t> lengths(sequence.size());
  for (size_t place = 1, left = 0, right = 0; place < sequence.size(); ++place) {
    size_t& length = lengths[place];
    if (place < right) length = std::min(right - place, lengths[place - left]);
    while (place + length < sequence.size() && sequence[length] == sequence[place + length]) ++length;
    if (place + length > right) std::tie(left, right) = std::pair(place, place + length);
  }
  return lengths;
}

// If a run starts at an instruction that is not pure, its members are the others of that kind, and the pure
// ones that depend on them. The rest, such as addresses that all rounds share, need not repeat: they go
// first. Any other run takes every instruction.
class RegionRoller {
 public:
  RegionRoller(ir::Function& function, ir::Region& region, Knowledge& known, const Uniformity& uniformity,
               size_t work_per_overhead)
      : function_(function),
        builder_(function, region),
        known_(known),
        uniformity_(uniformity),
        work_per_overhead_(work_per_overhead),
        code_(std::exchange(region.instructions, {})) {
    std::map<Value, size_t> positions;
    for (const Instruction& instruction : code_) {
      const size_t position = facts_.size();
      size_t origin = ir::is_pure(instruction.op) ? 0 : position + 1;
      ir::walk_from(instruction, [&](const Instruction& each) {
        for (const Value operand : each.operands) {
          const auto found = positions.find(operand);
          if (found == positions.end()) continue;
          origin = std::max(origin, facts_[found->second].origin);
          last_uses_[operand] = position;
        }
      });
      for (const Value result : instruction.results) positions[result] = position;
      if (ir::is_pure(instruction.op)) known.formulas.emplace(instruction.result(), instruction);
      facts_.push_back({shape_of(instruction), origin, weight_of(instruction)});
    }
  }

  void run() {
    // Where arithmetic has failed to roll, a run that leaves some of it out may still do.
    size_t resume_pure = 0;
    size_t resume_other = 0;
    for (size_t position = 0; position < code_.size(); ++position) {
      if (facts_[position].is_taken) continue;
      const bool is_pure = ir::is_pure(code_[position].op);
      size_t& resume = is_pure ? resume_pure : resume_other;
      if (position >= resume && (!is_pure || position % pure_start_interval == 0))
        resume = roll_from(position);
      if (!facts_[position].is_taken) builder_.append(std::move(code_[position]));
    }
  }

 private:
  static constexpr size_t unrepeatable = SIZE_MAX;

  struct Facts {
    size_t shape = 0;   // Instructions of one shape differ only in their values and labels.
    size_t origin = 0;  // Just past the last instruction that it depends on and that is not pure.
    size_t weight = 0;
    bool is_taken = false;
  };

  struct Shape {
    std::vector<Signature> parts;
    size_t number = 0;
  };

  struct Candidate {
    size_t period = 0;
    size_t rounds = 0;
    size_t saving = 0;
  };

  struct Attempt {
    std::span<const size_t> run;
    RolledLoop rolled;
    size_t worth = 0;  // The saving, less a share for the time that the loop adds.
  };

  size_t shape_of(const Instruction& instruction) {
    std::vector<Signature> parts;
    std::map<ir::Label, size_t> labels;
    const bool is_unique = ir::contains(instruction, [&](const Instruction& each) {
      Signature& signature = parts.emplace_back(signature_of(function_, each));
      // A value that the whole block shares must stay provably so, since a barrier may depend on it.
      for (const Value result : each.results)
        signature.uniform_results.push_back(uniformity_.is_uniform(result));
      if (ir::is_construct(each.op)) labels.emplace(each.immediate, labels.size());
      if (ir::is_construct(each.op) || ir::is_jump(each.op)) {
        if (!labels.contains(each.immediate)) return true;
        signature.immediate = labels[each.immediate];
      }
      return !can_repeat(each);
    });
    if (is_unique) return unrepeatable;
    std::vector<Shape>& similar = shapes_[{instruction.op, parts.size()}];
    const auto found = std::ranges::find(similar, parts, &Shape::parts);
    return (found != similar.end() ? *found : similar.emplace_back(std::move(parts), facts_.size())).number;
  }

  // Gives the next position from which it is worth looking.
  size_t roll_from(size_t start) {
    std::vector<size_t> members;
    std::vector<size_t> shapes;
    for (size_t at = start; at < code_.size() && members.size() < most_members; ++at) {
      if (facts_[at].origin <= start && !ir::is_pure(code_[start].op)) continue;
      if (facts_[at].shape == unrepeatable) break;
      members.push_back(at);
      shapes.push_back(facts_[at].shape);
    }
    const std::vector<size_t> lengths = match_lengths(shapes);
    std::vector<Candidate> candidates;
    for (size_t period = 1, weight = 0; period < members.size(); ++period) {
      weight += facts_[members[period - 1]].weight;
      const size_t repeats = std::min(lengths[period] / period, most_rounds - 1);
      if (repeats * weight >= least_saving) candidates.push_back({period, repeats + 1, repeats * weight});
    }
    std::ranges::sort(candidates, std::greater(),
                      [](Candidate each) { return std::pair(each.saving, each.rounds); });
    if (candidates.size() > most_attempts) candidates.resize(most_attempts);
    Attempt best;
    for (const Candidate& candidate : candidates) {
      if (candidate.saving <= best.worth) break;
      Attempt attempt = try_rolling(std::span(members).first(candidate.period * candidate.rounds), candidate);
      if (attempt.worth > best.worth) best = std::move(attempt);
    }
    if (candidates.empty()) return start;
    failures_ = best.worth != 0 ? 0 : failures_ + 1;
    if (best.worth != 0) return replace(best.run, std::move(best.rolled));
    const Candidate& first = candidates[0];
    return members[failures_ < most_failures ? first.period : first.period * first.rounds - 1];
  }

  Attempt try_rolling(std::span<const size_t> run, Candidate candidate) {
    Rounds rounds(candidate.rounds);
    ir::Values wanted;
    for (size_t i = 0; i < run.size(); ++i) {
      rounds[i / candidate.period].push_back(&code_[run[i]]);
      std::ranges::copy_if(code_[run[i]].results, std::back_inserter(wanted),
                           [&](Value result) { return last_uses_[result] > run.back(); });
    }
    std::optional<RolledLoop> rolled = roll(function_, known_, rounds, wanted);
    if (!rolled) return {};
    size_t work = 0;
    for (const Instruction* instruction : rounds[0]) work += weight_of(*instruction, usual_rounds);
    const size_t price = work_per_overhead_ * rolled->overhead;
    if (price >= work) return {};
    return {run, std::move(*rolled), candidate.saving * (work - price) / work};
  }

  // Gives the position after the run.
  size_t replace(std::span<const size_t> run, RolledLoop rolled) {
    for (const size_t position : run) {
      facts_[position].is_taken = true;
      for (const Value result : code_[position].results) known_.formulas.erase(result);
    }
    for (size_t position = run.front(); position < run.back(); ++position) {
      if (!std::exchange(facts_[position].is_taken, true)) builder_.append(std::move(code_[position]));
    }
    for (Instruction& instruction : rolled.code.instructions) builder_.append(std::move(instruction));
    function_.local_bytes = rolled.local_bytes;
    return run.back() + 1;
  }

  ir::Function& function_;
  ir::Builder builder_;
  Knowledge& known_;
  const Uniformity& uniformity_;
  size_t work_per_overhead_;
  size_t failures_ = 0;
  std::vector<Instruction> code_;
  std::vector<Facts> facts_;
  std::map<Value, size_t> last_uses_;
  std::map<std::pair<Op, size_t>, std::vector<Shape>> shapes_;  // By operation and number of parts.
};

// What is loaded from local memory is taken to vary, so only what does may be put there.
std::set<Value> find_storable(const ir::Function& function) {
  const Uniformity uniformity(function, gang_lanes);
  std::set<Value> storable;
  const auto note = [&](Value value) {
    if (function.type(value) == ir::f32 && !uniformity.is_uniform(value)) storable.insert(value);
  };
  ir::walk(function.body, [&](const Instruction& instruction) {
    std::ranges::for_each(instruction.results, note);
    for (const ir::Region& region : instruction.regions) std::ranges::for_each(region.parameters, note);
  });
  return storable;
}

// Rolls the outermost repeats. The new loops' bodies are left for another sweep, which can analyse them.
void sweep(ir::Function& function, RoundValues kept, size_t work_per_overhead) {
  Knowledge known;
  if (kept == RoundValues::InArrays) known.storable = find_storable(function);
  const Uniformity uniformity(function);
  const ir::Label first_new = function.label_count();
  const auto visit = [&](const auto& self, ir::Region& region) -> void {
    RegionRoller(function, region, known, uniformity, work_per_overhead).run();
    for (Instruction& instruction : region.instructions) {
      if (instruction.immediate >= first_new) continue;
      for (ir::Region& nested : instruction.regions) self(self, nested);
    }
  };
  visit(visit, function.body);
}

}  // namespace

void roll_repeats(ir::Function& function, RoundValues kept) {
  sweep(function, kept, outer_work_per_overhead);
  sweep(function, kept, inner_work_per_overhead);
}

void roll_if_slow(ir::Function& function, RoundValues kept, unsigned copies) {
  size_t weight = 0;
  for (const Instruction& instruction : function.body.instructions) weight += weight_of(instruction);
  if (weight * copies <= slow_weight && !settings().has_debug("always-shrink")) return;
  run_optional_pass("roll-repeats", function, [&](ir::Function& code) {
    simplify(code);
    roll_repeats(code, kept);
    simplify(code);
  });
}

}  // namespace anywarp::passes

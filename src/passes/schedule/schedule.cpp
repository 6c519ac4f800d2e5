#include "passes/schedule/schedule.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

#include "passes/barriers.h"
#include "passes/promote_variables.h"
#include "passes/run_pass.h"
#include "passes/schedule/demote_variables.h"
#include "passes/schedule/pairing.h"
#include "passes/schedule/polling.h"
#include "passes/schedule/rounds.h"
#include "passes/schedule/uniform_shuffles.h"
#include "passes/simplify.h"
#include "passes/uniformity.h"
#include "support/error.h"
#include "support/log.h"
#include "support/settings.h"

namespace anywarp::passes {
namespace {

using ir::Instruction;
using ir::Op;

// In rounds, all that is live at any warp operation is live throughout. Past this many of them, that costs
// too much to pay for a pairing that is merely possible, and it is checked at run time instead.
constexpr unsigned most_operations_on_suspicion = 48;

// A value that rounds carry is also a result of every construct round its writes. Past this many, the code
// for those outweighs the kernel's own, and no device has the registers anyway, so they are kept in memory.
constexpr size_t most_carried_values = 32;

bool jumps_out(std::span<const Instruction> code) {
  std::set<ir::Label> inside;
  return std::ranges::any_of(code, [&](const Instruction& instruction) {
    return ir::contains(instruction, [&](const Instruction& nested) {
      if (ir::is_construct(nested.op)) inside.insert(nested.immediate);
      return ir::is_jump(nested.op) && !inside.contains(nested.immediate);
    });
  });
}

// A thread can wait only for what others do before their next barrier, so a stretch runs from a place that
// the whole block reaches to a barrier that it passes together, or to the end of the kernel.
class Stretches {
 public:
  Stretches(ir::Function& function, std::set<ir::Label> polling, std::set<ir::Label> pairing)
      : function_(function),
        uniformity_(function),
        within_warp_(function, gang_threads),
        polling_(std::move(polling)),
        pairing_(std::move(pairing)) {}

  bool is_needed() const {
    return std::ranges::any_of(function_.body.instructions,
                               [&](const Instruction& each) { return waits(each); });
  }

  void rewrite(ir::Region& region, bool is_one_stretch) {
    std::vector<Instruction> code = std::exchange(region.instructions, {});
    ir::Builder builder(function_, region);
    for (size_t begin = 0; begin < code.size();) {
      Instruction& first = code[begin];
      const bool is_direct = waits(first) && (is_one_stretch || !fits_inside(first));
      if (!is_direct) {
        if (waits(first)) {
          for (ir::Region& nested : first.regions) rewrite(nested, false);
        }
        builder.append(std::move(code[begin++]));
        continue;
      }
      const size_t end = is_one_stretch ? code.size() - 1 : end_of_stretch(code, begin);
      const bool stops_whole_warps =
          is_enabled("whole-warp-rounds") &&
          std::none_of(&code[begin], &code[end], [&](const Instruction& each) { return parts_warp(each); });
      std::set<uint32_t> carried =
          run_in_rounds(builder, {std::make_move_iterator(&code[begin]), std::make_move_iterator(&code[end])},
                        polling_, stops_whole_warps);
      if (carried.size() > most_carried_values) crowded_.merge(carried);
      begin = end;
    }
  }

  // The variables of those stretches that carry too many.
  const std::set<uint32_t>& crowded() const { return crowded_; }

 private:
  bool parts_at_barrier(const Instruction& instruction) const {
    return ir::contains(instruction, [&](const Instruction& nested) {
      return ir::is_construct(nested.op) && uniformity_.is_divergent(nested.immediate) &&
             holds_barrier(nested);
    });
  }

  bool is_marked(const Instruction& instruction) const {
    return ir::is_construct(instruction.op) &&
           (polling_.contains(instruction.immediate) || pairing_.contains(instruction.immediate));
  }

  bool waits(const Instruction& instruction) const {
    return parts_at_barrier(instruction) ||
           ir::contains(instruction, [&](const Instruction& nested) { return is_marked(nested); });
  }

  // Whether some lanes of a warp may wait in it while others do not.
  bool parts_warp(const Instruction& instruction) const {
    return ir::contains(instruction, [&](const Instruction& nested) {
      return ir::is_construct(nested.op) &&
             (pairing_.contains(nested.immediate) ||
              (within_warp_.is_divergent(nested.immediate) && (waits(nested) || holds_barrier(nested))));
    });
  }

  // The index of the barrier or terminator that ends it. After a barrier that threads reach apart, any may
  // pair with any other.
  size_t end_of_stretch(std::span<const Instruction> code, size_t begin) const {
    size_t end = begin;
    for (; end + 1 < code.size() && !ir::is_barrier(code[end].op); ++end) {
      if (parts_at_barrier(code[end])) return code.size() - 1;
    }
    return end;
  }

  // Whether every stretch that starts in the construct can end in it too.
  bool fits_inside(const Instruction& construct) const {
    if (is_marked(construct) || uniformity_.is_divergent(construct.immediate)) return false;
    for (const ir::Region& region : construct.regions) {
      const std::span code(region.instructions);
      for (size_t begin = 0; begin < code.size(); ++begin) {
        if (!waits(code[begin]) || fits_inside(code[begin])) continue;
        const size_t end = end_of_stretch(code, begin);
        if (ir::is_jump(code[end].op) || jumps_out(code.subspan(begin, end - begin))) return false;
        begin = end;
      }
    }
    return true;
  }

  ir::Function& function_;
  Uniformity uniformity_;
  Uniformity within_warp_;  // Means something only in a kernel that uses warps, whose rows those are.
  std::set<ir::Label> polling_;
  std::set<ir::Label> pairing_;
  std::set<uint32_t> crowded_;
};

std::set<ir::Label> find_polling_loops(ir::Function& function) {
  std::set<ir::Label> loops;
  ir::walk(function.body, [&](const Instruction& loop) {
    if (loop.op != Op::Loop) return;
    function.waits_for_blocks |= may_wait_for_blocks(function, loop);
    if (!waits_each_round(loop) && polls(function, loop)) loops.insert(loop.immediate);
  });
  return loops;
}

// Returns false if uniform values that had to pass through rounds no longer show that later barriers are.
bool try_rounds(ir::Function& function, const std::set<ir::Label>& polling,
                const std::set<ir::Label>& pairing, bool is_one_stretch) {
  Stretches stretches(function, polling, pairing);
  stretches.rewrite(function.body, is_one_stretch);
  if (is_enabled("rounds-in-memory")) demote_variables(function, stretches.crowded());
  promote_variables(function);
  simplify(function);
  return has_uniform_barriers(function);
}

}  // namespace

void schedule(ir::Function& function) {
  const std::set<ir::Label> polling = find_polling_loops(function);
  unsigned operation_count = 0;
  ir::walk(function.body,
           [&](const Instruction& instruction) { operation_count += may_pair(instruction) ? 1 : 0; });
  Pairings pairings = operation_count == 0 ? Pairings{} : find_pairings(function);
  if (operation_count <= most_operations_on_suspicion || settings().has_debug("schedule-warps")) {
    pairings.likely.insert(pairings.possible.begin(), pairings.possible.end());
  }

  if (operation_count != 0 && polling.empty() && pairings.likely.empty())
    run_optional_pass("uniform-shuffles", function, drop_uniform_shuffles);

  if (Stretches(function, polling, pairings.likely).is_needed()) {
    log(LogLevel::Info, "{} runs in rounds: {} loops poll, and {} branches part lanes that may pair up",
        function.name, polling.size(), pairings.likely.size());
    ir::Function original = function;
    if (!try_rounds(function, polling, pairings.likely, false)) {
      function = std::move(original);
      const bool is_uniform = try_rounds(function, polling, pairings.likely, true);
      ANYWARP_ASSERT(is_uniform);
    }
  }
  if (!std::ranges::includes(pairings.likely, pairings.possible)) check_pairings(function);
  ir::walk(function.body, [](Instruction& instruction) {
    if (instruction.members()) instruction.operands.pop_back();
  });
}

}  // namespace anywarp::passes

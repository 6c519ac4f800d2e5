#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "passes/barriers.h"
#include "support/demangle.h"
#include "support/error.h"
#include "target/spirv/passes.h"

namespace anywarp::spirv {

using namespace ir;
using passes::holds_barrier;

namespace {

// Where a jump goes: past a construct, to the top of a loop, or out of the function.
using Target = uint32_t;
constexpr Target function_end = 0;
constexpr int most_nested_exits = 16;

bool is_exit(const Instruction& instruction) { return instruction.op == Op::Exit; }

Target end_of(Label label) { return 2 * label + 2; }
Target top_of(Label label) { return 2 * label + 3; }

// The jumps that threads at one place have taken but not completed, with their operands. Of several, the
// selector says which a thread took: an i32 is the target, and an i1 is true for the first of two.
// With no jump, no thread gets here.
struct Pending {
  std::map<Target, Values> jumps;
  Value selector;

  Pending without(Target target) const {
    Pending others = *this;
    others.jumps.erase(target);
    return others;
  }
};

// A region that will end in a `break` once the results of its construct are known.
struct Site {
  Region* region;
  Pending pending;
};

// A jump that SPIR-V cannot express falls out of one construct after another, as results, and the code that
// it skips is moved under a test. Where only one arm of an `if` goes on, that code moves into the arm and
// needs no test.
class Reducer {
 public:
  Reducer(Function& function, Jumps form)
      : function_(function),
        single_exit_(form == Jumps::SingleExit),
        renamed_(function.value_count()),
        loop_depths_(top_of(function.label_count())) {}

  void run() {
    int exits = 0;
    walk(function_.body, [&](const Instruction& instruction) { exits += is_exit(instruction) ? 1 : 0; });
    has_many_exits_ = exits > most_nested_exits;
    Region code = std::exchange(function_.body, {});
    Builder builder(function_, function_.body);
    if (!reduce_region(builder, code).jumps.empty()) builder.stop(Op::Exit);
  }

 private:
  using Code = std::span<Instruction>;

  struct Loop {
    bool breaks_anywhere;
    bool runs_once;
    std::vector<Site> breaks;
  };

  // Each early way out would nest the rest of the region one level deeper. A region with many becomes a loop
  // that runs once, which they can leave directly.
  Pending reduce_region(Builder& builder, Region& region) {
    const auto jumps_away = [&](const Instruction& instruction) {
      if (has_many_exits_ && contains(instruction, is_exit)) return true;
      return std::ranges::any_of(instruction.regions, [&](const Region& nested) {
        const Instruction& last = nested.instructions.back();
        return is_jump(last.op) && last.immediate != instruction.immediate;
      });
    };
    if (std::ranges::count_if(region.instructions, jumps_away) <= most_nested_exits ||
        (single_exit_ && std::ranges::any_of(region.instructions, holds_barrier))) {
      return reduce(builder, region.instructions);
    }
    Instruction loop{.op = Op::Loop, .immediate = function_.new_label()};
    loop.regions.push_back(std::move(region));
    loop_depths_.resize(top_of(function_.label_count()));
    return reduce_loop(builder, loop, true);
  }

  Pending reduce(Builder& builder, Code code) {
    // SPIR-V's "Universal Limits" allow 1023 levels, and a loop's test adds one to ours.
    constexpr unsigned deepest = 1000;
    if (++depth_ > deepest) {
      fail(ErrorKind::Unsupported,
           "kernel {} nests branches more than {} deep, which Vulkan does not allow. Run it with --device "
           "cpu.",
           demangle(function_.name), deepest);
    }
    Pending pending = reduce_instructions(builder, code);
    --depth_;
    return pending;
  }

  Pending reduce_instructions(Builder& builder, Code code) {
    for (;; code = code.subspan(1)) {
      Instruction& instruction = code.front();
      for (Value& operand : instruction.operands) {
        if (renamed_[operand.id]) operand = renamed_[operand.id];
      }
      if (is_terminator(instruction.op)) return leave(builder, instruction);
      if (!is_construct(instruction.op)) {
        builder.append(std::move(instruction));
        continue;
      }
      const Target own = end_of(instruction.immediate);
      loop_depths_[own] = loops_.size();
      Pending pending = instruction.op == Op::Block ? reduce_region(builder, instruction.regions[0])
                        : instruction.op == Op::If  ? reduce_if(builder, code)
                                                    : reduce_loop(builder, instruction);
      if (!pending.jumps.contains(own) || (pending.jumps.size() > 1 && !break_unless(builder, pending, own)))
        return resume(builder, pending, code);
      bind_results(instruction, pending);
    }
  }

  // Sends the threads with other jumps out of a loop that runs once, if they all go that far.
  bool break_unless(Builder& builder, const Pending& pending, Target own) {
    const Pending others = pending.without(own);
    const auto stays = [&](const auto& jump) { return loop_depths_[jump.first] == loops_.size(); };
    if (loops_.empty() || !loops_.back().runs_once || std::ranges::any_of(others.jumps, stays)) return false;
    break_loop_unless(builder, takes(builder, pending, own), others);
    return true;
  }

  void break_loop_unless(Builder& builder, Value condition, const Pending& leaving) {
    Instruction test = new_if(condition);
    Builder(function_, test.regions[0]).break_to(test.immediate);
    loops_.back().breaks.push_back({&test.regions[1], leaving});
    builder.append(std::move(test));
  }

  void bind_results(const Instruction& construct, const Pending& pending) {
    const Values& operands = pending.jumps.at(end_of(construct.immediate));
    for (size_t i = 0; i < operands.size(); ++i) renamed_[construct.results[i].id] = operands[i];
  }

  // Appends what follows the construct at the front of `code`, for the threads that left it at its end.
  Pending resume(Builder& builder, const Pending& pending, Code code) {
    const Target own = end_of(code.front().immediate);
    if (!pending.jumps.contains(own)) return pending;
    bind_results(code.front(), pending);
    if (pending.jumps.size() == 1) return reduce(builder, code.subspan(1));

    Instruction guard = new_if(takes(builder, pending, own));
    Builder inner(function_, guard.regions[0]);
    std::vector<Site> sites{{&guard.regions[0], reduce(inner, code.subspan(1))},
                            {&guard.regions[1], pending.without(own)}};
    return finish_if(builder, guard, sites);
  }

  Pending leave(Builder& builder, Instruction& terminator) {
    const bool joins_exits = has_many_exits_ || (!loops_.empty() && loops_.back().runs_once);
    if (!is_jump(terminator.op) && !single_exit_ && !(joins_exits && is_exit(terminator))) {
      builder.append(std::move(terminator));
      return {};
    }
    const Target target = terminator.op == Op::Break      ? end_of(terminator.immediate)
                          : terminator.op == Op::Continue ? top_of(terminator.immediate)
                                                          : function_end;
    Pending pending{{{target, terminator.operands}}};
    if (loop_depths_[target] == loops_.size() || !loops_.back().breaks_anywhere) return pending;
    loops_.back().breaks.push_back({&builder.region(), std::move(pending)});
    return {};
  }

  Pending reduce_if(Builder& builder, Code code) {
    Instruction& original = code.front();
    Instruction branch = new_if(original.operands[0]);
    std::vector<Site> sites;
    for (size_t arm = 0; arm < 2; ++arm) {
      Builder inner(function_, branch.regions[arm]);
      sites.push_back({&branch.regions[arm], reduce_region(inner, original.regions[arm])});
    }
    for (size_t arm = 0; arm < 2; ++arm) {
      const auto& others = sites[1 - arm].pending.jumps;
      if (others.empty() || others.contains(end_of(original.immediate))) continue;
      Builder inner(function_, branch.regions[arm]);
      sites[arm].pending = resume(inner, sites[arm].pending, code);
    }
    return finish_if(builder, branch, sites);
  }

  Pending finish_if(Builder& builder, Instruction& branch, const std::vector<Site>& arms) {
    const auto only_jumps = [](const Site& arm) {
      return arm.region->instructions.empty() && arm.pending.jumps.size() == 1;
    };
    if (!only_jumps(arms[0]) || !only_jumps(arms[1])) return finish(builder, branch, arms);
    const auto& if_true = *arms[0].pending.jumps.begin();
    const auto& if_false = *arms[1].pending.jumps.begin();
    if (if_true.first == if_false.first) return finish(builder, branch, arms);
    const Value condition = branch.operands[0];
    return {{if_true, if_false}, if_true.first < if_false.first ? condition : builder.bit_not(condition)};
  }

  Pending reduce_loop(Builder& builder, Instruction& original, bool runs_once = false) {
    Instruction loop{Op::Loop,          {}, function_.new_label(),
                     original.operands, {}, {{original.regions[0].parameters}}};
    const Target top = top_of(original.immediate);
    loops_.push_back({.breaks_anywhere = !single_exit_ || !holds_barrier(original), .runs_once = runs_once});
    loop_depths_[top] = loops_.size();
    Builder inner(function_, loop.regions[0]);
    const Pending pending = reduce(inner, original.regions[0].instructions);

    // In the single-exit form even an endless loop has a way out, which no thread takes.
    Pending leaving = pending.without(top);
    const bool is_endless = leaving.jumps.empty() && loops_.back().breaks.empty();
    if (single_exit_ && is_endless) leaving.jumps[function_end] = {};
    if (!leaving.jumps.empty()) break_loop_unless(inner, takes(inner, pending, top), leaving);
    if (!pending.jumps.empty()) {
      inner.continue_at(loop.immediate, operands_for(pending, top, loop.regions[0].parameters));
    }
    const std::vector<Site> breaks = std::move(loops_.back().breaks);
    loops_.pop_back();
    return finish(builder, loop, breaks);
  }

  // Ends each site with a `break` that passes its pending jumps on, and appends the construct.
  Pending finish(Builder& builder, Instruction& construct, const std::vector<Site>& sites) {
    Pending joined;
    for (const Site& site : sites) {
      for (const auto& [target, operands] : site.pending.jumps) {
        const auto [jump, is_new] = joined.jumps.try_emplace(target);
        if (!is_new) continue;
        for (const Value operand : operands)
          jump->second.push_back(function_.new_value(function_.type(operand)));
      }
    }
    const size_t count = joined.jumps.size();
    if (count > 1) joined.selector = function_.new_value(count == 2 ? i1 : i32);
    const auto gather = [&](const Pending& pending, Value selector) {
      Values values = selector ? Values{selector} : Values{};
      for (const auto& [target, results] : joined.jumps) {
        for (const Value value : operands_for(pending, target, results)) values.push_back(value);
      }
      return values;
    };
    for (const Site& site : sites) {
      if (site.pending.jumps.empty()) continue;
      Builder inner(function_, *site.region);
      const Value selector = count == 1   ? Value{}
                             : count == 2 ? takes(inner, site.pending, joined.jumps.begin()->first)
                                          : target_taken(inner, site.pending);
      inner.break_to(construct.immediate, gather(site.pending, selector));
    }
    construct.results = gather(joined, joined.selector);
    builder.append(std::move(construct));
    if (count == 0) builder.stop(Op::Unreachable);
    return joined;
  }

  // The operands of a jump, or stand-ins if it is not pending. An undefined one could differ between threads.
  Values operands_for(const Pending& pending, Target target, const Values& models) {
    if (pending.jumps.contains(target)) return pending.jumps.at(target);
    Values stand_ins;
    for (const Value model : models) {
      const Type type = function_.type(model);
      stand_ins.push_back(single_exit_ ? function_.constant(type, 0) : function_.undefined(type));
    }
    return stand_ins;
  }

  Value takes(Builder& builder, const Pending& pending, Target target) {
    const bool is_pending = pending.jumps.contains(target);
    if (!is_pending || pending.jumps.size() == 1) return builder.boolean(is_pending);
    if (builder.type(pending.selector) == i32)
      return builder.apply_constant(Op::Equal, pending.selector, target);
    return pending.jumps.begin()->first == target ? pending.selector : builder.bit_not(pending.selector);
  }

  static Value target_taken(Builder& builder, const Pending& pending) {
    const Value first = builder.constant(i32, pending.jumps.begin()->first);
    if (pending.jumps.size() == 1) return first;
    if (builder.type(pending.selector) == i32) return pending.selector;
    return builder.select(pending.selector, first, builder.constant(i32, pending.jumps.rbegin()->first));
  }

  Instruction new_if(Value condition) {
    return {Op::If, {}, function_.new_label(), {condition}, {}, std::vector<Region>(2)};
  }

  Function& function_;
  bool single_exit_;
  // Mesa nests whatever follows an exit one level deeper, so many exits are joined.
  bool has_many_exits_ = false;
  unsigned depth_ = 0;
  Values renamed_;
  std::vector<size_t> loop_depths_;  // How many loops are around each target.
  std::vector<Loop> loops_;
};

// As Mesa sees it, where a construct that holds an exit also encloses what follows it.
unsigned depth_of(const Region& region) {
  unsigned deepest = 0;
  unsigned enclosing = 0;
  for (const Instruction& instruction : region.instructions) {
    for (const Region& nested : instruction.regions)
      deepest = std::max(deepest, enclosing + 1 + depth_of(nested));
    if (contains(instruction, is_exit)) ++enclosing;
  }
  return deepest;
}

}  // namespace

void reduce_jumps(Function& function, Jumps form) { Reducer(function, form).run(); }

void check_nesting(const Function& function, const Description& device) {
  constexpr unsigned deepest = 76;  // The driver adds a few levels of its own.
  if (!device.behaviour.nests_shallowly || depth_of(function.body) <= deepest) return;
  fail(ErrorKind::Unsupported,
       "kernel {} nests branches more than {} deep, which {} would get wrong. Run it with --device cpu.",
       demangle(function.name), deepest, device.name);
}

}  // namespace anywarp::spirv

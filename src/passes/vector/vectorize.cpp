#include "passes/vector/vectorize.h"

#include <algorithm>
#include <ranges>

#include "passes/dead_code.h"
#include "passes/promote_variables.h"
#include "passes/vector/gang.h"
#include "support/error.h"

namespace anywarp::passes {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

// Computing this many vectors for no lane costs about as much as testing whether there is one.
constexpr size_t speculation_limit = 4;

// Whether an arm does no harm, and takes little time, when it runs for no lane at all.
bool can_speculate(const ir::Region& arm) {
  const Instruction& end = arm.instructions.back();
  return (end.op == Op::Break || end.op == Op::Exit) &&
         arm.instructions.size() + end.operands.size() <= speculation_limit &&
         std::all_of(arm.instructions.begin(), arm.instructions.end() - 1,
                     [](const Instruction& instruction) { return ir::is_pure(instruction.op); });
}

// The mask of running lanes is never empty. A jump that every lane of the constructs it leaves takes
// together stays a jump. At any other, the lanes wait for the end of their target, and the gang goes on with
// whatever else the innermost divergent construct has to run.
class Vectorizer {
 public:
  Vectorizer(const ir::Function& source, ir::Function& target, bool has_vector_accesses)
      : source_(source),
        builder_(target, target.body),
        gang_(source, builder_, has_vector_accesses),
        running_(new_mask_variable()) {}

  void run() {
    set(running_, gang_.full_mask());
    emit(source_.body);
  }

 private:
  struct MaskVariable {
    uint32_t lanes = 0;
    uint32_t bits = 0;
  };

  // An open construct of the source.
  struct Frame {
    ir::Label source = 0;
    ir::Label label = 0;  // What to leave to reach its end, or the end of the arm that is running.
    bool is_divergent = false;
    bool loses_lanes = false;  // Whether lanes may exit inside it, or jump past its end.
    MaskVariable waiting;
    std::vector<uint32_t> results;
    std::vector<uint32_t> parameters;
  };

  MaskVariable new_mask_variable() {
    ir::Function& function = builder_.function();
    return {function.new_variable(ir::i1.with_lanes(gang_.width())), function.new_variable(ir::i64)};
  }

  Mask get(MaskVariable variable) { return {builder_.get(variable.lanes), builder_.get(variable.bits)}; }

  void set(MaskVariable variable, Mask mask) {
    builder_.set(variable.lanes, mask.lanes);
    builder_.set(variable.bits, mask.bits);
  }

  std::vector<uint32_t> new_variables(const ir::Values& olds) {
    std::vector<uint32_t> variables;
    for (const Value old : olds) {
      variables.push_back(builder_.function().new_variable(gang_.type(old)));
      builder_.set(variables.back(), builder_.function().undefined(gang_.type(old)));
    }
    return variables;
  }

  void pass(const ir::Values& olds, const std::vector<uint32_t>& variables) {
    for (size_t i = 0; i < olds.size(); ++i) {
      builder_.set(variables[i], gang_.as(builder_.function().variables[variables[i]], olds[i]));
    }
  }

  void receive(const ir::Values& olds, const std::vector<uint32_t>& variables) {
    const Mask mask = get(running_);
    for (size_t i = 0; i < olds.size(); ++i) gang_.define(olds[i], builder_.get(variables[i]), mask);
  }

  void emit(const ir::Region& region) {
    for (std::span<const Instruction> rest = region.instructions; !rest.empty();) {
      const auto [code, is_in_turn] = gang_.find_stretch(rest);
      is_in_turn ? gang_.emit_in_turn(code, get(running_)) : emit_together(code);
      rest = rest.subspan(code.size());
    }
  }

  void emit_together(std::span<const Instruction> code) {
    Mask mask = get(running_);
    for (const Instruction& instruction : code) {
      if (ir::is_pure(instruction.op)) {
        gang_.emit_pure(instruction, mask);
      } else if (ir::is_memory_access(instruction.op)) {
        gang_.emit_access(instruction, mask);
      } else if (instruction.op == Op::Clock) {
        gang_.define(instruction.result(), builder_.emit_value(Op::Clock, ir::i64, {}), mask);
      } else if (instruction.op == Op::BarrierSum) {
        gang_.emit_barrier_sum(instruction, mask);
      } else if (ir::is_warp_operation(instruction.op)) {
        gang_.emit_warp_operation(instruction, mask);
      } else if (ir::is_construct(instruction.op)) {
        emit_construct(instruction, mask);
        mask = get(running_);
      } else if (ir::is_jump(instruction.op)) {
        emit_jump(instruction, mask);
      } else if (instruction.op == Op::Exit) {
        for (Frame& frame : frames_) frame.loses_lanes = true;
        run_other_lanes();
      } else {
        builder_.append(instruction);
      }
    }
  }

  void emit_jump(const Instruction& jump, Mask mask) {
    auto target = frames_.rbegin();
    for (; target->source != jump.immediate; ++target) target->loses_lanes = true;
    if (jump.op == Op::Continue) {
      ANYWARP_ASSERT(target == frames_.rbegin());
      pass(jump.operands, target->parameters);
      return builder_.continue_at(target->label);
    }
    if (!target->is_divergent) {
      pass(jump.operands, target->results);
      return builder_.break_to(target->label);
    }
    set(target->waiting, gang_.combine(Op::Or, get(target->waiting), mask));
    for (size_t i = 0; i < jump.operands.size(); ++i) {
      const Value others = builder_.get(target->results[i]);
      builder_.set(target->results[i], builder_.select(mask.lanes, gang_.vector(jump.operands[i]), others));
    }
    run_other_lanes();
  }

  // Ends the region, for which no lane is left.
  void run_other_lanes() {
    for (const Frame& frame : std::views::reverse(frames_)) {
      if (frame.is_divergent) return builder_.break_to(frame.label);
    }
    builder_.stop(Op::Exit);
  }

  void go_on_with(Mask mask) {
    set(running_, mask);
    builder_.if_then(builder_.apply_constant(Op::Equal, mask.bits, 0), [&] { run_other_lanes(); });
  }

  void emit_construct(const Instruction& construct, Mask entering) {
    Frame frame{.source = construct.immediate,
                .is_divergent = gang_.uniformity().is_divergent(construct.immediate),
                .waiting = new_mask_variable(),
                .results = new_variables(construct.results),
                .parameters = new_variables(construct.regions[0].parameters)};
    set(frame.waiting, {builder_.constant_like(entering.lanes, 0), builder_.constant_like(entering.bits, 0)});
    frames_.push_back(frame);
    const bool parts_lanes = construct.op == Op::If && !gang_.uniformity().is_uniform(construct.operands[0]);
    if (parts_lanes && (is_empty(construct, 0) || is_empty(construct, 1))) {
      emit_one_arm(construct, entering);
      return receive(construct.results, frame.results);
    }

    if (parts_lanes) {
      const Mask taken = gang_.mask_of(construct.operands[0]);
      emit_arm(construct.regions[0], gang_.combine(Op::And, entering, taken), [] {});
      emit_arm(construct.regions[1], gang_.without(entering, taken), [] {});
    } else {
      emit_as_it_is(construct);
    }
    rejoin(entering, {});
    receive(construct.results, frame.results);
  }

  static bool is_empty(const Instruction& branch, size_t arm) {
    const Instruction& first = branch.regions[arm].instructions[0];
    return first.op == Op::Break && first.immediate == branch.immediate;
  }

  // When no lane takes the arm, the mask stays as it is without a look at it.
  void emit_one_arm(const Instruction& branch, Mask entering) {
    const size_t arm = is_empty(branch, 0) ? 1 : 0;
    pass(branch.regions[1 - arm].instructions[0].operands, frames_.back().results);
    const Mask taken = gang_.mask_of(branch.operands[0]);
    const Mask inside = arm == 0 ? gang_.combine(Op::And, entering, taken) : gang_.without(entering, taken);
    emit_arm(branch.regions[arm], inside, [&] {
      rejoin(entering, arm == 0 ? gang_.without(entering, taken) : gang_.combine(Op::And, entering, taken));
    });
  }

  void emit_arm(const ir::Region& arm, Mask mask, const std::function<void()>& afterwards) {
    const auto emit_under_mask = [&] {
      set(running_, mask);
      builder_.block({}, [&](ir::Label label) { emit_inside(label, arm); });
      afterwards();
    };
    if (can_speculate(arm)) return emit_under_mask();
    builder_.if_then(builder_.apply_constant(Op::NotEqual, mask.bits, 0), emit_under_mask);
  }

  void emit_inside(ir::Label label, const ir::Region& region) {
    frames_.back().label = label;
    receive(region.parameters, frames_.back().parameters);
    emit(region);
  }

  void emit_as_it_is(const Instruction& construct) {
    const auto region = [&](size_t index) {
      return [this, &construct, index](ir::Label label, const ir::Values& = {}) {
        emit_inside(label, construct.regions[index]);
      };
    };
    if (construct.op == Op::If) {
      builder_.branch({}, gang_.scalar(construct.operands[0]), region(0), region(1));
    } else if (construct.op == Op::Loop) {
      pass(construct.operands, frames_.back().parameters);
      builder_.loop({}, {}, region(0));
    } else {
      builder_.block({}, region(0));
    }
  }

  // Closes the innermost frame. `skipping` are the lanes that went round its only arm.
  void rejoin(Mask entering, std::optional<Mask> skipping) {
    const Frame frame = std::move(frames_.back());
    frames_.pop_back();
    if (!frame.loses_lanes) return set(running_, entering);
    if (!frame.is_divergent) return;
    go_on_with(skipping ? gang_.combine(Op::Or, get(frame.waiting), *skipping) : get(frame.waiting));
  }

  const ir::Function& source_;
  ir::Builder builder_;
  Gang gang_;
  MaskVariable running_;
  std::vector<Frame> frames_;
};

void run_vectorizer(ir::Function& function, bool has_vector_accesses) {
  const ir::Function source = function;
  function.body = {};
  function.block.x = 1;
  Vectorizer(source, function, has_vector_accesses).run();
  promote_variables(function);
  // Before anything shares the vectors that rare paths rebuild with the unused ones on the common path.
  remove_dead_code(function);
}

}  // namespace

void vectorize(ir::Function& function) { run_vectorizer(function, true); }
void vectorize_for_scalars(ir::Function& function) { run_vectorizer(function, false); }

}  // namespace anywarp::passes

#include "target/llvm/serialize_threads.h"

#include <algorithm>
#include <bit>
#include <span>

#include "ir/builder.h"
#include "passes/atomics.h"
#include "passes/barriers.h"
#include "passes/promote_variables.h"
#include "support/bits.h"
#include "target/llvm/share_arrays.h"

namespace anywarp::llvm_target {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Space;
using ir::Value;
using Carrier = SegmentPlan::Carrier;

constexpr uint32_t array_alignment = 64;
constexpr ir::Attributes local{.space = Space::Local};

class Serializer {
 public:
  Serializer(const ir::Function& source, ir::Function& target)
      : source_(source),
        plan_(source),
        array_names_(share_arrays(source, plan_)),
        builder_(target, target.body),
        thread_count_(source.block.y),
        kept_once_(source.value_count()) {
    // Without a barrier, each thread is done with its local memory before the next starts.
    if (std::ranges::any_of(source.body.instructions, passes::holds_barrier)) {
      local_stride_ = align_up(source.local_bytes, array_alignment);
      target.local_bytes = local_stride_ * thread_count_;
    }
    if (plan_.loses_threads()) alive_ = target.new_value(ir::i1);
  }

  void run() {
    if (alive_) for_each_thread([&](ir::Label) { store(alive_, builder_.boolean(true)); });
    emit(source_.body);
  }

 private:
  void emit(const ir::Region& region) {
    std::vector<const Instruction*> segment;
    for (const Instruction& instruction : region.instructions) {
      if (plan_.is_boundary(instruction)) {
        emit_segment(segment, instruction);
        segment.clear();
        emit_boundary(instruction);
      } else if (is_hoisted(instruction)) {
        builder_.append(instruction);
      } else {
        segment.push_back(&instruction);
      }
    }
  }

  bool is_hoisted(const Instruction& instruction) const {
    return !instruction.results.empty() && plan_.carrier(instruction.result()) == Carrier::Block;
  }

  Value array_of(Value value) const { return array_names_[value.id]; }
  Value once(Value value) const { return kept_once_[value.id] ? kept_once_[value.id] : value; }

  void emit_boundary(const Instruction& boundary) {
    if (ir::is_barrier(boundary.op)) return;
    const auto is_in_array = [&](Value value) { return plan_.carrier(value) == Carrier::Array; };
    const ir::Values receivers = plan_.receivers(boundary);
    Instruction copy{boundary.op, boundary.attributes, boundary.immediate, {}, boundary.results};
    ir::erase_if(copy.results, is_in_array);
    for (size_t i = 0; i < boundary.operands.size(); ++i) {
      if (receivers.empty() || !is_in_array(receivers[i]))
        copy.operands.push_back(once(boundary.operands[i]));
    }
    for (const ir::Region& region : boundary.regions) {
      ir::Region& nested = copy.regions.emplace_back(region.parameters);
      ir::erase_if(nested.parameters, is_in_array);
      builder_.fill(nested, [&] { emit(region); });
    }
    // The block gets past a last segment, from which each thread has exited.
    if (copy.op == Op::Unreachable) copy.op = Op::Exit;
    builder_.append(std::move(copy));
  }

  // A break to the label that `body` gets goes on to the next thread.
  void for_each_thread(const std::function<void(ir::Label)>& body) {
    const auto run_thread = [&](Value thread) {
      thread_ = thread;
      at_hand_.clear();
      fetched_.clear();
      builder_.block({}, [&](ir::Label label) {
        body(label);
        if (!builder_.is_terminated()) builder_.break_to(label);
      });
    };
    if (thread_count_ == 1) return run_thread(builder_.constant(ir::i32, 0));
    builder_.loop({}, {builder_.constant(ir::i32, 0)}, [&](ir::Label label, const ir::Values& counter) {
      // The mask changes nothing, and tells simplify how large the id can be.
      run_thread(builder_.apply_constant(Op::And, counter[0], low_bits(std::bit_width(thread_count_ - 1))));
      const Value next = builder_.apply_constant(Op::Add, counter[0], 1);
      builder_.if_then(builder_.apply_constant(Op::Equal, next, thread_count_),
                       [&] { builder_.break_to(label); });
      builder_.continue_at(label, {next});
    });
  }

  uint32_t new_variable(Value initial) {
    const uint32_t variable = builder_.function().new_variable(builder_.type(initial));
    builder_.set(variable, initial);
    return variable;
  }

  void emit_segment(std::span<const Instruction* const> segment, const Instruction& boundary) {
    std::map<Value, uint32_t> variables;
    for (const Instruction* instruction : segment) {
      for (const Value result : instruction->results) {
        if (plan_.carrier(result) != Carrier::Variable) continue;
        variables[result] = new_variable(builder_.function().undefined(builder_.type(result)));
      }
    }
    const uint32_t sum = new_variable(builder_.constant(ir::i32, 0));
    const uint32_t has_survivor = new_variable(builder_.boolean(false));
    bool has_exit = false;

    for_each_thread([&](ir::Label next_thread) {
      if (alive_) builder_.if_then(builder_.bit_not(load(alive_)), [&] { builder_.break_to(next_thread); });
      for (const Instruction* instruction : segment) {
        has_exit |=
            ir::contains(*instruction, [](const Instruction& nested) { return nested.op == Op::Exit; });
        append(*instruction, next_thread);
        for (const Value result : instruction->results) {
          at_hand_[result] = result;
          if (plan_.carrier(result) == Carrier::Variable) builder_.set(variables[result], result);
          if (plan_.carrier(result) == Carrier::Array) store(array_of(result), result);
        }
      }
      if (boundary.op == Op::BarrierSum)
        builder_.set(sum, builder_.add(builder_.get(sum), fetch(boundary.operands[0])));
      pass_arrays(boundary);
      builder_.set(has_survivor, builder_.boolean(true));
    });

    if (has_exit)
      builder_.if_then(builder_.bit_not(builder_.get(has_survivor)), [&] { builder_.stop(Op::Exit); });
    for (const auto& [value, variable] : variables) kept_once_[value.id] = builder_.get(variable);
    if (boundary.op == Op::BarrierSum) builder_.append({Op::GetVariable, {}, sum, {}, boundary.results});
  }

  // What another copy may overwrite is read first, as two parameters may swap. The rest pass one at a time.
  void pass_arrays(const Instruction& boundary) {
    const ir::Values receivers = plan_.receivers(boundary);
    std::map<Value, Value> copies;
    for (size_t i = 0; i < receivers.size(); ++i) {
      const Value passed = boundary.operands[i];
      if (plan_.carrier(receivers[i]) == Carrier::Array && !source_.is_undefined(passed) &&
          array_of(passed) != array_of(receivers[i])) {
        copies[array_of(receivers[i])] = passed;
      }
    }
    for (const auto& [receiver, passed] : copies) {
      if (plan_.carrier(passed) != Carrier::Array || copies.contains(array_of(passed))) fetch(passed);
    }
    for (const auto& [receiver, passed] : copies) store(receiver, fetch(passed));
  }

  Value keep(Value value, Value copy) {
    fetched_.push_back(value);
    return at_hand_[value] = copy;
  }

  // What a value of the source is called in the current segment.
  Value fetch(Value value) {
    if (const auto known = at_hand_.find(value); known != at_hand_.end()) return known->second;
    const Carrier carrier = plan_.carrier(value);
    if (carrier == Carrier::Array) return keep(value, load(array_of(value)));
    if (carrier != Carrier::Recomputed) return once(value);
    const Instruction& definition = plan_.definition(value);
    if (definition.op == Op::ThreadId) return thread_;
    ir::Values operands;
    for (const Value operand : definition.operands) operands.push_back(fetch(operand));
    return keep(value, builder_.emit_value(definition.op, builder_.type(value), operands,
                                           definition.attributes, definition.immediate));
  }

  // Values are otherwise fetched where they are used, so that an arm which does not run costs nothing.
  void fetch_for_loop(const Instruction& instruction) {
    for (const Value operand : instruction.operands) fetch(operand);
    for (size_t arm = 0; arm < (instruction.attributes.likely ? 1 : instruction.regions.size()); ++arm) {
      for (const Instruction& nested : instruction.regions[arm].instructions) fetch_for_loop(nested);
    }
  }

  void append(const Instruction& instruction, ir::Label next_thread) {
    if (instruction.op == Op::Exit) {
      if (alive_) store(alive_, builder_.boolean(false));
      return builder_.break_to(next_thread);
    }
    if (instruction.op == Op::ThreadId) return builder_.define(instruction.result(), thread_);
    Instruction copy{instruction.op, instruction.attributes, instruction.immediate, {}, instruction.results};
    for (const Value operand : instruction.operands) copy.operands.push_back(fetch(operand));
    if (ir::is_memory_access(copy.op) && copy.attributes.space == Space::Local) {
      Value start = builder_.apply_constant(Op::Mul, thread_, local_stride_);
      const ir::Type type = builder_.type(copy.operands[0]);
      if (type.is_vector()) start = builder_.emit_value(Op::Broadcast, type, {start});
      copy.operands[0] = builder_.add(copy.operands[0], start);
    }
    if (copy.op == Op::Loop) fetch_for_loop(instruction);
    for (const ir::Region& region : instruction.regions) {
      const size_t outside = fetched_.size();
      builder_.fill(copy.regions.emplace_back(region.parameters), [&] {
        for (const Instruction& nested : region.instructions) append(nested, next_thread);
      });
      for (; fetched_.size() > outside; fetched_.pop_back()) at_hand_.erase(fetched_.back());
    }
    builder_.append(std::move(copy));
  }

  // Memory holds no i1. A mask's lanes are words there, as they are in registers.
  static ir::Type stored_type(ir::Type type) {
    return type.bits() == 1 ? ir::i32.with_lanes(type.lanes) : type;
  }

  // The operands that address this thread's element of an array.
  ir::Values element(Value array) {
    const ir::Type type = stored_type(builder_.type(array));
    const uint32_t bytes = type.bytes() * type.lanes;
    uint32_t& used = builder_.function().local_bytes;
    const auto [start, is_new] = arrays_.try_emplace(array, align_up(used, array_alignment));
    if (is_new) used = start->second + bytes * thread_count_;
    const Value address =
        builder_.apply_constant(Op::Add, builder_.apply_constant(Op::Mul, thread_, bytes), start->second);
    if (!type.is_vector()) return {address};
    return {address, builder_.constant(ir::i1.with_lanes(type.lanes), 1)};
  }

  Value load(Value array) {
    const ir::Type type = stored_type(builder_.type(array));
    const Value value = type.is_vector()
                            ? builder_.emit_value(Op::LoadLanes, type, element(array), local, type.bytes())
                            : builder_.emit_value(Op::Load, type, element(array), local);
    return type == builder_.type(array) ? value : builder_.apply_constant(Op::LessS, value, 0);
  }

  void store(Value array, Value value) {
    const ir::Type type = stored_type(builder_.type(array));
    ir::Values operands = element(array);
    operands.push_back(builder_.resize(type, value, true));
    builder_.emit(type.is_vector() ? Op::StoreLanes : Op::Store, {}, operands, local,
                  type.is_vector() ? type.bytes() : 0);
  }

  const ir::Function& source_;
  SegmentPlan plan_;
  ir::Values array_names_;
  ir::Builder builder_;
  uint32_t thread_count_;
  uint32_t local_stride_ = 0;
  Value alive_;  // Names the array that says which threads have not exited.
  ir::Values kept_once_;
  std::map<Value, uint32_t> arrays_;

  // Of the current segment.
  Value thread_;
  std::map<Value, Value> at_hand_;
  ir::Values fetched_;  // In order, so that each region can forget its own.
};

// Only this thread is left to see shared memory, and to be ordered against within the block.
void drop_block_ordering(ir::Function& function) {
  ir::rewrite(function, [](ir::Builder& builder, Instruction& instruction) -> std::optional<ir::Values> {
    const ir::Attributes attributes = instruction.attributes;
    if (instruction.op == Op::Fence && attributes.scope == ir::Scope::Block) return ir::Values{};
    if (!ir::is_memory_access(instruction.op) || attributes.space != Space::Shared) return std::nullopt;
    const ir::Attributes plain{.space = Space::Shared, .unaligned = attributes.unaligned};
    instruction.attributes = plain;
    if (instruction.op != Op::Atomic) return std::nullopt;
    const Value address = instruction.operands[0];
    const Value old = builder.load(builder.type(instruction.result()), address, plain);
    const auto operands = std::span(instruction.operands).subspan(1);
    builder.store(address, passes::atomic_update(builder, attributes, old, operands), plain);
    return ir::Values{old};
  });
}

}  // namespace

void serialize_threads(ir::Function& function) {
  const ir::Function source = function;
  function.body = {};
  function.block = {};
  Serializer(source, function).run();
  passes::promote_variables(function);
  drop_block_ordering(function);
}

}  // namespace anywarp::llvm_target

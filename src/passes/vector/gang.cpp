#include "passes/vector/gang.h"

#include <algorithm>
#include <cstdlib>

#include "passes/run_pass.h"
#include "support/bits.h"

namespace anywarp::passes {

using ir::Op;
using ir::Value;
using Basis = Stride::Basis;
using ir::is_division;

Gang::Gang(const ir::Function& source, ir::Builder& builder, bool has_vector_accesses)
    : source_(source),
      builder_(builder),
      uniformity_(source, gang_lanes),
      strides_(source, uniformity_, has_vector_accesses),
      thread_values_(source),
      has_vector_accesses_(has_vector_accesses),
      compares_scalars_(is_enabled("scalar-masks")),
      takes_turns_(!has_vector_accesses && is_enabled("lane-turns") && has_many_accesses(source, width())),
      forms_(source.value_count()) {}

ir::Type Gang::type(Value old) const {
  return source_.type(old).with_lanes(uniformity_.is_uniform(old) ? 1 : width());
}

Value Gang::scalar(Value old) const { return source_.is_literal(old) ? old : forms_[old.id].firsts[0]; }

Value Gang::vector(Value old) {
  return uniformity_.is_uniform(old) ? broadcast(scalar(old)) : forms_[old.id].vector;
}

Value Gang::broadcast(Value value) {
  return builder_.emit_value(Op::Broadcast, builder_.type(value).with_lanes(width()), {value});
}

// What a lane is if the value's stride holds.
Value Gang::by_stride(Value old, unsigned lane) {
  if (uniformity_.is_uniform(old)) return scalar(old);
  const Stride stride = *strides_[old];
  const Value first = forms_[old.id].firsts[lane / run_of(stride)];
  const int64_t offset = stride.step * (lane % run_of(stride));
  return offset == 0 ? first : builder_.apply_constant(Op::Add, first, offset);
}

// What all the lanes are if the value's stride holds.
Value Gang::ramp(Value old) {
  const Stride stride = *strides_[old];
  const ir::Type part = source_.type(old).with_lanes(run_of(stride));
  const Value offsets =
      builder_.apply_constant(Op::Mul, builder_.emit_value(Op::LaneIds, part, {}), stride.step);
  ir::Values parts;
  for (const Value first : forms_[old.id].firsts)
    parts.push_back(builder_.add(builder_.emit_value(Op::Broadcast, part, {first}), offsets));
  return builder_.join(parts);
}

Value Gang::holds(Value old) { return forms_[old.id].holds ? forms_[old.id].holds : builder_.boolean(true); }

// Simplifying decides this test wherever the first lane is known to be small or aligned.
Value Gang::stays_in_range(Value old, bool is_signed) {
  const Stride stride = *strides_[old];
  const uint64_t top = low_bits(source_.type(old).bits());
  const uint64_t span = std::abs(stride.step) * (run_of(stride) - 1);
  const Op at_most = is_signed ? Op::LessEqualS : Op::LessEqualU;
  const uint64_t greatest = is_signed ? top / 2 : top;
  Value all = builder_.boolean(true);
  if (span == 0) return all;
  for (const Value first : forms_[old.id].firsts) {
    all = builder_.bit_and(
        all, stride.step < 0
                 ? builder_.apply(at_most, {builder_.constant_like(first, greatest + 1 + span), first})
                 : builder_.apply_constant(at_most, first, greatest - span));
  }
  return all;
}

// Where a stride fails, it may give a divisor that no lane has.
Value Gang::divide_lane(Op op, const ir::Instruction& division, unsigned lane) {
  const Value divisor = builder_.apply_constant(Op::MaxU, by_stride(division.operands[1], lane), 1);
  return builder_.apply(op, {by_stride(division.operands[0], lane), divisor});
}

// Whether all the lanes of each run have one quotient. It also asks that neither operand has its sign bit
// set, so that an unsigned division, which cannot trap, serves for both kinds.
Value Gang::stays_in_row(const ir::Instruction& division) {
  const unsigned run = run_of(*strides_[division.result()]);
  const int64_t step = strides_[division.operands[0]]->step;
  const uint64_t span = std::abs(step) * (run - 1);
  const uint64_t greatest = low_bits(source_.type(division.result()).bits() - 1);
  Value all =
      builder_.bit_and(builder_.boolean(span <= greatest), stays_in_range(division.operands[0], true));
  for (unsigned lane = 0; lane < width(); lane += run) {
    const Value first = by_stride(division.operands[0], lane);
    const Value divisor = by_stride(division.operands[1], lane);
    const Value column = divide_lane(Op::RemU, division, lane);
    const Value last_column = builder_.apply_constant(Op::Add, column, step < 0 ? -span : span);
    all = builder_.bit_and(
        all, builder_.apply_constant(Op::LessEqualU, builder_.bit_or(first, divisor), greatest));
    all = builder_.bit_and(all, builder_.apply(Op::LessU, {last_column, divisor}));
  }
  return all;
}

Value Gang::derivation_holds(const ir::Instruction& instruction) {
  const Op op = instruction.op;
  const ir::Values& operands = instruction.operands;
  if (op == Op::Select) {
    const auto arm_holds = [&](Value arm) {
      return strides_[arm]->step == strides_[instruction.result()]->step ? holds(arm)
                                                                         : builder_.boolean(false);
    };
    const Value first_holds = arm_holds(operands[1]);
    return builder_.select(scalar(operands[0]), first_holds, arm_holds(operands[2]));
  }
  Value all = builder_.boolean(true);
  for (const Value operand : operands) all = builder_.bit_and(all, holds(operand));
  if (op == Op::ExtendS || op == Op::ExtendU)
    return builder_.bit_and(all, stays_in_range(operands[0], op == Op::ExtendS));
  return is_division(op) ? builder_.bit_and(all, stays_in_row(instruction)) : all;
}

void Gang::define(Value old, Value value, Mask mask) {
  Forms& forms = forms_[old.id];
  if (uniformity_.is_uniform(old)) {
    forms.firsts = {value};
    return;
  }
  forms.vector = builder_.type(value).is_vector() ? value : broadcast(value);
  const auto stride = strides_[old];
  if (!stride) return;
  for (unsigned first = 0; first < width(); first += run_of(*stride))
    forms.firsts.push_back(lane(old, builder_.constant(ir::i32, first)));
  const Value differs = builder_.apply(Op::NotEqual, {forms.vector, ramp(old)});
  const Value wrong = builder_.bit_and(builder_.emit_value(Op::MaskBits, ir::i64, {differs}), mask.bits);
  forms.holds = builder_.apply_constant(Op::Equal, wrong, 0);
}

// Every form of the result is emitted here, and dead code removal keeps those that get used.
void Gang::emit_pure(const ir::Instruction& instruction, Mask mask) {
  const Value old = instruction.result();
  const auto emit_vector = [&] {
    ir::Values operands;
    for (const Value operand : instruction.operands) operands.push_back(vector(operand));
    return ir::Values{builder_.emit_value(instruction.op, type(old), operands, instruction.attributes)};
  };
  const auto stride = strides_[old];
  if (!stride && source_.type(old) == ir::i1) {
    const Value bits = forms_[old.id].bits = scalar_bits(instruction);
    // Numbers that take more than a broadcast and a sum are not worth making just to compare them.
    const auto is_dear = [&](Value operand) {
      return source_.type(operand) == ir::i64 || strides_[operand].value_or(Stride{}).basis != Basis::Exact;
    };
    if (bits && has_vector_accesses_ && std::ranges::any_of(instruction.operands, is_dear))
      return define(old, builder_.emit_value(Op::BitsMask, type(old), {bits}), mask);
  }
  if (!stride || stride->basis == Basis::Guessed) return define(old, emit_vector()[0], mask);

  // The gang's function has one thread along x, so this gives thread_id.x of lane 0 too.
  Forms& forms = forms_[old.id];
  forms.definition = &instruction;
  const bool divides = stride->basis == Basis::Derived && is_division(instruction.op);
  const auto emit_lane = [&](unsigned lane) {
    if (divides) return divide_lane(instruction.op <= Op::DivU ? Op::DivU : Op::RemU, instruction, lane);
    ir::Values operands;
    for (const Value operand : instruction.operands) operands.push_back(by_stride(operand, lane));
    return builder_.emit_value(instruction.op, source_.type(old), operands, instruction.attributes,
                               instruction.immediate);
  };
  for (unsigned first = 0; first < width(); first += run_of(*stride))
    forms.firsts.push_back(emit_lane(first));
  if (uniformity_.is_uniform(old)) return;
  if (stride->basis == Basis::Exact) {
    forms.vector = stride->run < width() ? emit_vector()[0] : ramp(old);
    return;
  }
  forms.holds = derivation_holds(instruction);
  const auto emit_ramp = [&] { return ir::Values{ramp(old)}; };
  forms.vector = (divides ? builder_.if_likely(forms.holds, emit_ramp, emit_vector) : emit_vector())[0];
}

// The vector again, from its ingredients, so that a rare use does not make the common path compute it.
Value Gang::rebuild(Value old) {
  std::map<Value, Value> rebuilt;
  return rebuild(old, rebuilt);
}

Value Gang::rebuild(Value old, std::map<Value, Value>& rebuilt) {
  const auto stride = strides_[old];
  if (!stride || stride->basis == Basis::Guessed || uniformity_.is_uniform(old)) return vector(old);
  if (stride->basis == Basis::Exact) return ramp(old);
  if (const auto known = rebuilt.find(old); known != rebuilt.end()) return known->second;
  const ir::Instruction& definition = *forms_[old.id].definition;
  // Where rows are shorter than a gang the use is not rare, and a division costs more than many accesses.
  if (is_division(definition.op)) return vector(old);
  ir::Values operands;
  for (const Value operand : definition.operands) operands.push_back(rebuild(operand, rebuilt));
  return rebuilt[old] = builder_.emit_value(definition.op, type(old), operands, definition.attributes);
}

Value Gang::lane(Value old, Value index) {
  if (uniformity_.is_uniform(old)) return scalar(old);
  return builder_.emit_value(Op::ExtractLane, source_.type(old), {vector(old), index});
}

Value Gang::sum(Value old, Mask mask) {
  const ir::Type element = source_.type(old);
  if (uniformity_.is_uniform(old)) {
    return builder_.mul(scalar(old), builder_.resize(element, builder_.apply(Op::CountOnes, {mask.bits})));
  }
  const Value terms = builder_.select(mask.lanes, vector(old), builder_.constant(type(old), 0));
  return builder_.emit_value(Op::SumLanes, element, {terms});
}

void Gang::emit_barrier_sum(const ir::Instruction& barrier, Mask mask) {
  define(barrier.result(), builder_.emit_value(Op::BarrierSum, ir::i32, {sum(barrier.operands[0], mask)}),
         mask);
}

}  // namespace anywarp::passes

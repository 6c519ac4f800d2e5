#include "passes/vector/strides.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "passes/run_pass.h"
#include "support/bits.h"

namespace anywarp::passes {
namespace {

using ir::Op;
using ir::Value;
using Basis = Stride::Basis;

constexpr int64_t step_limit = int64_t{1} << 40;
constexpr unsigned depth_limit = 24;
constexpr unsigned shortest_run = 4;

// Whether the result's stride can fail although those of the operands hold.
bool needs_test(Op op) {
  return op == Op::ExtendS || op == Op::ExtendU || op == Op::Select || ir::is_division(op);
}

}  // namespace

Strides::Strides(const ir::Function& function, const Uniformity& uniformity, bool for_accesses)
    : function_(function),
      uniformity_(uniformity),
      thread_values_(function),
      least_run_(for_accesses && is_enabled("lane-runs") ? std::min(shortest_run, function.block.x)
                                                         : function.block.x),
      follows_divisions_(for_accesses && is_enabled("scalar-divisions")),
      strides_(function.value_count()),
      float_steps_(function.value_count()),
      constructs_(function.label_count()) {
  ir::walk(function.body, [&](const ir::Instruction& instruction) { visit(instruction); });
}

void Strides::guess_from(Value source, Value value) {
  const auto stride = (*this)[source];
  if (!stride || uniformity_.is_uniform(source)) return;
  std::optional<Stride>& guess = strides_[value.id];
  if (!guess) guess = {stride->step, Basis::Guessed};
  if (guess->step == stride->step) guess->run = std::min(guess->run, stride->run);
}

void Strides::visit(const ir::Instruction& instruction) {
  const ir::Values& operands = instruction.operands;
  if (ir::is_construct(instruction.op)) {
    constructs_[instruction.immediate] = &instruction;
    const ir::Values& parameters = instruction.regions[0].parameters;
    for (size_t i = 0; i < parameters.size(); ++i) guess_from(operands[i], parameters[i]);
    return;
  }
  if (instruction.op == Op::Break) {
    const ir::Values& results = constructs_[instruction.immediate]->results;
    for (size_t i = 0; i < results.size(); ++i) guess_from(operands[i], results[i]);
    return;
  }
  if (instruction.results.size() != 1 || uniformity_.is_uniform(instruction.result())) return;
  const ir::Type type = function_.type(instruction.result());
  if (type.is_float()) float_steps_[instruction.result().id] = float_step(instruction);
  if (type.is_float() || type.bits() == 1) return;

  std::optional<Stride> stride = find(instruction);
  if (!stride) return;
  stride->step = sign_extend(stride->step, type.bits());
  if (stride->step >= -step_limit && stride->step <= step_limit) strides_[instruction.result().id] = stride;
}

std::optional<Stride> Strides::find(const ir::Instruction& instruction) {
  Stride stride{.run = static_cast<uint8_t>(function_.block.x)};
  for (const Value operand : instruction.operands) {
    const Stride source = (*this)[operand].value_or(Stride{.basis = Basis::Guessed});
    // What a shuffle moves has no bearing on where it puts it.
    if (instruction.op != Op::Shuffle || operand == instruction.operands[1])
      stride.run = std::min(stride.run, source.run);
    if (source.basis == Basis::Exact) continue;
    stride.basis = Basis::Derived;
    stride.rests_on_guess |= source.rests_on_guess;
    stride.depth = std::max<uint8_t>(stride.depth, source.depth + 1);
  }
  const bool is_exact = stride.basis == Basis::Exact;
  if (const auto step = derived_step(instruction, stride.run)) {
    stride.step = *step;
    if (needs_test(instruction.op)) stride.basis = Basis::Derived;
    return stride.depth > depth_limit ? Stride{*step, Basis::Guessed, 0, stride.run} : stride;
  }
  if (const auto known = is_exact ? known_stride(instruction) : std::nullopt) return known;
  for (; stride.run >= least_run_; stride.run /= 2) {
    if (const auto step = guessed_step(instruction, stride.run))
      return Stride{*step, Basis::Guessed, 0, stride.run};
  }
  return std::nullopt;
}

// For what depends on nothing but the thread's place in its block.
std::optional<Stride> Strides::known_stride(const ir::Instruction& instruction) {
  const std::span<const uint64_t> values = thread_values_[instruction.result()];
  if (values.empty()) return std::nullopt;
  const uint64_t step = values[1] - values[0];
  const uint64_t top = low_bits(function_.type(instruction.result()).bits());
  size_t breaks = function_.block.x;  // The runs are as long as the lowest bit of any place where one starts.
  for (size_t thread = 1; thread < values.size(); ++thread) {
    if (((values[thread - 1] + step) & top) != values[thread]) breaks |= thread;
  }
  const uint8_t run = 1U << std::countr_zero(breaks);
  if (run < least_run_) return std::nullopt;
  return Stride{.step = static_cast<int64_t>(step), .run = run};
}

std::optional<int64_t> Strides::step_of(Value value) const {
  const auto stride = (*this)[value];
  return stride ? std::optional(stride->step) : std::nullopt;
}

// Of two values, one is chosen, and it is seldom the one that stands still.
std::optional<int64_t> Strides::either_step(Value first, Value second) const {
  if (!step_of(first) || !step_of(second)) return std::nullopt;
  return step_of(first) == 0 ? step_of(second) : step_of(first);
}

std::optional<int64_t> Strides::derived_step(const ir::Instruction& instruction, unsigned run) const {
  if (instruction.op == Op::ThreadId) return 1;
  if (!ir::is_pure(instruction.op)) return std::nullopt;
  std::vector<uint64_t> steps;
  for (const Value operand : instruction.operands) {
    const auto stride = (*this)[operand];
    if (!stride) return std::nullopt;
    steps.push_back(stride->step);
  }
  if (std::ranges::count(steps, 0) == std::ssize(steps)) return 0;

  const unsigned width = function_.type(instruction.operands[0]).bits();
  const auto constant = function_.constant_bits(instruction.operands.back());
  switch (instruction.op) {
    case Op::Add: return steps[0] + steps[1];
    case Op::Sub: return steps[0] - steps[1];
    case Op::Mul: return constant ? std::optional<int64_t>(steps[0] * *constant) : std::nullopt;
    case Op::Shl: return constant ? std::optional<int64_t>(steps[0] << *constant % width) : std::nullopt;
    case Op::Xor: return constant == low_bits(width) ? std::optional<int64_t>(-steps[0]) : std::nullopt;
    case Op::Truncate: return steps[0];
    case Op::Select: return either_step(instruction.operands[1], instruction.operands[2]);
    case Op::DivS:
    case Op::DivU:
    case Op::RemS:
    case Op::RemU:
      // An index is split into row and column, and the gang lies in one row.
      if (!follows_divisions_ || constant || steps[1] != 0 || steps[0] + 16 > 32) return std::nullopt;
      return instruction.op == Op::RemS || instruction.op == Op::RemU ? steps[0] : 0;
    case Op::ExtendS:
    case Op::ExtendU: {
      const uint64_t span = std::abs(static_cast<int64_t>(steps[0])) * (run - 1);
      return span < low_bits(width) ? std::optional<int64_t>(steps[0]) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

// A texture's coordinate is a float, which is usually an index that has been moved, scaled and limited.
int64_t Strides::float_step(const ir::Instruction& instruction) const {
  const ir::Values& operands = instruction.operands;
  const auto unless_other_varies = [&](size_t first, size_t second) {
    return uniformity_.is_uniform(operands[second]) ? float_steps_[operands[first].id] : 0;
  };
  switch (instruction.op) {
    case Op::SToFloat:
    case Op::UToFloat: {
      const Stride stride = (*this)[operands[0]].value_or(Stride{});
      return stride.run < function_.block.x ? 0 : stride.step;
    }
    case Op::Round: return float_steps_[operands[0].id];
    case Op::FSub: return unless_other_varies(0, 1);
    case Op::FAdd: return unless_other_varies(0, 1) + unless_other_varies(1, 0);
    case Op::Select: return unless_other_varies(1, 2) + unless_other_varies(2, 1);
    case Op::FMul: {
      const auto bits = function_.constant_bits(operands[1]);
      if (!bits || function_.type(operands[1]) != ir::f32) return 0;
      const double step =
          double{std::bit_cast<float>(static_cast<uint32_t>(*bits))} * unless_other_varies(0, 1);
      return std::abs(step) <= step_limit && step == std::trunc(step) ? static_cast<int64_t>(step) : 0;
    }
    default: return 0;
  }
}

// These are the ways in which kernels clamp an index, wrap it, pair it, and split it into row and column.
std::optional<int64_t> Strides::guessed_step(const ir::Instruction& instruction, unsigned run) const {
  const ir::Values& operands = instruction.operands;
  if (operands.empty()) return std::nullopt;
  const auto constant = function_.constant_bits(operands.back());
  const int64_t step = step_of(operands[0]).value_or(0);
  const uint64_t period = std::abs(step) * run;  // A run covers this much.

  switch (instruction.op) {
    case Op::Load:
      return step_of(operands[0]) == 0 && instruction.attributes.space != ir::Space::Local
                 ? step_of(operands[0])
                 : std::nullopt;
    case Op::Shuffle: return step_of(operands[1]) == 0 ? std::optional<int64_t>(0) : std::nullopt;
    case Op::FloatToS: {
      const int64_t guess = float_steps_[instruction.operands[0].id];
      return guess != 0 ? std::optional(guess) : std::nullopt;
    }
    case Op::Select: return either_step(operands[1], operands[2]);
    case Op::MinS:
    case Op::MinU:
    case Op::MaxS:
    case Op::MaxU: return either_step(operands[0], operands[1]);
    case Op::And:
    case Op::Or:
    case Op::Xor: {
      if (!constant || step == 0) return either_step(operands[0], operands[1]);
      const uint64_t moving =
          low_bits(std::bit_width(period - 1)) & ~low_bits(std::countr_zero(uint64_t(step)));
      const uint64_t hit = *constant & moving;
      if (instruction.op == Op::And && hit == 0) return 0;
      return hit == (instruction.op == Op::And ? moving : 0) ? step_of(operands[0]) : std::nullopt;
    }
    case Op::RemS:
    case Op::RemU:
    case Op::DivS:
    case Op::DivU:
      if (step == 0 || step_of(operands[1]) != 0 || constant.value_or(period) < period) return std::nullopt;
      if (run < function_.block.x && constant.value_or(0) % period != 0) return std::nullopt;
      return instruction.op == Op::RemS || instruction.op == Op::RemU ? step : 0;
    case Op::ShrS:
    case Op::ShrU: {
      if (step == 0 || step_of(operands[1]) != 0) return std::nullopt;
      const unsigned shift = constant.value_or(63) % 64;
      if ((step & low_bits(shift)) == 0) return step >> shift;
      return period <= uint64_t{1} << shift ? std::optional<int64_t>(0) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

}  // namespace anywarp::passes

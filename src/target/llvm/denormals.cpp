#include "target/llvm/denormals.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/builder.h"

namespace anywarp::llvm_target {
namespace {

using ir::Form;
using ir::Instruction;
using ir::Op;
using ir::Value;

bool is_f32_arithmetic(const ir::Function& function, const Instruction& instruction) {
  return instruction.op >= Op::FAdd && instruction.op <= Op::Sqrt &&
         function.type(instruction.result()) == ir::f32;
}

bool is_f32_ordering(const ir::Function& function, const Instruction& instruction) {
  const Op op = instruction.op;
  return (op == Op::FMin || op == Op::FMax || ir::form(op) == Form::FloatCompare) &&
         instruction.attributes.flush && function.type(instruction.operands[0]) == ir::f32;
}

// Directed rounding is built from exact error terms, which may be denormal.
bool wants_denormals(const ir::Function& function, const Instruction& instruction) {
  const Op op = instruction.op;
  const Form form = ir::form(op);
  const bool computes = (form >= Form::FloatUnary && form <= Form::FloatCompare && op != Op::FNeg &&
                         op != Op::FAbs && op != Op::FUnordered) ||
                        op == Op::FConvert ||
                        (op == Op::Atomic && function.type(instruction.result()).is_float());
  if (!computes) return false;
  const ir::Type type = function.type(instruction.operands.back());
  const bool is_directed = instruction.attributes.rounding != ir::Rounding::Nearest && op != Op::Round;
  // Every f16 is a normal f32, and a denormal f32 is nearest to a zero f16.
  const bool is_half = type == ir::f16 || (type == ir::f32 && function.type(instruction.result()) == ir::f16);
  return is_directed || !(is_half || (instruction.attributes.flush && type == ir::f32));
}

// Tells the instructions that do not flush, but give the same result in a mode that does. Conversions to
// integers and approximate divisions are lowered to such.
class Indifference {
 public:
  explicit Indifference(const ir::Function& function)
      : function_(function), is_never_denormal_(function.value_count()) {}

  // Takes each instruction, in order.
  bool visit(const Instruction& instruction) {
    const Op op = instruction.op;
    if (op == Op::Round || op == Op::SToFloat || op == Op::UToFloat ||
        (is_f32_arithmetic(function_, instruction) && instruction.attributes.flush)) {
      is_never_denormal_[instruction.result().id] = true;
    }
    const bool compares = ir::form(op) == Form::FloatCompare;
    if ((!compares && op != Op::Round && op != Op::Saturate) ||
        function_.type(instruction.operands[0]) != ir::f32)
      return false;
    if (op == Op::Round && instruction.attributes.rounding == ir::Rounding::Zero) return true;
    const auto is_normal = [&](Value operand) { return class_of(operand) == FP_NORMAL; };
    return (compares && std::ranges::any_of(instruction.operands, is_normal)) ||
           std::ranges::all_of(instruction.operands, [&](Value operand) {
             return is_never_denormal_[operand.id] || class_of(operand) != FP_SUBNORMAL;
           });
  }

 private:
  // What is not a constant may be denormal.
  int class_of(Value value) const {
    const auto bits = static_cast<uint32_t>(function_.constant_bits(value).value_or(1));
    return std::fpclassify(std::bit_cast<float>(bits));
  }

  const ir::Function& function_;
  std::vector<bool> is_never_denormal_;
};

// Finds the values whose bits reach anything but a flushing operation, through any number of copies.
class Exposure {
 public:
  explicit Exposure(const ir::Function& function)
      : sources_(function.value_count()),
        is_exposed_(function.value_count()),
        constructs_(function.label_count()) {
    ir::walk(function.body, [&](const Instruction& instruction) { visit(instruction); });
    while (!pending_.empty()) {
      const Value value = pending_.back();
      pending_.pop_back();
      if (is_exposed_[value.id]) continue;
      is_exposed_[value.id] = true;
      pending_.insert(pending_.end(), sources_[value.id].begin(), sources_[value.id].end());
    }
  }

  bool operator[](Value value) const { return is_exposed_[value.id]; }

 private:
  void copy(const ir::Values& from, const ir::Values& to) {
    for (size_t i = 0; i < to.size(); ++i) sources_[to[i].id].push_back(from[i]);
  }

  void visit(const Instruction& instruction) {
    const Op op = instruction.op;
    const ir::Values& operands = instruction.operands;
    if (ir::is_construct(op)) {
      constructs_[instruction.immediate] = &instruction;
      copy(operands, instruction.regions[0].parameters);
    } else if (ir::is_jump(op)) {
      const Instruction& target = *constructs_[instruction.immediate];
      copy(operands, op == Op::Break ? target.results : target.regions[0].parameters);
    } else if (op == Op::Select || op == Op::Bitcast) {
      sources_[instruction.result().id] = operands;
    } else if (op == Op::Shuffle) {
      sources_[instruction.result().id] = {operands[0]};
      pending_.push_back(operands[1]);
    } else if (!instruction.attributes.flush || op == Op::Atomic) {
      pending_.insert(pending_.end(), operands.begin(), operands.end());
    }
  }

  std::vector<ir::Values> sources_;
  std::vector<bool> is_exposed_;
  std::vector<const Instruction*> constructs_;
  ir::Values pending_;
};

}  // namespace

bool rely_on_zero_denormals(ir::Function& function) {
  bool gains = false;
  bool loses = false;
  Indifference indifference(function);
  ir::walk(function.body, [&](const Instruction& instruction) {
    gains |= is_f32_arithmetic(function, instruction);
    loses |= !indifference.visit(instruction) && wants_denormals(function, instruction);
  });
  if (!gains || loses) return false;

  // A product with 1 flushes, provided that LLVM does not know that it is 1.
  const Exposure is_exposed(function);
  Value one;
  ir::prepend(function, [&](ir::Builder& builder) {
    one = builder.convert(Op::SToFloat, ir::f32,
                          builder.apply_constant(Op::MinU, builder.geometry(Op::GridSize, 0), 1));
  });
  ir::rewrite(function, [&](ir::Builder& builder, Instruction& instruction) -> std::optional<ir::Values> {
    if (is_f32_ordering(function, instruction)) {
      instruction.attributes.flush = false;
      for (Value& operand : instruction.operands) operand = builder.apply(Op::FMul, {operand, one});
    }
    if (!is_f32_arithmetic(function, instruction)) return std::nullopt;
    instruction.attributes.flush = false;
    if (!is_exposed[instruction.result()]) return std::nullopt;
    builder.append(instruction);
    return ir::Values{builder.apply(Op::FMul, {instruction.result(), one})};
  });
  return true;
}

}  // namespace anywarp::llvm_target

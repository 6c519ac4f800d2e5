#pragma once

#include <functional>

#include "ir/function.h"

namespace anywarp::ir {

// Appends instructions to a region. It folds nothing: passes::simplify does.
class Builder {
 public:
  Builder(Function& function, Region& region) : function_(&function), region_(&region) {}

  Function& function() const { return *function_; }
  Region& region() const { return *region_; }
  void move_to(Region& region) { region_ = &region; }
  // Gives the accesses that follow this Attributes::site.
  void set_site(uint32_t site) { site_ = site; }
  Type type(Value value) const { return function_->type(value); }
  std::vector<Type> types(const Values& values) const;

  Value constant(Type type, uint64_t bits) { return function_->constant(type, bits); }
  Value constant_like(Value model, uint64_t bits) { return constant(type(model), bits); }
  Value float_constant(Type type, double number);
  Value boolean(bool truth) { return constant(i1, truth ? 1 : 0); }

  void append(Instruction instruction) { region_->instructions.push_back(std::move(instruction)); }

  // Makes `result`, which has uses and no definition, a copy that simplifying will remove.
  void define(Value result, Value value) {
    append({Op::Select, {}, 0, {boolean(true), value, value}, {result}});
  }

  // Any instruction without regions.
  Values emit(Op op, const std::vector<Type>& result_types, Values operands, Attributes attributes = {},
              uint32_t immediate = 0);
  // One with a single result.
  Value emit_value(Op op, Type result_type, Values operands, Attributes attributes = {},
                   uint32_t immediate = 0);
  // One whose result type follows from its operands: arithmetic, a comparison or a select.
  Value apply(Op op, Values operands, Attributes attributes = {});
  // The same for two integers, of which the second is a constant.
  Value apply_constant(Op op, Value left, uint64_t right) {
    return apply(op, {left, constant_like(left, right)});
  }

  Value add(Value left, Value right) { return apply(Op::Add, {left, right}); }
  Value sub(Value left, Value right) { return apply(Op::Sub, {left, right}); }
  Value mul(Value left, Value right) { return apply(Op::Mul, {left, right}); }
  Value bit_and(Value left, Value right) { return apply(Op::And, {left, right}); }
  Value bit_or(Value left, Value right) { return apply(Op::Or, {left, right}); }
  Value bit_xor(Value left, Value right) { return apply(Op::Xor, {left, right}); }
  Value bit_not(Value value) { return apply_constant(Op::Xor, value, ~uint64_t{0}); }
  Value select(Value condition, Value if_true, Value if_false) {
    return apply(Op::Select, {condition, if_true, if_false});
  }

  // These three keep the operand's lanes. The last two give the operand back if it has the type already.
  Value convert(Op op, Type to, Value value, Attributes attributes = {});
  Value bitcast(Type to, Value value);
  Value resize(Type to, Value value, bool is_signed = false);

  // One vector of the lanes of a power-of-two number of equal ones.
  Value join(Values parts);

  Value geometry(Op op, uint32_t axis) { return emit_value(op, i32, {}, {}, axis); }
  // The thread's place in its block when x runs fastest, then y.
  Value linear_thread_id();

  Value load(Type type, Value address, Attributes attributes) {
    return emit_value(Op::Load, type, {address}, attributes);
  }
  void store(Value address, Value value, Attributes attributes) {
    emit(Op::Store, {}, {address, value}, attributes);
  }
  Value get(uint32_t variable) {
    return emit_value(Op::GetVariable, function_->variables[variable], {}, {}, variable);
  }
  void set(uint32_t variable, Value value) { emit(Op::SetVariable, {}, {value}, {}, variable); }

  // While a callback runs, the builder appends to the construct's region. Each must end it with a terminator.
  Values block(const std::vector<Type>& result_types, const std::function<void(Label)>& body);
  Values branch(const std::vector<Type>& result_types, Value condition,
                const std::function<void(Label)>& if_true, const std::function<void(Label)>& if_false);
  Values loop(const std::vector<Type>& result_types, Values initial,
              const std::function<void(Label, const Values& parameters)>& body);

  // An `if` whose callbacks give its results. One that has ended its region itself gives none.
  Values if_else(Value condition, const std::function<Values()>& if_true,
                 const std::function<Values()>& if_false);
  // The same, for a condition that nearly always holds.
  Values if_likely(Value condition, const std::function<Values()>& if_true,
                   const std::function<Values()>& if_false);
  void if_then(Value condition, const std::function<void()>& if_true);

  void break_to(Label label, Values results = {}) { emit(Op::Break, {}, std::move(results), {}, label); }
  void continue_at(Label label, Values parameters = {}) {
    emit(Op::Continue, {}, std::move(parameters), {}, label);
  }
  void stop(Op op) { emit(op, {}, {}); }
  bool is_terminated() const {
    return !region_->instructions.empty() && is_terminator(region_->instructions.back().op);
  }

  // Runs `body` with the builder appending to `region`.
  void fill(Region& region, const std::function<void()>& body);

 private:
  Instruction start_construct(Op op, Values operands, size_t region_count);
  Values finish(Instruction instruction, const std::vector<Type>& result_types);

  Function* function_;
  Region* region_;
  uint32_t site_ = 0;
};

// Puts what `emit` appends at the start of the function.
void prepend(Function& function, const std::function<void(Builder&)>& emit);

// Offers each instruction to `expand`, after those nested in it. To replace one, `expand` appends other
// instructions and returns a value for each of its results; to keep it, it returns nothing. What it appends
// is not offered again. Returns whether anything was replaced.
bool rewrite(Function& function, const std::function<std::optional<Values>(Builder&, Instruction&)>& expand);

}  // namespace anywarp::ir

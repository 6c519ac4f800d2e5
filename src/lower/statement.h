#pragma once

#include <initializer_list>

#include "lower/bit_fields.h"
#include "lower/failure.h"
#include "lower/frame.h"
#include "lower/type_set.h"

namespace anywarp::lower {

// One instruction while it is lowered. Its handler takes each modifier and uses each operand that it knows,
// and whatever is left over fails the kernel: nothing is ignored by accident.
// statement.cpp has the modifiers, and operands.cpp the operands.
class Statement {
 public:
  template <typename T>
  using Choices = std::initializer_list<std::pair<std::string_view, T>>;

  Statement(Frame& frame, const ptx::Instruction& instruction);

  Frame& frame() const { return frame_; }
  Kernel& kernel() const { return frame_.kernel(); }
  GraphWriter& writer() const { return writer_; }
  std::string_view opcode() const { return instruction_.opcode; }

  // Whether it has the modifier, which is then taken.
  bool take(std::string_view modifier);
  // Code for those targets flushes f32 denormals unasked, and its `mad` needs no rounding.
  bool is_before_sm20() const;
  bool take_ftz() { return take("ftz") || is_before_sm20(); }
  // Takes the first of them that it has.
  bool take_any(std::initializer_list<std::string_view> modifiers);
  template <typename T>
  std::optional<T> take_choice(Choices<T> choices) {
    for (const auto& [modifier, value] : choices) {
      if (take(modifier)) return value;
    }
    return std::nullopt;
  }
  // Takes the first modifier, in the order of the text, that is accepted. Empty if there is none.
  std::string_view take_first(const std::function<bool(std::string_view)>& accepts);
  // Takes one of two modifiers, and says whether it was the first.
  bool take_either(std::string_view first, std::string_view second);
  void require(std::string_view modifier);
  // Fails for want of a modifier. One that we do not know may be standing in its place.
  [[noreturn]] void missing(std::string_view what) const;

  // The first type that has not been taken, or null.
  const ptx::Type* peek_type() const;
  const ptx::Type& take_type(TypeSet allowed);
  // The first type that was taken.
  const ptx::Type& type() const { return *type_; }
  // 1 if it has no `.v2`, `.v4` or `.v8`.
  unsigned take_vector_length();

  size_t operand_count() const { return instruction_.operands.size() - (instruction_.has_guard ? 1 : 0); }
  const ptx::Operand& operand(size_t index);
  uint64_t constant(size_t index);

  // The guard predicate's value, or none.
  Value read_guard();
  // Makes every later write keep the old value unless the condition holds.
  void guard_writes(Value condition) { write_condition_ = condition; }
  // From now on a register may be wider than its value, as ld, st and cvt allow (PTX manual, 9.4.1).
  void allow_wider_registers() { allows_wider_ = true; }

  Value read(const ptx::Operand& operand, ir::Type type);
  Value read(size_t index, ir::Type type) { return read(operand(index), type); }
  Value read(size_t index) { return read(index, whole_type(type())); }
  // An operand of that width, in whichever type it has, for instructions that only move bits.
  Value read_bits(const ptx::Operand& operand, ir::Type type);
  // A register of any width, a variable's address or a number, plus its offset, as an address in that space.
  Value read_address(const ptx::Operand& operand, ir::Space space);
  // Where `variable+offset` or `variable[subscript]` points.
  Pointer locate(const ptx::Operand& operand);
  // Null unless the operand is such an expression.
  const ptx::Variable* find_memory_variable(const ptx::Operand& operand) const;

  // `is_signed` says how a wider register is filled.
  void write(const ptx::Operand& operand, Value value, bool is_signed = false);
  void write(size_t index, Value value) { write(operand(index), value); }
  void write(Slot slot, Value value);

  // How many elements a brace list or a vector register has; 1 for anything else.
  unsigned element_count(const ptx::Operand& operand) const;
  Values read_elements(const ptx::Operand& operand, unsigned count, ir::Type type);
  void write_elements(const ptx::Operand& operand, const Values& values, bool is_signed = false);

  // The lanes of a source of a packed type; one value for any other type.
  Values read_lanes(size_t index, const ptx::Type& type);
  // Writes operand 0 with `compute` of the sources, lane by lane. All have the instruction's type.
  void map_lanes(unsigned source_count, const std::function<Value(const Values&)>& compute);

  void check_all_used() const;

 private:
  bool is_taken(size_t modifier) const { return (taken_modifiers_ >> modifier & 1) != 0; }
  const ptx::Variable* find_register(const ptx::Operand& operand) const;
  unsigned selected_part(const ptx::Operand& operand, const ptx::Variable& variable) const;
  void check_width(const ptx::Operand& operand, unsigned register_bits, unsigned value_bits) const;
  Value read_register(const ptx::Operand& operand, unsigned part, ir::Type type);
  Value read_symbol(const ptx::Operand& operand, ir::Type type);
  void write_register(const ptx::Operand& operand, unsigned part, Value value, bool is_signed);
  Value add_offset(Value value, const ptx::Operand& operand);

  Frame& frame_;
  GraphWriter& writer_;
  Builder& build_;
  const ptx::Instruction& instruction_;
  const ptx::Type* type_ = nullptr;
  uint64_t taken_modifiers_ = 0;
  size_t used_operands_ = 0;
  Value write_condition_;
  bool allows_wider_ = false;
};

// `.rn`, `.rz`, `.rm` or `.rp`.
std::optional<ir::Rounding> take_rounding(Statement& statement);
// `.cta`, `.cluster`, `.gpu` or `.sys`.
std::optional<ir::Scope> take_scope(Statement& statement);

}  // namespace anywarp::lower

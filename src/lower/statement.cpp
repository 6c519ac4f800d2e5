#include "lower/statement.h"

#include <bit>

namespace anywarp::lower {

Statement::Statement(Frame& frame, const ptx::Instruction& instruction)
    : frame_(frame), writer_(frame.kernel().writer()), build_(writer_.builder()), instruction_(instruction) {
  if (instruction.modifiers.size() >= 64) invalid("it has too many modifiers");
}

std::string_view Statement::take_first(const std::function<bool(std::string_view)>& accepts) {
  for (size_t i = 0; i < instruction_.modifiers.size(); ++i) {
    if (is_taken(i) || !accepts(instruction_.modifiers[i])) continue;
    taken_modifiers_ |= uint64_t{1} << i;
    return instruction_.modifiers[i];
  }
  return {};
}

bool Statement::is_before_sm20() const { return frame().module().target() < 20; }

bool Statement::take(std::string_view modifier) {
  return !take_first([&](std::string_view given) { return given == modifier; }).empty();
}

bool Statement::take_any(std::initializer_list<std::string_view> modifiers) {
  return std::ranges::any_of(modifiers, [&](std::string_view modifier) { return take(modifier); });
}

bool Statement::take_either(std::string_view first, std::string_view second) {
  if (take(first)) return true;
  if (!take(second)) missing(fmt::format(".{} or .{}", first, second));
  return false;
}

void Statement::require(std::string_view modifier) {
  if (!take(modifier)) missing(fmt::format(".{}", modifier));
}

void Statement::missing(std::string_view what) const {
  if (static_cast<size_t>(std::popcount(taken_modifiers_)) == instruction_.modifiers.size()) {
    invalid("expected {}", what);
  }
  unsupported("anywarp knows `{}` only with {}", opcode(), what);
}

const ptx::Type* Statement::peek_type() const {
  for (size_t i = 0; i < instruction_.modifiers.size(); ++i) {
    const int index = is_taken(i) ? -1 : ptx::type_index(instruction_.modifiers[i]);
    if (index >= 0) return &ptx::types[index];
  }
  return nullptr;
}

const ptx::Type& Statement::take_type(TypeSet allowed) {
  const ptx::Type* const next = peek_type();
  if (next == nullptr) missing("a type such as .u32");
  if (!allowed.contains(*next)) unsupported("anywarp does not know this `{}` with .{}", opcode(), next->name);
  take(next->name);
  if (type_ == nullptr) type_ = next;
  return *next;
}

unsigned Statement::take_vector_length() {
  return take_choice<unsigned>({{"v2", 2}, {"v4", 4}, {"v8", 8}}).value_or(1);
}

void Statement::check_all_used() const {
  const size_t modifier = std::countr_one(taken_modifiers_);
  if (modifier < instruction_.modifiers.size()) {
    unsupported("anywarp does not know this `{}` with .{}", opcode(), instruction_.modifiers[modifier]);
  }
  if (used_operands_ < operand_count()) {
    invalid("expected {} operands, but found {}", used_operands_, operand_count());
  }
}

std::optional<ir::Rounding> take_rounding(Statement& statement) {
  using enum ir::Rounding;
  return statement.take_choice<ir::Rounding>({{"rn", Nearest}, {"rz", Zero}, {"rm", Down}, {"rp", Up}});
}

std::optional<ir::Scope> take_scope(Statement& statement) {
  using enum ir::Scope;
  return statement.take_choice<ir::Scope>(
      {{"cta", Block}, {"cluster", Device}, {"gpu", Device}, {"sys", System}});
}

}  // namespace anywarp::lower

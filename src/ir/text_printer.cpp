#include <fmt/core.h>

#include <bit>
#include <unordered_map>

#include "ir/float_format.h"
#include "ir/text.h"
#include "ir/text_syntax.h"

namespace anywarp::ir {
namespace {

std::string constant_text(Type type, uint64_t bits) {
  if (type.scalar == Scalar::I1) return bits != 0 ? "true" : "false";
  if (!type.is_float()) {
    const int64_t number = sign_extend(bits, type.bits());
    return number > -100000 && number < 100000 ? fmt::format("{}", number) : fmt::format("{:#x}", bits);
  }
  const FloatFormat format(type);
  if (type.scalar == Scalar::F16 || !format.is_finite(bits) || format.flush(bits) != bits)
    return fmt::format("{:#x}", bits);
  const std::string text = type.scalar == Scalar::F32
                               ? fmt::format("{}", std::bit_cast<float>(static_cast<uint32_t>(bits)))
                               : fmt::format("{}", std::bit_cast<double>(bits));
  return syntax::spelled_type(text).is_float() ? text : text + ".0";
}

std::string mnemonic(const Instruction& instruction) {
  const Op op = instruction.op;
  const Attributes& attributes = instruction.attributes;
  std::string text(info(op).name);
  const auto add = [&](const auto& names, auto value, bool always = false) {
    const auto index = static_cast<size_t>(value);
    if (always || index != 0) text += fmt::format(".{}", index < names.size() ? names[index] : "?");
  };
  if (form(op) == Form::Geometry) add(syntax::axes, instruction.immediate, true);
  if (op == Op::Trap) add(syntax::trap_causes, instruction.immediate, false);
  add(syntax::atomics, attributes.atomic, op == Op::Atomic);
  add(syntax::spaces, attributes.space, is_memory_access(op));
  add(syntax::orders, attributes.order);
  add(syntax::scopes, attributes.scope);
  add(syntax::roundings, attributes.rounding);
  if (attributes.flush) text += ".flush";
  if (attributes.invariant) text += ".invariant";
  if (attributes.unaligned) text += ".unaligned";
  if (attributes.likely) text += ".likely";
  return text;
}

// Prints invalid functions too, since that is when the text is needed most.
class Printer {
 public:
  explicit Printer(const Function& function, const Instruction* wanted = nullptr)
      : function_(function), wanted_(wanted) {
    text_ = fmt::format("kernel {}{}block({}, {}, {})", function.name, function.name.empty() ? "" : " ",
                        function.block.x, function.block.y, function.block.z);
    if (function.parameter_bytes != 0) text_ += fmt::format(" parameters({})", function.parameter_bytes);
    if (function.shared_bytes != 0) text_ += fmt::format(" shared({})", function.shared_bytes);
    if (function.local_bytes != 0) text_ += fmt::format(" local({})", function.local_bytes);
    if (function.waits_for_blocks) text_ += " waits_for_blocks(1)";
    text_ += " {\n";
    for (size_t i = 0; i < function.variables.size(); ++i)
      text_ += fmt::format("  variable ${}: {}\n", i, to_text(function.variables[i]));
    print(function.body, 0);
    text_ += '\n';
  }

  const std::string& text() const { return text_; }
  const std::string& wanted_line() const { return wanted_line_; }

 private:
  using Numbers = std::unordered_map<uint32_t, size_t>;

  static size_t number(Numbers& numbers, uint32_t id) {
    return numbers.try_emplace(id, numbers.size()).first->second;
  }

  std::string definition(Value value) {
    if (value.id >= function_.value_count()) return "%?";
    return fmt::format("%{}: {}", number(values_, value.id), to_text(function_.type(value)));
  }

  std::string operand(const Instruction& instruction, size_t index) {
    const Value value = instruction.operands[index];
    if (value.id >= function_.value_count()) return "%?";
    if (!function_.is_literal(value)) return fmt::format("%{}", number(values_, value.id));
    const Type type = function_.type(value);
    const std::optional<uint64_t> bits = function_.constant_bits(value);
    const std::string text = bits ? constant_text(type, *bits) : "undefined";
    const Type assumed =
        syntax::implied_type(function_, instruction, index).value_or(syntax::spelled_type(text));
    return assumed == type ? text : fmt::format("{}:{}", text, to_text(type));
  }

  std::string line(const Instruction& instruction) {
    std::string text;
    for (size_t i = 0; i < instruction.results.size(); ++i)
      text += definition(instruction.results[i]) + (i + 1 < instruction.results.size() ? ", " : " = ");
    text += mnemonic(instruction);
    if (is_construct(instruction.op) || is_jump(instruction.op))
      text += fmt::format(" @{}", number(labels_, instruction.immediate));
    if (syntax::names_variable(instruction.op)) text += fmt::format(" ${}", instruction.immediate);

    const bool has_parameters = !instruction.operands.empty() && !instruction.regions.empty() &&
                                instruction.regions[0].parameters.size() == instruction.operands.size();
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      text += i > 0 ? ", " : has_parameters ? " (" : " ";
      if (has_parameters) text += definition(instruction.regions[0].parameters[i]) + " = ";
      text += operand(instruction, i);
    }
    if (has_parameters) text += ')';
    if (syntax::has_stride(instruction.op) && instruction.immediate != 0)
      text += fmt::format(" stride({})", static_cast<int32_t>(instruction.immediate));
    if (&instruction == wanted_) wanted_line_ = text;
    return text;
  }

  static bool only_leaves(const Region& region, Label label) {
    if (region.instructions.size() != 1) return false;
    const Instruction& jump = region.instructions[0];
    return jump.op == Op::Break && jump.immediate == label && jump.operands.empty();
  }

  // Prints a region's instructions and its closing brace.
  void print(const Region& region, size_t depth) {
    for (const Instruction& instruction : region.instructions) {
      text_.append(2 * (depth + 1), ' ');
      text_ += line(instruction);
      for (size_t i = 0; i < instruction.regions.size(); ++i) {
        if (i > 0 && wanted_ == nullptr && only_leaves(instruction.regions[i], instruction.immediate))
          continue;
        text_ += i == 0 ? " {\n" : " else {\n";
        print(instruction.regions[i], depth + 1);
      }
      text_ += '\n';
    }
    text_.append(2 * depth, ' ');
    text_ += '}';
  }

  const Function& function_;
  const Instruction* wanted_;
  std::string text_;
  std::string wanted_line_;
  Numbers values_;
  Numbers labels_;
};

}  // namespace

std::string to_text(Type type) {
  const std::string_view scalar = syntax::scalars[static_cast<size_t>(type.scalar)];
  return type.lanes == 1 ? std::string(scalar) : fmt::format("{}x{}", scalar, unsigned{type.lanes});
}

std::string to_text(const Function& function) { return Printer(function).text(); }

std::string to_text(const Function& function, const Instruction& instruction) {
  return Printer(function, &instruction).wanted_line();
}

}  // namespace anywarp::ir

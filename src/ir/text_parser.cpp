#include <bit>
#include <charconv>
#include <unordered_map>

#include "ir/soft_float.h"
#include "ir/text.h"
#include "ir/text_syntax.h"
#include "support/error.h"

namespace anywarp::ir {
namespace {

// Splits text into words, punctuation and ends of lines. The token after the last is empty.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) { take(); }

  std::string_view peek() const { return next_; }
  bool at_word() const { return !next_.empty() && !separators.contains(next_[0]); }
  bool at_line_end() const { return next_.empty() || next_ == "\n" || next_ == ";"; }

  std::string_view take() {
    const std::string_view taken = next_;
    if (taken == "\n") ++line_;
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r"), rest_.size()));
    if (rest_.starts_with("//")) rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    next_ = rest_.substr(0, std::max<size_t>(rest_.find_first_of(separators), 1));
    rest_.remove_prefix(next_.size());
    return taken;
  }

  bool accept(std::string_view token) { return next_ == token && (take(), true); }
  void expect(std::string_view token) {
    if (!accept(token)) unexpected(fmt::format("`{}`", token));
  }
  std::string_view word(std::string_view what, std::string_view prefix = "") {
    if (!at_word() || !next_.starts_with(prefix)) unexpected(what);
    return take();
  }
  void skip_line_ends() {
    while (!next_.empty() && at_line_end()) take();
  }

  [[noreturn]] void reject(std::string_view problem) const {
    fail(ErrorKind::InvalidValue, "IR line {}: {}", line_, problem);
  }
  [[noreturn]] void unexpected(std::string_view what) const {
    reject(fmt::format("expected {}, found {}", what,
                       at_line_end() ? "the end of the line" : fmt::format("`{}`", next_)));
  }

 private:
  static constexpr std::string_view separators = " \t\r\n;,:=(){}";
  std::string_view rest_;
  std::string_view next_;
  unsigned line_ = 1;
};

template <typename Number, typename... Base>
std::optional<Number> to_number(std::string_view text, Base... base) {
  Number number{};
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number, base...);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

std::optional<uint64_t> float_bits(Type type, std::string_view text) {
  if (type.scalar == Scalar::F32) {
    const std::optional<float> number = to_number<float>(text);
    return number ? std::optional<uint64_t>(std::bit_cast<uint32_t>(*number)) : std::nullopt;
  }
  const std::optional<double> number = to_number<double>(text);
  if (!number) return std::nullopt;
  return SoftFloat(type, Rounding::Nearest).from_float(f64, std::bit_cast<uint64_t>(*number));
}

// Hexadecimal gives the bits, whatever the type.
std::optional<uint64_t> literal_bits(Type type, std::string_view text) {
  const bool is_hexadecimal = text.starts_with("0x");
  if (type.scalar == Scalar::I1 && syntax::spelled_type(text) == i1) return text == "true" ? 1 : 0;
  if (type.is_float() && !is_hexadecimal) return float_bits(type, text);
  if (text.starts_with('-')) {
    const std::optional<int64_t> number = to_number<int64_t>(text);
    return number && sign_extend(*number, type.bits()) == *number ? number : std::nullopt;
  }
  const auto bits = is_hexadecimal ? to_number<uint64_t>(text.substr(2), 16) : to_number<uint64_t>(text);
  return bits && *bits <= low_bits(type.bits()) ? bits : std::nullopt;
}

template <typename Field>
bool look_up(const auto& names, std::string_view name, Field& field) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) field = static_cast<Field>(found - names.begin());
  return found != names.end();
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(text) {}

  Function parse() && {
    header();
    function_.body.instructions = region({.op = Op::Exit});
    tokens_.skip_line_ends();
    if (!tokens_.peek().empty()) tokens_.unexpected("nothing after the kernel");
    return std::move(function_);
  }

 private:
  // A name or a literal, with the type that is written after it.
  struct Term {
    std::string_view text;
    std::optional<Type> type;
  };

  template <typename Meaning>
  using Names = std::unordered_map<std::string_view, Meaning>;

  template <typename Meaning>
  void define(Names<Meaning>& names, std::string_view name, Meaning meaning) {
    if (!names.try_emplace(name, meaning).second) tokens_.reject(fmt::format("{} is defined twice", name));
  }

  template <typename Meaning>
  Meaning find(const Names<Meaning>& names, std::string_view name) const {
    const auto found = names.find(name);
    if (found == names.end()) tokens_.reject(fmt::format("{} is not defined", name));
    return found->second;
  }

  template <typename Number>
  Number number() {
    const std::optional<Number> result = to_number<Number>(tokens_.peek());
    if (!result) tokens_.unexpected("a number");
    tokens_.take();
    return *result;
  }

  void header() {
    tokens_.skip_line_ends();
    tokens_.expect("kernel");
    for (bool is_first = true; tokens_.at_word(); is_first = false) {
      const std::string_view word = tokens_.take();
      if (is_first && tokens_.peek() != "(") {
        function_.name = word;
        continue;
      }
      tokens_.expect("(");
      const auto size = number<uint32_t>();
      if (word == "block") {
        function_.block.x = size;
        if (tokens_.accept(",")) function_.block.y = number<uint32_t>();
        if (tokens_.accept(",")) function_.block.z = number<uint32_t>();
      } else if (word == "parameters") {
        function_.parameter_bytes = size;
      } else if (word == "shared") {
        function_.shared_bytes = size;
      } else if (word == "waits_for_blocks") {
        function_.waits_for_blocks = size != 0;
      } else if (word == "local") {
        function_.local_bytes = size;
      } else {
        tokens_.reject(fmt::format("a kernel has no property `{}`", word));
      }
      tokens_.expect(")");
    }
  }

  Type type() {
    const std::string_view text = tokens_.word("a type");
    const size_t times = text.find('x');
    const auto lanes =
        times == std::string_view::npos ? 1 : to_number<uint8_t>(text.substr(times + 1)).value_or(0);
    Type result;
    if (lanes == 0 || !look_up(syntax::scalars, text.substr(0, times), result.scalar))
      tokens_.reject(fmt::format("`{}` is not a type", text));
    return result.with_lanes(lanes);
  }

  Term term(std::string_view what, std::string_view prefix = "") {
    Term result{tokens_.word(what, prefix)};
    if (tokens_.accept(":")) result.type = type();
    return result;
  }

  Value define_value(const Term& name, std::optional<Type> implied) {
    if (!name.type && !implied) tokens_.reject(fmt::format("{0} needs a type, as in `{0}: i32`", name.text));
    const Value value = function_.new_value(name.type ? *name.type : *implied);
    define(values_, name.text, value);
    return value;
  }

  Value literal(const Term& written, std::optional<Type> implied) {
    const Type literal_type = written.type.value_or(implied.value_or(syntax::spelled_type(written.text)));
    if (written.text == "undefined") return function_.undefined(literal_type);
    const std::optional<uint64_t> bits = literal_bits(literal_type, written.text);
    if (!bits)
      tokens_.reject(fmt::format("`{}` is not a value of type {}", written.text, to_text(literal_type)));
    return function_.constant(literal_type, *bits);
  }

  // Named values come first, since a literal may take its type from a later operand.
  void set_operands(Instruction& instruction, const std::vector<Term>& terms) {
    for (const Term& written : terms) {
      const Value value = written.text.starts_with('%') ? find(values_, written.text) : Value{};
      if (value && written.type && written.type != function_.type(value))
        tokens_.reject(fmt::format("{} has another type", written.text));
      instruction.operands.push_back(value);
    }
    for (size_t i = 0; i < terms.size(); ++i) {
      if (!instruction.operands[i])
        instruction.operands[i] = literal(terms[i], syntax::implied_type(function_, instruction, i));
    }
  }

  void set_attribute(Instruction& instruction, std::string_view name) {
    Attributes& attributes = instruction.attributes;
    bool* const flag = name == "flush"       ? &attributes.flush
                       : name == "invariant" ? &attributes.invariant
                       : name == "unaligned" ? &attributes.unaligned
                       : name == "likely"    ? &attributes.likely
                                             : nullptr;
    if (flag != nullptr) {
      *flag = true;
      return;
    }
    const bool is_known =
        look_up(syntax::roundings, name, attributes.rounding) ||
        look_up(syntax::spaces, name, attributes.space) || look_up(syntax::orders, name, attributes.order) ||
        look_up(syntax::scopes, name, attributes.scope) ||
        look_up(syntax::atomics, name, attributes.atomic) ||
        (instruction.op == Op::Trap && look_up(syntax::trap_causes, name, instruction.immediate)) ||
        (form(instruction.op) == Form::Geometry && look_up(syntax::axes, name, instruction.immediate));
    if (!is_known) tokens_.reject(fmt::format("`{}` is not an attribute", name));
  }

  Instruction mnemonic() {
    std::string_view text = tokens_.word("an operation");
    const std::string_view name = text.substr(0, text.find('.'));
    const OpInfo* const found = std::ranges::find(op_table, name, &OpInfo::name);
    if (found == std::end(op_table)) tokens_.reject(fmt::format("`{}` is not an operation", name));
    Instruction instruction{.op = found->op};
    while (text.contains('.')) {
      text.remove_prefix(text.find('.') + 1);
      set_attribute(instruction, text.substr(0, text.find('.')));
    }
    return instruction;
  }

  std::optional<Type> implied_result(const Instruction& instruction) const {
    const auto operand = [&](size_t index) {
      return index < instruction.operands.size() ? function_.type(instruction.operands[index]) : i32;
    };
    switch (form(instruction.op)) {
      case Form::IntegerCompare:
      case Form::FloatCompare: return i1.with_lanes(operand(0).lanes);
      case Form::Convert:
      case Form::FloatConvert: return std::nullopt;
      case Form::Select:
      case Form::Atomic: return operand(1);
      case Form::Geometry:
      case Form::Shuffle:
      case Form::BarrierSum: return i32;
      case Form::ToGeneric:
      case Form::Clock:
      case Form::Ballot:
      case Form::MaskBits: return i64;
      case Form::ExtractLane:
      case Form::SumLanes: return operand(0).element();
      case Form::PermuteLanes:
      case Form::InsertLane: return operand(0);
      case Form::GetVariable: return function_.variables[instruction.immediate];
      default: return is_lanewise(instruction.op) ? std::optional(operand(0)) : std::nullopt;
    }
  }

  void operands(Instruction& instruction) {
    std::vector<Term> terms;
    if (tokens_.at_word()) {
      do terms.push_back(term("an operand"));
      while (tokens_.accept(","));
    }
    set_operands(instruction, terms);
    if (syntax::has_stride(instruction.op) && tokens_.accept("stride")) {
      tokens_.expect("(");
      instruction.immediate = number<int32_t>();
      tokens_.expect(")");
    }
  }

  Values loop_parameters(Instruction& loop) {
    if (!tokens_.accept("(")) return {};
    std::vector<Term> names;
    std::vector<Term> initial;
    do {
      names.push_back(term("a parameter", "%"));
      tokens_.expect("=");
      initial.push_back(term("an operand"));
      if (!initial.back().type) initial.back().type = names.back().type;
    } while (tokens_.accept(","));
    tokens_.expect(")");
    set_operands(loop, initial);
    Values parameters;
    for (size_t i = 0; i < names.size(); ++i)
      parameters.push_back(define_value(names[i], function_.type(loop.operands[i])));
    return parameters;
  }

  void construct(Instruction& instruction) {
    instruction.immediate = function_.new_label();
    if (tokens_.peek().starts_with('@')) define(labels_, tokens_.take(), instruction.immediate);
    const Instruction leave{.op = Op::Break, .immediate = instruction.immediate};
    Values parameters;
    if (instruction.op == Op::Loop) {
      parameters = loop_parameters(instruction);
    } else {
      operands(instruction);
    }
    instruction.regions.push_back({std::move(parameters), region(leave)});
    if (instruction.op == Op::If)
      instruction.regions.push_back({{}, tokens_.accept("else") ? region(leave) : std::vector{leave}});
  }

  Instruction instruction() {
    std::vector<Term> results;
    if (tokens_.peek().starts_with('%')) {
      do results.push_back(term("a result", "%"));
      while (tokens_.accept(","));
      tokens_.expect("=");
    }
    Instruction parsed = mnemonic();
    if (is_jump(parsed.op)) parsed.immediate = find(labels_, tokens_.word("a label", "@"));
    if (syntax::names_variable(parsed.op))
      parsed.immediate = find(variables_, tokens_.word("a variable", "$"));
    is_construct(parsed.op) ? construct(parsed) : operands(parsed);
    for (const Term& result : results) parsed.results.push_back(define_value(result, implied_result(parsed)));
    return parsed;
  }

  std::vector<Instruction> region(const Instruction& default_terminator) {
    std::vector<Instruction> instructions;
    tokens_.expect("{");
    for (tokens_.skip_line_ends(); !tokens_.accept("}"); tokens_.skip_line_ends()) {
      if (tokens_.peek().empty()) tokens_.unexpected("`}`");
      if (tokens_.accept("variable")) {
        const std::string_view name = tokens_.word("a variable", "$");
        tokens_.expect(":");
        define(variables_, name, function_.new_variable(type()));
      } else {
        instructions.push_back(instruction());
      }
      if (!tokens_.at_line_end() && tokens_.peek() != "}") tokens_.unexpected("the end of the instruction");
    }
    if (instructions.empty() || !is_terminator(instructions.back().op))
      instructions.push_back(default_terminator);
    return instructions;
  }

  Tokens tokens_;
  Function function_;
  Names<Value> values_;
  Names<Label> labels_;
  Names<uint32_t> variables_;
};

}  // namespace

Function from_text(std::string_view text) { return Parser(text).parse(); }

}  // namespace anywarp::ir

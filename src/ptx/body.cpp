// Module::parse_body: statements, operands, and the names that a function declares.

#include <algorithm>
#include <charconv>
#include <deque>
#include <utility>

#include "ptx/declarations.h"
#include "ptx/module.h"
#include "support/error.h"

namespace anywarp::ptx {
namespace {

using Kind = Operand::Kind;

struct Meaning {
  Kind kind;
  uint32_t index;
};

struct Scope {
  Scope* outer = nullptr;
  unsigned depth = 0;
  std::unordered_map<std::string_view, uint32_t> variables;
  std::unordered_map<std::string_view, Declarator> ranges;
  std::unordered_map<std::string_view, Meaning> labels;
};

// The range in this scope that holds the name. The prefix may itself end in digits, so each split is tried.
const Declarator* find_range(const Scope& scope, std::string_view name) {
  constexpr size_t most_digits = 19;
  for (size_t digits = 1; digits < name.size() && digits <= most_digits; ++digits) {
    const size_t split = name.size() - digits;
    if (name[split] < '0' || name[split] > '9') break;
    const auto range = scope.ranges.find(name.substr(0, split));
    if (range == scope.ranges.end() || (name[split] == '0' && digits > 1)) continue;
    uint64_t number = 0;
    std::from_chars(&name[split], &name[split] + digits, number);
    if (number < *range->second.count) return &range->second;
  }
  return nullptr;
}

class BodyParser {
 public:
  BodyParser(const Source& source, const Function& function) : lexer_(source, function.body) {
    scope_ = &scopes_.emplace_back();
    // Most statements are instructions, and most of those write a register of their own.
    const auto statements = static_cast<size_t>(std::ranges::count(function.body.substr(0, 1 << 16), ';'));
    body_.instructions.reserve(statements);
    body_.variables.reserve(statements);
    scope_->variables.reserve(statements);
    for (const Variable& result : function.results) declare({result});
    for (const Variable& parameter : function.parameters) declare({parameter});
  }

  Body parse() && {
    do parse_statement();
    while (scope_->depth > 0);
    // A label may be used before it is defined, so labels are looked up last.
    for (size_t i = 0; i < body_.instructions.size(); ++i) {
      resolve_labels(body_.instructions[i].operands, instruction_scopes_[i]);
    }
    for (size_t i = 0; i < body_.target_lists.size(); ++i) {
      resolve_labels(body_.target_lists[i], target_list_scopes_[i]);
    }
    return std::move(body_);
  }

 private:
  void parse_statement() {
    if (lexer_.at(Token::Kind::Name)) {
      const std::string_view name = lexer_.next();
      if (lexer_.accept(":")) {
        parse_label(name);
      } else {
        parse_instruction(name, name, std::nullopt);
      }
    } else if (lexer_.at("@")) {
      const std::string_view start = lexer_.next();
      Operand guard = parse_guard();
      parse_instruction(start, lexer_.expect(Token::Kind::Name, "an instruction"), std::move(guard));
    } else if (lexer_.accept("{")) {
      lexer_.check_depth(scope_->depth);
      scope_ = &scopes_.emplace_back(scope_, scope_->depth + 1);
    } else if (lexer_.accept("}")) {
      scope_ = scope_->outer;
    } else if (!skip_annotation(lexer_) && !lexer_.accept(";")) {
      parse_declaration();
    }
  }

  void parse_declaration() {
    const Linkage linkage = parse_linkage(lexer_);
    if (lexer_.at(".func")) {
      // Inline assembly declares what it calls. The call finds the function by its name.
      const Function function = parse_function(lexer_, linkage);
      if (function.is_defined()) lexer_.source().reject(function.name, "functions cannot be nested");
      return;
    }
    if (!starts_variables(lexer_)) lexer_.expected("an instruction, a label or a declaration");
    for (Declarator& declarator : parse_variables(lexer_, linkage)) declare(std::move(declarator));
  }

  void declare(Declarator declarator) {
    const std::string_view name = declarator.variable.name;
    if (declarator.count) {
      check_new(name, scope_->ranges.try_emplace(name, std::move(declarator)).second);
    } else {
      check_new(name, scope_->variables.try_emplace(name, body_.variables.size()).second || name == "_");
      body_.variables.push_back(std::move(declarator.variable));
    }
  }

  void check_new(std::string_view name, bool is_new) const {
    if (!is_new) lexer_.source().reject(name, fmt::format("`{}` is declared twice", excerpt(name)));
  }

  void parse_label(std::string_view name) {
    Meaning meaning{Kind::Label, static_cast<uint32_t>(body_.instructions.size())};
    if (lexer_.at(".callprototype")) {
      meaning = {Kind::Prototype, static_cast<uint32_t>(body_.prototypes.size())};
      body_.prototypes.push_back(parse_function(lexer_, Linkage::Internal));
    } else if (lexer_.accept(".branchtargets") || lexer_.accept(".calltargets")) {
      meaning = {Kind::TargetList, static_cast<uint32_t>(body_.target_lists.size())};
      body_.target_lists.push_back(parse_targets());
      target_list_scopes_.push_back(scope_);
    }
    check_new(name, scope_->labels.try_emplace(name, meaning).second);
  }

  std::vector<Operand> parse_targets() {
    std::vector<Operand> targets;
    do {
      Operand target{.kind = Kind::Name, .name = lexer_.expect(Token::Kind::Name, "a target's name")};
      if (!lexer_.accept("<")) {
        targets.push_back(std::move(target));
        continue;
      }
      // `L<3>` stands for L0, L1 and L2, each of which the text must define somewhere.
      const uint64_t count = parse_integer_literal(lexer_);
      numbered_targets_ += std::min<uint64_t>(count, UINT32_MAX);
      if (numbered_targets_ > lexer_.source().text.size()) lexer_.reject("there are too many targets");
      for (target.index = 1; target.index <= count; ++target.index) targets.push_back(target);
      lexer_.expect(">");
    } while (lexer_.accept(","));
    lexer_.expect(";");
    return targets;
  }

  Operand parse_guard() {
    const char prefix = lexer_.accept("!") ? '!' : '\0';
    Operand guard = name_operand(lexer_.expect(Token::Kind::Name, "a predicate"));
    guard.prefix = prefix;
    return guard;
  }

  void parse_instruction(std::string_view start, std::string_view opcode, std::optional<Operand> guard) {
    Instruction instruction{.opcode = opcode, .has_guard = guard.has_value()};
    instruction.modifiers.reserve(4);
    while (lexer_.at(Token::Kind::Dotted)) instruction.modifiers.push_back(lexer_.next().substr(1));
    in_call_ = opcode == "call";
    instruction.operands.reserve(4);
    if (!lexer_.at(";")) {
      do instruction.operands.push_back(parse_pair());
      while (lexer_.accept(","));
    }
    if (!lexer_.at(";")) lexer_.expected("`,` or `;`");
    instruction.text = {start.begin(), lexer_.next().begin()};
    if (guard) instruction.operands.push_back(std::move(*guard));
    body_.instructions.push_back(std::move(instruction));
    instruction_scopes_.push_back(scope_);
  }

  Operand parse_pair() {
    Operand first = parse_operand(0);
    if (!lexer_.accept("|")) return first;
    return {.kind = Kind::Pair, .elements = {std::move(first), parse_operand(0)}};
  }

  Operand parse_operand(unsigned depth) {
    lexer_.check_depth(depth);
    if (lexer_.accept("[")) {
      Operand address = parse_group(Kind::Address, "]", depth);
      lexer_.accept(".unified");
      return address;
    }
    if (lexer_.accept("{")) return parse_group(Kind::Vector, "}", depth);
    // Anywhere else, a bracket opens a constant expression.
    if (in_call_ && depth == 0 && lexer_.accept("(")) {
      return lexer_.accept(")") ? Operand{.kind = Kind::List} : parse_group(Kind::List, ")", depth);
    }
    if (starts_constant(lexer_)) return {.constant = parse_constant(lexer_)};

    const char prefix = lexer_.at("!") || lexer_.at("-") ? lexer_.next().front() : '\0';
    Operand operand = name_operand(lexer_.expect(Token::Kind::Name, "an operand"));
    operand.prefix = prefix;
    if (lexer_.at(Token::Kind::Dotted)) operand.selector = lexer_.next().substr(1);
    if (lexer_.accept("[")) {
      Operand element{.kind = Kind::Element, .elements = {std::move(operand), parse_operand(depth + 1)}};
      lexer_.expect("]");
      return element;
    }
    operand.constant.bits = parse_offset(lexer_);
    return operand;
  }

  Operand parse_group(Kind kind, std::string_view close, unsigned depth) {
    Operand group{.kind = kind};
    do group.elements.push_back(parse_operand(depth + 1));
    while (lexer_.accept(","));
    lexer_.expect(close);
    return group;
  }

  Operand name_operand(std::string_view name) {
    if (name == "_") return {.kind = Kind::Sink, .name = name};
    for (Scope* scope = scope_; scope != nullptr; scope = scope->outer) {
      if (const auto known = scope->variables.find(name); known != scope->variables.end()) {
        return {.kind = Kind::Declared, .index = known->second, .name = name};
      }
      if (const Declarator* const range = find_range(*scope, name)) {
        const auto index = static_cast<uint32_t>(body_.variables.size());
        body_.variables.emplace_back(range->variable).name = name;
        scope->variables.emplace(name, index);
        return {.kind = Kind::Declared, .index = index, .name = name};
      }
    }
    return {.kind = Kind::Name, .name = name};
  }

  void resolve_labels(std::vector<Operand>& operands, const Scope* innermost) {
    for (Operand& operand : operands) {
      if (operand.kind != Kind::Name) continue;
      // The nth name of a range of targets has the index n + 1 until here.
      const std::string numbered =
          operand.index == 0 ? "" : fmt::format("{}{}", operand.name, operand.index - 1);
      const std::string_view name = numbered.empty() ? operand.name : numbered;
      for (const Scope* scope = innermost; scope != nullptr; scope = scope->outer) {
        const auto label = scope->labels.find(name);
        if (label == scope->labels.end()) continue;
        operand.kind = label->second.kind;
        operand.index = label->second.index;
        if (operand.kind == Kind::Label && operand.index < body_.instructions.size()) {
          body_.instructions[operand.index].is_branch_target = true;
        }
        break;
      }
    }
  }

  Lexer lexer_;
  Body body_;
  std::deque<Scope> scopes_;
  Scope* scope_;
  std::vector<const Scope*> instruction_scopes_;
  std::vector<const Scope*> target_list_scopes_;
  uint64_t numbered_targets_ = 0;
  bool in_call_ = false;
};

}  // namespace

Body Module::parse_body(const Function& function) const {
  ANYWARP_ASSERT(function.is_defined());
  if (function.body.size() > most_instructions &&
      std::cmp_greater(std::ranges::count(function.body, ';'), most_instructions)) {
    fail(ErrorKind::Unsupported, "{}: this function has more than {} instructions. Split it up.",
         source_.place(function.name), most_instructions);
  }
  Body body = BodyParser(source_, function).parse();
  for (const Instruction& instruction : body.instructions) {
    if (narrows_doubles_ && std::ranges::count(instruction.modifiers, "f64") != 0)
      source_.reject(instruction.text,
                     "f64 under map_f64_to_f32 is not supported. Rebuild for sm_20 or later");
  }
  return body;
}

}  // namespace anywarp::ptx

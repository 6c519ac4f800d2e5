#include "ptx/module.h"

#include <cctype>
#include <charconv>
#include <cstring>

#include "ptx/declarations.h"
#include "ptx/strength.h"
#include "support/error.h"

namespace anywarp::ptx {
namespace {

// A name may be declared any number of times. Of its definitions, all but one must be weak or common.
template <typename Symbol>
void add_symbol(const Source& source, std::vector<Symbol>& symbols,
                std::unordered_map<std::string_view, size_t>& indices, Symbol symbol) {
  const auto [place, is_new] = indices.try_emplace(symbol.name, symbols.size());
  if (is_new) {
    symbols.push_back(std::move(symbol));
    return;
  }
  Symbol& known = symbols[place->second];
  if (replaces(claim_of(symbol), claim_of(known), source, symbol.name)) known = std::move(symbol);
}

// Whether a statement may start with the directive. As a modifier it follows a letter.
bool may_declare(std::string_view body, std::string_view directive) {
  for (size_t at = body.find(directive.substr(1)); at != std::string_view::npos;
       at = body.find(directive.substr(1), at + 1)) {
    if (at >= 2 && body[at - 1] == '.' && std::isalnum(static_cast<unsigned char>(body[at - 2])) == 0)
      return true;
  }
  return false;
}

}  // namespace

Module::Module(std::string text, std::string origin) : source_{std::move(text), std::move(origin)} {
  source_.text.resize(std::strlen(source_.text.c_str()));
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const size_t start = source_.text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  Lexer lexer(source_, std::string_view(source_.text).substr(start));
  parse_header(lexer);
  while (!lexer.at(Token::Kind::End)) {
    if (lexer.accept(".target")) {
      parse_target(lexer);
    } else if (lexer.accept(".address_size")) {
      if (!lexer.at("32") && !lexer.at("64")) lexer.expected("32 or 64");
      address_bits_ = parse_integer_literal(lexer);
    } else if (lexer.accept(".alias")) {
      parse_alias(lexer);
    } else if (!skip_annotation(lexer) && !lexer.accept(";")) {
      parse_declaration(lexer);
    }
  }
  for (const Function& function : functions_) find_inner_variables(function);
  for (const auto& [alias, name] : aliases_) {
    const Function* const function = find_function(name);
    if (function == nullptr) source_.reject(name, fmt::format("`{}` is not a function", excerpt(name)));
    function_indices_[alias] = function - functions_.data();
  }
}

// Compilers declare them all outside, so hardly any body is parsed for this.
void Module::find_inner_variables(const Function& function) {
  if (!may_declare(function.body, ".global") && !may_declare(function.body, ".const")) return;
  try {
    for (Variable& variable : parse_body(function).variables) {
      if ((variable.space == Space::Global || variable.space == Space::Constant) &&
          variable.linkage != Linkage::Extern)
        inner_variables_.push_back(std::move(variable));
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is for whatever uses the function to fail.
  }
}

const Function* Module::find_function(std::string_view name) const {
  const auto place = function_indices_.find(name);
  return place == function_indices_.end() ? nullptr : &functions_[place->second];
}

const Variable* Module::find_variable(std::string_view name) const {
  const auto place = variable_indices_.find(name);
  return place == variable_indices_.end() ? nullptr : &variables_[place->second];
}

void Module::parse_header(Lexer& lexer) {
  lexer.expect(".version");
  const std::string_view number = lexer.peek().text;
  const size_t dot = number.find('.');
  if (!lexer.at(Token::Kind::Number) || dot == 0 || dot > 2 || number.size() != dot + 2 ||
      number.find_first_not_of("0123456789.") != std::string_view::npos || number.back() == '.') {
    lexer.expected("a version such as 8.0");
  }
  for (const char digit : lexer.next()) {
    if (digit != '.') version_ = version_ * 10 + (digit - '0');
  }
  if (version_ < 23) address_bits_ = 64;  // There was no .address_size; the host's counted.
  lexer.expect(".target");
  parse_target(lexer);
  if (target_ <= 0) lexer.reject("expected .target to name an architecture such as sm_75");
}

void Module::parse_target(Lexer& lexer) {
  do {
    const std::string_view name = lexer.expect(Token::Kind::Name, "a target such as sm_75");
    if (name.starts_with("sm_") || name.starts_with("compute_")) {
      const std::string_view number = name.substr(name.find('_') + 1);
      std::from_chars(number.data(), number.data() + number.size(), target_);
    } else if (name == "map_f64_to_f32") {
      narrows_doubles_ = true;
    } else if (name != "debug" && name != "texmode_unified" && name != "texmode_independent") {
      source_.reject(name, fmt::format("expected a target such as sm_75, but found `{}`", excerpt(name)));
    }
  } while (lexer.accept(","));
}

void Module::parse_alias(Lexer& lexer) {
  const std::string_view alias = lexer.expect(Token::Kind::Name, "the alias's name");
  lexer.expect(",");
  aliases_.emplace_back(alias, lexer.expect(Token::Kind::Name, "a function's name"));
  lexer.expect(";");
}

void Module::parse_declaration(Lexer& lexer) {
  const Linkage linkage = parse_linkage(lexer);
  if (lexer.at(".entry") || lexer.at(".func")) {
    add_symbol(source_, functions_, function_indices_, parse_function(lexer, linkage));
    return;
  }
  if (!starts_variables(lexer)) lexer.expected("a function, a variable or a directive");
  for (auto& [variable, count] : parse_variables(lexer, linkage)) {
    if (count) source_.reject(variable.name, "a range of names must be declared inside a function");
    add_symbol(source_, variables_, variable_indices_, std::move(variable));
  }
}

}  // namespace anywarp::ptx

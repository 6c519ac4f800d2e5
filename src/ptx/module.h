#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/source.h"
#include "ptx/syntax.h"

namespace anywarp::ptx {

// An index of a PTX module. Making one parses the declarations and skips over function bodies.
// It never changes afterwards, so any number of threads may use it.
class Module {
 public:
  // The text ends at its first NUL, if it has one. `origin` names the module in messages.
  // Throws Error(InvalidPtx) if the text is malformed outside function bodies.
  Module(std::string text, std::string origin);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const Source& source() const { return source_; }
  const std::string& text() const { return source_.text; }
  const std::string& origin() const { return source_.origin; }

  int version() const { return version_; }  // 88 for ISA 8.8.
  int target() const { return target_; }    // 75 for sm_75.
  unsigned address_bits() const { return address_bits_; }

  // One entry for each name: its definition if there is one, else its declaration.
  const std::vector<Function>& functions() const { return functions_; }
  const std::vector<Variable>& variables() const { return variables_; }
  // Those in global or constant space that function bodies declare.
  const std::vector<Variable>& inner_variables() const { return inner_variables_; }

  // These give null if there is none. An alias gives the function that it stands for.
  const Function* find_function(std::string_view name) const;
  const Variable* find_variable(std::string_view name) const;

  // Parses the body of a function that this module defines. Throws Error(InvalidPtx).
  Body parse_body(const Function& function) const;

 private:
  void parse_header(Lexer& lexer);
  void parse_target(Lexer& lexer);
  void parse_alias(Lexer& lexer);
  void parse_declaration(Lexer& lexer);
  void find_inner_variables(const Function& function);

  Source source_;
  int version_ = 0;
  int target_ = 0;
  unsigned address_bits_ = 32;
  bool narrows_doubles_ = false;
  std::vector<Function> functions_;
  std::vector<Variable> variables_;
  std::vector<Variable> inner_variables_;
  std::unordered_map<std::string_view, size_t> function_indices_;
  std::unordered_map<std::string_view, size_t> variable_indices_;
  std::vector<std::pair<std::string_view, std::string_view>> aliases_;
};

}  // namespace anywarp::ptx

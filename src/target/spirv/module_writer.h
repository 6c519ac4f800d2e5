#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <spirv/unified1/spirv.hpp11>
#include <string>
#include <string_view>
#include <vector>

namespace anywarp::spirv {

using Id = uint32_t;

// An operand: an id, a literal or one of SPIR-V's enumerations.
struct Word {
  template <typename Number>
  constexpr Word(Number number) : bits(static_cast<uint32_t>(number)) {}
  auto operator<=>(const Word&) const = default;

  uint32_t bits;
};

using Words = std::vector<Word>;

// Words for the length of a call. Unlike Words, a list in braces allocates nothing.
struct Operands : std::span<const Word> {
  Operands() = default;
  Operands(const Words& words) : span(words) {}
  Operands(std::initializer_list<Word> words) : span(words.begin(), words.size()) {}
};

// The binary form of a module with one compute entry point.
class ModuleWriter {
 public:
  Id new_id() { return next_id_++; }

  void require(spv::Capability capability) { capabilities_.insert(capability); }
  void require(spv::Capability capability, std::string_view extension);
  void require(std::string_view extension) { extensions_.insert(extension); }
  void execution_mode(spv::ExecutionMode mode, Operands operands);
  void decorate(Id target, spv::Decoration decoration, Operands operands = {});
  void decorate_first_member(Id structure, spv::Decoration decoration, Operands operands = {});

  // Equal types and constants get one id.
  Id type(spv::Op op, Operands operands = {});
  Id constant(spv::Op op, Id type, Operands operands = {});
  // One that may be decorated, and so is equal to no other.
  Id distinct_type(spv::Op op, Operands operands);
  Id specialization_constant(Id type, uint32_t number, uint32_t default_value);
  Id variable(spv::StorageClass storage, Id type);

  // These append to the function. The last calls an instruction of GLSL.std.450.
  void statement(spv::Op op, Operands operands = {}) { append(code_, op, operands); }
  Id value(spv::Op op, Id type, Operands operands);
  Id extended(uint32_t instruction, Id type, Operands operands);

  // For an operand that is known only later.
  size_t code_size() const { return code_.size(); }
  void patch(size_t position, Id id) { code_[position] = id; }

  std::string finish(std::string_view name);

 private:
  using Section = std::vector<uint32_t>;
  static void append(Section& section, spv::Op op, Operands operands);
  Id& declared(Operands front, Operands back);

  Id next_id_ = 1;
  Id entry_point_ = new_id();
  Id extended_set_ = new_id();
  std::set<spv::Capability> capabilities_;
  std::set<std::string_view> extensions_;
  std::map<Words, Id> declared_;
  Words key_;  // Kept for its storage.
  Words interface_;
  Section modes_, decorations_, declarations_, locals_, code_;
};

}  // namespace anywarp::spirv

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ptx/constant.h"
#include "ptx/type.h"
#include "support/dim3.h"

// The syntax tree. Every string_view points into the module's text, and so also gives a place in it.
namespace anywarp::ptx {

enum class Space : uint8_t { Register, Global, Constant, Shared, Local, Parameter, Texture };

enum class Linkage : uint8_t { Internal, Visible, Weak, Common, Extern };

// Part of an initialiser: `bytes` bytes of the address `symbol + addend`, from its byte `first_byte` up.
struct InitialAddress {
  uint64_t offset = 0;
  std::string_view symbol;
  int64_t addend = 0;
  uint8_t first_byte = 0;
  uint8_t bytes = 8;
};

struct Variable {
  std::string_view name;
  Space space = Space::Register;
  Linkage linkage = Linkage::Internal;
  bool is_managed = false;
  uint8_t vector_length = 1;
  uint32_t alignment = 1;
  const Type* type = nullptr;
  uint64_t size = 0;             // In bytes; 0 for an array of unstated length.
  std::vector<uint8_t> initial;  // The rest is zero.
  std::vector<InitialAddress> initial_addresses;
};

// A kernel or a device function, defined or only declared.
struct Function {
  std::string_view name;
  Linkage linkage = Linkage::Internal;
  bool is_kernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::optional<Dim3> max_block;         // .maxntid
  std::optional<Dim3> required_block;    // .reqntid
  std::optional<Dim3> required_cluster;  // .reqnctapercluster
  std::string_view body;                 // With its braces.

  bool is_defined() const { return !body.empty(); }
};

struct Operand {
  enum class Kind : uint8_t {
    Constant,
    Declared,    // A name that the function declares; `index` is in Body::variables.
    Name,        // Any other: a module's variable, a function, a special register, or a mistake.
    Label,       // `index` is in Body::instructions, or one past their end.
    TargetList,  // The label of .branchtargets or .calltargets; `index` is in Body::target_lists.
    Prototype,   // The label of .callprototype; `index` is in Body::prototypes.
    Sink,        // _
    Vector,      // {a, b}
    List,        // (a, b)
    Address,     // [a+4], or [texture, {x, y}]
    Element,     // array[a+4]: the array, then the subscript
    Pair,        // a|b
  };

  Kind kind = Kind::Constant;
  char prefix = 0;  // '!', '-' or none.
  uint32_t index = 0;
  std::string_view name;
  std::string_view selector;  // The x of %tid.x.
  Constant constant;          // After a name, the offset that is added to it.
  std::vector<Operand> elements;
};

// The element of a vector that a selector names: 0 for .x or .r, up to 3 for .w or .a.
constexpr std::optional<unsigned> selected_element(std::string_view selector) {
  const size_t place = std::string_view("xyzwrgba").find(selector);
  return selector.size() == 1 && place != std::string_view::npos ? std::optional<unsigned>(place % 4)
                                                                 : std::nullopt;
}

// The syntax is the same for every opcode; what an instruction allows is for lowering to say.
struct Instruction {
  std::string_view text;
  std::string_view opcode;
  std::vector<std::string_view> modifiers;  // Types too, in order, without their dots.
  std::vector<Operand> operands;            // The guard, if there is one, comes last.
  bool has_guard = false;
  bool is_branch_target = false;
};

// Of one function, and of a kernel with all that is inlined in it.
inline constexpr uint64_t most_instructions = 4'000'000;

// A function's body, with its scopes flattened and its names resolved.
struct Body {
  // The results, the parameters, then what the body declares. Of `%r<N>`, only the names that are used.
  std::vector<Variable> variables;
  std::vector<Instruction> instructions;
  std::vector<std::vector<Operand>> target_lists;
  std::vector<Function> prototypes;
};

}  // namespace anywarp::ptx

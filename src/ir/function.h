#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/attributes.h"
#include "ir/opcode.h"
#include "ir/small_vector.h"
#include "ir/type.h"
#include "support/dim3.h"

namespace anywarp::ir {

// A result, a loop parameter, a constant or an undefined value. Ids are dense, so side tables are vectors.
struct Value {
  static constexpr uint32_t none = UINT32_MAX;
  uint32_t id = none;

  explicit operator bool() const { return id != none; }
  auto operator<=>(const Value&) const = default;
};

// Most lists are short. Kept inside their instructions, they spare a large kernel most of its cache misses.
using Values = SmallVector<Value>;
using Label = uint32_t;

struct Instruction;

// Instructions run in order, and the last is the only terminator. A value is visible after its definition
// in its own region and in the regions nested there, so whatever leaves a construct is one of its results.
struct Region {
  Values parameters;
  std::vector<Instruction> instructions;
};

struct Instruction {
  Op op = Op::Unreachable;
  Attributes attributes;
  uint32_t immediate = 0;
  Values operands;
  Values results;
  std::vector<Region> regions;

  Value result() const { return results.front(); }

  // The member mask of a warp operation that has one.
  Value members() const {
    const size_t own = op == Op::Shuffle ? 2 : op == Op::Ballot ? 1 : 0;
    return is_warp_operation(op) && operands.size() > own ? operands.back() : Value{};
  }
};

// A kernel with every call inlined: the program of one thread.
class Function {
 public:
  std::string name;
  Region body;
  Dim3 block;                     // The shape that it is launched with.
  uint32_t parameter_bytes = 0;   // The size of the argument buffer.
  uint32_t shared_bytes = 0;      // Static shared memory. The launch's dynamic part starts at this offset.
  uint32_t local_bytes = 0;       // Local memory of each thread.
  bool waits_for_blocks = false;  // Whether it may poll memory that another block has yet to write.
  std::vector<Type> variables;

  Value new_value(Type type);
  Label new_label() { return label_count_++; }
  uint32_t new_variable(Type type);

  // Constants and undefined values belong to no region, and equal ones are the same Value.
  // A vector constant has the same bits in every lane.
  Value constant(Type type, uint64_t bits);
  Value undefined(Type type);

  Type type(Value value) const { return values_[value.id].type; }
  bool is_undefined(Value value) const { return values_[value.id].kind == Kind::Undefined; }
  // Whether it is a constant or undefined.
  bool is_literal(Value value) const { return values_[value.id].kind != Kind::Computed; }
  // A constant's bits, zero-extended.
  std::optional<uint64_t> constant_bits(Value value) const {
    const Entry& entry = values_[value.id];
    return entry.kind == Kind::Constant ? std::optional(entry.bits) : std::nullopt;
  }

  uint32_t value_count() const { return values_.size(); }
  uint32_t label_count() const { return label_count_; }

 private:
  enum class Kind : uint8_t { Computed, Constant, Undefined };
  struct Entry {
    Type type;
    Kind kind;
    uint64_t bits;
  };

  Value literal(Entry entry);

  std::vector<Entry> values_;
  std::map<std::pair<uint32_t, uint64_t>, Value> literals_;
  uint32_t label_count_ = 0;
};

// Calls visit(instruction) on every instruction of a region, const or not, each before those nested in it.
template <typename RegionType, typename Visit>
void walk(RegionType& region, const Visit& visit) {
  for (auto& instruction : region.instructions) {
    visit(instruction);
    for (auto& nested : instruction.regions) walk(nested, visit);
  }
}

// The same for one instruction and those nested in it.
template <typename InstructionType, typename Visit>
void walk_from(InstructionType& instruction, const Visit& visit) {
  visit(instruction);
  for (auto& nested : instruction.regions) walk(nested, visit);
}

// Whether `matches` holds for the instruction or for any nested in it.
template <typename Predicate>
bool contains(const Instruction& instruction, const Predicate& matches) {
  if (matches(instruction)) return true;
  for (const Region& region : instruction.regions) {
    for (const Instruction& nested : region.instructions) {
      if (contains(nested, matches)) return true;
    }
  }
  return false;
}

}  // namespace anywarp::ir

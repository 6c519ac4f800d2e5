#pragma once

#include <set>

#include "ir/function.h"

namespace anywarp::spirv {

// Where a function's 64-bit integers come from. It points into the function, so query it before any change.
//
// An address is traced if it is a sum that starts from an argument, and all else in it is computed from
// arguments and narrow numbers. The host sees those arguments, so it can test them once for the launch.
// Nothing here guesses which operand of a sum is the pointer: the host tests them all.
class AddressOrigins {
 public:
  // Nothing that depends on a suspect is traced; see Variant.
  AddressOrigins(const ir::Function& function, uint64_t suspects);

  bool is_traced(ir::Value address) const { return is_anchored(address) && opaque_[address.id] == none; }
  // The offset of the argument that an address starts from, if only one can be its start.
  std::optional<uint32_t> sole_anchor(ir::Value address) const;

  // Adds the offsets of the arguments that a traced address depends on. Each is reported only once.
  void collect_arguments(ir::Value address, std::set<uint32_t>& offsets);

  // What remains of an address without the terms that together are provably shorter than the window's guard.
  ir::Value base_of(ir::Value address) const;

  // The operands such that adding a number to each adds it to the value. None for the start of a sum.
  ir::Values carriers(ir::Value value) const;

 private:
  // A mark is one of these, or else an argument's offset.
  static constexpr uint32_t none = UINT32_MAX;
  static constexpr uint32_t many = UINT32_MAX - 1;

  bool is_anchored(ir::Value value) const { return anchor_words_[value.id] != none; }
  std::optional<uint32_t> argument_offset(ir::Value value) const;
  bool is_short(ir::Value value) const;
  void record(const ir::Instruction& instruction, std::vector<const ir::Instruction*>& constructs);
  unsigned magnitude(const ir::Instruction& instruction) const;
  ir::Values inputs(ir::Value value) const;
  bool starts_opaque(ir::Value value) const;
  ir::Values anchors(ir::Value value) const;
  void spread(std::vector<uint32_t>& marks, ir::Values (AddressOrigins::*edges)(ir::Value) const) const;

  const ir::Function& function_;
  std::vector<const ir::Instruction*> definitions_;
  std::vector<ir::Values> incoming_;  // Of a construct's result or a loop's parameter.
  std::vector<uint8_t> magnitudes_;   // As a signed number, the value lies within 2 to this power of 0.
  std::vector<uint32_t> anchor_words_;
  std::vector<uint32_t> opaque_;
  std::vector<bool> collected_;
};

}  // namespace anywarp::spirv

#pragma once

#include <set>

#include "ir/builder.h"

namespace anywarp::passes {

// All of an instruction but its values and its regions.
struct Signature {
  ir::Op op = ir::Op::Unreachable;
  ir::Attributes attributes;
  uint32_t immediate = 0;
  std::vector<ir::Type> operands;
  std::vector<ir::Type> results;
  std::vector<size_t> region_sizes;
  std::vector<bool> uniform_results;

  bool operator==(const Signature&) const = default;
};

Signature signature_of(const ir::Function& function, const ir::Instruction& instruction);

// What is known of a function's values.
struct Knowledge {
  std::map<ir::Value, ir::Instruction> formulas;  // The pure instruction that defines one.
  std::set<ir::Value> storable;                   // Those of f32 that may go through local memory.
};

// Copies of one piece of code, which differ only in their values and labels. What they use and do not define
// is known before the first.
using Rounds = std::vector<std::vector<const ir::Instruction*>>;
inline constexpr size_t most_rounds = 32;

struct RolledLoop {
  ir::Region code;           // The loop, and what goes before and after it.
  uint32_t local_bytes = 0;  // What the function needs with it.
  size_t overhead = 0;       // The instructions that it adds to each round.
};

// A loop that does what the rounds do, and defines the wanted ones among their results. It takes the labels
// of the first round. Gives nothing if a shuffle's source differs from round to round.
std::optional<RolledLoop> roll(ir::Function& function, const Knowledge& known, const Rounds& rounds,
                               const ir::Values& wanted);

}  // namespace anywarp::passes

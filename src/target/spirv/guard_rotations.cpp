#include <utility>

#include "target/spirv/passes.h"

namespace anywarp::spirv {

using namespace ir;

void guard_rotations(Function& function) {
  struct Uses {
    Instruction* sum = nullptr;  // Its definition, if it is one.
    uint32_t count = 0;
    bool shifts_left = false;
    bool shifts_right = false;
  };
  std::vector<Uses> values(function.value_count());
  walk(function.body, [&](Instruction& instruction) {
    for (const Value operand : instruction.operands) ++values[operand.id].count;
    if (instruction.op == Op::Add) values[instruction.result().id].sum = &instruction;
    if (instruction.op == Op::Shl) values[instruction.operands[0].id].shifts_left = true;
    if (instruction.op == Op::ShrU) values[instruction.operands[0].id].shifts_right = true;
  });
  for (const Uses& rotated : values) {
    if (rotated.sum == nullptr || !rotated.shifts_left || !rotated.shifts_right) continue;
    Values& outer = rotated.sum->operands;
    const Uses& inner = values[outer[0].id];
    if (function.is_literal(outer[1]) && inner.sum != nullptr && inner.count == 1)
      std::swap(outer[1], inner.sum->operands[1]);
  }
}

}  // namespace anywarp::spirv

#include "target/spirv/passes.h"

namespace anywarp::spirv {

using namespace ir;

void bound_loops(Function& function, const Interface& kernel) {
  constexpr uint32_t most_rounds = 1 << 21;
  Values next_round(function.label_count());
  walk(function.body, [&](Instruction& instruction) {
    if (instruction.op == Op::Continue) instruction.operands.push_back(next_round[instruction.immediate]);
    if (instruction.op != Op::Loop) return;
    Region& body = instruction.regions[0];
    instruction.operands.push_back(function.constant(i32, 0));
    body.parameters.push_back(function.new_value(i32));

    Region start;
    Builder builder(function, start);
    builder.if_then(builder.apply_constant(Op::Equal, body.parameters.back(), most_rounds), [&] {
      report_fault(builder, kernel, Fault::Trap);
      builder.stop(Op::Exit);
    });
    next_round[instruction.immediate] = builder.apply_constant(Op::Add, body.parameters.back(), 1);
    body.instructions.insert(body.instructions.begin(), start.instructions.begin(), start.instructions.end());
  });
}

}  // namespace anywarp::spirv

#include "passes/vector/split_inductions.h"

#include <utility>

#include "ir/builder.h"
#include "passes/uniformity.h"

namespace anywarp::passes {
namespace {

using ir::Op;
using ir::Value;

class Splitter {
 public:
  explicit Splitter(ir::Function& function)
      : function_(function), uniformity_(function, gang_lanes), sums_(function.value_count()) {}

  void run() {
    ir::walk(function_.body, [&](const ir::Instruction& instruction) {
      if (instruction.op != Op::Add && instruction.op != Op::Sub) return;
      const Value left = instruction.operands[0];
      const Value right = instruction.operands[1];
      if (uniformity_.is_uniform(right)) {
        sums_[instruction.result().id] = {instruction.op, left, right};
      } else if (instruction.op == Op::Add && uniformity_.is_uniform(left)) {
        sums_[instruction.result().id] = {Op::Add, right, left};
      }
    });
    ir::rewrite(function_, [&](ir::Builder&, ir::Instruction& instruction) {
      if (instruction.op == Op::Loop) split(instruction);
      return std::nullopt;
    });
  }

 private:
  struct Sum {
    Op op = Op::Add;
    Value rest;
    Value step;  // Uniform.
  };

  void split(ir::Instruction& loop) {
    ir::Region& body = loop.regions[0];
    if (body.instructions.back().op != Op::Continue) return;
    ir::Instruction restart = std::move(body.instructions.back());
    body.instructions.pop_back();
    ir::Builder builder(function_, body);

    for (size_t i = 0; i < body.parameters.size(); ++i) {
      const Value parameter = body.parameters[i];
      std::vector<Sum> steps;
      Value source = restart.operands[i];
      for (; sums_[source.id].rest; source = sums_[source.id].rest) steps.push_back(sums_[source.id]);
      if (source != parameter || uniformity_.is_uniform(parameter)) continue;

      Value offset = body.parameters[i] = function_.new_value(function_.type(parameter));
      const Value initial = std::exchange(loop.operands[i], builder.constant_like(parameter, 0));
      body.instructions.insert(body.instructions.begin(), {Op::Add, {}, 0, {initial, offset}, {parameter}});
      for (const Sum& sum : steps) offset = builder.apply(sum.op, {offset, sum.step});
      restart.operands[i] = offset;
    }
    builder.append(std::move(restart));
  }

  ir::Function& function_;
  Uniformity uniformity_;
  std::vector<Sum> sums_;
};

}  // namespace

void split_inductions(ir::Function& function) { Splitter(function).run(); }

}  // namespace anywarp::passes

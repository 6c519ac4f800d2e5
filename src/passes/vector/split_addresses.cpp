#include "passes/vector/split_addresses.h"

#include "ir/builder.h"
#include "passes/uniformity.h"

namespace anywarp::passes {
namespace {

using ir::Op;
using ir::Value;

// An empty term is zero.
struct Terms {
  Value varying;
  Value uniform;
  uint64_t constant = 0;
};

class Splitter {
 public:
  explicit Splitter(ir::Function& function)
      : function_(function), uniformity_(function, gang_lanes), terms_(function.value_count()) {}

  // The terms of every sum are emitted, and dead code removal keeps those that an address needs.
  void run() {
    ir::rewrite(function_, [&](ir::Builder& builder, ir::Instruction& instruction) {
      if (ir::is_memory_access(instruction.op)) {
        Value& address = instruction.operands[0];
        const Terms terms = terms_of(address);
        if (terms.varying && terms.varying != address) {
          const Value sum = combine(builder, Op::Add, terms.varying, terms.uniform);
          address = builder.apply_constant(Op::Add, sum, terms.constant);
        }
      } else if (ir::form(instruction.op) == ir::Form::IntegerBinary &&
                 !uniformity_.is_uniform(instruction.result())) {
        terms_[instruction.result().id] = split(builder, instruction);
      }
      return std::nullopt;
    });
  }

 private:
  Terms terms_of(Value value) const {
    if (const auto bits = function_.constant_bits(value)) return {.constant = *bits};
    if (uniformity_.is_uniform(value)) return {.uniform = value};
    return terms_[value.id].varying ? terms_[value.id] : Terms{.varying = value};
  }

  static Value combine(ir::Builder& builder, Op op, Value left, Value right) {
    if (!right) return left;
    if (!left && op == Op::Add) return right;
    return builder.apply(op, {left ? left : builder.constant_like(right, 0), right});
  }

  Terms split(ir::Builder& builder, const ir::Instruction& instruction) const {
    const Op op = instruction.op;
    const Terms left = terms_of(instruction.operands[0]);
    const Terms right = terms_of(instruction.operands[1]);
    if (op == Op::Add || op == Op::Sub) {
      return {combine(builder, op, left.varying, right.varying),
              combine(builder, op, left.uniform, right.uniform),
              op == Op::Add ? left.constant + right.constant : left.constant - right.constant};
    }
    if ((op != Op::Mul && op != Op::Shl) || right.varying || right.uniform) return {};
    const auto scale = [&](Value term) {
      return term ? builder.apply_constant(op, term, right.constant) : term;
    };
    const unsigned width = function_.type(instruction.result()).bits();
    return {scale(left.varying), scale(left.uniform),
            op == Op::Mul ? left.constant * right.constant : left.constant << right.constant % width};
  }

  ir::Function& function_;
  Uniformity uniformity_;
  std::vector<Terms> terms_;
};

}  // namespace

void split_addresses(ir::Function& function) { Splitter(function).run(); }

}  // namespace anywarp::passes

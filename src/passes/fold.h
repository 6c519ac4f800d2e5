#pragma once

#include <array>

#include "ir/builder.h"
#include "passes/bounds.h"

namespace anywarp::passes {

// An instruction that gives the same result wherever it runs. Absent operands are empty values.
struct Expression {
  ir::Op op = ir::Op::Unreachable;
  ir::Type type;
  std::array<ir::Value, 3> operands;
  ir::Attributes attributes;
  uint32_t immediate = 0;

  bool operator==(const Expression&) const = default;
};

// Appends expressions through a builder in their simplest form, and reuses those that are still in scope.
class Folder {
 public:
  explicit Folder(ir::Builder& builder);

  // If the expression is appended as it stands, it takes over the result and the storage of `original`, when
  // that is given.
  ir::Value emit(Expression expression, ir::Instruction* original = nullptr);

  // Forgets, on leaving a region, what was appended since entering it.
  size_t enter_scope() const { return scope_.size(); }
  void leave_scope(size_t mark);

  // The value that `value` is the logical negation of, if there is one.
  ir::Value negated(ir::Value value) const;

 private:
  // A link in a bucket's chain. Scopes close in reverse order, so the link to remove is always the first.
  struct Available {
    ir::Value value;
    uint32_t next = 0;  // One more than its place in scope_, or zero at the end.
  };

  uint32_t& bucket_of(const Expression& expression);

  // The rules. Each gives an equal value, or an empty one if it does not apply.
  ir::Value fold(const Expression& expression);
  ir::Value fold_constants(const Expression& expression);
  ir::Value fold_arithmetic(const Expression& expression);
  ir::Value fold_with_constant(ir::Op op, ir::Value left, uint64_t right);
  ir::Value fold_split_sum(ir::Op op, ir::Value sum, uint64_t right);
  ir::Value fold_comparison(const Expression& expression);
  ir::Value fold_select(ir::Value condition, ir::Value if_true, ir::Value if_false);
  ir::Value fold_conversion(ir::Op op, ir::Type type, ir::Value source);
  ir::Value fold_truncation(ir::Type type, ir::Value source);
  ir::Value fold_lanes(const Expression& expression);

  ir::Function& function() const { return builder_.function(); }
  Expression definition(ir::Value value) const {
    return value.id < definitions_.size() ? definitions_[value.id] : Expression{};
  }
  std::optional<uint64_t> bits(ir::Value value) const {
    return value ? function().constant_bits(value) : std::nullopt;
  }
  ir::Value binary(ir::Op op, ir::Value left, ir::Value right) {
    return emit({op, function().type(left), {left, right}});
  }
  ir::Value with_constant(ir::Op op, ir::Value left, uint64_t right) {
    return binary(op, left, builder_.constant_like(left, right));
  }
  using Terms = std::span<const ir::Value>;
  ir::Value split_sum(ir::Value sum, const std::function<ir::Value(Terms low, Terms high, unsigned)>& use);
  ir::Value add_up(Terms terms);
  ir::Value without_low_terms(ir::Value sum, unsigned width);
  void collect_terms(ir::Value sum, unsigned depth, ir::Values& terms) const;

  ir::Builder& builder_;
  BoundsTable bounds_;
  std::vector<Expression> definitions_;
  std::vector<uint32_t> buckets_;
  std::vector<Available> scope_;
  unsigned depth_ = 0;
};

}  // namespace anywarp::passes

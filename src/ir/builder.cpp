#include "ir/builder.h"

#include <bit>
#include <utility>

#include "support/error.h"

namespace anywarp::ir {

std::vector<Type> Builder::types(const Values& values) const {
  std::vector<Type> result;
  result.reserve(values.size());
  for (const Value value : values) result.push_back(type(value));
  return result;
}

Value Builder::float_constant(Type type, double number) {
  switch (type.scalar) {
    case Scalar::F16: return constant(type, std::bit_cast<uint16_t>(static_cast<_Float16>(number)));
    case Scalar::F32: return constant(type, std::bit_cast<uint32_t>(static_cast<float>(number)));
    case Scalar::F64: return constant(type, std::bit_cast<uint64_t>(number));
    default: ANYWARP_UNREACHABLE("a float constant of an integer type");
  }
}

Values Builder::emit(Op op, const std::vector<Type>& result_types, Values operands, Attributes attributes,
                     uint32_t immediate) {
  return finish({op, attributes, immediate, std::move(operands)}, result_types);
}

Value Builder::emit_value(Op op, Type result_type, Values operands, Attributes attributes,
                          uint32_t immediate) {
  const Value result = function_->new_value(result_type);
  append({op, attributes, immediate, std::move(operands), {result}});
  return result;
}

Value Builder::apply(Op op, Values operands, Attributes attributes) {
  Type result_type = type(operands.back());
  if (form(op) == Form::IntegerCompare || form(op) == Form::FloatCompare) result_type.scalar = Scalar::I1;
  return emit_value(op, result_type, std::move(operands), attributes);
}

Value Builder::convert(Op op, Type to, Value value, Attributes attributes) {
  return emit_value(op, to.with_lanes(type(value).lanes), {value}, attributes);
}

Value Builder::bitcast(Type to, Value value) {
  return type(value).scalar == to.scalar ? value : convert(Op::Bitcast, to, value);
}

Value Builder::resize(Type to, Value value, bool is_signed) {
  const unsigned from_bits = type(value).bits();
  if (from_bits == to.bits()) return value;
  return convert(from_bits > to.bits() ? Op::Truncate : is_signed ? Op::ExtendS : Op::ExtendU, to, value);
}

Value Builder::join(Values parts) {
  for (; parts.size() > 1; parts.resize(parts.size() / 2)) {
    const Type whole = type(parts[0]).with_lanes(2 * type(parts[0]).lanes);
    for (size_t i = 0; i < parts.size() / 2; ++i)
      parts[i] = emit_value(Op::JoinLanes, whole, {parts[2 * i], parts[2 * i + 1]});
  }
  return parts[0];
}

Value Builder::linear_thread_id() {
  Value id = geometry(Op::ThreadId, 2);
  for (const uint32_t axis : {1, 0}) {
    const Value scaled = mul(id, geometry(Op::BlockSize, axis));
    id = add(scaled, geometry(Op::ThreadId, axis));
  }
  return id;
}

Values Builder::block(const std::vector<Type>& result_types, const std::function<void(Label)>& body) {
  Instruction construct = start_construct(Op::Block, {}, 1);
  fill(construct.regions[0], [&] { body(construct.immediate); });
  return finish(std::move(construct), result_types);
}

Values Builder::branch(const std::vector<Type>& result_types, Value condition,
                       const std::function<void(Label)>& if_true,
                       const std::function<void(Label)>& if_false) {
  Instruction construct = start_construct(Op::If, {condition}, 2);
  fill(construct.regions[0], [&] { if_true(construct.immediate); });
  fill(construct.regions[1], [&] { if_false(construct.immediate); });
  return finish(std::move(construct), result_types);
}

Values Builder::loop(const std::vector<Type>& result_types, Values initial,
                     const std::function<void(Label, const Values&)>& body) {
  Instruction construct = start_construct(Op::Loop, std::move(initial), 1);
  Region& region = construct.regions[0];
  for (const Value value : construct.operands) region.parameters.push_back(function_->new_value(type(value)));
  fill(region, [&] { body(construct.immediate, region.parameters); });
  return finish(std::move(construct), result_types);
}

Values Builder::if_else(Value condition, const std::function<Values()>& if_true,
                        const std::function<Values()>& if_false) {
  std::vector<Type> result_types;  // `branch` reads them only after both arms have run.
  const auto arm = [&](const std::function<Values()>& body, Label label) {
    Values results = body();
    if (is_terminated()) return;
    result_types = types(results);
    break_to(label, std::move(results));
  };
  return branch(
      result_types, condition, [&](Label label) { arm(if_true, label); },
      [&](Label label) { arm(if_false, label); });
}

Values Builder::if_likely(Value condition, const std::function<Values()>& if_true,
                          const std::function<Values()>& if_false) {
  Values results = if_else(condition, if_true, if_false);
  region_->instructions.back().attributes.likely = true;
  return results;
}

void Builder::if_then(Value condition, const std::function<void()>& if_true) {
  if_else(
      condition,
      [&] {
        if_true();
        return Values{};
      },
      [] { return Values{}; });
}

void Builder::fill(Region& region, const std::function<void()>& body) {
  Region* const outer = std::exchange(region_, &region);
  body();
  region_ = outer;
}

Instruction Builder::start_construct(Op op, Values operands, size_t region_count) {
  return {op, {}, function_->new_label(), std::move(operands), {}, std::vector<Region>(region_count)};
}

Values Builder::finish(Instruction instruction, const std::vector<Type>& result_types) {
  for (const Type result_type : result_types)
    instruction.results.push_back(function_->new_value(result_type));
  if (site_ != 0 && is_memory_access(instruction.op)) instruction.attributes.site = site_;
  append(std::move(instruction));
  return region_->instructions.back().results;
}

void prepend(Function& function, const std::function<void(Builder&)>& emit) {
  Region rest = std::exchange(function.body, {});
  Builder builder(function, function.body);
  emit(builder);
  for (Instruction& instruction : rest.instructions) builder.append(std::move(instruction));
}

bool rewrite(Function& function, const std::function<std::optional<Values>(Builder&, Instruction&)>& expand) {
  Values replacements(function.value_count());
  bool changed = false;
  const auto rewrite_region = [&](const auto& self, Region& region) -> void {
    Builder builder(function, region);
    std::vector<Instruction> old = std::exchange(region.instructions, {});
    // Most passes change few regions, so instructions stay where they are until the first change.
    bool is_untouched = true;
    for (Instruction& instruction : old) {
      for (Value& operand : instruction.operands) {
        if (replacements[operand.id]) operand = replacements[operand.id];
      }
      for (Region& nested : instruction.regions) self(self, nested);
      const std::optional<Values> results = expand(builder, instruction);
      if (is_untouched && !results && region.instructions.empty()) continue;
      if (std::exchange(is_untouched, false)) {
        region.instructions.reserve(region.instructions.size() + old.size());
        region.instructions.insert(region.instructions.begin(), std::move_iterator(old.data()),
                                   std::move_iterator(&instruction));
      }
      if (!results) {
        builder.append(std::move(instruction));
        continue;
      }
      ANYWARP_ASSERT(results->size() == instruction.results.size());
      for (size_t i = 0; i < results->size(); ++i) replacements[instruction.results[i].id] = (*results)[i];
      changed = true;
    }
    if (is_untouched) region.instructions = std::move(old);
  };
  rewrite_region(rewrite_region, function.body);
  return changed;
}

}  // namespace anywarp::ir

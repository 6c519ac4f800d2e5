#include "passes/schedule/demote_variables.h"

#include <map>
#include <utility>

#include "ir/builder.h"
#include "support/bits.h"

namespace anywarp::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr ir::Attributes local{.space = ir::Space::Local};

// Every device moves whole words best.
ir::Type stored_type(ir::Type type) { return type.bits() > 32 ? ir::i64 : ir::i32; }

Value load(ir::Builder& builder, ir::Type type, Value place) {
  const Value stored = builder.load(stored_type(type), place, local);
  if (type == ir::i1) return builder.apply_constant(Op::NotEqual, stored, 0);
  return builder.bitcast(type, builder.resize(ir::integer_type(type.bits()), stored));
}

void store(ir::Builder& builder, Value place, Value value) {
  const ir::Type type = builder.type(value);
  const Value bits = type.is_float() ? builder.bitcast(ir::integer_type(type.bits()), value) : value;
  builder.store(place, builder.resize(stored_type(type), bits), local);
}

}  // namespace

void demote_variables(ir::Function& function, const std::set<uint32_t>& variables) {
  std::map<uint32_t, Value> places;
  for (const uint32_t variable : variables) {
    const uint32_t bytes = stored_type(function.variables[variable]).bytes();
    const uint32_t offset = align_up(function.local_bytes, bytes);
    places[variable] = function.constant(ir::i32, offset);
    function.local_bytes = offset + bytes;
  }

  std::map<uint32_t, Value> at_hand;  // What has been read or written in this run of straight code.
  const ir::Region* region = nullptr;
  ir::rewrite(function, [&](ir::Builder& builder, const ir::Instruction& each) -> std::optional<ir::Values> {
    if (std::exchange(region, &builder.region()) != region || !each.regions.empty()) at_hand.clear();
    if ((each.op != Op::GetVariable && each.op != Op::SetVariable) || !places.contains(each.immediate))
      return std::nullopt;
    Value& value = at_hand[each.immediate];
    if (each.op == Op::SetVariable) {
      store(builder, places[each.immediate], value = each.operands[0]);
      return ir::Values{};
    }
    if (!value) value = load(builder, builder.type(each.result()), places[each.immediate]);
    return ir::Values{value};
  });
}

}  // namespace anywarp::passes

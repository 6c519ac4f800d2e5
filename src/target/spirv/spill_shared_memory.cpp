#include "target/spirv/passes.h"

namespace anywarp::spirv {

using namespace ir;

namespace {

// Where offset 0 of the block's shared memory would lie if the spill area held all of it.
Value spill_base(Builder& builder, const Interface& kernel) {
  // A dispatch that is more than one block deep along an axis spans the grid along those below.
  Value block = builder.geometry(Op::BlockId, 2);
  for (const uint32_t axis : {1, 0}) {
    const Value size = load_header(builder, kernel, i32, offsetof(LaunchHeader, grid) + 4 * axis);
    const Value scaled = builder.mul(block, size);
    block = builder.add(scaled, builder.geometry(Op::BlockId, axis));
  }
  const Value offset =
      builder.mul(block, load_header(builder, kernel, i32, offsetof(LaunchHeader, spill_pitch)));
  const Value area = load_header(builder, kernel, i64, offsetof(LaunchHeader, spill_area));
  return builder.apply_constant(Op::Sub, builder.add(area, builder.resize(i64, offset)), kernel.spill_start);
}

}  // namespace

bool must_spill_all(const Function& function, const Description& device) {
  return !device.features.shared_atomics64 && shared_unit_bytes(function) == 8;
}

void spill_shared_memory(Function& function, const Description& device, Interface& kernel) {
  // To send everything there, offsets are moved up to the least start that the spill area can have.
  const uint32_t lift = must_spill_all(function, device) ? barrier_counter_bytes : 0;
  // No access straddles a multiple of the counter's size, since none is wider and each is aligned.
  kernel.spill_start =
      lift != 0 ? lift : (device.shared_bytes / barrier_counter_bytes - 1) * barrier_counter_bytes;
  kernel.shared_bytes = function.shared_bytes + lift;
  function.shared_bytes = kernel.spill_start;

  Value base;
  prepend(function, [&](Builder& builder) {
    base = builder.apply_constant(Op::Add, spill_base(builder, kernel), lift);
  });
  rewrite(function, [&](Builder& builder, const Instruction& access) -> std::optional<Values> {
    if (!is_memory_access(access.op) || access.attributes.space != Space::Shared) return {};
    const std::vector<Type> types = builder.types(access.results);
    const auto spilled = [&] {
      Values operands = access.operands;
      operands[0] = builder.add(base, builder.resize(i64, operands[0]));
      Attributes attributes = access.attributes;
      attributes.space = Space::Global;
      if (attributes.order <= Order::Relaxed) attributes.scope = Scope::Block;
      return builder.emit(access.op, types, operands, attributes);
    };
    if (lift != 0) return spilled();
    return builder.if_else(
        builder.apply_constant(Op::LessU, access.operands[0], kernel.spill_start),
        [&] { return builder.emit(access.op, types, access.operands, access.attributes); }, spilled);
  });
}

}  // namespace anywarp::spirv

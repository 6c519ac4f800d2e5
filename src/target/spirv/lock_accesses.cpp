#include "support/demangle.h"
#include "support/error.h"
#include "target/spirv/passes.h"

namespace anywarp::spirv {

using namespace ir;

namespace {

// The holder lets go before it leaves the round, so the lanes that it runs in step with can follow.
Values under_lock(Builder& builder, const Interface& kernel, const Instruction& access,
                  const std::function<Values()>& body) {
  const Value lock = counter_address(builder, kernel, offsetof(Counters, lock));
  const auto exchange = [&](uint32_t state, Order order) {
    return builder.emit_value(Op::Atomic, i32, {lock, builder.constant(i32, state)},
                              {.order = order, .scope = Scope::Device, .atomic = AtomicOp::Exchange});
  };
  return builder.loop(builder.types(access.results), {}, [&](Label loop, const Values&) {
    builder.if_then(builder.apply_constant(Op::Equal, exchange(1, Order::Acquire), 0), [&] {
      const Values results = body();
      exchange(0, Order::Release);
      builder.break_to(loop, results);
    });
    builder.continue_at(loop);
  });
}

Values as_it_is(Builder& builder, const Instruction& access) {
  return builder.emit(access.op, builder.types(access.results), access.operands, access.attributes);
}

Type element_of(const Function& function, const Instruction& access) {
  return function.type(access.op == Op::Store ? access.operands[1] : access.result());
}

}  // namespace

bool is_wide_and_ordered(const Function& function, const Instruction& access) {
  if (access.op != Op::Load && access.op != Op::Store) return false;
  if (access.attributes.space != Space::Global || access.attributes.order == Order::Plain) return false;
  const size_t count = access.results.size() + access.operands.size() - 1;
  const Type type = element_of(function, access);
  return type.bytes() >= 4 && count * type.bytes() == 16;
}

void lock_wide_accesses(Function& function, Interface& kernel) {
  kernel.uses_counters |=
      rewrite(function, [&](Builder& builder, const Instruction& access) -> std::optional<Values> {
        if (!is_wide_and_ordered(function, access)) return {};
        return under_lock(builder, kernel, access, [&] { return as_it_is(builder, access); });
      });
}

void lock_64_bit_atomics(Function& function, const Description& device, Interface& kernel) {
  const auto is_long = [&](const Instruction& access) {
    return is_memory_access(access.op) && access.attributes.space == Space::Global &&
           element_of(function, access).bits() == 64 && !is_wide_and_ordered(function, access);
  };
  bool has_atomics = false;
  walk(function.body,
       [&](const Instruction& each) { has_atomics |= each.op == Op::Atomic && is_long(each); });
  if (!has_atomics) return;
  kernel.uses_counters = true;
  rewrite(function, [&](Builder& builder, const Instruction& access) -> std::optional<Values> {
    if (!is_long(access) || (access.op != Op::Atomic && access.attributes.order == Order::Plain)) return {};
    if (access.op != Op::Atomic)
      return under_lock(builder, kernel, access, [&] { return as_it_is(builder, access); });
    if (access.attributes.scope == Scope::System) {
      fail(ErrorKind::Unsupported,
           "kernel {} uses 64-bit atomics at system scope, which {} lacks, and the host would not take our "
           "lock. "
           "Run it with --device cpu.",
           demangle(function.name), device.name);
    }
    return under_lock(builder, kernel, access, [&] {
      const Attributes ordered = {.order = Order::Relaxed, .scope = Scope::Device};
      const Value old = builder.load(element_of(function, access), access.operands[0], ordered);
      builder.store(access.operands[0], atomic_result(builder, access, old), ordered);
      return Values{old};
    });
  });
}

}  // namespace anywarp::spirv

#include <algorithm>

#include "passes/atomics.h"
#include "support/bits.h"
#include "support/settings.h"
#include "target/spirv/passes.h"

namespace anywarp::spirv {

using namespace ir;

namespace {

using Update = std::function<Value(Value old)>;

Value as_integer(Builder& builder, Value value) {
  return builder.bitcast(integer_type(builder.type(value).bits()), value);
}

Value extract_field(Builder& builder, Value word, Value shift, Type type) {
  return builder.bitcast(type,
                         builder.resize(integer_type(type.bits()), builder.apply(Op::ShrU, {word, shift})));
}

Value place_field(Builder& builder, Value field, Value shift) {
  return builder.apply(Op::Shl, {builder.resize(builder.type(shift), as_integer(builder, field)), shift});
}

// The attributes with which to reach a word that other threads may be changing.
Attributes contended(Attributes attributes) {
  if (attributes.space != Space::Global && attributes.space != Space::Shared)
    return {.space = attributes.space};
  if (attributes.invariant) return attributes;
  if (attributes.order != Order::Plain)
    return {.space = attributes.space, .order = attributes.order, .scope = attributes.scope};
  return {.space = attributes.space,
          .order = Order::Relaxed,
          .scope = attributes.space == Space::Shared ? Scope::Block : Scope::Device};
}

// Replaces a word in memory by `update` of it, as one step, and gives the old value.
Value update_word(Builder& builder, Value address, Type type, Attributes attributes, const Update& update) {
  attributes = contended(attributes);
  if (attributes.space != Space::Local)
    return passes::update_by_exchange(builder, attributes, type, address, update);
  const Value old = builder.load(type, address, attributes);
  builder.store(address, update(old), attributes);
  return old;
}

class Legalizer {
 public:
  Legalizer(const Function& function, const Description& device)
      : function_(function),
        device_(device),
        shared_unit_(device.features.shared_layout ? 4 : shared_unit_bytes(function)) {}

  std::optional<Values> legalize(Builder& builder, const Instruction& access) const {
    if (!is_memory_access(access.op)) return {};
    const bool is_store = access.op == Op::Store;
    const Values values =
        is_store ? Values(access.operands.begin() + 1, access.operands.end()) : access.results;
    const Type type = builder.type(values[0]);
    if (access.op == Op::Atomic) return legalize_atomic(builder, access, type);

    const Attributes attributes = access.attributes;
    const unsigned unit = unit_bytes(attributes.space);
    const bool is_whole = type.bytes() >= unit;
    if (is_wide_and_ordered(function_, access)) return {};
    if (values.size() == 1 ? is_whole || has_narrow(attributes, type)
                           : is_whole && attributes.order == Order::Plain)
      return {};

    const Type word =
        integer_type(8 * std::clamp<unsigned>(unit, type.bytes(), type.bytes() * values.size()));
    const size_t fields = word.bytes() / type.bytes();
    Values results;
    for (size_t first = 0; first < values.size(); first += fields) {
      const Value address = builder.apply_constant(Op::Add, access.operands[0], first * type.bytes());
      Value packed = is_store ? builder.constant(word, 0) : load(builder, address, word, attributes);
      for (size_t field = 0; field < fields; ++field) {
        const Value shift = builder.constant(word, field * type.bits());
        if (is_store) {
          packed = builder.bit_or(packed, place_field(builder, values[first + field], shift));
        } else {
          results.push_back(extract_field(builder, packed, shift, type));
        }
      }
      if (is_store) store(builder, address, packed, attributes);
    }
    return results;
  }

 private:
  // The word that holds a narrow value, and the value's place in it.
  struct Place {
    Type type;
    Value address, shift;
  };

  unsigned unit_bytes(Space space) const { return space == Space::Shared ? shared_unit_ : 4; }

  // Vulkan has no narrow atomics, so no ordered narrow access either.
  bool has_narrow(Attributes attributes, Type type) const {
    const Features& has = device_.features;
    const bool is_byte = type.bytes() == 1;
    if (attributes.order != Order::Plain || type.bytes() > 2) return false;
    if (attributes.space == Space::Global) return is_byte ? has.global8 : has.global16;
    return attributes.space == Space::Shared && has.shared_layout && (is_byte ? has.shared8 : has.shared16);
  }

  bool has_atomic(Attributes attributes, Type type) const {
    const Features& has = device_.features;
    if (attributes.space == Space::Local || type.bytes() < unit_bytes(attributes.space)) return false;
    if (!type.is_float())
      return attributes.atomic != AtomicOp::Increment && attributes.atomic != AtomicOp::Decrement;
    if (attributes.atomic != AtomicOp::Add) return true;
    if (settings().exact_math || (type == f64 && !has.float64)) return false;
    if (attributes.space == Space::Global)
      return type == f32 ? has.global_float_add32 : has.global_float_add64;
    return has.shared_layout && (type == f32 ? has.shared_float_add32 : has.shared_float_add64);
  }

  Place locate(Builder& builder, Value address, Space space) const {
    const uint64_t unit = unit_bytes(space);
    const Type type = integer_type(8 * unit);
    const Value byte = builder.apply_constant(Op::And, builder.resize(type, address), unit - 1);
    return {type, builder.apply_constant(Op::And, address, -unit), builder.apply_constant(Op::Shl, byte, 3)};
  }

  Value load(Builder& builder, Value address, Type type, Attributes attributes) const {
    if (type.bytes() >= unit_bytes(attributes.space) || has_narrow(attributes, type))
      return builder.load(type, address, attributes);
    const Place place = locate(builder, address, attributes.space);
    return extract_field(builder, builder.load(place.type, place.address, contended(attributes)), place.shift,
                         type);
  }

  void store(Builder& builder, Value address, Value value, Attributes attributes) const {
    const Type type = builder.type(value);
    if (type.bytes() >= unit_bytes(attributes.space) || has_narrow(attributes, type)) {
      builder.store(address, value, attributes);
    } else {
      update(builder, address, type, attributes, [&](Value) { return value; });
    }
  }

  Value update(Builder& builder, Value address, Type type, Attributes attributes,
               const Update& change) const {
    if (type.bytes() >= unit_bytes(attributes.space))
      return update_word(builder, address, type, attributes, change);
    const Place place = locate(builder, address, attributes.space);
    const Value mask =
        builder.apply(Op::Shl, {builder.constant(place.type, low_bits(type.bits())), place.shift});
    const Value old = update_word(builder, place.address, place.type, attributes, [&](Value word) {
      const Value field =
          place_field(builder, change(extract_field(builder, word, place.shift, type)), place.shift);
      return builder.bit_or(builder.bit_and(word, builder.bit_not(mask)), field);
    });
    return extract_field(builder, old, place.shift, type);
  }

  std::optional<Values> legalize_atomic(Builder& builder, const Instruction& atomic, Type type) const {
    if (has_atomic(atomic.attributes, type)) return {};
    return Values{update(builder, atomic.operands[0], type, atomic.attributes,
                         [&](Value old) { return atomic_result(builder, atomic, old); })};
  }

  const Function& function_;
  const Description& device_;
  unsigned shared_unit_;
};

}  // namespace

Value atomic_result(Builder& builder, const Instruction& atomic, Value old) {
  // passes::expand_math follows, and knows whether the device flushes by itself.
  if (atomic.attributes.atomic == AtomicOp::Add && builder.type(old).is_float())
    return builder.apply(Op::FAdd, {old, atomic.operands[1]}, {.flush = atomic.attributes.flush});
  Values operands;
  for (const Value operand : std::span(atomic.operands).subspan(1))
    operands.push_back(as_integer(builder, operand));
  const Value updated = passes::atomic_update(builder, atomic.attributes, as_integer(builder, old), operands);
  return builder.bitcast(builder.type(old), updated);
}

unsigned shared_unit_bytes(const Function& function) {
  unsigned unit = 4;
  walk(function.body, [&](const Instruction& instruction) {
    if (instruction.op != Op::Atomic || instruction.attributes.space != Space::Shared) return;
    unit = std::max(unit, function.type(instruction.result()).bytes());
  });
  return unit;
}

void legalize_accesses(Function& function, const Description& device) {
  const Legalizer legalizer(function, device);
  rewrite(function, [&](Builder& builder, const Instruction& instruction) {
    return legalizer.legalize(builder, instruction);
  });
}

}  // namespace anywarp::spirv

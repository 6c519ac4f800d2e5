#include <algorithm>
#include <cstdlib>
#include <span>

#include "passes/atomics.h"
#include "passes/run_pass.h"
#include "passes/vector/gang.h"
#include "support/bits.h"

namespace anywarp::passes {
namespace {

using ir::AtomicOp;
using ir::Op;
using ir::Space;
using ir::Value;
using ir::Values;

constexpr int64_t stride_limit = 1 << 24;
constexpr int64_t close_step = 16;

std::span<const Value> stored_by(const ir::Instruction& access) {
  return std::span(access.operands).subspan(1);
}

}  // namespace

void Gang::emit_access(const ir::Instruction& access, Mask mask) {
  const ir::Attributes& attributes = access.attributes;
  const bool has_one_address = uniformity_.is_uniform(access.operands[0]);
  Values results;
  if (access.op == Op::Atomic) {
    const bool combines = has_one_address && attributes.atomic != AtomicOp::CompareExchange &&
                          attributes.atomic != AtomicOp::Exchange;
    results = combines ? Values{update_once(access, mask)} : update_each(access, mask);
  } else if (has_one_address) {
    results = access_once(access, mask);
  } else if (!has_vector_accesses_) {
    results = access_unrolled(access, mask);
  } else if (attributes.order == ir::Order::Plain ||
             (attributes.order == ir::Order::Relaxed && attributes.space == Space::Shared)) {
    results = access_together(access, mask);
  } else {
    results = access_in_turn(access, mask, vector(access.operands[0]));
  }
  for (size_t i = 0; i < results.size(); ++i) define(access.results[i], results[i], mask);
}

Values Gang::for_each_lane(Mask mask, Values carried, const LaneBody& body) {
  const std::vector<ir::Type> types = builder_.types(carried);
  carried.push_back(has_vector_accesses_ ? mask.bits : builder_.resize(ir::i32, mask.bits));
  return builder_.loop(types, carried, [&](ir::Label label, Values parameters) {
    const Value bits = parameters.back();
    parameters.pop_back();
    Values next = body(builder_.resize(ir::i32, builder_.apply(Op::TrailingZeros, {bits})), parameters);
    const Value rest = builder_.bit_and(bits, builder_.apply_constant(Op::Sub, bits, 1));
    builder_.if_then(builder_.apply_constant(Op::Equal, rest, 0), [&] { builder_.break_to(label, next); });
    next.push_back(rest);
    builder_.continue_at(label, next);
  });
}

// Of several stores to one place, the last lane's stays.
Values Gang::access_once(const ir::Instruction& access, Mask mask) {
  const Value zeros = builder_.resize(ir::i32, builder_.apply(Op::LeadingZeros, {mask.bits}));
  return access_one_lane(access, builder_.sub(builder_.constant(ir::i32, 63), zeros),
                         scalar(access.operands[0]));
}

Values Gang::access_one_lane(const ir::Instruction& access, Value index, Value address) {
  Values operands = {address};
  for (const Value operand : stored_by(access)) operands.push_back(lane(operand, index));
  return builder_.emit(access.op, builder_.types(access.results), operands, access.attributes);
}

Values Gang::with_lane(Values vectors, Value index, const Values& values) {
  for (size_t i = 0; i < values.size(); ++i)
    vectors[i] =
        builder_.emit_value(Op::InsertLane, builder_.type(vectors[i]), {vectors[i], index, values[i]});
  return vectors;
}

Value Gang::is_full(Mask mask) {
  return builder_.apply_constant(Op::Equal, builder_.resize(ir::i32, mask.bits), low_bits(width()));
}

// Of the lanes of a value, as many as `count` from the first.
Value Gang::slice(Value old, unsigned first, unsigned count) {
  if (count == width()) return vector(old);
  return builder_.emit_value(Op::SliceLanes, source_.type(old).with_lanes(count),
                             {vector(old), builder_.constant(ir::i32, first)});
}

// As many lanes as the mask has, from the first.
Values Gang::access_lanes(const ir::Instruction& access, Value place, Value lanes, int64_t step,
                          unsigned first) {
  const unsigned count = builder_.type(lanes).lanes;
  Values operands = {place, lanes};
  for (const Value stored : stored_by(access)) operands.push_back(slice(stored, first, count));
  std::vector<ir::Type> types;
  for (const Value result : access.results) types.push_back(source_.type(result).with_lanes(count));
  ir::Attributes attributes = access.attributes;
  attributes.order = {};
  attributes.scope = {};
  return builder_.emit(access.op == Op::Load ? Op::LoadLanes : Op::StoreLanes, types, operands, attributes,
                       static_cast<uint32_t>(step));
}

// For a full mask, and a stride that holds.
Values Gang::access_runs(const ir::Instruction& access, Stride stride) {
  const Value all = builder_.constant(ir::i1.with_lanes(run_of(stride)), 1);
  std::vector<Values> parts(access.results.size());
  for (unsigned first = 0; first < width(); first += run_of(stride)) {
    const Values loaded = access_lanes(access, by_stride(access.operands[0], first), all, stride.step, first);
    for (size_t i = 0; i < loaded.size(); ++i) parts[i].push_back(loaded[i]);
  }
  Values results;
  for (const Values& each : parts) results.push_back(builder_.join(each));
  return results;
}

Values Gang::access_together(const ir::Instruction& access, Mask mask) {
  const Value address = access.operands[0];
  const bool is_load = access.op == Op::Load;
  const ir::Type element = source_.type(is_load ? access.result() : access.operands[1]);
  // The paths for a partial mask make it from its bits, so that a full one needs no vector registers.
  const auto lanes = [&] {
    return builder_.emit_value(Op::BitsMask, builder_.type(mask.lanes), {mask.bits});
  };
  const auto stride = strides_[address];
  const int64_t longest_step = stride && stride->run < std::min(width(), 8U) ? close_step : stride_limit;
  if (!stride || std::abs(stride->step) > longest_step) {
    if (is_load && (access.results.size() == 1 || element.bytes() < 4))
      return access_lanes(access, vector(address), mask.lanes);
    return builder_.if_else(
        is_full(mask), [&] { return access_lanes(access, vector(address), full_mask().lanes); },
        [&] { return access_lanes(access, vector(address), lanes()); });
  }

  const auto scattered = [&] {
    const Value places = rebuild(address);
    return access_lanes(access, places, lanes());
  };
  const auto strided = [&] {
    return builder_.if_likely(
        holds(address), [&] { return access_lanes(access, by_stride(address, 0), lanes(), stride->step); },
        scattered);
  };
  const bool is_one_run = stride->run >= width();
  if (is_one_run && is_load && access.attributes.space != Space::Global) return strided();
  return builder_.if_likely(
      builder_.bit_and(is_full(mask), holds(address)), [&] { return access_runs(access, *stride); },
      [&] {
        const bool is_close =
            stride->step == element.bytes() || (is_load && std::abs(stride->step) <= close_step);
        return is_one_run && is_close ? strided() : scattered();
      });
}

Values Gang::access_in_turn(const ir::Instruction& access, Mask mask, Value addresses) {
  Values initial;
  for (const Value result : access.results) initial.push_back(builder_.function().undefined(type(result)));
  return for_each_lane(mask, initial, [&](Value index, const Values& vectors) {
    const Value address =
        builder_.emit_value(Op::ExtractLane, builder_.type(addresses).element(), {addresses, index});
    return with_lane(vectors, index, access_one_lane(access, index, address));
  });
}

Values Gang::access_unrolled(const ir::Instruction& access, Mask mask) {
  Values vectors;
  Values absent;
  for (const Value result : access.results) {
    vectors.push_back(builder_.function().undefined(type(result)));
    absent.push_back(builder_.function().undefined(source_.type(result)));
  }
  for (unsigned number = 0; number < width(); ++number) {
    const Value index = builder_.constant(ir::i32, number);
    const Values results = builder_.if_else(
        builder_.emit_value(Op::ExtractLane, ir::i1, {mask.lanes, index}),
        [&] { return access_one_lane(access, index, lane(access.operands[0], index)); },
        [&] { return absent; });
    vectors = with_lane(vectors, index, results);
  }
  return vectors;
}

// Sums into adjacent floats go together, since a processor needs an exchange for each otherwise.
Values Gang::update_each(const ir::Instruction& atomic, Mask mask) {
  const Value address = atomic.operands[0];
  const ir::Attributes& attributes = atomic.attributes;
  const auto stride = strides_[address];
  if (!has_vector_accesses_ || !stride || stride->step != 4 || attributes.space != Space::Global ||
      attributes.atomic != AtomicOp::Add || !attributes.flush || source_.type(atomic.result()) != ir::f32 ||
      !is_enabled("vector-atomics")) {
    return access_in_turn(atomic, mask, vector(address));
  }
  const auto together = [&] {
    Values parts;
    for (unsigned first = 0; first < width(); first += run_of(*stride)) {
      const Value terms = slice(atomic.operands[1], first, run_of(*stride));
      parts.push_back(builder_.emit_value(Op::Atomic, builder_.type(terms),
                                          {by_stride(address, first), terms}, attributes));
    }
    return Values{builder_.join(parts)};
  };
  return builder_.if_likely(builder_.bit_and(is_full(mask), holds(address)), together,
                            [&] { return access_in_turn(atomic, mask, rebuild(address)); });
}

// One atomic access does for all the lanes what each would have done in turn.
Value Gang::update_once(const ir::Instruction& atomic, Mask mask) {
  const Value address = scalar(atomic.operands[0]);
  const Value operand = atomic.operands[1];
  const ir::Type element = source_.type(operand);
  // Gives what is in memory after the last lane, and what each lane found there.
  const auto replay = [&](Value old) {
    const Values initial = {old, builder_.function().undefined(type(atomic.result()))};
    return for_each_lane(mask, initial, [&](Value index, Values state) {
      const Value found =
          builder_.emit_value(Op::InsertLane, builder_.type(state[1]), {state[1], index, state[0]});
      return Values{atomic_update(builder_, atomic.attributes, state[0], Values{lane(operand, index)}),
                    found};
    });
  };
  const Value old =
      atomic.attributes.atomic == AtomicOp::Add && !element.is_float()
          ? builder_.emit_value(Op::Atomic, element, {address, sum(operand, mask)}, atomic.attributes)
          : update_by_exchange(builder_, atomic.attributes, element, address,
                               [&](Value expected) { return replay(expected)[0]; });
  return replay(old)[1];
}

}  // namespace anywarp::passes

#pragma once

#include "ir/float_format.h"
#include "lower/instructions/narrow_floats.h"
#include "lower/statement.h"

// What the families that handle floats share.
namespace anywarp::lower {

inline constexpr TypeSet bfloat_types = "bf16 bf16x2";

inline bool holds_floats(const ptx::Type& type) {
  return type.is_float() || type.kind == ptx::Type::Kind::Alternate;
}

// A lane as the IR computes with it, which for a bf16 is as an f32.
inline Value as_number(Builder& build, const ptx::Type& type, Value lane) {
  return is_bfloat(type) ? widen_to_single(build, type, lane) : lane;
}

// The way back, to the nearest. An f32 has over twice a bf16's digits, so a sum or a product may be rounded
// to both.
inline Value as_lane(Builder& build, const ptx::Type& type, Value number) {
  return is_bfloat(type) ? narrow_single(build, type, number) : number;
}

// `.ftz`, which f64 and bf16 do not have.
inline bool take_flush(Statement& statement, const ptx::Type& type) {
  return type.is_float() && type.lane_bits < 64 && statement.take_ftz();
}

inline Value is_nan(Builder& build, Value value) { return build.apply(Op::FUnordered, {value, value}); }

// The NaN that NVIDIA's hardware makes.
inline Value canonical_nan(Builder& build, ir::Type type) {
  return build.constant(type, ir::FloatFormat(type).magnitude_mask());
}

// `.relu`: zero for a negative value.
inline Value rectify(Builder& build, Value value) {
  const Value positive =
      build.bitcast(build.type(value), build.apply_constant(Op::MaxS, as_integer(build, value), 0));
  return build.select(is_nan(build, value), canonical_nan(build, build.type(value)), positive);
}

}  // namespace anywarp::lower

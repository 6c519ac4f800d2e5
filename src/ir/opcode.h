#pragma once

#include <cstdint>
#include <string_view>

namespace anywarp::ir {

enum class Op : uint8_t {
#define OP(name, text, form, meaning) name,
#include "ir/opcodes.def"
#undef OP
};

// The operands and results of an operation, and the attributes that it reads.
enum class Form : uint8_t {
  // Pure, and lane by lane on vectors. I is an integer type but i1, F a float type, T any type.
  IntegerUnary,    // (I) -> I
  IntegerBinary,   // (I, I) -> I
  Logic,           // (I, I) -> I, or (i1, i1) -> i1
  IntegerCompare,  // (I, I) -> i1
  FloatUnary,      // (F) -> F; rounding, flush
  FloatBinary,     // (F, F) -> F; rounding, flush
  FloatTernary,    // (F, F, F) -> F; rounding, flush
  FloatCompare,    // (F, F) -> i1; flush
  Select,          // (i1, T, T) -> T
  Convert,         // (T) -> another T
  FloatConvert,    // (I or F) -> another F; rounding, flush

  // Pure.
  Geometry,      // () -> i32; the immediate is the axis
  ToGeneric,     // (i32) -> i64; space
  Broadcast,     // (T) -> vector
  LaneIds,       // () -> integer vector
  ExtractLane,   // (vector, i32) -> T
  InsertLane,    // (vector, i32, T) -> vector
  PermuteLanes,  // (vector, i32 vector) -> vector
  SliceLanes,    // (vector, i32 constant) -> shorter vector
  JoinLanes,     // (vector, vector) -> vector of twice the length
  MaskBits,      // (mask) -> i64
  BitsMask,      // (i64) -> mask
  SumLanes,      // (integer vector) -> I

  // No value in memory is an i1.
  Load,    // (address) -> T...; space, order, scope, invariant, unaligned
  Store,   // (address, T...); space, order, scope, unaligned
  Atomic,  // (address, T) -> T, or (address, expected, desired) -> T; atomic, space, order, scope, flush
  // The address is a vector, or a scalar to which lane n adds n times the immediate, a signed stride.
  LoadLanes,   // (address, mask) -> vector...; space, invariant, unaligned
  StoreLanes,  // (address, mask, vector...); space, unaligned
  Fence,       // (); order, scope
  Clock,       // () -> i64
  Barrier,     // ()
  BarrierSum,  // (i32) -> i32
  // These act on the threads of a subgroup that run them together. Until a target maps them, a subgroup is a
  // warp of 32. Until passes::schedule, each may have one more operand, PTX's member mask, an i32: it first
  // waits for those lanes to exit, or to reach an operation of the same kind with the same mask.
  Shuffle,      // (i32, i32) -> i32; the lane is less than the subgroup's size
  Ballot,       // (i1) -> i64
  WarpBarrier,  // ()
  GetVariable,  // () -> T; the immediate is the variable
  SetVariable,  // (T); the immediate is the variable

  // Constructs. The immediate is a label, unique in the function.
  Block,  // () -> T...; one region
  If,     // (i1) -> T...; two regions; likely
  Loop,   // (T...) -> T...; one region, with a parameter for each operand

  // Terminators.
  Jump,  // (T...); the immediate is the label of an enclosing construct
  Stop,  // (); the immediate of a trap is its TrapCause
};

struct OpInfo {
  Op op;
  std::string_view name;
  Form form;
  std::string_view meaning;
};

inline constexpr OpInfo op_table[] = {
#define OP(name, text, form, meaning) {Op::name, text, Form::form, meaning},
#include "ir/opcodes.def"
#undef OP
};

constexpr const OpInfo& info(Op op) { return op_table[static_cast<unsigned>(op)]; }
constexpr Form form(Op op) { return info(op).form; }

// A pure operation has one result, no effect and no way to fail, so it may be moved, shared or dropped.
constexpr bool is_pure(Op op) { return form(op) < Form::Load; }
constexpr bool is_lanewise(Op op) { return form(op) < Form::Geometry; }
constexpr bool is_division(Op op) { return op >= Op::DivS && op <= Op::RemU; }
constexpr bool is_memory_access(Op op) { return form(op) >= Form::Load && form(op) <= Form::StoreLanes; }
constexpr bool is_barrier(Op op) { return op == Op::Barrier || op == Op::BarrierSum; }
constexpr bool is_warp_operation(Op op) { return op >= Op::Shuffle && op <= Op::WarpBarrier; }
constexpr bool is_construct(Op op) { return form(op) >= Form::Block && form(op) <= Form::Loop; }
constexpr bool is_jump(Op op) { return form(op) == Form::Jump; }
constexpr bool is_terminator(Op op) { return form(op) >= Form::Jump; }

}  // namespace anywarp::ir

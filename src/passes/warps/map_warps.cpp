#include "passes/warps/map_warps.h"

#include <bit>

#include "ir/builder.h"
#include "passes/rolling/roll_repeats.h"
#include "passes/run_pass.h"
#include "passes/simplify.h"
#include "passes/vector/form_gangs.h"
#include "passes/vector/vectorize.h"
#include "passes/warps/scalarize.h"
#include "passes/warps/share_warp_operations.h"
#include "support/error.h"

namespace anywarp::passes {
namespace {

using ir::Op;
using ir::Value;

void pair_warps(ir::Function& function) {
  const bool has_one_warp = function.block.y == 1;
  form_gangs(function, 2 * ir::warp_size);
  if (has_one_warp) return;
  ir::rewrite(function, [](ir::Builder& builder, ir::Instruction& operation) -> std::optional<ir::Values> {
    if (operation.op != Op::Shuffle && operation.op != Op::Ballot) return std::nullopt;
    const Value first_lane =
        builder.apply_constant(Op::And, builder.geometry(Op::ThreadId, 0), ir::warp_size);
    if (operation.op == Op::Shuffle) {
      operation.operands[1] = builder.bit_or(operation.operands[1], first_lane);
      return std::nullopt;
    }
    const Value both = builder.emit_value(Op::Ballot, ir::i64, operation.operands);
    const Value own = builder.apply(Op::ShrU, {both, builder.resize(ir::i64, first_lane)});
    return ir::Values{builder.resize(ir::i64, builder.resize(ir::i32, own))};
  });
}

void fold_warps(ir::Function& function, unsigned lanes) {
  roll_if_slow(function, RoundValues::InRegisters, ir::warp_size / lanes);
  run_pass("form-gangs", function, [&](ir::Function& code) { form_gangs(code, ir::warp_size / lanes); });
  run_pass("interleave-local-memory", function, interleave_local_memory);
  // This takes the lane out of whatever depends only on the gang, so that more branches leave masks full.
  run_pass("simplify", function, simplify);
  run_pass("vectorize", function, vectorize_for_scalars);
  run_pass("simplify", function, simplify);
  run_pass("scalarize", function, scalarize);
  run_pass("simplify", function, simplify);
  form_gangs(function, lanes);
}

}  // namespace

void map_warps(ir::Function& function, unsigned lanes) {
  ANYWARP_ASSERT(std::has_single_bit(lanes) && lanes <= 2 * ir::warp_size);
  ANYWARP_ASSERT(function.block.x == ir::warp_size && function.block.z == 1);
  if (lanes > ir::warp_size) pair_warps(function);
  if (lanes < ir::warp_size) fold_warps(function, lanes);
  share_warp_operations(function);
}

}  // namespace anywarp::passes

#include "target/llvm/legalize.h"

#include "passes/atomics.h"
#include "passes/barriers.h"
#include "passes/expand_math.h"
#include "passes/rolling/roll_repeats.h"
#include "passes/run_pass.h"
#include "passes/simplify.h"
#include "passes/vector/form_gangs.h"
#include "passes/vector/merge_accesses.h"
#include "passes/vector/split_addresses.h"
#include "passes/vector/split_inductions.h"
#include "passes/vector/vectorize.h"
#include "target/llvm/denormals.h"
#include "target/llvm/fuse_tests.h"
#include "target/llvm/serialize_threads.h"
#include "target/llvm/split_vectors.h"

namespace anywarp::llvm_target {
namespace {

void expand_float_atomics(ir::Function& function) {
  ir::rewrite(function, [](ir::Builder& builder, const ir::Instruction& atomic) -> std::optional<ir::Values> {
    const ir::Attributes attributes = atomic.attributes;
    if (atomic.op != ir::Op::Atomic || attributes.space != ir::Space::Global ||
        attributes.atomic != ir::AtomicOp::Add || !builder.type(atomic.result()).is_float() ||
        builder.type(atomic.result()).is_vector()) {
      return std::nullopt;
    }
    const auto update = [&](ir::Value old) {
      return passes::atomic_update(builder, attributes, old, {&atomic.operands[1], 1});
    };
    return ir::Values{passes::update_by_exchange(builder, attributes, builder.type(atomic.result()),
                                                 atomic.operands[0], update)};
  });
}

}  // namespace

Needs legalize(ir::Function& function, const Vectors& vectors, unsigned lanes) {
  using passes::run_optional_pass;
  using passes::run_pass;
  Needs needs{.waits_for_blocks = function.waits_for_blocks};
  run_optional_pass("zero-denormals", function, [&](ir::Function& code) {
    needs.zero_denormals = vectors.is_x86 && rely_on_zero_denormals(code);
  });
  run_pass("expand-math", function, [](ir::Function& code) { passes::expand_math(code, {}); });
  if (passes::uses_warps(function)) lanes = ir::warp_size;
  if (lanes == 0) lanes = choose_lanes(function, vectors);
  passes::roll_if_slow(function, passes::RoundValues::InArrays);

  run_pass("form-gangs", function, [&](ir::Function& code) { passes::form_gangs(code, lanes); });
  if (lanes > 1) {
    run_pass("interleave-local-memory", function, passes::interleave_local_memory);
    // This takes the lane out of whatever depends only on the gang, such as the warp's index.
    run_pass("simplify", function, passes::simplify);
    run_optional_pass("split-inductions", function, passes::split_inductions);
    run_optional_pass("split-addresses", function, passes::split_addresses);
    run_pass("simplify", function, passes::simplify);
    run_optional_pass("merge-accesses", function, passes::merge_accesses);
    run_pass("simplify", function, passes::simplify);
    run_pass("vectorize", function, passes::vectorize);
  }
  run_pass("expand-float-atomics", function, expand_float_atomics);
  // The segments are planned on what is left once the tests that need no run time are gone.
  run_pass("simplify", function, passes::simplify);
  run_pass("serialize-threads", function, serialize_threads);
  run_pass("simplify", function, passes::simplify);
  run_optional_pass("fuse-tests", function, fuse_tests);
  run_pass("simplify", function, passes::simplify);
  run_optional_pass("split-vectors", function, [&](ir::Function& code) { split_vectors(code, vectors); });
  needs.shared_bytes = function.shared_bytes;
  needs.local_bytes = function.local_bytes;
  return needs;
}

}  // namespace anywarp::llvm_target

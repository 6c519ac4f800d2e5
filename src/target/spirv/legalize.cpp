#include <bit>

#include "passes/barriers.h"
#include "passes/expand_math.h"
#include "passes/run_pass.h"
#include "passes/simplify.h"
#include "passes/warps/map_warps.h"
#include "support/bits.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/settings.h"
#include "target/spirv/passes.h"
#include "target/spirv/spirv.h"

namespace anywarp::spirv {

using namespace ir;

namespace {

bool splits_fma32(const Description& device) {
  return (!device.behaviour.fuses32 || device.behaviour.fuses_slowly32) && !settings().exact_math;
}

// Flushing lets such a device use its one-instruction multiply-add.
bool always_flushes32(const Description& device) { return device.features.flush32 && splits_fma32(device); }

// Vulkan sets the handling of denormals for a whole kernel. Flushing suits code built with -ftz.
bool should_flush32(const Function& function, const Description& device) {
  if (!device.features.flush32) return false;
  if (always_flushes32(device)) return true;
  bool flushes = false;
  bool keeps = false;
  walk(function.body, [&](const Instruction& instruction) {
    const Op op = instruction.op;
    if (op != Op::FAdd && op != Op::FSub && op != Op::FMul && op != Op::Fma) return;
    if (function.type(instruction.result()) == f32) (instruction.attributes.flush ? flushes : keeps) = true;
  });
  return flushes && !keeps && !settings().exact_math;
}

passes::MathSupport math_support(const Description& device, const Interface& kernel) {
  using passes::Denormals;
  const Behaviour& behaviour = device.behaviour;
  const auto denormals = [](bool kept) { return kept ? Denormals::Kept : Denormals::Unreliable; };
  const bool flushes32 = kernel.flushes32 || (behaviour.flushes_denormals32 && !behaviour.keeps_denormals32);
  const bool computes16 = device.has_exact_halves() && device.features.specials16;
  return {
      // The switch gives wrong results, and is for counting what the emulation costs.
      .f32 = {.fuses = behaviour.fuses32 || settings().has_debug("assume-fused-fma"),
              .rounds_division = false,
              .denormals = flushes32 ? Denormals::Flushed : denormals(behaviour.keeps_denormals32),
              .fuses_slowly = behaviour.fuses_slowly32},
      .f64 = {.fuses = behaviour.fuses64,
              .rounds_division = false,
              .denormals = denormals(behaviour.keeps_denormals64)},
      .has_f64 = device.features.float64,
      .has_min_max = behaviour.orders_zeros,
      .has_reciprocals = behaviour.accurate_reciprocals,
      .has_transcendentals = behaviour.accurate_functions,
      .has_f16_sums = computes16 && behaviour.adds16,
      .has_f16_fma = computes16 && behaviour.fuses16,
      .exact = settings().exact_math,
  };
}

void map_warps(Function& function, const Description& device, Interface& kernel) {
  passes::simplify(function);
  if (!passes::uses_warps(function)) return;
  if (!std::has_single_bit(device.subgroup_size) || device.subgroup_size > 2 * warp_size) {
    fail(ErrorKind::Unsupported,
         "kernel {} uses warp operations, and {} has no full subgroups of up to 64 lanes whose shuffles and "
         "ballots work. Update the driver, or run it with --device cpu.",
         demangle(function.name), device.name);
  }
  kernel.subgroup_size = device.subgroup_size;
  passes::map_warps(function, device.subgroup_size);
}

}  // namespace

Interface legalize(Function& function, const Description& device, Variant variant) {
  const auto run = [&](std::string_view name, const std::function<void()>& pass) {
    passes::run_pass(name, function, [&](Function&) { pass(); });
  };
  Interface kernel;
  kernel.flushes32 = should_flush32(function, device);
  kernel.header_offset = align_up(function.parameter_bytes, 8U);
  function.parameter_bytes = kernel.translated_offset() + kernel.header_offset;
  function.local_bytes = align_up(function.local_bytes, 4U);

  // Pointers go first: the accesses that later passes add have device addresses already.
  run("translate-pointers", [&] { translate_pointers(function, device, variant, kernel); });
  run("lower-launch", [&] { lower_launch(function, kernel); });
  run("lower-clocks", [&] { lower_clocks(function, device, kernel); });
  if (device.behaviour.tears_vectors)
    run("lock-wide-accesses", [&] { lock_wide_accesses(function, kernel); });
  if (variant.spills || function.shared_bytes > device.shared_bytes || must_spill_all(function, device))
    run("spill-shared-memory", [&] { spill_shared_memory(function, device, kernel); });
  if (!device.features.global_atomics64)
    run("lock-64-bit-atomics", [&] { lock_64_bit_atomics(function, device, kernel); });

  // Atomic loops hold float sums, and expand_math must see running sums before predication hides them.
  run("legalize-accesses", [&] { legalize_accesses(function, device); });
  run("expand-math", [&] { passes::expand_math(function, math_support(device, kernel)); });
  run("expand-floats", [&] { expand_floats(function, device); });

  // All of the above wants to see one thread's program, and would only have more to do afterwards.
  if (passes::uses_warps(function)) run("map-warps", [&] { map_warps(function, device, kernel); });
  // Only now: to the vectoriser an exit takes lanes out of the mask, and a trap does not.
  run("lower-traps", [&] { lower_traps(function, kernel); });
  run("fit-block", [&] { fit_block(function, device, kernel); });

  // Predication votes with barrier_sum, whose counter is an access that may need legalising in turn.
  run("predicate-exits", [&] { predicate_exits(function); });
  run("lower-barrier-sums", [&] { lower_barrier_sums(function); });
  run("legalize-accesses", [&] { legalize_accesses(function, device); });
  run("simplify", [&] { passes::simplify(function); });

  // No simplification follows these, since it would undo them.
  if (settings().has_debug("bound-loops")) run("bound-loops", [&] { bound_loops(function, kernel); });
  run("place-arguments", [&] { place_arguments(function, device, kernel); });
  run("expand-integers", [&] { expand_integers(function, device); });
  run("reduce-jumps", [&] { reduce_jumps(function, Jumps::Structured); });
  check_nesting(function, device);
  passes::run_optional_pass("guard-rotations", function, guard_rotations);

  if (kernel.spill_start == 0) kernel.shared_bytes = function.shared_bytes;
  return kernel;
}

std::vector<std::string_view> inexactness(const Description& device) {
  const Behaviour& behaviour = device.behaviour;
  const bool has_f64 = device.features.float64;
  std::vector<std::string_view> ways;
  if (settings().exact_math) return ways;
  if (splits_fma32(device)) ways.emplace_back("f32 fma is unfused where it cannot cancel");
  if (has_f64 && !behaviour.fuses64) ways.emplace_back("f64 fma is unfused where it cannot cancel");
  if (!behaviour.keeps_denormals32 || always_flushes32(device))
    ways.emplace_back("f32 denormals are flushed");
  if (has_f64 && !behaviour.keeps_denormals64) ways.emplace_back("f64 denormals are flushed");
  return ways;
}

}  // namespace anywarp::spirv

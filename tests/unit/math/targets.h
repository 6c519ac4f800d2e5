#pragma once

#include "ir/function.h"
#include "passes/expand_math.h"
#include "unit/math/samples.h"

// Runs expansions on the interpreter, made as inexact as a described target.
namespace anywarp::test {

inline constexpr uint32_t block_threads = 64;

// Gives the function's instructions the faults of the target, and checks that the target has each.
void imitate(ir::Function& function, const passes::MathSupport& support);

// The operands for that many blocks, times the environment's MATH_TEST_SCALE.
size_t sample_count(size_t blocks);

struct Target {
  const char* name;
  passes::MathSupport support;
};

inline constexpr passes::FloatSupport flushing{.denormals = passes::Denormals::Flushed};
inline constexpr passes::FloatSupport rough{.rounds_division = false};
inline constexpr passes::FloatSupport unfused{.fuses = false, .rounds_division = false};
inline constexpr passes::FloatSupport poorest{
    .fuses = false, .rounds_division = false, .denormals = passes::Denormals::Flushed};
inline constexpr passes::FloatSupport rough_flushing{.rounds_division = false,
                                                     .denormals = passes::Denormals::Flushed};

inline constexpr Target cpu{"cpu", {}};
inline constexpr Target old_gpu{"unfused", {.f32 = unfused, .f64 = rough}};
inline constexpr Target old_flushing_gpu{"unfused, flushing", {.f32 = poorest, .f64 = rough}};
inline constexpr Target targets[] = {
    cpu,
    old_gpu,
    old_flushing_gpu,
    {"gpu",
     {.f32 = rough_flushing,
      .f64 = rough,
      .has_min_max = true,
      .has_saturate = true,
      .has_reciprocals = true,
      .has_transcendentals = true,
      .has_f16_sums = true,
      .has_f16_fma = true}},
    {"gpu, with denormals", {.f32 = rough, .f64 = rough, .has_f16_sums = true}},
    {"flushing", {.f32 = flushing, .f64 = flushing}},
    {"flushing, exact",
     {.f32 = flushing, .f64 = flushing, .has_reciprocals = true, .has_transcendentals = true, .exact = true}},
    {"poorest, exact", {.f32 = poorest, .f64 = poorest, .exact = true}},
    {"without f64", {.f32 = unfused, .has_f64 = false, .exact = true}},
};

// Whether the target is allowed to lose denormals of this type.
bool may_flush(const passes::MathSupport& support, ir::Type type);

// The kernel takes a pointer to the operands, one to eight bytes for each result, and then `table`.
std::vector<uint64_t> run_on(const ir::Function& function, const std::vector<Operands>& operands,
                             const void* table = nullptr);
std::vector<uint64_t> run_expanded(ir::Function function, const passes::MathSupport& support,
                                   const std::vector<Operands>& operands, const void* table = nullptr);

}  // namespace anywarp::test

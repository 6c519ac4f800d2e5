#pragma once

#include "ir/function.h"

namespace anywarp::passes {

enum class Denormals : uint8_t {
  Kept,
  Flushed,     // Arithmetic and comparisons always take and give them as zeros of the same sign.
  Unreliable,  // Either may happen.
};

struct FloatSupport {
  bool fuses = true;            // `fma` rounds once.
  bool rounds_division = true;  // `fdiv` and `sqrt` are correctly rounded, not just within Vulkan's bounds.
  Denormals denormals = Denormals::Kept;
  bool fuses_slowly = false;  // A product and a sum are several times as fast as `fma`.
};

// What a target's own instructions do. Every target has fadd, fsub, fmul, fdiv, fma, sqrt, fneg, fabs, round,
// the comparisons and the conversions, rounding to nearest, on f32 and f64. It converts between
// f16 and f32. The defaults describe a CPU.
struct MathSupport {
  FloatSupport f32;
  FloatSupport f64;
  // Without it, an f64 is only moved: it is computed with in integers, whatever `f64` says.
  bool has_f64 = true;
  bool has_min_max = false;          // fmin and fmax, with the IR's rules for NaN and zeros.
  bool has_saturate = false;         // saturate, likewise.
  bool has_reciprocals = false;      // div_approx, rcp_approx, sqrt_approx and rsqrt_approx, on f32.
  bool has_transcendentals = false;  // exp2_approx, log2_approx, sin_approx and cos_approx, on f32.
  bool has_f16_sums = false;         // fadd, fsub and fmul on f16, with denormals.
  bool has_f16_fma = false;          // fma on f16, likewise.

  // Whether to emulate the denormals that the target does not keep, and every `fma` that it does not fuse.
  // Otherwise denormals are left to it, and an `fma` that is known not to cancel is a product and a sum
  // unless the target fuses at full speed.
  bool exact = false;
};

// Rewrites floating-point instructions into those that the target has. Afterwards none but `atomic` has
// `flush`, none but `round` has a rounding other than Nearest, and there is no tanh_approx. Results are those
// of ir::evaluate, but that a NaN may be any NaN and an approximation may be any within its bound.
// Needs scalar SSA form, and finds its fast paths only in simplified code. Run simplify afterwards too.
void expand_math(ir::Function& function, const MathSupport& support);

}  // namespace anywarp::passes

#pragma once

#ifdef __x86_64__
#include <pmmintrin.h>
#else
#include <cfenv>
#endif

namespace anywarp {

// While it lives, float and double round to nearest and do not trap, whatever the program has set for this
// thread. On x86, `zero_denormals` takes denormal operands for zero.
class FloatModes {
 public:
  FloatModes(const FloatModes&) = delete;
  FloatModes& operator=(const FloatModes&) = delete;
#ifdef __x86_64__
  explicit FloatModes(bool zero_denormals) {
    _mm_setcsr(_MM_MASK_MASK | (zero_denormals ? _MM_DENORMALS_ZERO_ON : 0));
  }
  ~FloatModes() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#else
  explicit FloatModes(bool /*zero_denormals*/) {
    fegetmode(&saved_);
    fesetmode(FE_DFL_MODE);
  }
  ~FloatModes() { fesetmode(&saved_); }

 private:
  femode_t saved_{};
#endif
};

}  // namespace anywarp

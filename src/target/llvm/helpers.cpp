#include "target/llvm/helpers.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "ir/soft_float.h"
#include "target/llvm/abi.h"

namespace anywarp::llvm_target {
namespace {

using std::bit_cast;

// The product is exact as a double. The sum is rounded to odd there, after which rounding again does no harm
// (Boldo and Melquiond, 2008). Unlike integers, this heeds the mode that takes denormals for zero.
ANYWARP_KERNEL_ABI float fma32(float a, float b, float c) {
  const double product = double{a} * b;
  const double sum = product + c;
  const double kept = sum - product;
  const double lost = (product - (sum - kept)) + (c - kept);
  const auto bits = bit_cast<uint64_t>(sum);
  if (!std::isfinite(sum) || lost == 0 || bits % 2 == 1) return static_cast<float>(sum);
  return static_cast<float>(bit_cast<double>((lost > 0) == (sum > 0) ? bits + 1 : bits - 1));
}

ANYWARP_KERNEL_ABI double fma64(double a, double b, double c) {
  return bit_cast<double>(ir::SoftFloat(ir::f64, ir::Rounding::Nearest)
                              .fma(bit_cast<uint64_t>(a), bit_cast<uint64_t>(b), bit_cast<uint64_t>(c)));
}

// Each value travels in the low bits of a vector register, as a double does.
template <int from, int to>
ANYWARP_KERNEL_ABI double convert(double value) {
  const auto type = [](int bits) { return bits == 16 ? ir::f16 : bits == 32 ? ir::f32 : ir::f64; };
  const uint64_t bits = bit_cast<uint64_t>(value) & (UINT64_MAX >> (64 - from));
  return bit_cast<double>(ir::SoftFloat(type(to), ir::Rounding::Nearest).from_float(type(from), bits));
}

template <auto function, typename Result, typename... Parameters>
ANYWARP_KERNEL_ABI Result call(Parameters... arguments) {
  return function(arguments...);
}

Helper helper(const char* name, auto* function) { return {name, reinterpret_cast<void*>(function)}; }

}  // namespace

std::span<const Helper> helpers() {
  // Kernels run in the mode that rounds to even.
  static const std::array all = {
      helper("fmaf", fma32),
      helper("fma", fma64),
      helper("__extendhfsf2", convert<16, 32>),
      helper("__extendhfdf2", convert<16, 64>),
      helper("__truncsfhf2", convert<32, 16>),
      helper("__truncdfhf2", convert<64, 16>),
      helper("floorf", call<floorf, float, float>),
      helper("ceilf", call<ceilf, float, float>),
      helper("truncf", call<truncf, float, float>),
      helper("roundevenf", call<nearbyintf, float, float>),
      helper("floor", call<static_cast<double (*)(double)>(floor), double, double>),
      helper("ceil", call<static_cast<double (*)(double)>(ceil), double, double>),
      helper("trunc", call<static_cast<double (*)(double)>(trunc), double, double>),
      helper("roundeven", call<static_cast<double (*)(double)>(nearbyint), double, double>),
      helper("memcpy", call<memcpy, void*, void*, const void*, size_t>),
      helper("memset", call<memset, void*, void*, int, size_t>),
  };
  return all;
}

}  // namespace anywarp::llvm_target

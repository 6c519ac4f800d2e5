// Compares ir::evaluate, which computes in integers, with the host's floating-point unit.

#include "ir/evaluate.h"

#include <gtest/gtest.h>

#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>

#include "unit/math/samples.h"

namespace anywarp::ir {
namespace {

using test::Operands;

template <typename Number>
Number from_bits(uint64_t bits) {
  Number number{};
  std::memcpy(&number, &bits, sizeof number);
  return number;
}

template <typename Number>
uint64_t to_bits(Number number) {
  uint64_t bits = 0;
  std::memcpy(&bits, &number, sizeof number);
  return bits;
}

// In every rounding mode. `evaluate` runs under another, which must not matter.
template <typename Number, typename Reference>
void compare_with_host(Op op, Type result_type, Type type, Reference reference) {
  constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  for (const Operands& operands : test::samples(type, 5000)) {
    for (size_t mode = 0; mode < std::size(modes); ++mode) {
      std::fesetround(modes[mode]);
      // Volatile, so that the compiler computes under this mode.
      const volatile Number a = from_bits<Number>(operands[0]);
      const volatile uint64_t expected =
          to_bits(reference(a, from_bits<Number>(operands[1]), from_bits<Number>(operands[2])));
      std::fesetround(modes[3 - mode]);
      const uint64_t actual =
          evaluate(op, {.rounding = test::all_roundings[mode]}, result_type, type, operands);
      std::fesetround(FE_TONEAREST);
      if (test::is_same_result(result_type, actual, expected)) continue;
      FAIL() << info(op).name << " in mode " << mode << std::hex << " of " << operands[0] << ", "
             << operands[1] << ", " << operands[2] << " gives " << actual << ", not " << expected;
    }
  }
}

template <typename T>
void compare_operations(Type type) {
  compare_with_host<T>(Op::FAdd, type, type, [](T a, T b, T) { return a + b; });
  compare_with_host<T>(Op::FSub, type, type, [](T a, T b, T) { return a - b; });
  compare_with_host<T>(Op::FMul, type, type, [](T a, T b, T) { return a * b; });
  compare_with_host<T>(Op::FDiv, type, type, [](T a, T b, T) { return a / b; });
  compare_with_host<T>(Op::Fma, type, type, [](T a, T b, T c) { return std::fma(a, b, c); });
  compare_with_host<T>(Op::Sqrt, type, type, [](T a, T, T) { return std::sqrt(a); });
  compare_with_host<T>(Op::Round, type, type, [](T a, T, T) { return std::nearbyint(a); });
  compare_with_host<T>(Op::Saturate, type, type, [](T a, T, T) { return a > 0 ? std::min<T>(a, 1) : T{0}; });
  compare_with_host<T>(Op::FEqual, i1, type, [](T a, T b, T) { return a == b; });
  compare_with_host<T>(Op::FLess, i1, type, [](T a, T b, T) { return a < b; });
  compare_with_host<T>(Op::FLessEqual, i1, type, [](T a, T b, T) { return a <= b; });
  compare_with_host<T>(Op::FUnordered, i1, type, [](T a, T b, T) { return std::isunordered(a, b); });
  compare_with_host<T>(Op::FConvert, f16, type, [](T a, T, T) { return static_cast<_Float16>(a); });
  compare_with_host<_Float16>(Op::FConvert, type, f16, [](_Float16 a, auto...) { return static_cast<T>(a); });
  compare_with_host<int32_t>(Op::SToFloat, type, i32, [](int32_t a, auto...) { return static_cast<T>(a); });
  compare_with_host<int64_t>(Op::SToFloat, type, i64, [](int64_t a, auto...) { return static_cast<T>(a); });
  compare_with_host<uint64_t>(Op::UToFloat, type, i64,
                              [](uint64_t a, auto...) { return static_cast<T>(static_cast<__float128>(a)); });
}

TEST(Evaluate, F32AgreesWithTheHost) { compare_operations<float>(f32); }

TEST(Evaluate, F64AgreesWithTheHost) {
  compare_operations<double>(f64);
  compare_with_host<double>(Op::FConvert, f32, f64, [](double a, auto...) { return static_cast<float>(a); });
  compare_with_host<float>(Op::FConvert, f64, f32, [](float a, auto...) { return static_cast<double>(a); });
}

// Sums and products of f16 are exact in 113 digits.
TEST(Evaluate, F16AgreesWithQuadruplePrecision) {
  using Wide = __float128;
  compare_with_host<_Float16>(Op::FAdd, f16, f16,
                              [](Wide a, Wide b, Wide) { return static_cast<_Float16>(a + b); });
  compare_with_host<_Float16>(Op::FMul, f16, f16,
                              [](Wide a, Wide b, Wide) { return static_cast<_Float16>(a * b); });
  compare_with_host<_Float16>(Op::Fma, f16, f16,
                              [](Wide a, Wide b, Wide c) { return static_cast<_Float16>(a * b + c); });
}

TEST(Evaluate, FollowsPtxWhereTheHostHasOtherRules) {
  struct Case {
    Op op;
    Type result_type, type;
    Operands operands;
    uint64_t expected;
    bool flush = false;
  };
  constexpr uint64_t nan = 0xffc00001, minus_zero = 0x80000000, one = 0x3f800000, half = 0x3f000000;
  for (const Case& each : std::initializer_list<Case>{
           {Op::FAdd, f32, f32, {nan, one}, 0x7fffffff},
           {Op::FAdd, f64, f64, {0, 0x7ff0000000000123}, 0x7ff8000000000123},
           {Op::FConvert, f16, f32, {nan}, 0x7fff},
           {Op::FMin, f32, f32, {nan, one}, one},
           {Op::FMax, f32, f32, {half, nan}, half},
           {Op::FMax, f32, f32, {half, one}, one},
           {Op::FMin, f32, f32, {half | minus_zero, one | minus_zero}, one | minus_zero},
           {Op::FMin, f32, f32, {0, minus_zero}, minus_zero},
           {Op::FMax, f32, f32, {minus_zero, 0}, 0},
           {Op::FMul, f32, f32, {0x80800000, half}, minus_zero, true},
           {Op::FAdd, f32, f32, {0x00800000, 1}, 0x00800000, true},
           {Op::FEqual, i1, f32, {1, 2}, 1, true},
           {Op::FConvert, f64, f32, {1}, 0, true},
           {Op::FConvert, f16, f32, {0x33800000}, 1, true},
           {Op::FloatToS, i16, f32, {0xc0300000}, 0xfffe},
           {Op::FloatToU, i64, f32, {0x5f000000}, uint64_t{1} << 63},
           {Op::Exp2Approx, f32, f32, {0xc3150000}, 1},
           {Op::Sub, i8, i8, {1, 2}, 0xff},
           {Op::DotBytes, i32, i32, {0x80ff0203, 0x807f05fe}, 16384 - 127 + 10 - 6},
           {Op::MulHighS, i32, i32, {0xffffffff, 2}, 0xffffffff},
           {Op::MulHighU, i64, i64, {UINT64_MAX, 2}, 1},
           {Op::DivS, i16, i16, {0xfff9, 2}, 0xfffd},
           {Op::RemS, i16, i16, {0xfff9, 2}, 0xffff},
           {Op::MinS, i8, i8, {0x80, 1}, 0x80},
           {Op::MaxU, i8, i8, {0x80, 1}, 0x80},
           {Op::Shl, i32, i32, {1, 33}, 2},
           {Op::ShrS, i16, i16, {0x8000, 15}, 0xffff},
           {Op::LeadingZeros, i16, i16, {0}, 16},
           {Op::TrailingZeros, i32, i32, {0}, 32},
           {Op::ReverseBits, i8, i8, {3}, 0xc0},
           {Op::LessS, i1, i32, {minus_zero, 0}, 1},
           {Op::ExtendS, i32, i1, {1}, 0xffffffff}}) {
    EXPECT_EQ(evaluate(each.op, {.flush = each.flush}, each.result_type, each.type, each.operands),
              each.expected)
        << info(each.op).name << std::hex << " of " << each.operands[0];
  }
}

TEST(Evaluate, AtomicCountersWrapAtTheirOperand) {
  EXPECT_EQ(evaluate_atomic({.atomic = AtomicOp::Increment}, i32, 4, 5, 0), 5);
  EXPECT_EQ(evaluate_atomic({.atomic = AtomicOp::Increment}, i32, 5, 5, 0), 0);
  EXPECT_EQ(evaluate_atomic({.atomic = AtomicOp::Decrement}, i32, 0, 5, 0), 5);
  EXPECT_EQ(evaluate_atomic({.atomic = AtomicOp::Decrement}, i32, 9, 5, 0), 5);
  EXPECT_EQ(evaluate_atomic({.atomic = AtomicOp::Decrement}, i32, 5, 5, 0), 4);
}

}  // namespace
}  // namespace anywarp::ir

// Only a processor without FMA, F16C or SSE4 calls these, so kernels seldom test them.

#include "target/llvm/helpers.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <string_view>

namespace anywarp::llvm_target {
namespace {

using std::bit_cast;

template <typename Result, typename... Arguments>
Result call(std::string_view name, Arguments... arguments) {
  const auto all = helpers();
  void* const function = std::ranges::find(all, name, &Helper::name)->function;
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

template <typename Float, typename Bits>
void check_fma(const char* name) {
  std::mt19937_64 random(1);
  const auto any = [&] { return bit_cast<Float>(static_cast<Bits>(random())); };
  for (int round = 0; round < 100000; ++round) {
    const Float a = any();
    const Float b = any();
    for (const Float c : {any(), -a * b, std::ldexp(a * b, static_cast<int>(random() % 120) - 60)}) {
      const Float expected = std::fma(a, b, c);
      const auto result = call<Float>(name, a, b, c);
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(result)
                                       : bit_cast<Bits>(result) == bit_cast<Bits>(expected))
          << std::hexfloat << a << " * " << b << " + " << c << " gives " << result;
    }
  }
}

TEST(Helpers, FmaRoundsOnce) {
  check_fma<float, uint32_t>("fmaf");
  check_fma<double, uint64_t>("fma");
  // As a double this sum is a tie between two floats, and the true one lies just below.
  EXPECT_EQ(call<float>("fmaf", 0x1.000002p0F, 0x1.fffffcp-25F, 0x1.000002p0F), 0x1.000002p0F);
}

TEST(Helpers, ConvertHalvesAndIgnoreTheRestOfTheRegister) {
  const auto convert = [](const char* name, uint64_t bits) {
    return bit_cast<uint64_t>(call<double>(name, bit_cast<double>(bits)));
  };
  constexpr uint64_t rubbish = 0x1234567800000000;
  EXPECT_EQ(convert("__extendhfsf2", rubbish | 0x3E00), bit_cast<uint32_t>(1.5F));
  EXPECT_EQ(convert("__extendhfdf2", rubbish | 0x8001), bit_cast<uint64_t>(-0x1p-24));
  EXPECT_EQ(convert("__truncsfhf2", rubbish | bit_cast<uint32_t>(65520.0F)), 0x7C00);
  EXPECT_EQ(convert("__truncdfhf2", bit_cast<uint64_t>(0x1.0020000001p0)), 0x3C01);
}

TEST(Helpers, RoundToIntegers) {
  for (const auto& [name, expected] :
       {std::pair<std::string, float>{"floor", -3}, {"ceil", -2}, {"trunc", -2}, {"roundeven", -2}}) {
    EXPECT_EQ(call<double>(name, -2.5), expected) << name;
    EXPECT_EQ(call<float>(name + "f", -2.5F), expected) << name;
  }
}

}  // namespace
}  // namespace anywarp::llvm_target

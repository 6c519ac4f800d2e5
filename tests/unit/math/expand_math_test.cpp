// Compares each expansion, on every described target, with the instruction that it replaces.

#include "passes/expand_math.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "unit/math/targets.h"
#include "unit/run_ir.h"

namespace anywarp::passes {
namespace {

using namespace ir;
using namespace test;

// A kernel whose body makes %result from %a, %b and %c.
Function kernel(Type type, const std::string& body) {
  return parse(fmt::format(R"(kernel block({0}) {{
    %in: i64, %out: i64 = load.parameter 0
    %block = block_id.x; %thread = thread_id.x; %first = mul %block, {0}; %narrow = add %first, %thread
    %index: i64 = extend_u %narrow; %in_offset = mul %index, 24; %out_offset = mul %index, 8
    %at_a = add %in, %in_offset; %at_b = add %at_a, 8; %at_c = add %at_a, 16; %place = add %out, %out_offset
    %a: {1} = load %at_a; %b: {1} = load %at_b; %c: {1} = load %at_c
    {2}
    store %place, %result }})",
                           block_threads, to_text(type), body));
}

bool is_denormal(Type type, uint64_t bits) {
  return type.is_float() && FloatFormat(type).flush(bits) != bits;
}

// On every target, the expansion gives the bits that the body gives unexpanded.
void expect_exact(Type type, Type result_type, const std::string& body,
                  const std::vector<Operands>& operands) {
  const Function function = kernel(type, body);
  const std::vector<uint64_t> expected = run_on(function, operands);
  const bool flushes = body.contains(".flush") && type == result_type;
  const bool is_fast_math_fma = type == f32 && body.contains("fma.nearest.flush");
  for (const auto& [name, support] : targets) {
    if (is_fast_math_fma && !support.f32.fuses && !support.exact) continue;  // It may be split.
    const std::vector<uint64_t> actual = run_expanded(function, support, operands);
    for (size_t i = 0; i < operands.size(); ++i) {
      if (actual[i] == expected[i] || is_same_result(result_type, actual[i], expected[i])) continue;
      const bool has_denormal =
          std::ranges::any_of(operands[i], [&](uint64_t bits) { return is_denormal(type, bits); });
      if (!flushes && ((has_denormal && may_flush(support, type)) ||
                       (is_denormal(result_type, expected[i]) && may_flush(support, result_type))))
        continue;
      ADD_FAILURE() << fmt::format("{} on target \"{}\" with {} {:#x}, {:#x}, {:#x} gives {:#x}, not {:#x}",
                                   body, name, to_text(type), operands[i][0], operands[i][1], operands[i][2],
                                   actual[i], expected[i]);
      break;
    }
  }
}

void expect_exact_in_every_mode(Type type, Type result_type, std::string_view op,
                                std::string_view operand_list, const std::vector<Operands>& operands) {
  for (const char* mode : {"nearest", "zero", "down", "up", "nearest.flush", "up.flush"})
    expect_exact(type, result_type,
                 fmt::format("%result: {} = {}.{} {}", to_text(result_type), op, mode, operand_list),
                 operands);
}

TEST(ExpandMath, ArithmeticIsCorrectlyRounded) {
  for (const Type type : {f16, f32, f64}) {
    const std::vector<Operands> operands = samples(type, sample_count(24));
    for (const char* op : {"fadd", "fsub", "fmul", "fdiv"})
      expect_exact_in_every_mode(type, type, op, "%a, %b", operands);
    for (const char* op : {"sqrt", "round"}) expect_exact_in_every_mode(type, type, op, "%a", operands);
    expect_exact_in_every_mode(type, type, "fma", "%a, %b, %c", operands);
  }
}

TEST(ExpandMath, ConversionsAreCorrectlyRounded) {
  for (const Type from : {i16, i32, i64, f16, f32, f64}) {
    const std::vector<Operands> operands = samples(from, sample_count(16));
    for (const Type to : {f16, f32, f64}) {
      if (from == to) continue;
      expect_exact_in_every_mode(from, to, from.is_float() ? "fconvert" : "s_to_float", "%a", operands);
      if (!from.is_float()) expect_exact_in_every_mode(from, to, "u_to_float", "%a", operands);
    }
  }
}

TEST(ExpandMath, SelectionsFollowPtx) {
  for (const Type type : {f16, f32, f64}) {
    const std::vector<Operands> operands = samples(type, sample_count(16));
    for (const char* flush : {"", ".flush"}) {
      for (const char* op : {"fmin", "fmax"}) {
        for (const char* list : {"%a, %b", "%a, 0.0", "-0.0, %a", "%a, 1.0"})
          expect_exact(type, type, fmt::format("%result = {}{} {}", op, flush, list), operands);
      }
      for (const char* op : {"fneg", "fabs", "saturate"})
        expect_exact(type, type, fmt::format("%result = {}{} %a", op, flush), operands);
      for (const char* op : {"fequal", "fless", "fless_equal", "funordered"})
        expect_exact(type, i8, fmt::format("%truth = {}{} %a, %b; %result: i8 = extend_u %truth", op, flush),
                     operands);
    }
  }
}

size_t count_after_expansion(const std::string& body, const MathSupport& support, Op op) {
  Function function = kernel(f32, body);
  expand_math(function, support);
  size_t count = 0;
  walk(function.body, [&](const Instruction& instruction) { count += instruction.op == op ? 1 : 0; });
  return count;
}

TEST(ExpandMath, TheDirectedFmaOfExpfIsShortAndExact) {
  std::vector<Operands> operands = samples(f32, sample_count(64));
  // Products within a few units of a whole number, where rounding the product first would go wrong.
  for (size_t i = 0; i < 252 * 7; ++i) {
    const size_t whole = i / 7 + 1;
    operands[i][0] = std::bit_cast<uint32_t>(static_cast<float>(whole) / 252) + i % 7 - 3;
  }
  for (const char* mode : {"down", "up", "zero"}) {
    for (const char* list : {"%s, 252.0, 12582913.0", "-252.0, %s, -12582913.0", "%s, 3.0, 11.5",
                             "%s, 252.0, 8388608.0", "%s, 251.9, 12582913.0"})
      expect_exact(f32, f32, fmt::format("%s = saturate %a; %result = fma.{} {}", mode, list), operands);
  }
  const std::string expf = "%s = saturate %a; %result = fma.down %s, 252.0, 12582913.0";
  for (const Target& target : {cpu, old_gpu}) {
    for (const Op slow : {Op::FConvert, Op::If, Op::LeadingZeros})
      EXPECT_EQ(count_after_expansion(expf, target.support, slow), 0);
  }
}

TEST(ExpandMath, AnFmaNearATieIsRoundedOnce) {
  std::vector<Operands> operands(sample_count(32));
  std::mt19937 random(1);
  const auto signed_bits = [&](float size) {
    return std::bit_cast<uint32_t>(size) | (random() & 0x8000'0000);
  };
  for (size_t i = 0; i < operands.size(); i += 2) {
    // A product within 2^-30 of half the addend's last place; and one that is a tie, with a tiny addend.
    const float step = std::ldexp(static_cast<float>(random() % 200), -23);
    const auto odd = [&] { return static_cast<float>(4097 + 2 * (random() % 800)); };
    const auto addend = static_cast<float>((1 << 24) + 2 * (random() % 99));
    operands[i] = {signed_bits(1 + step), signed_bits(1 - step), signed_bits(addend)};
    operands[i + 1] = {signed_bits(odd()), signed_bits(odd()), signed_bits(step * 0x1p-20F)};
  }
  expect_exact(f32, f32, "%result = fma %a, %b, %c", operands);
}

TEST(ExpandMath, ARootNearATieIsCorrectlyRounded) {
  std::mt19937_64 random(1);
  for (const Type type : {f32, f64}) {
    const FloatFormat format(type);
    std::vector<Operands> operands(sample_count(32));
    for (Operands& numbers : operands) {
      // The product of two neighbours is as near as a square comes to that of the tie between them.
      const uint64_t root =
          format.power_of_two(static_cast<int>(random() % format.bias()) - format.bias() / 2) |
          (patterned_bits(random) & format.fraction_mask());
      numbers[0] = evaluate(Op::FMul, {}, type, type, Operands{root, root + 1}) + random() % 3 - 1;
    }
    expect_exact(type, type, "%result = sqrt %a", operands);
  }
}

// The slow way is right too, so only this shows that ordinary operands avoid it.
TEST(ExpandMath, OrdinaryQuotientsAndRootsTakeTheFastWay) {
  std::mt19937_64 random(1);
  constexpr FloatFormat format(f32);
  std::vector<Operands> operands(size_t{4} * block_threads);
  for (Operands& numbers : operands) {
    for (uint64_t& number : numbers) number = format.one() + random() % (9 * format.least_normal());
  }
  for (const char* body : {"%result = fdiv %a, %b", "%result = sqrt %a"}) {
    for (const FloatSupport& single : {poorest, rough_flushing, rough}) {
      if (single.denormals == Denormals::Kept && std::string_view(body).contains("sqrt")) {
        EXPECT_EQ(count_after_expansion(body, {.f32 = single}, Op::If), 0) << "It has no slow way.";
        continue;
      }
      Function function = kernel(f32, body);
      const std::vector<uint64_t> expected = run_on(function, operands);
      expand_math(function, {.f32 = single});
      const auto choice = std::ranges::find(function.body.instructions, Op::If, &Instruction::op);
      ASSERT_NE(choice, function.body.instructions.end());
      ASSERT_EQ(choice->results.size(), 1);
      // The slow way now gives 0.
      choice->regions[0].instructions.back().operands[0] = function.constant(f32, 0);
      imitate(function, {.f32 = single});
      EXPECT_EQ(run_on(function, operands), expected) << body;
    }
  }
}

TEST(ExpandMath, FlushesEachValueOnce) {
  const std::string loop = R"(%result: f32 = loop @l (%x = {}, %i = 0) {{
      %n = fneg %x; %y = fmul.flush %n, 0.5; %j = add %i, 1; %more = less_u %j, 2
      if %more {{ continue @l %y, %j }}
      break @l %y }})";
  EXPECT_EQ(count_after_expansion(fmt::format(fmt::runtime(loop), "1.0"), cpu.support, Op::Select), 1);
  EXPECT_EQ(count_after_expansion(fmt::format(fmt::runtime(loop), "%a"), cpu.support, Op::Select), 2);
  EXPECT_EQ(count_after_expansion(fmt::format(fmt::runtime(loop), "%a"), {.f32 = flushing}, Op::Select), 0);
  expect_exact(f32, f32, "%s = select true, %a, 1.0; %n = fabs %s; %result = fmul.flush %n, 1e30",
               samples(f32, 1024));
}

TEST(ExpandMath, SplitsOnlyAnFmaThatIsKnownNotToCancel) {
  const auto is_split = [](const std::string& body, bool exact = false) {
    return count_after_expansion(body, {.f32 = unfused, .exact = exact}, Op::FConvert) == 0;
  };
  const std::string horner = "%p = fma %a, 0.3, 0.7; %result = fma %p, %a, 1.1";
  EXPECT_TRUE(is_split(horner));
  EXPECT_FALSE(is_split(horner, true));
  EXPECT_EQ(count_after_expansion(horner, {.f32 = {.fuses_slowly = true}}, Op::Fma), 0);
  EXPECT_EQ(count_after_expansion("%result = fma %a, %b, %c", {.f32 = {.fuses_slowly = true}}, Op::Fma), 1);
  EXPECT_TRUE(is_split(
      "%result: f32 = loop @l (%s = 0.0) { %t = fma %a, %b, %s; %u = fma %a, %c, %t; continue @l %u }"));
  EXPECT_TRUE(is_split("%result = fma.flush %a, %b, %c"));
  EXPECT_FALSE(is_split("%result = fma %a, %b, %c"));
  EXPECT_FALSE(
      is_split("%result: f32 = loop @l (%r = %a) { %q = fmul %r, %c; %t = fma %q, %b, %r; continue @l %t }"));
  EXPECT_FALSE(is_split("%t = fmul.flush %a, 0.6366; %j = round %t; %result = fma.flush %j, -1.5707, %a"));
  EXPECT_FALSE(is_split("%p = fmul.flush %a, %b; %n = fneg %p; %result = fma.flush %a, %b, %n"));
  EXPECT_FALSE(is_split("%y = rcp_approx.flush %a; %result = fma.flush %y, %a, -1.0"));
}

// The bounds are those of the PTX manual's "Floating Point Instructions".
struct Approximation {
  const char* op;
  double (*exact)(double);
  double (*bound)(double x, double exact);
  double low, high;  // The range in which it is most used.
};

double trigonometric_bound(double x, double /*exact*/) {
  return std::fabs(x) <= 2 * M_PI ? std::exp2(-20.5) : std::fabs(x) <= 100 * M_PI ? std::exp2(-14.7) : 2;
}

double unit_of(double exact) { return std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23); }

constexpr Approximation approximations[] = {
    {"exp2_approx", [](double x) { return std::exp2(x); }, [](double, double y) { return 2 * unit_of(y); },
     -155, 130},
    {"log2_approx", [](double x) { return std::log2(x); },
     [](double, double y) { return 0x1p-22 * std::max(1.0, std::fabs(y)); }, 0.2, 4},
    {"sin_approx", [](double x) { return std::sin(x); }, trigonometric_bound, -7, 7},
    {"cos_approx", [](double x) { return std::cos(x); }, trigonometric_bound, -7, 7},
    {"tanh_approx", [](double x) { return std::tanh(x); },
     [](double, double y) { return 0x1p-11 * std::fabs(y); }, -4, 4},
    {"rcp_approx", [](double x) { return 1 / x; }, [](double, double y) { return unit_of(y); }, 1, 2},
    {"sqrt_approx", [](double x) { return std::sqrt(x); }, [](double, double y) { return 0x1p-23 * y; }, 1,
     4},
    {"rsqrt_approx", [](double x) { return 1 / std::sqrt(x); },
     [](double, double y) { return std::exp2(-22.9) * y; }, 1, 4},
};

void expect_within_bound(const Approximation& approximation, const Target& target, bool flush,
                         const std::vector<Operands>& operands) {
  const std::string body = fmt::format("%result = {}{} %a", approximation.op, flush ? ".flush" : "");
  const std::vector<uint64_t> results = run_expanded(kernel(f32, body), target.support, operands);
  const auto number = [](uint32_t bits) { return std::bit_cast<float>(bits); };
  constexpr FloatFormat format(f32);
  for (size_t i = 0; i < operands.size(); ++i) {
    const double x = number(flush ? format.flush(operands[i][0]) : operands[i][0]);
    const double exact = approximation.exact(x);
    const uint64_t rounded = std::bit_cast<uint32_t>(static_cast<float>(exact));
    if (!flush && may_flush(target.support, f32) &&
        (is_denormal(f32, operands[i][0]) || is_denormal(f32, rounded)))
      continue;
    const bool is_special = x == 0 || !std::isfinite(x) || exact == 0 || !format.is_finite(rounded) ||
                            (flush && is_denormal(f32, rounded));
    if (is_special ? is_same_result(f32, results[i], flush ? format.flush(rounded) : rounded)
                   : std::fabs(number(results[i]) - exact) <= approximation.bound(x, exact))
      continue;
    FAIL() << fmt::format("{} on target \"{}\" with {:a} gives {:a}, not {:a}", body, target.name, x,
                          number(results[i]), exact);
  }
}

TEST(ExpandMath, ApproximationsStayWithinTheErrorsThatPtxStates) {
  std::vector<Operands> operands = samples(f32, sample_count(64));
  std::mt19937_64 random(1);
  for (const Approximation& approximation : approximations) {
    std::uniform_real_distribution<float> usual(approximation.low, approximation.high);
    for (size_t i = 0; i < operands.size(); i += 2) operands[i][0] = std::bit_cast<uint32_t>(usual(random));
    for (const Target& target : targets) {
      for (const bool flush : {false, true}) expect_within_bound(approximation, target, flush, operands);
    }
    EXPECT_EQ(count_after_expansion(fmt::format("%result = {} %a", approximation.op), cpu.support, Op::If),
              0);
  }
}

TEST(ExpandMath, ApproximationsOfOtherTypesAreClose) {
  for (const auto& [type, op] : {std::pair{f16, "exp2_approx %a"},
                                 {f16, "tanh_approx %a"},
                                 {f16, "exp2_approx.flush %a"},
                                 {f64, "rsqrt_approx.flush %a"},
                                 {f64, "div_approx %a, %b"}}) {
    const std::vector<Operands> operands = samples(type, sample_count(16));
    const Function function = kernel(type, fmt::format("%result = {}", op));
    const std::vector<uint64_t> expected = run_on(function, operands);
    const std::vector<uint64_t> actual = run_expanded(function, cpu.support, operands);
    for (size_t i = 0; i < operands.size(); ++i) {
      ASSERT_TRUE(is_same_result(type, actual[i], expected[i]) || actual[i] - expected[i] + 1 <= 2)
          << op << std::hex << " of " << operands[i][0];
    }
  }
}

}  // namespace
}  // namespace anywarp::passes

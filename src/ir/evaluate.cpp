#include "ir/evaluate.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>

#include "ir/soft_float.h"
#include "support/error.h"
#include "support/float_modes.h"

namespace anywarp::ir {
namespace {

// While it lives, the host rounds to nearest, keeps denormals and does not trap.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
  FloatModes modes_{false};  // MinGW's default environment is that of long double alone.
  std::fenv_t saved_{};
};

struct Lanes {
  std::array<const uint64_t*, 3> operands;
  std::span<uint64_t> results;
  uint64_t result_mask;
};

// The operation is chosen once, outside this loop, which is where the interpreter spends its time.
template <typename Compute>
void map_lanes(Lanes lanes, Compute compute) {
  const auto [a, b, c] = lanes.operands;
  for (size_t i = 0; i < lanes.results.size(); ++i)
    lanes.results[i] = static_cast<uint64_t>(compute(a[i], b[i], c[i])) & lanes.result_mask;
}

uint64_t reverse_bits(uint64_t value, unsigned width) {
  uint64_t reversed = 0;
  for (unsigned bit = 0; bit < width; ++bit) reversed = reversed << 1 | (value >> bit & 1);
  return reversed;
}

// Defined for every divisor, so that the host never traps.
uint64_t divide_signed(int64_t dividend, int64_t divisor) {
  return divisor == 0 || divisor == -1 ? -static_cast<uint64_t>(dividend) : dividend / divisor;
}

int64_t dot_bytes(uint64_t a, uint64_t b) {
  int64_t sum = 0;
  for (unsigned bit = 0; bit < 32; bit += 8) sum += sign_extend(a >> bit, 8) * sign_extend(b >> bit, 8);
  return sum;
}

#define EACH_LANE(expression)                                                                  \
  map_lanes(lanes, [=](uint64_t a, [[maybe_unused]] uint64_t b, [[maybe_unused]] uint64_t c) { \
    return expression;                                                                         \
  })

void evaluate_integers(Op op, unsigned width, Lanes lanes) {
  const auto with_sign = [width](uint64_t bits) { return sign_extend(bits, width); };
  switch (op) {
    case Op::Add: return EACH_LANE(a + b);
    case Op::Sub: return EACH_LANE(a - b);
    case Op::Mul: return EACH_LANE(a * b);
    case Op::MulHighS: return EACH_LANE(static_cast<__int128>(with_sign(a)) * with_sign(b) >> width);
    case Op::MulHighU: return EACH_LANE(static_cast<unsigned __int128>(a) * b >> width);
    case Op::DotBytes: return EACH_LANE(dot_bytes(a, b));
    case Op::DivS: return EACH_LANE(divide_signed(with_sign(a), with_sign(b)));
    case Op::DivU: return EACH_LANE(b == 0 ? b : a / b);
    case Op::RemS: return EACH_LANE(a - b * divide_signed(with_sign(a), with_sign(b)));
    case Op::RemU: return EACH_LANE(b == 0 ? a : a % b);
    case Op::MinS: return EACH_LANE(std::min(with_sign(a), with_sign(b)));
    case Op::MinU: return EACH_LANE(std::min(a, b));
    case Op::MaxS: return EACH_LANE(std::max(with_sign(a), with_sign(b)));
    case Op::MaxU: return EACH_LANE(std::max(a, b));
    case Op::Shl: return EACH_LANE(a << (b & (width - 1)));
    case Op::ShrS: return EACH_LANE(with_sign(a) >> (b & (width - 1)));
    case Op::ShrU: return EACH_LANE(a >> (b & (width - 1)));
    case Op::And: return EACH_LANE(a & b);
    case Op::Or: return EACH_LANE(a | b);
    case Op::Xor: return EACH_LANE(a ^ b);
    case Op::CountOnes: return EACH_LANE(std::popcount(a));
    case Op::LeadingZeros: return EACH_LANE(width - std::bit_width(a));
    case Op::TrailingZeros: return EACH_LANE(std::min<unsigned>(std::countr_zero(a), width));
    case Op::ReverseBits: return EACH_LANE(reverse_bits(a, width));
    case Op::Equal: return EACH_LANE(a == b);
    case Op::NotEqual: return EACH_LANE(a != b);
    case Op::LessS: return EACH_LANE(with_sign(a) < with_sign(b));
    case Op::LessU: return EACH_LANE(a < b);
    case Op::LessEqualS: return EACH_LANE(with_sign(a) <= with_sign(b));
    case Op::LessEqualU: return EACH_LANE(a <= b);
    case Op::Select: return EACH_LANE(a != 0 ? b : c);
    case Op::Bitcast:
    case Op::Truncate:
    case Op::ExtendU: return EACH_LANE(a);
    case Op::ExtendS: return EACH_LANE(with_sign(a));
    default: ANYWARP_UNREACHABLE("not a lanewise operation");
  }
}

// Orders numbers as their values do, with both zeros equal.
int64_t rank(FloatFormat format, uint64_t bits) {
  const auto magnitude = static_cast<int64_t>(format.magnitude(bits));
  return format.is_negative(bits) ? -magnitude : magnitude;
}

uint64_t min_or_max(Op op, Type type, uint64_t a, uint64_t b) {
  const FloatFormat format(type);
  if (format.is_nan(a)) return format.is_nan(b) ? SoftFloat(type, Rounding::Nearest).nan({a}) : b;
  if (format.is_nan(b)) return a;
  const bool is_lower = rank(format, a) == rank(format, b) ? a > b : rank(format, a) < rank(format, b);
  return is_lower == (op == Op::FMin) ? a : b;
}

long double transcendental(Op op, double x) {
  switch (op) {
    case Op::RsqrtApprox: return 1 / std::sqrt(static_cast<long double>(x));
    case Op::Exp2Approx: return std::exp2(x);
    case Op::Log2Approx: return std::log2(x);
    case Op::SinApprox: return std::sin(x);
    case Op::CosApprox: return std::cos(x);
    default: return std::tanh(x);
  }
}

uint64_t approximate(Op op, Type type, uint64_t a) {
  const auto x = std::bit_cast<double>(SoftFloat(f64, Rounding::Nearest).from_float(type, a));
  const auto result = static_cast<double>(transcendental(op, x));
  return SoftFloat(type, Rounding::Nearest).from_float(f64, std::bit_cast<uint64_t>(result));
}

void evaluate_floats(Op op, Rounding rounding, Type result_type, Type type, Lanes lanes) {
  const FloatFormat format(type);
  const SoftFloat soft(result_type.is_float() ? result_type : type, rounding);
  const auto ordered = [format](uint64_t a, uint64_t b) { return !format.is_nan(a) && !format.is_nan(b); };
  const auto from_signed = [soft](int64_t whole) {
    return soft.from_integer(whole < 0, whole < 0 ? -static_cast<uint64_t>(whole) : whole);
  };
  switch (op) {
    case Op::FAdd: return EACH_LANE(soft.add(a, b));
    case Op::FSub: return EACH_LANE(soft.add(a, format.is_nan(b) ? b : b ^ format.sign()));
    case Op::FMul: return EACH_LANE(soft.multiply(a, b));
    case Op::Fma: return EACH_LANE(soft.fma(a, b, c));
    case Op::FDiv:
    case Op::DivApprox: return EACH_LANE(soft.divide(a, b));
    case Op::RcpApprox: return EACH_LANE(soft.divide(format.one(), a));
    case Op::Sqrt:
    case Op::SqrtApprox: return EACH_LANE(soft.sqrt(a));
    case Op::FMin:
    case Op::FMax: return EACH_LANE(min_or_max(op, type, a, b));
    case Op::FNeg: return EACH_LANE(a ^ format.sign());
    case Op::FAbs: return EACH_LANE(format.magnitude(a));
    case Op::Saturate: return EACH_LANE(a > format.infinity() ? 0 : std::min(a, format.one()));
    case Op::Round: return EACH_LANE(soft.round_to_whole(a));
    case Op::FEqual: return EACH_LANE(ordered(a, b) && rank(format, a) == rank(format, b));
    case Op::FLess: return EACH_LANE(ordered(a, b) && rank(format, a) < rank(format, b));
    case Op::FLessEqual: return EACH_LANE(ordered(a, b) && rank(format, a) <= rank(format, b));
    case Op::FUnordered: return EACH_LANE(!ordered(a, b));
    case Op::FConvert: return EACH_LANE(soft.from_float(type, a));
    case Op::SToFloat: return EACH_LANE(from_signed(sign_extend(a, type.bits())));
    case Op::UToFloat: return EACH_LANE(soft.from_integer(false, a));
    case Op::FloatToS:
    case Op::FloatToU: return EACH_LANE(soft.to_integer(a));
    case Op::RsqrtApprox:
    case Op::Exp2Approx:
    case Op::Log2Approx:
    case Op::SinApprox:
    case Op::CosApprox:
    case Op::TanhApprox: {
      const DefaultFloatEnvironment environment;
      return EACH_LANE(approximate(op, type, a));
    }
    default: ANYWARP_UNREACHABLE("not a float operation");
  }
}

#undef EACH_LANE

void evaluate_flushed(Op op, Rounding rounding, Type result_type, Type type, Lanes lanes) {
  const auto flush = [op](Type of, uint64_t bits) {
    return is_flushed_by(op, of) ? FloatFormat(of).flush(bits) : bits;
  };
  constexpr size_t batch = 64;
  std::array<std::array<uint64_t, batch>, 3> flushed;
  for (size_t begin = 0; begin < lanes.results.size(); begin += batch) {
    const auto results = lanes.results.subspan(begin, std::min(batch, lanes.results.size() - begin));
    for (size_t operand = 0; operand < flushed.size(); ++operand) {
      for (size_t i = 0; i < results.size(); ++i)
        flushed[operand][i] = flush(type, lanes.operands[operand][begin + i]);
    }
    evaluate_floats(op, rounding, result_type, type,
                    {{flushed[0].data(), flushed[1].data(), flushed[2].data()}, results, lanes.result_mask});
    for (uint64_t& result : results) result = flush(result_type, result);
  }
}

}  // namespace

void evaluate_lanes(Op op, Attributes attributes, Type result_type, Type operand_type,
                    const std::array<const uint64_t*, 3>& operands, std::span<uint64_t> results) {
  const Lanes lanes{operands, results, low_bits(result_type.bits())};
  if (!is_float_operation(op)) return evaluate_integers(op, operand_type.bits(), lanes);
  (attributes.flush ? evaluate_flushed : evaluate_floats)(op, attributes.rounding, result_type, operand_type,
                                                          lanes);
}

uint64_t evaluate(Op op, Attributes attributes, Type result_type, Type operand_type,
                  const std::array<uint64_t, 3>& operands) {
  uint64_t result = 0;
  evaluate_lanes(op, attributes, result_type, operand_type, {&operands[0], &operands[1], &operands[2]},
                 {&result, 1});
  return result;
}

uint64_t evaluate_atomic(Attributes attributes, Type type, uint64_t old, uint64_t operand, uint64_t desired) {
  const auto combine = [&](Op op) { return evaluate(op, attributes, type, type, {old, operand}); };
  switch (attributes.atomic) {
    case AtomicOp::Add: return combine(type.is_float() ? Op::FAdd : Op::Add);
    case AtomicOp::MinS: return combine(Op::MinS);
    case AtomicOp::MinU: return combine(Op::MinU);
    case AtomicOp::MaxS: return combine(Op::MaxS);
    case AtomicOp::MaxU: return combine(Op::MaxU);
    case AtomicOp::And: return old & operand;
    case AtomicOp::Or: return old | operand;
    case AtomicOp::Xor: return old ^ operand;
    case AtomicOp::Increment: return old >= operand ? 0 : old + 1;
    case AtomicOp::Decrement: return old == 0 || old > operand ? operand : old - 1;
    case AtomicOp::Exchange: return operand;
    case AtomicOp::CompareExchange: return old == operand ? desired : old;
  }
  ANYWARP_UNREACHABLE("an unknown atomic operation");
}

}  // namespace anywarp::ir

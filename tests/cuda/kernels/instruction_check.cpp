#include "cuda/kernels/instruction_check.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <random>
#include <span>

#include "cuda/support/cuda_test.h"

#include "cuda/support/system.h"

namespace cuda_test {
namespace {

// Without it a Vulkan device may flush subnormals. The driver reads it at the first CUDA call.
const int exact_math =
    std::getenv("ANYWARP_EXACT_MATH") != nullptr ? 0 : set_variable("ANYWARP_EXACT_MATH", "1");

bool is_set_to(const char* variable, std::string_view value) {
  const char* const text = std::getenv(variable);
  return text != nullptr && text == value;
}

bool is_full_sweep() { return is_set_to("INSTRUCTION_SWEEP", "full"); }

constexpr unsigned block_size = 64;

Bits encode(Numbers numbers, double value) {
  if (numbers == Numbers::Halves) return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  if (numbers == Numbers::BFloats) return encode(Numbers::Singles, value) >> 16;
  return numbers == Numbers::Singles ? std::bit_cast<uint32_t>(static_cast<float>(value))
                                     : std::bit_cast<Bits>(value);
}

Bits magnitude(Numbers numbers, Bits bits) { return bits & (encode(numbers, -0.0) - 1); }

bool is_nan(Numbers numbers, Bits bits) {
  return numbers != Numbers::Integers && magnitude(numbers, bits) > encode(numbers, INFINITY);
}

// The least normal number counts too, since a result may have been rounded up to it. An f16 is never flushed.
bool may_be_flushed(Numbers numbers, Bits bits) {
  const Bits infinity = encode(numbers, INFINITY);
  return numbers > Numbers::Halves && magnitude(numbers, bits) - 1 < (infinity & -infinity);
}

// Near 1, where each narrower format ends, or anywhere. Runs of equal low bits make ties and exact results.
Bits draw_float(Numbers numbers, std::mt19937_64& random) {
  constexpr int centres[] = {0, 0, 0, 0, 14, -16, 40, 127, -135};
  const int exponent = centres[random() % std::size(centres)] + static_cast<int>(random() % 24) - 12;
  const Bits sign = encode(numbers, -0.0);
  const Bits bits = random() % 4 == 0
                        ? random()
                        : encode(numbers, std::ldexp(static_cast<int64_t>(random()), exponent - 62));
  const Bits run = (Bits{1} << random() % std::countr_zero(encode(numbers, INFINITY))) - 1;
  const Bits choices[] = {bits, bits, bits & ~run, bits | run};
  return choices[random() % std::size(choices)] & (sign | (sign - 1));
}

std::vector<Bits> edge_values(Numbers numbers) {
  if (numbers == Numbers::Integers) {
    std::vector<Bits> edges = {0,  1,  2,  7,     16,       31,       32,
                               33, 63, 64, 0x101, ~Bits{0}, ~Bits{1}, 0x0123'4567'89ab'cdef};
    for (const int bit : {7, 15, 23, 31, 32, 63})
      edges.insert(edges.end(), {Bits{1} << bit, (Bits{1} << bit) - 1});
    return edges;
  }
  const Bits infinity = encode(numbers, INFINITY);
  const Bits least_normal = infinity & -infinity;
  std::vector<Bits> edges = {
      0, 1, least_normal - 1, least_normal, infinity - 1, infinity, infinity | least_normal / 2};
  for (const double value : {0.5, 1.0, 2.5, 255.5, 32768.0, 65519.0, 0x1p31, 0x1p32, 0x1p63, 0x1p64}) {
    edges.push_back(encode(numbers, value));
  }
  for (const Bits edge : std::vector(edges)) edges.push_back(edge | encode(numbers, -0.0));
  return edges;
}

// Three values for each thread.
std::vector<Bits> make_sources(Numbers numbers) {
  const std::vector<Bits> edges = edge_values(numbers);
  std::mt19937_64 random(1);
  const auto draw = [&]() -> Bits {
    const Bits bits = random();
    if (numbers == Numbers::Halves || numbers == Numbers::BFloats)
      return bits << 16 | draw_float(numbers, random);
    if (numbers != Numbers::Integers) return draw_float(numbers, random);
    const Bits choices[] = {bits, bits, bits >> random() % 64,
                            (bits >> random() % 64 << random() % 64) - bits % 2};
    return choices[random() % std::size(choices)];
  };
  std::vector<Bits> sources;
  for (const Bits a : edges) {
    for (const Bits b : edges) sources.insert(sources.end(), {a, b, edges[random() % edges.size()]});
  }
  const int place = numbers == Numbers::Doubles ? 48 : numbers == Numbers::Singles ? 16 : 0;
  for (Bits part = 0; is_full_sweep() && part <= 0xffff; ++part) {
    sources.insert(sources.end(), {(draw() & ~(Bits{0xffff} << place)) | part << place, draw(), draw()});
  }
  const size_t threads = (sources.size() / 3 / block_size + 8) * block_size;
  while (sources.size() < 3 * threads) sources.push_back(draw());
  return sources;
}

unsigned result_width(const InstructionCase& test) {
  for (const unsigned width : {16, 32, 64}) {
    if (test.code.contains(with_width("d$", width))) return width;
  }
  return 1;
}

std::string make_kernel(std::span<const InstructionCase> cases, const std::string& target) {
  std::string text = ".version 8.8\n.target " + target + R"(
    .address_size 64
    .visible .entry run(.param .u64 sources, .param .u64 results, .param .u64 scratch) {
      .shared .align 16 .b8 tile[16 * 64];
      .reg .pred p, q, r;
      .reg .b16 a16, b16, c16, d16;
      .reg .b32 a32, b32, c32, d32, t32, in_shared;
      .reg .b64 a64, b64, c64, d64, t64, in, out, in_global;
      mov.u32 a32, %ctaid.x; mov.u32 b32, %ntid.x; mov.u32 c32, %tid.x;
      mad.lo.u32 t32, a32, b32, c32;
      ld.param.u64 in, [sources]; ld.param.u64 out, [results];
      mad.wide.u32 in, t32, 24, in;
      ld.param.u64 in_global, [scratch]; mad.wide.u32 in_global, t32, 16, in_global;
      mov.u32 in_shared, tile; mad.lo.u32 in_shared, c32, 16, in_shared;
      mad.wide.u32 out, t32, 8 * )" +
                     std::to_string(cases.size()) + R"(, out;
      ld.global.b64 a64, [in]; ld.global.b64 b64, [in+8]; ld.global.b64 c64, [in+16];
      cvt.u32.u64 a32, a64; cvt.u32.u64 b32, b64; cvt.u32.u64 c32, c64;
      cvt.u16.u64 a16, a64; cvt.u16.u64 b16, b64; cvt.u16.u64 c16, c64;
      and.b32 t32, c32, 1; setp.ne.b32 p, t32, 0;
  )";
  for (size_t i = 0; i < cases.size(); ++i) {
    const unsigned width = result_width(cases[i]);
    text += "{" + cases[i].code + ";}\n";
    text += width == 1 ? "selp.b64 d64, 1, 0, q;" : with_width("cvt.u64.u$ d64, d$;", width);
    text += "st.global.b64 [out+" + std::to_string(8 * i) + "], d64;\n";
  }
  return text + "}";
}

void check_results(const InstructionCase& test, Numbers numbers, std::span<const Bits> sources,
                   const Bits* results, size_t stride) {
  const Bits mask = ~Bits{0} >> (64 - result_width(test));
  const bool allows_flushing = is_set_to("ANYWARP_EXACT_MATH", "0");
  const auto is_tiny = [&](Bits source) { return may_be_flushed(numbers, source); };
  for (size_t i = 0; i < sources.size(); i += 3, results += stride) {
    const Bits expected = test.reference(sources[i], sources[i + 1], sources[i + 2]) & mask;
    if (*results == expected || (is_nan(test.result, *results) && is_nan(test.result, expected))) continue;
    if (test.is_close && test.is_close(sources[i], sources[i + 1], *results)) continue;
    if (allows_flushing &&
        (may_be_flushed(test.result, expected) || std::ranges::any_of(sources.subspan(i, 3), is_tiny)))
      continue;
    ADD_FAILURE() << test.code << std::hex << " gave " << *results << " and not " << expected << " for "
                  << sources[i] << ", " << sources[i + 1] << ", " << sources[i + 2];
    return;
  }
}

}  // namespace

Cases sample(Cases cases, size_t period) {
  // By chance, because a fixed stride would keep step with the loops that make the cases.
  std::mt19937 random(cases.size());
  if (!is_full_sweep() && !is_set_to("INSTRUCTION_SWEEP", "forms"))
    std::erase_if(cases, [&](const InstructionCase&) { return random() % period != 0; });
  return cases;
}

void check_instructions(Numbers sources, const Cases& cases, const std::string& target) {
  ASSERT_EQ(exact_math, 0);
  ASSERT_FALSE(cases.empty());
  const std::vector<Bits> values = make_sources(sources);
  const DeviceArray<Bits> input(values);
  const size_t threads = values.size() / 3;
  const DeviceArray<Bits> scratch(2 * threads);
  // Several share a kernel, because compiling one takes longer than running it.
  for (std::span rest = cases; !rest.empty();) {
    const std::span batch = rest.first(std::min<size_t>(rest.size(), 16));
    rest = rest.subspan(batch.size());
    const DeviceArray<Bits> output(threads * batch.size());
    const PtxModule module(make_kernel(batch, target));
    module.launch("run", threads / block_size, block_size, input.data(), output.data(), scratch.data());
    const std::vector<Bits> results = output.read();
    for (size_t i = 0; i < batch.size(); ++i)
      check_results(batch[i], sources, values, &results[i], batch.size());
  }
}

std::string with_width(std::string pattern, unsigned width) {
  for (size_t place = 0; (place = pattern.find('$')) != std::string::npos;) {
    pattern.replace(place, 1, std::to_string(width));
  }
  return pattern;
}

}  // namespace cuda_test

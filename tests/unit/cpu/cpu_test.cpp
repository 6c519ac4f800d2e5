#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cfenv>
#include <cstring>
#include <random>
#include <thread>

#include "compiler/pipeline.h"
#include "passes/run_pass.h"
#include "support/os/memory.h"
#include "target/llvm/absent_host.h"
#include "target/llvm/add_floats.h"
#include "target/llvm/compile.h"
#include "target/llvm/denormals.h"
#include "target/llvm/legalize.h"
#include "target/llvm/loaded_kernel.h"
#include "unit/random_kernel.h"
#include "unit/run_ir.h"

namespace anywarp::test {
namespace {

using llvm_target::Host;
using llvm_target::Output;

#ifdef __x86_64__
constexpr const char* least_common_host = "x86-64-v2";
#else
constexpr const char* least_common_host = "generic";
#endif

unsigned lanes_for(uint64_t seed) { return std::array{0U, 1U, 4U, 8U, 16U, 32U, 32U}[seed % 7]; }

template <typename... Arguments>
void run_natively(const ir::Function& function, const Host& host, unsigned lanes, Dim3 grid,
                  Arguments&&... arguments) {
  std::vector<std::byte> buffer;
  (append_argument(buffer, arguments), ...);
  const llvm_target::LoadedKernel kernel(llvm_target::compile(function, host, Output::Object, lanes));
  llvm_target::LoadedKernel::Launch launch{buffer.data(), grid};
  kernel.run(function.name, launch, 0, grid.volume());
}

TEST(Legalize, KeepsTheMeaningOfRandomKernels) {
  // AVX2, SSE4, AVX-512 and NEON.
  const std::vector<llvm_target::Vectors> kinds = {{}, {128, 16}, {512, 32, true, true}, {128, 32, false}};
  for (const uint64_t seed : seeds(400)) {
    const RandomKernel kernel(seed, seed % 3 == 0);
    ir::Function function = compiler::prepare(kernel.graph, kernel.block);
    std::vector<uint64_t> memory = kernel.memory;
    ASSERT_NO_THROW({
      llvm_target::legalize(function, kinds[seed % kinds.size()], lanes_for(seed));
      require_valid(function);
      run(function, {.grid = kernel.grid, .seed = seed, .loop_limit = 1 << 24}, memory);
    }) << "seed "
       << seed;
    ASSERT_EQ(function.block.volume(), 1);
    ASSERT_TRUE(memory == kernel.expected()) << "seed " << seed;
  }
}

TEST(ChooseLanes, NarrowsAGangThatLoopsWithinRowsOfUnknownLength) {
  const auto lanes = [](const char* row_length, const char* outside, const char* inside) {
    return llvm_target::choose_lanes(parse(fmt::format(R"(kernel k block(256, 1, 1) parameters(16) {{
      %p: i64 = load.parameter 0; %n: i32 = load.parameter 8; %t = thread_id.x
      %column = rem_u %t, {0}; %outer: i32 = load.shared {1}
      loop @l (%i = 0, %at = {2}) {{
        %inner: i32 = load.shared %at; %sum = add %inner, %outer; store.shared %t, %sum
        %j = add %i, 1; %next = add %at, %n; %more = less_u %j, %n
        if %more {{ continue @l %j, %next }}
        break @l }} }})",
                                                       row_length, outside, inside)),
                                     {});
  };
  EXPECT_EQ(lanes("%n", "%t", "%column"), passes::is_enabled("short-rows") ? 16 : 32);
  EXPECT_EQ(lanes("%n", "%column", "%t"), 32);
  EXPECT_EQ(lanes("96", "%t", "%column"), 32);
}

TEST(Compile, KeepsTheMeaningOfRandomKernels) {
  for (const uint64_t seed : seeds(60)) {
    const RandomKernel kernel(seed, seed % 3 == 0);
    std::vector<uint64_t> memory = kernel.memory;
    const Host host =
        seed % 5 != 0 ? llvm_target::this_host() : Host{seed % 2 == 0 ? "generic" : least_common_host};
    run_natively(compiler::prepare(kernel.graph, kernel.block), host, lanes_for(seed), kernel.grid, memory);
    ASSERT_TRUE(memory == kernel.expected()) << "seed " << seed;
  }
}

// The product is denormal, and reaches memory directly, through a choice, and through more arithmetic.
TEST(Compile, FlushesAsTheInterpreterDoes) {
  const ir::Function function = parse(
      "kernel k block(8, 1, 1) parameters(8) { %p: i64 = load.parameter 0; %t = thread_id.x; %w: i64 = "
      "extend_u %t;"
      "%o = mul %w, 16; %q = add %p, %o; %a: f32, %b: f32 = load.global %q; %product = fmul.flush %a, %b;"
      "%hidden = fmul.flush %b, %a; %sum = fadd.flush %hidden, 0x00800000:f32; %less = fless.flush %a, %b;"
      "%least = select %less, %a, %b; %chosen = select %less, %product, %a;"
      "store.global %q, %product, %sum, %least, %chosen }");
  const std::vector<std::array<uint32_t, 2>> pairs = {{0x0080'0000, 0x3f00'0000}, {0x8080'0000, 0x3f00'0000},
                                                      {0x0080'0000, 0x3f7f'ffff}, {0x0000'0001, 0x7f00'0000},
                                                      {0x3f80'0000, 0x8000'0001}, {0x0000'0002, 0x0000'0001},
                                                      {0x1f80'0000, 0x1f80'0000}, {0x4000'0000, 0x4040'0000}};
  std::vector<uint32_t> expected;
  for (const auto [a, b] : pairs) expected.insert(expected.end(), {a, b, 0, 0});
  std::vector<uint32_t> found = expected;
  run(function, {}, expected);
  run_natively(function, llvm_target::this_host(), 0, {}, found);
  EXPECT_EQ(found, expected);
}

// Runs a kernel of 64 threads, in each width of gang, and expects of it what the interpreter gives.
// `body` has the thread's index %t, the address %p of the words, and %own, that of the thread's.
void expect_as_interpreted(const std::string& body, const std::vector<uint32_t>& words) {
  const ir::Function function = parse(
      "kernel k block(64, 1, 1) parameters(8) { %p: i64 = load.parameter 0; %t = thread_id.x;"
      "%wide: i64 = extend_u %t; %offset = mul %wide, 4; %own = add %p, %offset;" +
      body + "}");
  std::vector<uint32_t> expected = words;
  run(function, {}, expected);
  ASSERT_NE(expected, words);
  for (const unsigned lanes : {4, 8, 32}) {
    std::vector<uint32_t> found = words;
    run_natively(function, llvm_target::this_host(), lanes, {}, found);
    EXPECT_EQ(found, expected) << lanes << " lanes";
  }
}

// A long line with many constants, and then many loops.
TEST(Compile, KeepsTheMeaningOfCodeThatIsCutIntoBlocks) {
  std::minstd_rand random;
  std::string body = "%v0: i32 = load.global %own;";
  for (unsigned step = 0; step < 700; ++step) {
    body += fmt::format("%w{0} = {2} %v{0}, {3}; %v{1} = xor %w{0}, %t;", step, step + 1,
                        std::array{"add", "mul", "xor", "dot_bytes"}[random() % (step % 50 == 0 ? 4 : 3)],
                        random() | 1);
  }
  for (unsigned step = 700; step < 770; ++step) {
    body += fmt::format(
        "%v{1}: i32 = loop @l{0} (%x{0} = %v{0}) {{ %y{0} = add %x{0}, 0x7654321; %low{0} = less_u %y{0}, "
        "0x60000000;"
        "if %low{0} {{ break @l{0} %y{0} }}; continue @l{0} %y{0} }};",
        step, step + 1);
  }
  std::vector<uint32_t> words(64);
  std::ranges::generate(words, random);
  expect_as_interpreted(body + "store.global %own, %v770", words);
}

// No term of the address is uniform but a constant. Given that as a base, LLVM 22 may never finish.
TEST(Compile, GivesNoGatherAConstantBase) {
  const std::string body =
      "%n: i32 = load.global %own; %m: i64 = extend_u %n; %moved = add %p, %m; %base = max_u %moved, %p;"
      "%at = add %base, 512; %a: i32 = load.global %at; store.global %own, %a";
  const ir::Function function = parse(
      "kernel k block(32, 1, 1) parameters(8) { %p: i64 = load.parameter 0; %t = thread_id.x;"
      "%own: i64 = extend_u %t;" +
      body + "}");
  const std::string code = llvm_target::compile(function, llvm_target::this_host(), Output::LlvmIr, 32);
  EXPECT_THAT(code, testing::HasSubstr("masked.gather"));
  EXPECT_THAT(code, testing::Not(testing::HasSubstr("inttoptr (")));

  std::vector<uint32_t> words(256);
  for (size_t i = 0; i < words.size(); ++i) words[i] = i * 7 % 16 * 4;
  expect_as_interpreted(body, words);
}

TEST(Compile, PrefetchesAheadOfAWalkButNotOfAChase) {
  const auto prefetches = [](const char* next) {
    const ir::Function function = parse(fmt::format(R"(kernel k block(1, 1, 1) parameters(8) {{
      %p: i64 = load.parameter 0
      loop @l (%at = %p) {{
        %found: i64 = load.global %at; %next = add {}, 8; %is_last = equal %found, 0
        if %is_last {{ store.global %p, %at; break @l }}
        continue @l %next }} }})",
                                                    next));
    return llvm_target::compile(function, llvm_target::this_host(), Output::LlvmIr).contains("llvm.prefetch");
  };
  EXPECT_EQ(prefetches("%at"), passes::is_enabled("prefetch-walks"));
  EXPECT_FALSE(prefetches("%found"));
}

TEST(Compile, ZeroesDenormalsOnlyWhereNothingCanTell) {
  const std::vector<uint32_t> edges = {1, 0x8000'0001, 0x007f'ffff, 0x0080'0000, 0x8080'0000, 0, 0x3fc0'0000};
  std::vector<uint32_t> words(64);
  for (size_t i = 0; i < words.size(); ++i) words[i] = edges[i % edges.size()];
  const std::pair<const char*, bool> cases[] = {
      {"%c = fless 0x00800000:f32, %a; %r = select %c, %a, %half", true},
      {"%w = round.flush.up %a; %c = fless 0:f32, %w; %r = select %c, %a, %half", true},
      {"%c = fless 0:f32, %half; %r = select %c, %a, %half", true},
      {"%r = round.zero %a", true},
      {"%r = saturate %half", true},
      {"%c = fless 0:f32, %a; %r = select %c, %a, %half", false},
      {"%c = fless 0x00000002:f32, %half; %r = select %c, %a, %half", false},
      {"%r = round.up %a", false},
      {"%r = saturate %a", false}};
  for (const auto& [use, is_indifferent] : cases) {
    const std::string body = fmt::format(
        "%a: f32 = load.global %own; %half = fmul.flush %a, 0x3f000000:f32; {}; store.global %own, %r", use);
    ir::Function function =
        parse("kernel k block(1, 1, 1) parameters(8) { %own: i64 = load.parameter 0;" + body + "}");
    EXPECT_EQ(llvm_target::rely_on_zero_denormals(function), is_indifferent) << use;
    expect_as_interpreted(body, words);
  }
}

TEST(Compile, AddsToAdjacentFloatsAndLeavesTheirNeighbours) {
  const std::array<uint32_t, 5> kinds = {0x3f80'0000, 0x0000'0001, 0x8080'0000, 0x0080'0001, 0x8000'0002};
  std::vector<uint32_t> words;
  while (words.size() < 256) words.push_back(kinds[words.size() * words.size() / 7 % kinds.size()]);
  for (unsigned skew = 0; skew < 4; ++skew) {
    // Runs of eight places, with gaps of three.
    expect_as_interpreted(
        "%term: f32 = load.global %own; %row = shr_u %wide, 3; %gap = mul %row, 12; %near = add %own, %gap;"
        "%place = add %near, " +
            std::to_string(256 + 4 * skew) +
            "; %old = atomic.add.global.relaxed.device.flush %place, %term; store.global %own, %old",
        words);
  }
}

TEST(AddFloats, LosesNothingToAnotherThreadOrToANeighbour) {
  constexpr int rounds = 100'000;
  alignas(16) std::array<float, 8> sums{};
  const auto add_ones = [&](size_t first, uint32_t count) {
    for (int round = 0; round < rounds; ++round) {
      std::array<float, 4 + 2 * llvm_target::add_floats_margin> ones{};
      ones.fill(1);
      llvm_target::add_floats(&sums[first], &ones[llvm_target::add_floats_margin], count);
    }
  };
  std::thread other(add_ones, 1, 4);
  add_ones(3, 3);
  other.join();
  EXPECT_THAT(sums, testing::ElementsAre(0, rounds, rounds, 2 * rounds, 2 * rounds, rounds, 0, 0));
}

// The dividends are the extremes, and the multiples of the divisor near them with their neighbours.
TEST(Compile, DividesExactlyByAUniformNumber) {
  for (const uint32_t divisor : {3U, 49U, 0x7fff'ffffU, 0xffff'fff9U}) {
    std::vector<uint32_t> words = {0, 0x7fff'ffff, 0x8000'0000, 0xffff'ffff};
    for (uint32_t step = 0; words.size() < 64; ++step) {
      const uint32_t multiple = ((step % 2 == 0 ? UINT32_MAX : INT32_MAX) / divisor - step / 2) * divisor;
      words.insert(words.end(), {multiple - 1, multiple, multiple + 1, -multiple});
    }
    words.push_back(divisor);
    expect_as_interpreted(
        "%a: i32 = load.global %own; %last = add %p, 256; %b: i32 = load.global %last; %signed = div_s %a, "
        "%b;"
        "%unsigned = div_u %a, %b; %moved = mul %signed, 65537; %both = add %moved, %unsigned; store.global "
        "%own, %both",
        words);
  }
}

TEST(Compile, ReadsNothingOfAPageThatNoLaneOfTheMaskIsIn) {
  constexpr size_t page = 64 << 10;
  auto* const pages = static_cast<std::byte*>(os::reserve_address_space(3 * page));
  os::commit_pages(pages + page, page);
  std::memset(pages + page, 1, page);
  for (const unsigned bytes : {1, 4}) {
    // Threads 5 to 20 read. The first case starts before the page, and the second ends after it.
    const ir::Function function = parse(fmt::format(
        "kernel k block(32, 1, 1) parameters(16) {{ %in: i64, %out: i64 = load.parameter 0; %t = thread_id.x;"
        "%past = sub %t, 5; %idle = less_u 15, %past; if %idle {{ exit }}; %wide: i64 = extend_u %t;"
        "%offset = mul %wide, {0}; %from = add %in, %offset; %to = add %out, %offset;"
        "%value: i{1} = load.global %from; store.global %to, %value }}",
        bytes, 8 * bytes));
    for (const size_t start : {page - 5 * bytes, 2 * page - 21 * bytes}) {
      std::vector<uint8_t> copied(32 * bytes);
      run_natively(function, llvm_target::this_host(), 32, {}, reinterpret_cast<uint64_t>(pages + start),
                   copied);
      EXPECT_EQ(std::ranges::count(copied, 1), 16 * bytes);
    }
  }
  os::release_address_space(pages, 3 * page);
}

#ifdef __x86_64__
// No test can count on a processor that runs this code.
TEST(Compile, UsesTheRegistersOfAvx512) {
  for (const uint64_t seed : seeds(6)) {
    const RandomKernel kernel(seed);
    const Host host = llvm_target::absent_host({"x86-64-v4"});
    EXPECT_THAT(
        llvm_target::compile(compiler::prepare(kernel.graph, kernel.block), host, Output::Assembly, 32),
        testing::HasSubstr("%zmm"))
        << "seed " << seed;
  }
}
#endif

TEST(Compile, IgnoresTheRoundingModeOfTheThreadAndRestoresIt) {
  const ir::Function function = parse(
      "kernel k block(1, 1, 1) parameters(8) { %p: i64 = load.parameter 0; %a: f32 = load.global %p;"
      "%sum = fadd %a, 1e-20; store.global %p, %sum }");
  std::vector<float> number = {1};
  std::fesetround(FE_UPWARD);
  run_natively(function, llvm_target::this_host(), 0, {}, number);
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(mode, FE_UPWARD);
  EXPECT_EQ(number[0], 1);
}

}  // namespace
}  // namespace anywarp::test

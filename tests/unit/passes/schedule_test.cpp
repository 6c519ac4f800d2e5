#include "passes/schedule/schedule.h"

#include <gmock/gmock.h>

#include "compiler/pipeline.h"
#include "passes/barriers.h"
#include "passes/schedule/polling.h"
#include "passes/schedule/resumable.h"
#include "passes/simplify.h"
#include "support/bits.h"
#include "unit/random_kernel.h"
#include "unit/run_ir.h"

namespace anywarp::test {
namespace {

using testing::HasSubstr;

constexpr uint64_t loop_limit = 1 << 20;

// Launches a resumable kernel until it has finished, and returns how often that took.
template <typename Memory>
unsigned run_resumable(ir::Function function, Dim3 grid, uint64_t seed, Memory& memory) {
  const uint32_t block_bytes = passes::make_resumable(function);
  require_valid(function);
  EXPECT_TRUE(passes::has_uniform_barriers(function));
  std::vector<std::byte> state(sizeof(passes::ResumeHeader) + grid.volume() * block_bytes);
  auto& header = *new (state.data()) passes::ResumeHeader{.block_bytes = block_bytes};
  unsigned launches = 0;
  do {
    if (block_bytes == 0) {
      run(function, {.grid = grid, .seed = seed, .loop_limit = loop_limit}, memory);
    } else {
      run(function, {.grid = grid, .seed = seed + launches, .loop_limit = loop_limit}, memory, state);
    }
  } while (++launches < 1000 && std::exchange(header.unfinished, 0) != 0);
  return launches;
}

TEST(Schedule, KeepsTheMeaningOfRandomKernelsThatWait) {
  unsigned resumed = 0;
  for (const uint64_t seed : seeds(300)) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const RandomKernel kernel(seed, true);
    const ir::Function function = compiler::prepare(kernel.graph, kernel.block);
    require_valid(function);
    std::vector<uint64_t> memory = kernel.memory;
    ASSERT_NO_THROW(run(function, {.grid = kernel.grid, .seed = seed, .loop_limit = loop_limit}, memory));
    ASSERT_TRUE(memory == kernel.expected());
    if (!function.waits_for_blocks) continue;

    memory = kernel.memory;
    ASSERT_NO_THROW(resumed += run_resumable(function, kernel.grid, seed, memory) > 1 ? 1 : 0);
    ASSERT_TRUE(memory == kernel.expected());
  }
  EXPECT_GT(resumed, 3);
}

ir::Function scheduled(std::string_view body) {
  ir::Function function = parse(fmt::format(
      "kernel k block(32, 2, 1) parameters(8) shared(256) {{ %p: i64 = load.parameter 0; %lane = thread_id.x;"
      "%warp = thread_id.y; %odd = and %lane, 1; %c = equal %odd, 1; {} }}",
      body));
  passes::simplify(function);
  passes::schedule(function);
  require_valid(function);
  return function;
}

bool needs_rounds(std::string_view body) { return ir::to_text(scheduled(body)).contains("barrier_sum"); }

TEST(Schedule, LeavesAloneWhatCannotWait) {
  EXPECT_FALSE(needs_rounds("if %c { %a = shuffle %lane, 1, -1; store.shared 0, %a }"));
  EXPECT_FALSE(needs_rounds("if %c { %a = shuffle %lane, 1, -1 }; barrier; %b = shuffle %lane, 1, -1"));
  EXPECT_FALSE(needs_rounds("if %c { %a = shuffle %lane, 1, 0xaaaaaaaa }; %b = shuffle %lane, 1, -1"));
  EXPECT_FALSE(needs_rounds("%w = equal %warp, 0; if %w { warp_barrier -1 } else { warp_barrier -1 }"));
  EXPECT_FALSE(
      needs_rounds("if %c { %v = ballot true; %m: i32 = truncate %v; warp_barrier %m }; warp_barrier -1"));
  EXPECT_FALSE(
      needs_rounds("loop @l (%old = 0) { %new = mul %old, 3; %found = atomic.compare_exchange.global.relaxed "
                   "%p, %old, %new;"
                   "%same = equal %found, %old; if %same { break @l }; continue @l %found }"));
}

TEST(Schedule, FindsWhatCan) {
  EXPECT_TRUE(needs_rounds("if %c { warp_barrier -1 } else { warp_barrier -1 }"));
  EXPECT_TRUE(needs_rounds("if %c { warp_barrier -1 }; warp_barrier -1"));
  EXPECT_TRUE(needs_rounds(
      "loop @l { %v: i32 = load.shared.relaxed 0; %z = equal %v, 1; if %z { exit }; continue @l }"));
  EXPECT_TRUE(
      needs_rounds("loop @l { fence.acquire; %v: i32 = load.global %p; %z = equal %v, 1; if %z { break @l }; "
                   "continue @l }"));
}

TEST(Schedule, ChecksPairingsInAKernelTooLargeForRounds) {
  std::string many;
  for (int i = 0; i < 60; ++i) many += "warp_barrier %mask;";
  const ir::Function function =
      scheduled(fmt::format("%mask: i32 = load.global %p; if %c {{ {} }}; warp_barrier -1", many));
  std::vector<uint32_t> mask = {0xaaaa'aaaa};
  EXPECT_NO_THROW(run(function, {}, mask));
  mask = {UINT32_MAX};
  EXPECT_THAT([&] { run(function, {}, mask); }, testing::ThrowsMessage<Error>(HasSubstr("schedule-warps")));
}

TEST(Schedule, KeepsManyValuesOfEveryTypeInMemory) {
  std::string loads;
  std::string stores;
  constexpr unsigned slots = 48;
  constexpr std::array types = {"i8", "f16", "i32", "f32", "i64", "f64"};
  for (unsigned slot = 0; slot < slots; ++slot) {
    loads += fmt::format("%from{0} = add %p, {1}; %v{0}: {2} = load.global %from{0};", slot, 8 * slot,
                         types[slot % types.size()]);
    stores += fmt::format("%to{0} = add %p, {1}; store.global %to{0}, %v{0};", slot, 8 * (slots + slot));
  }
  const ir::Function function = scheduled(fmt::format(
      "if %c {{ {} %set = not_equal %v2, 0; warp_barrier -1; if %set {{ {} }} }}; warp_barrier -1", loads,
      stores));
  EXPECT_GT(function.local_bytes, 4 * slots);

  std::vector<uint64_t> memory(2 * slots);
  for (unsigned slot = 0; slot < slots; ++slot) memory[slot] = 0x0123'4567'3456'3489 + slot;
  run(function, {}, memory);
  constexpr std::array widths = {8, 16, 32, 32, 64, 64};
  for (unsigned slot = 0; slot < slots; ++slot)
    EXPECT_EQ(memory[slots + slot], memory[slot] & low_bits(widths[slot % widths.size()])) << slot;
}

TEST(Polling, TellsALookBackFromBarriersInACountdown) {
  const auto looks_back = [](std::string_view end) {
    return passes::looks_back(parse(fmt::format(
        "kernel k block(32, 1, 1) parameters(8) {{ %p: i64 = load.parameter 0; loop @walk (%q = %p) {{"
        "%v: i32 = loop @spin {{ %w: i32 = load.global.relaxed %q; %set = not_equal %w, 0; if %set {{ break "
        "@spin %w }};"
        "continue @spin }}; %done = {}; if %done {{ break @walk }}; %r = add %q, -4; continue @walk %r }} }}",
        end)));
  };
  EXPECT_TRUE(looks_back("equal %v, 2"));
  EXPECT_FALSE(looks_back("equal %q, 0"));
}

TEST(Resumable, LetsABlockWaitForALaterOne) {
  const ir::Function function = scheduled(
      "%b = block_id.x; %at = mul %lane, 4; store.shared %at, %b; if %c { exit };"
      "%n = atomic.add.global.relaxed.device %p, 1;"
      "loop @l { %v: i32 = load.global.acquire.device %p; %all = equal %v, 96; if %all { break @l }; "
      "continue @l };"
      "%kept: i32 = load.shared %at; %q = add %p, 4; %s = atomic.add.global.relaxed.device %q, %kept");
  std::vector<uint32_t> words(2);
  EXPECT_EQ(run_resumable(function, {3}, 0, words), 2);
  EXPECT_THAT(words, testing::ElementsAre(96, 32 * (0 + 1 + 2)));
}

}  // namespace
}  // namespace anywarp::test

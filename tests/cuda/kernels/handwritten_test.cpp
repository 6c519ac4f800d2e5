// PTX that compilers seldom write: irreducible loops, branch tables, odd ways to pass and to address.

#include <array>
#include <chrono>
#include <functional>

#include "cuda/support/cuda_test.h"

namespace cuda_test {
namespace {

constexpr unsigned threads = 70;

// Runs a body that finds its thread's index in `id` and leaves its answer in `result`.
void expect_results(const std::string& declarations, const std::string& body,
                    const std::function<uint32_t(uint32_t)>& reference, const std::string& target = "sm_75") {
  const PtxModule module(".version 8.8\n.target " + target + "\n.address_size 64\n" + declarations + R"(
    .visible .entry run(.param .u64 .ptr .global .align 1 results) {
      .reg .b32 id, result, r<4>; .reg .b64 w<4>; .reg .pred p<2>;
      mov.u32 id, %tid.x;
      {)" + body + R"(}
      ld.param.u64 w0, [results];
      mad.wide.u32 w0, id, 4, w0;
      st.global.b32 [ w0 + 0 ], { result };
    })");
  const DeviceArray<uint32_t> results(threads);
  module.launch("run", 1, threads, results.data());
  std::vector<uint32_t> expected(threads);
  for (uint32_t id = 0; id < threads; ++id) expected[id] = reference(id);
  EXPECT_EQ(results.read(), expected);
}

TEST(AnywarpFaultingPtx, RefusesAWideAtomicThatTurnsOutToBeShared) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto load = [] {
    expect_results(".shared .align 16 .b8 place[16];",
                   ".reg .b128 wide; cvta.shared.u64 w1, place; ld.relaxed.cta.b128 wide, [w1];",
                   std::identity());
  };
  const auto report = [&] {
    EXPECT_ANY_THROW(load());
    std::_Exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(report(), testing::ExitedWithCode(0), "128 bits of shared memory");
}

TEST(HandwrittenPtx, LoopWithTwoEntries) {
  expect_results("", R"(
      mov.u32 result, 1; mov.u32 r0, id;
      and.b32 r1, id, 1; setp.ne.u32 p0, r1, 0;
      @p0 bra second;
    first:
      mad.lo.u32 result, result, 3, r0;
      sub.s32 r0, r0, 2; setp.lt.s32 p0, r0, 0;
      @p0 bra done;
    second:
      xor.b32 result, result, 0x55;
      sub.s32 r0, r0, 5; setp.ge.s32 p0, r0, 0;
      @p0 bra first;
    done:)",
                 [](uint32_t id) {
                   uint32_t result = 1;
                   int left = id;
                   for (bool is_first = id % 2 == 0; left >= 0; is_first = !is_first) {
                     result = is_first ? result * 3 + left : result ^ 0x55;
                     left -= is_first ? 2 : 5;
                   }
                   return result;
                 });
}

TEST(HandwrittenPtx, BranchTable) {
  expect_results("", R"(
      rem.u32 r0, id, 5; mov.u32 result, 0;
      table: .branchtargets arm<3>, arm1, done;
      brx.idx r0, table;
    arm0: add.u32 result, result, 1;
    arm1: add.u32 result, result, 10;
    arm2: add.u32 result, result, 100;
    done:)",
                 [](uint32_t id) { return std::array{111, 110, 100, 110, 0}[id % 5]; });
}

TEST(HandwrittenPtx, ScopesHideNamesAndLabels) {
  expect_results("", R"(
      mov.u32 r0, 7; mov.u32 result, 0;
      { .reg .b32 r0; mov.u32 r0, 0; again: add.u32 r0, r0, 3; setp.lt.u32 p0, r0, id; @p0 bra again;
        mov.u32 result, r0; }
      { bra again; trap; again: }
      add.u32 result, result, r0;)",
                 [](uint32_t id) { return std::max((id + 2) / 3, 1U) * 3 + 7; });
}

TEST(HandwrittenPtx, ArgumentsInRegistersAndInPieces) {
  expect_results(R"(
    .func (.reg .b32 sum, .reg .pred is_odd) add(.reg .b32 left, .param .b32 right) {
      .reg .b32 t;
      ld.param.b32 t, [right]; add.u32 sum, left, t;
      and.b32 t, sum, 1; setp.ne.u32 is_odd, t, 0;
    }
    // Reads what was written in other pieces, and writes its result differently on each path.
    .func (.param .align 8 .b8 out[8]) regroup(.param .align 8 .b8 in[16]) {
      .reg .b32 t<2>; .reg .b64 both; .reg .pred p;
      ld.param.b64 both, [in]; ld.param.u16 t0, [in+10];
      setp.gt.u32 p, t0, 30;
      @p bra halves;
      st.param.b64 [out], both;
      ret;
    halves:
      st.param.v2.b32 [out], {t0, 0};
      st.param.b8 [out+5], 2;
    })",
                 R"(
      .param .align 8 .b8 in[16]; .param .align 8 .b8 out[8];
      st.param.b32 [in], 5; st.param.b8 [in+4], id; st.param.b8 [in+5], 1; st.param.b16 [in+6], 0;
      cvt.u64.u32 w0, id; shl.b64 w0, w0, 16; st.param.b64 [in+8], w0;
      call (out), regroup, (in);
      ld.param.v2.b32 {r0, r1}, [out];
      call.uni (result, p0), add, (r0, r1);
      @p0 call (result, p1), add, (result, 1000);)",
                 [](uint32_t id) {
                   const uint32_t sum = id > 30 ? id + 0x200 : 5 + id + 0x100;
                   return sum + sum % 2 * 1000;
                 });
}

TEST(HandwrittenPtx, ParameterWhoseAddressIsTaken) {
  expect_results(R"(
    .func (.param .b32 out) pick(.param .align 4 .b8 values[12], .reg .b32 index) {
      .reg .b64 address; .reg .b32 value;
      mov.u64 address, values; mad.wide.u32 address, index, 4, address;
      ld.local.b32 value, [address];
      st.param.b32 [out], value;
    })",
                 R"(
      .param .align 4 .b8 values[12];
      st.param.b32 [values], 4; st.param.b32 [values+4], id; st.param.b32 [values+8], 9;
      rem.u32 r0, id, 3;
      call (result), pick, (values, r0);)",
                 [](uint32_t id) { return std::array{4U, id, 9U}[id % 3]; });
}

TEST(HandwrittenPtx, InitialisersAndSubscripts) {
  expect_results(R"(
    .const .u16 table[3][2] = {{1, 2}, {3}, {5, 2 * 3}};
    .global .u32 words[] = {10, 20, 30};
    .global .align 8 .u8 packed[8] = {0xff(generic(words)+8), 0xff00(generic(words)+8), 0xff0000(generic(words)+8),
      0xff000000(generic(words)+8), 0xff00000000(generic(words)+8), 0xff0000000000(generic(words)+8),
      0xff000000000000(generic(words)+8), 0xff00000000000000(generic(words)+8)};)",
                 R"(
      rem.u32 r0, id, 6;
      ld.const.u16 result, table[r0];
      ld.global.u64 w0, [packed]; ld.u32 r1, [w0+-4];
      ld.u32 r2, [words+8];
      mad.lo.u32 result, r1, r2, result;)",
                 [](uint32_t id) { return std::array{1, 2, 3, 0, 5, 6}[id % 6] + 600; });
}

TEST(HandwrittenPtx, SpacesOfGenericAddresses) {
  expect_results(".const .u32 in_constant; .global .u32 in_global; .shared .u32 in_shared;", R"(
      .local .u32 in_local;
      rem.u32 r0, id, 4;
      cvta.global.u64 w0, in_global;
      setp.eq.u32 p0, r0, 1; @p0 cvta.shared.u64 w0, in_shared;
      setp.eq.u32 p0, r0, 2; @p0 cvta.local.u64 w0, in_local;
      setp.eq.u32 p0, r0, 3; @p0 cvta.const.u64 w0, in_constant;
      mov.u32 result, 0;
      isspacep.global p0, w0; @p0 or.b32 result, result, 1;
      isspacep.shared p0, w0; @p0 or.b32 result, result, 2;
      isspacep.local p0, w0; @p0 or.b32 result, result, 4;
      isspacep.const p0, w0; @p0 or.b32 result, result, 8;)",
                 [](uint32_t id) { return 1U << id % 4; });
}

TEST(HandwrittenPtx, OrderedAccessesAndHints) {
  expect_results(".global .align 16 .u32 cells[280];", R"(
      mov.u64 w0, cells; mad.wide.u32 w0, id, 16, w0;
      prefetch.global.L2 [w0];
      st.global.wt.v4.u32 [w0], {1, 2, 3, 4};
      fence.acq_rel.gpu;
      st.release.gpu.global.u32 [w0+4], id;
      red.relaxed.cta.global.add.u32 [w0+8], 10;
      membar.sys; nanosleep.u32 1;
      ld.relaxed.gpu.global.v2.u32 {r0, r1}, [w0];
      ld.acquire.sys.u32 r2, [w0+8];
      ld.volatile.global.u8 r3, [w0+12];
      mad.lo.u32 result, r1, r2, r0; mad.lo.u32 result, result, r3, 0;)",
                 [](uint32_t id) { return (id * 13 + 1) * 4; });
}

TEST(AnywarpHandwrittenPtx, WideAccessesOfLaterTargets) {
  expect_results(
      ".global .align 32 .u32 cells[560];", R"(
      .reg .b128 wide;
      mov.u64 w0, cells; mad.wide.u32 w0, id, 32, w0;
      griddepcontrol.wait;
      createpolicy.fractional.L2::evict_last.b64 w1, 1.0;
      st.global.v8.u32 [w0], {1, 2, 3, 4, 5, 6, id, 8};
      ld.global.L2::cache_hint.b128 wide, [w0+16], w1;
      st.global.b128 [w0], wide;
      ld.global.L2::128B.v4.u64 {_, w1, w2, _}, [w0];
      mov.b64 {r0, r1}, w1; mov.b64 {r2, r3}, w2;
      mad.lo.u32 result, r0, r1, r3;)",
      [](uint32_t id) { return id * 8 + 6; }, "sm_100");
}

TEST(HandwrittenPtx, AFunctionHasItsOwnConstantAndGlobalVariables) {
  expect_results("", R"(
      { .const .u32 table[2] = {10, 20};
        mov.u64 w0, table; and.b32 r0, id, 1; mad.wide.u32 w0, r0, 4, w0; ld.const.u32 r1, [w0]; }
      { .global .u32 table = 3;
        ld.global.u32 r2, [table]; }
      add.u32 result, r1, r2;)",
                 [](uint32_t id) { return id % 2 * 10 + 13; });
}

// The sum would be 2 with a denormal factor kept.
TEST(HandwrittenPtx, CodeForTheFirstGpusFlushesDenormals) {
  const PtxModule module(R"(.version 1.4
    .target sm_10, map_f64_to_f32
    .entry old(.param .u64 out) {
      .reg .f32 f; .reg .u64 place, offset;
      mad.f32 f, 0f00400000, 0f7F000000, 0f3F800000;
      ld.param.u64 place, [out];
      cvt.u64.u16 offset, %tid.x;
      add.u64 place, place, offset;
      st.global.f32 [place], f;
      exit;
    })");
  const DeviceArray<float> out(1);
  module.launch("old", 1, 1, out.data());
  EXPECT_EQ(out.read()[0], 1);
}

// A fast device clock would end the wait early, and one that restarts would lose the order of the launches.
TEST(HandwrittenPtx, TheGlobalTimerCountsNanosecondsAcrossLaunches) {
  const PtxModule module(R"(.version 7.0
    .target sm_75
    .address_size 64
    .visible .entry wait(.param .u64 times) {
      .reg .b64 start, now, passed, place; .reg .pred p;
      mov.u64 start, %globaltimer;
    again:
      mov.u64 now, %globaltimer; sub.u64 passed, now, start; setp.lt.u64 p, passed, 20000000;
      @p bra again;
      ld.param.u64 place, [times];
      st.global.v2.u64 [place], {start, now};
    })");
  const DeviceArray<uint64_t> times(4);
  const auto before = std::chrono::steady_clock::now();
  module.launch("wait", 1, 1, times.data());
  module.launch("wait", 1, 1, times.data() + 2);
  const std::vector<uint64_t> found = times.read();
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - before;
  EXPECT_GE(found[2], found[1]);
  EXPECT_LE(found[3] - found[0], elapsed.count());
}

TEST(HandwrittenPtx, LanesFollowFromTheThreadIndex) {
  expect_results("", R"(
      mov.u32 r0, %lanemask_lt; mov.u32 r1, %lanemask_gt; mov.u32 r2, %laneid; mov.u32 r3, %lanemask_le;
      mad.lo.u32 result, r0, 3, r1; mad.lo.u32 result, r2, WARP_SZ, result; xor.b32 result, result, r3;)",
                 [](uint32_t id) {
                   const uint32_t own = 1U << id % 32;
                   return ((own - 1) * 3 + ~(2 * own - 1) + id % 32 * 32) ^ (2 * own - 1);
                 });
}

}  // namespace
}  // namespace cuda_test

// Named barriers, mbarriers, and the asynchronous copies that report to them.

#include "cuda/warps/barriers.h"

#include <numeric>

#include "cuda/warps/reference.h"

namespace cuda_test {
namespace {

TEST(NamedBarrier, JoinsAProducerAndAConsumer) {
  for (const unsigned threads : {64, 96}) {
    expect_output(produce_and_consume, {2, threads}, 32,
                  [](unsigned lane) { return sum_of_data(lane, barrier_rounds, 32); });
  }
}

TEST(NamedBarrier, CountsWholeWarps) {
  expect_output(trade_in_pairs, {1, 116}, 116, [](unsigned rank) {
    return rank % 32 % 5 == 0 || rank % 32 >= 20 ? 0 : datum(rank ^ 32) + 1 + rank / 64 * 2;
  });
}

TEST(NamedBarrier, Reduces) {
  const unsigned votes = std::ranges::count(tabulate(64, [](unsigned i) { return datum(64 + i) % 3; }), 0);
  const Words expected = {64 + 256 + 512, votes + 512, 0};
  for (const unsigned threads : {64, 192}) {
    expect_output(vote_in_pairs, {1, threads}, threads, [&](unsigned rank) { return expected[rank / 64]; });
  }
}

TEST(NamedBarrier, WithoutACountIgnoresWarpsThatExit) {
  expect_output(share_barrier_zero, {1, 96}, 64, [](unsigned rank) { return datum(31 - rank % 32); });
}

TEST(Mbarrier, ExpectsFewerAfterADrop) {
  expect_output(drop_out_of_mbarrier, {1, 70}, 70, [](unsigned rank) {
    unsigned total = 0;
    for (unsigned other = 0; other < 70; ++other)
      total += std::min(rank % barrier_rounds, other % barrier_rounds);
    return total;
  });
}

TEST(Mbarrier, IsWaitedOnByParity) {
  expect_output(hand_over_by_parity, {1, 40}, 32, [](unsigned) { return sum_of_data(0, barrier_rounds); });
}

TEST(Mbarrier, TellsItsPendingCount) {
  expect_output(count_pending_arrivals, {1, 1}, 3, [](unsigned arrival) { return 100000 - 30000 * arrival; });
}

TEST(Mbarrier, TracksCopiesThatPadWithZeros) {
  std::vector<uint8_t> bytes;
  std::vector<uint8_t> expected;
  for (unsigned i = 0; i < 64 * 16; ++i) {
    bytes.push_back(datum(i));
    expected.push_back(i % 16 < i / 16 % 17 ? bytes.back() : 0);
  }
  const DeviceArray<uint8_t> input(bytes);
  const DeviceArray<uint8_t> output(bytes.size());
  launch(copy_asynchronously, {1, 64}, reinterpret_cast<uint4*>(input.data()),
         reinterpret_cast<uint4*>(output.data()));
  EXPECT_EQ(output.read(), expected);
}

// The second warp copies in two halves. The phase must outlast its only arrival, and the first half.
constexpr const char* bulk_copy = R"(
  .version 8.0
  .target sm_90
  .address_size 64
  .entry copy(.param .u64 from, .param .u64 to) {
    .shared .align 16 .b8 buffer[256];
    .shared .align 8 .b64 barrier;
    .reg .b32 rank, offset; .reg .b64 in, out; .reg .pred is_reader, is_writer, p;
    mov.u32 rank, %tid.x; setp.eq.u32 is_reader, rank, 0; setp.eq.u32 is_writer, rank, 32;
    ld.param.u64 in, [from]; ld.param.u64 out, [to];
    @is_reader mbarrier.init.shared.b64 [barrier], 1;
    fence.proxy.async;
    bar.sync 0;
    @is_writer mbarrier.expect_tx.relaxed.cta.shared.b64 [barrier], 64;
    @is_writer mbarrier.arrive.expect_tx.shared.b64 _, [barrier], 200;
    mov.u32 offset, barrier;
    @is_writer cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [buffer], [in], 128, [offset];
    @is_writer mbarrier.complete_tx.relaxed.cta.shared.b64 [barrier], 8;
    bar.sync 0;
    mbarrier.test_wait.parity.shared.b64 p, [barrier], 0;
    @p trap;
    bar.sync 0;
    @is_writer cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [buffer+128], [in+128], 128, [barrier];
    @!is_reader ret;
  again:
    mbarrier.try_wait.parity.shared.b64 p, [barrier], 0;
    @!p bra again;
    cp.async.bulk.global.shared::cta.bulk_group [out], [buffer], 256;
    cp.async.bulk.commit_group;
    cp.async.bulk.wait_group 0;
  })";

// NVIDIA's driver runs this only on its newer GPUs.
TEST(AnywarpNewerTargets, CountTheBytesOfBulkCopies) {
  const DeviceArray<unsigned> input(tabulate(64, datum));
  const DeviceArray<unsigned> output(64);
  const PtxModule module(bulk_copy);
  module.launch("copy", 1, 64, input.data(), output.data());
  EXPECT_EQ(output.read(), input.read());
}

// What CUB's scan for sm_100 uses. The second warp copies all but the edges of 48 bytes and arrives at the
// cluster's barrier, but never waits there. The first then copies out all but every fourth byte, and after
// those the result of a 128-bit load. A block barrier between its arrival and its wait must not pair with
// either.
constexpr const char* partial_copies = R"(
  .version 9.2
  .target sm_120
  .address_size 64
  .entry copy(.param .u64 from, .param .u64 to) {
    .shared .align 16 .b8 buffer[48];
    .shared .align 16 .b8 response[16];
    .shared .align 8 .b64 barrier;
    .reg .b16 mask; .reg .b32 rank; .reg .b64 in, out; .reg .b128 wide; .reg .pred is_first, is_writer, p;
    mov.u32 rank, %tid.x; setp.lt.u32 is_first, rank, 32; setp.eq.u32 is_writer, rank, 32;
    ld.param.u64 in, [from]; ld.param.u64 out, [to];
    setp.lt.u32 p, rank, 48; mov.u64 out, buffer; mad.wide.u32 out, rank, 1, out; @p st.shared.u8 [out], 0;
    ld.param.u64 out, [to];
    @is_first barrier.cluster.arrive;
    bar.sync 0;
    @is_writer mbarrier.init.shared.b64 [barrier], 1;
    @is_writer cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes.ignore_oob [buffer], [in], 48, 3, 5, [barrier];
    @is_writer clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [response], [barrier];
    @is_writer mbarrier.arrive.expect_tx.shared.b64 _, [barrier], 64;
    @!is_first barrier.cluster.arrive.release;
    @!is_first ret;
    barrier.cluster.wait.acquire;
    setp.ne.u32 p, rank, 0; @p ret;
    mbarrier.test_wait.parity.shared.b64 p, [barrier], 0;
    @!p trap;
    ld.shared.b128 wide, [response];
    clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, wide;
    @p trap;
    mov.b16 mask, 0xeeee;
    cp.async.bulk.global.shared::cta.bulk_group.cp_mask [out], [buffer], 48, mask;
    ld.relaxed.gpu.global.b128 wide, [in+48];
    st.relaxed.gpu.b128 [out+48], wide;
  })";

TEST(AnywarpNewerTargets, CopyPartsOfChunksAcrossAClusterBarrier) {
  std::vector<uint8_t> bytes(64);
  std::iota(bytes.begin(), bytes.end(), 1);
  const DeviceArray<uint8_t> input(bytes);
  const DeviceArray<uint8_t> output(std::vector<uint8_t>(64, 99));
  const PtxModule module(partial_copies);
  module.launch("copy", 1, 64, input.data(), output.data());
  for (size_t index = 0; index < 48; ++index) {
    if (index < 3 || index >= 43) bytes[index] = 0;
    if (index % 4 == 0) bytes[index] = 99;
  }
  EXPECT_EQ(output.read(), bytes);
}

}  // namespace
}  // namespace cuda_test

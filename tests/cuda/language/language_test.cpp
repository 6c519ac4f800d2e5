// Device C++ beyond plain functions: recursion, pointers to functions, the stack and the heap.

#include "cuda/language/language.h"

#include <algorithm>
#include <memory>

#include "cuda/kernels/launch.h"

namespace cuda_test {
namespace {

constexpr unsigned threads = 64;
constexpr size_t heap_bytes = 1 << 20;

// The host sees the device's pointers as numbers.
template <typename T>
struct PointerArray : DeviceArray<size_t> {
  using DeviceArray::DeviceArray;
  T** pointers() const { return reinterpret_cast<T**>(data()); }
};

template <typename Reference>
void expect_each(const DeviceArray<unsigned>& out, const Reference& reference) {
  std::vector<unsigned> expected(out.size());
  for (unsigned id = 0; id < out.size(); ++id) expected[id] = reference(id);
  EXPECT_EQ(out.read(), expected);
}

TEST(Calls, ShareALargeFunction) {
  const DeviceArray<unsigned> out(threads);
  launch(call_often, {1, threads}, out.data());
  expect_each(out, [](unsigned id) { return scramble_often(id ^ 1); });
}

TEST(Recursion, KeepsEachCallsValues) {
  check(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  const DeviceArray<unsigned> out(threads);
  launch(recurse, {1, threads}, out.data());
  expect_each(out, [](unsigned id) { return fibonacci((id ^ 1) % 9) + mutual(id); });
}

TEST(Recursion, GoesAsDeepAsTheLimitAllows) {
  check(cudaDeviceSetLimit(cudaLimitStackSize, 16 << 10));
  const DeviceArray<unsigned> out(2);
  launch(chain, {1, 2}, out.data(), 500);
  unsigned hash = 1;
  for (unsigned depth = 1; depth <= 500; ++depth) hash = (hash * 31) ^ depth;
  expect_each(out, [&](unsigned) { return hash; });
  check(cudaDeviceSetLimit(cudaLimitStackSize, 1024));
}

TEST(Pointers, InAnInitialiserAreCalled) {
  const DeviceArray<unsigned> out(threads);
  launch(call_table, {1, threads}, out.data(), 0);
  expect_each(out, [](unsigned id) {
    return (id % 3 == 0 ? twice : id % 3 == 1 ? square : fibonacci)(id % 7);
  });
}

TEST(Pointers, VirtualObjectsOutliveTheirKernel) {
  const PointerArray<Term> terms(threads);
  const DeviceArray<unsigned> out(threads);
  launch(make_terms, {1, threads}, terms.pointers());
  launch(use_terms, {1, threads}, terms.pointers(), out.data());
  expect_each(out, [](unsigned id) { return std::unique_ptr<Term>(make_term(id))->value(5); });
}

TEST(Alloca, IsGivenBackOnReturn) {
  const DeviceArray<unsigned> out(threads);
  launch(use_alloca, {1, threads}, out.data(), 30);
  expect_each(out, [](unsigned id) {
    const unsigned words = 30 + id % 4;
    return words * (39 * 40 / 2) + 40 * (words * (words - 1) / 2);
  });
}

TEST(Alloca, IsGivenBackByStackRestore) {
  const PtxModule module(R"(.version 7.3
    .target sm_80
    .address_size 64
    .visible .entry k(.param .u64 out) {
      .reg .b64 w, saved, first, second; .reg .b32 r, i; .reg .pred p;
      alloca.u64 first, 4; st.local.u32 [first], 0; mov.u32 i, 0;
    again:
      stacksave.u64 saved; alloca.u64 second, 256, 64;
      cvt.u32.u64 r, second; and.b32 r, r, 63; add.u32 r, r, i; st.local.u32 [second+252], r;
      ld.local.u32 r, [first]; ld.local.u32 i, [second+252]; add.u32 r, r, i; st.local.u32 [first], r;
      stackrestore.u64 saved;
      add.u32 i, i, 1; setp.lt.u32 p, i, 100; @p bra again;
      ld.param.u64 w, [out]; st.global.u32 [w], r;
    })");
  const DeviceArray<unsigned> out(1);
  module.launch("k", 1, 1, out.data());
  EXPECT_EQ(out.read()[0], 4950);
}

// Gives how many threads got a block.
size_t take_and_give(unsigned count, size_t bytes, size_t step, size_t alignment = 0) {
  const PointerArray<unsigned char> blocks(count);
  const DeviceArray<unsigned> wrong(1);
  launch(take_blocks, {count / 32, 32}, blocks.pointers(), bytes, step, alignment);
  launch(give_blocks, {count / 32, 32}, blocks.pointers(), bytes, step, wrong.data());
  EXPECT_EQ(wrong.read()[0], 0);
  const std::vector<size_t> taken = blocks.read();
  for (const size_t block : taken) EXPECT_EQ(block % std::max<size_t>(alignment, 16), 0);
  return count - std::count(taken.begin(), taken.end(), 0);
}

TEST(Heap, GivesSeparateAlignedBlocks) {
  EXPECT_EQ(take_and_give(256, 1, 3), 256);
  EXPECT_EQ(take_and_give(64, 100, 1, 256), 64);
  EXPECT_EQ(take_and_give(32, SIZE_MAX - 31, 1), 0);
}

TEST(AnywarpHeap, HasTheSizeOfItsLimitAndJoinsWhatIsFreed) {
  check(cudaDeviceReset());
  check(cudaDeviceSetLimit(cudaLimitMallocHeapSize, heap_bytes));
  EXPECT_EQ(take_and_give(128, heap_bytes / 64 - 16, 0), 64);
  for (int round = 0; round < 3; ++round) EXPECT_EQ(take_and_give(128, 3000, 7), 128);
  // One thread asks for all of it, and the others for more.
  EXPECT_EQ(take_and_give(32, heap_bytes - 16, 1), 1);
  EXPECT_EQ(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 2 * heap_bytes), cudaErrorInvalidValue);
  cudaGetLastError();
}

template <typename Launch>
void expect_fault(const char* message, const Launch& launch_it) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    const DeviceArray<unsigned> out(threads);
    launch_it(out.data());
    std::_Exit(cudaDeviceSynchronize() == cudaErrorLaunchFailure ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), message);
}

TEST(AnywarpFaults, AreExplained) {
  expect_fault("overflowed its stack", [](unsigned* out) { launch(chain, {1, 2}, out, 500); });
  expect_fault("overflowed its stack", [](unsigned* out) { launch(use_alloca, {1, threads}, out, 1000); });
  expect_fault("pointer to no function", [](unsigned* out) { launch(call_table, {1, threads}, out, 8); });
  expect_fault("second free", [](unsigned* out) {
    const PointerArray<unsigned char> blocks(32);
    launch(take_blocks, {1, 32}, blocks.pointers(), 8, 0, 0);
    for (int time = 0; time < 2; ++time) launch(give_blocks, {1, 32}, blocks.pointers(), 8, 0, out);
  });
}

}  // namespace
}  // namespace cuda_test

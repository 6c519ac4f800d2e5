// Ordinary CUDA C++. The same tests run on an optimised build and on a -G build.

#include "cuda/kernels/kernels.h"

#include <gmock/gmock.h>

#include <functional>
#include <numeric>
#include <set>
#include <sstream>

#include "cuda/kernels/launch.h"

namespace cuda_test {
namespace {

template <typename T>
void expect_each(const DeviceArray<T>& array, const std::function<int64_t(int)>& reference) {
  const std::vector<T> values = array.read();
  for (size_t i = 0; i < values.size(); ++i) ASSERT_EQ(values[i], static_cast<T>(reference(i))) << "at " << i;
}

int volume(dim3 shape) { return shape.x * shape.y * shape.z; }

unsigned pack_index(unsigned index, dim3 shape, int shift) {
  return index % shape.x | index / shape.x % shape.y << shift | index / shape.x / shape.y << 2 * shift;
}

TEST(Kernels, BlocksOfAnyShape) {
  const dim3 grid(2, 3, 2);
  for (const dim3 block :
       {dim3(1), dim3(33), dim3(1024), dim3(16, 16), dim3(5, 7), dim3(1, 40), dim3(3, 5, 7)}) {
    const DeviceArray<unsigned> out(3 * volume(grid) * volume(block));
    launch(identify, {grid, block}, out.data());
    expect_each(out, [&](int i) {
      const int thread = i / 3 % volume(block);
      if (i % 3 == 0) return pack_index(thread, block, 11);
      return i % 3 == 1 ? pack_index(i / 3 / volume(block), grid, 8) | grid.z << 24 : thread % 32 + 32U;
    });
  }
}

TEST(Kernels, CallsPassAndReturnStructs) {
  const Mixed mixed{-3, 2.5, {10, 20, 30, 40, 50}, 0.5F};
  const DeviceArray<int64_t> out(100);
  launch(call_functions, {2, 50}, out.data(), mixed);
  expect_each(out, [&](int id) { return chain_of_calls(mixed, id) + mixed.list[id % 5]; });
}

TEST(Kernels, DivergentLoopsSwitchesAndLocalArrays) {
  const DeviceArray<int64_t> out(600);
  launch(diverge, {6, 100}, out.data());
  expect_each(out, wander);
}

TEST(Kernels, InitialisedVariables) {
  const DeviceArray<int> out(64);
  launch(read_variables, {1, 64}, out.data());
  expect_each(out, [](int id) {
    return std::array{2, 3, 5, 7, 11}[id % 5] + 100 * (id % 4) * (id % 4) +
           1000 * (id % 2 == 0 ? "ab" : "cd")[id / 2 % 3];
  });
}

TEST(Kernels, StaticAndDynamicSharedMemory) {
  const DeviceArray<int> out(3 * 67);
  launch(reverse_in_shared, {3, 67, 67 * sizeof(double)}, out.data());
  expect_each(out, [](int id) { return (66 - id % 67) * 101 + id / 67 * 6700; });
}

TEST(Kernels, GenericPointerPicksItsSpaceAtRunTime) {
  const DeviceArray<int> out(128);
  const DeviceArray<int> scratch(128);
  launch(pick_space, {2, 64}, out.data(), scratch.data());
  expect_each(out, [](int id) { return (id % 3 + 1) * 10 * 999 + 61; });
}

TEST(Kernels, Vectors) {
  std::vector<unsigned> words(4 * 32);
  for (size_t i = 0; i < words.size(); ++i) words[i] = i * 2654435761U;
  const DeviceArray<unsigned> in(words);
  const DeviceArray<int8_t> bytes(4 * 32);
  const DeviceArray<int16_t> shorts(2 * 32);
  const DeviceArray<double> doubles(2 * 32);
  launch(move_vectors, {1, 32}, reinterpret_cast<uint4*>(in.data()), reinterpret_cast<char4*>(bytes.data()),
         reinterpret_cast<short2*>(shorts.data()), reinterpret_cast<double2*>(doubles.data()));
  expect_each(bytes, [&](int i) { return words[i ^ 7]; });
  expect_each(shorts, [&](int i) { return words[(i / 2 ^ 1) * 4 + i % 2 * 3]; });
  expect_each(doubles,
              [&](int i) { return i % 2 == 0 ? int8_t(words[2 * i + 3]) : int16_t(words[2 * i - 2]); });
}

TEST(Kernels, BarriersInALoop) {
  for (const int block : {100, 256}) {
    std::vector<int> values(3 * block);
    std::iota(values.begin(), values.end(), -50);
    const DeviceArray<int> sums(values);
    launch(scan, {3, block, block * sizeof(int)}, sums.data());
    expect_each(sums, [&](int id) { return std::accumulate(&values[id - id % block], &values[id] + 1, 0); });
  }
}

TEST(Kernels, BarriersAfterAnEarlyReturn) {
  std::vector<int> expected(256);
  std::iota(expected.begin(), expected.begin() + 150, 0);
  for (const int survivors : {150, 75, 37}) {
    std::rotate(expected.begin(), expected.begin() + 1, expected.begin() + survivors);
  }
  const DeviceArray<int> out(2 * 256);
  launch(rotate_survivors, {2, 256}, out.data(), 150);
  expect_each(out, [&](int id) { return expected[id % 256]; });
}

TEST(Kernels, BarriersThatVote) {
  const DeviceArray<int> out(4 * 70);
  launch(vote_at_barriers, {4, 70}, out.data());
  expect_each(out, [](int id) { return std::array{2411, 2301, 2300, 0}[id / 70]; });
}

TEST(Kernels, Atomics) {
  constexpr unsigned threads = 200;
  unsigned squares = 0;
  for (unsigned id = 0; id < threads; ++id) squares ^= id * id;
  for (const bool in_shared : {false, true}) {
    const DeviceArray<Counters> counters(std::vector{Counters{.bits_and = ~0U}});
    launch(count_atomically, in_shared ? Shape{1, threads} : Shape{5, threads / 5}, counters.data(),
           in_shared);
    const Counters got = counters.read()[0];
    EXPECT_THAT(got, testing::FieldsAre(19900, threads % 7, 7 - threads % 7, 0xfffff, 0xfff00000, squares,
                                        3 * threads, testing::_, 19900 - got.exchanged, -149, 50, 100.0F,
                                        0xffff'ffffULL * threads, 199ULL << 56, 50.0));
  }
}

std::string output_of(const std::function<void()>& start) {
  testing::internal::CaptureStdout();
  start();
  const cudaError_t result = cudaDeviceSynchronize();
  std::string output = testing::internal::GetCapturedStdout();
  check(result);
  return output;
}

TEST(Kernels, PrintfConvertsAndCountsItsArguments) {
  const DeviceArray<int> returned(3);
  const DeviceArray<char> text(std::vector{'d', 'e', 'v', '\0'});
  EXPECT_EQ(output_of([&] { launch(print_conversions, {1, 1}, returned.data(), text.data()); }),
            "plain 100%\n-1     2 0xff z -1099511627776 -3|1.500   |1.000000e+100\n[dev] [li] [d] [   7]\n");
  EXPECT_THAT(returned.read(), testing::ElementsAre(0, 8, 5));
}

TEST(Kernels, PrintfFromEveryThread) {
  std::istringstream lines(output_of([] { launch(print_ids, {7, 45}); }));
  std::multiset<int> printed;
  std::multiset<int> expected;
  for (int id = 0; lines >> id;) printed.insert(id);
  for (int id = 0; id < 7 * 45; ++id) expected.insert(id);
  EXPECT_EQ(printed, expected);
}

// A failed assertion spoils the context, so it happens in a process of its own.
TEST(FaultingKernels, AssertNamesItsPlaceAndFailsTheLaunch) {
  launch(assert_below, {2, 40}, 80);
  check(cudaDeviceSynchronize());
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto fail_one = [] {
    launch(assert_below, {2, 40}, 79);
    std::_Exit(cudaDeviceSynchronize() == cudaErrorAssert ? 0 : 1);
  };
  EXPECT_EXIT(fail_one(), testing::ExitedWithCode(0),
              R"(kernels.cu:.+: .*assert_below.*: block: .1,0,0., thread: .39,0,0. )"
              R"(Assertion `global_id\(\) < limit` failed\.)");
}

TEST(FaultingKernels, AssertTakesWideCharacters) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto fail = [] {
    launch(assert_as_on_windows, {1, 1});
    std::_Exit(cudaDeviceSynchronize() == cudaErrorAssert ? 0 : 1);
  };
  EXPECT_EXIT(fail(), testing::ExitedWithCode(0), R"(wide.cu:7: .* Assertion `a < \?` failed)");
}

}  // namespace
}  // namespace cuda_test

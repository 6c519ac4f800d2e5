// Work that CUDA allows and AMD's Windows driver does not. It runs beside amd_loader.cpp.

#include "windows/limits.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

using namespace std::chrono_literals;

TEST(Limits, AllowFortyEightKibibytesOfSharedMemory) {
  std::vector<uint32_t> values(5 * reversed_words);
  std::iota(values.begin(), values.end(), 0);
  const DeviceArray<uint32_t> words(values);
  launch_reverse_in_shared(words.data(), 5);
  for (auto block = values.begin(); block != values.end(); block += reversed_words)
    std::reverse(block, block + reversed_words);
  EXPECT_EQ(words.read(), values);
}

TEST(Limits, AllowLargeArguments) {
  ManyWords argument{};
  std::iota(std::begin(argument.words), std::end(argument.words), 7);
  const DeviceArray<uint32_t> words(std::size(argument.words));
  launch_copy_argument(argument, words.data());
  EXPECT_THAT(words.read(), testing::ElementsAreArray(argument.words));
}

// 3, -0.5, 1 + 2^-10 and 2^-9, whose squares are 9, 0.25, 1 + 2^-9 when rounded, and the denormal 2^-18.
TEST(Limits, AllowHalves) {
  const DeviceArray<uint16_t> halves(std::vector<uint16_t>{0x4200, 0xb800, 0x3c01, 0x1800});
  launch_square_halves(halves.data(), halves.size());
  EXPECT_THAT(halves.read(), testing::ElementsAre(0x4880, 0x3400, 0x3c02, 0x0040));
}

TEST(Limits, AllowAnAllocationAboveTwoGibibytes) {
  constexpr size_t stride = 100'000'000;
  constexpr unsigned count = 7;
  uint32_t* words = nullptr;
  check(cudaMalloc(reinterpret_cast<void**>(&words), ((count - 1) * stride + 1) * sizeof *words));
  for (uint32_t index = 0; index < count; ++index)
    check(cudaMemcpy(words + index * stride, &index, sizeof index, cudaMemcpyHostToDevice));
  launch_increment(words, stride, count);
  for (uint32_t index = 0; index < count; ++index) {
    uint32_t word = 0;
    check(cudaMemcpy(&word, words + index * stride, sizeof word, cudaMemcpyDeviceToHost));
    EXPECT_EQ(word, index + 1);
  }
  check(cudaFree(words));
}

// Launches ever more, until one takes longer than the reset allows or fails.
template <typename Launch>
cudaError_t outlast_reset(const Launch& launch) {
  for (unsigned size = 1;; size *= 2) {
    const auto start = std::chrono::steady_clock::now();
    launch(size);
    const cudaError_t result = cudaDeviceSynchronize();
    if (result != cudaSuccess || std::chrono::steady_clock::now() - start > 2500ms) return result;
  }
}

TEST(Limits, AllowAGridThatOutlastsTheReset) {
  uint32_t expected = 0;
  for (int index = 0; index < 20'000; ++index) expected = step(expected);
  EXPECT_EQ(outlast_reset([&](unsigned size) {
              const DeviceArray<uint32_t> words(1000 * size);
              launch_steps(words.data(), words.size(), 20);
              EXPECT_EQ(std::ranges::count(words.read(), expected), words.size());
            }),
            cudaSuccess);
}

TEST(FaultingLimits, DISABLED_OneLongBlock) {
  const DeviceArray<uint32_t> words(1);
  testing::internal::CaptureStderr();
  const cudaError_t result =
      outlast_reset([&](unsigned size) { launch_steps(words.data(), 1, 1000 * size); });
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("Give each block less work"));
  EXPECT_EQ(result, cudaErrorLaunchTimeout);
}

TEST(FaultingLimits, ExplainABlockThatOutlastsTheReset) {
  EXPECT_EQ(run_in_new_process("*DISABLED_OneLongBlock"), 0);
}

}  // namespace
}  // namespace cuda_test

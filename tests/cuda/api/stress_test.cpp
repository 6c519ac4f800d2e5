// Many threads, and long runs. STRESS_SCALE multiplies the work, as in scripts/stress.

#include <malloc.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

using Stress = InContext;
using AnywarpStress = InContext;

unsigned scaled(unsigned count) {
  const char* const scale = std::getenv("STRESS_SCALE");
  return scale != nullptr ? count * std::stoul(scale) : count;
}

// One thread's turn: each way of getting memory, in a stream and a module that are new or shared.
void use_and_free(std::mt19937& random, CUfunction common_function, CUstream common_stream) {
  const auto choose = [&](unsigned count) { return random() % count; };
  const bool has_own_context = choose(4) == 0;
  CUcontext own_context = nullptr;
  if (has_own_context) check(cuCtxCreate(&own_context, nullptr, 0, 0));
  CUmodule module = nullptr;
  CUfunction function = common_function;
  if (has_own_context || choose(3) == 0) {
    check(cuModuleLoadData(&module, append_digit_ptx.c_str()));
    check(cuModuleGetFunction(&function, module, "append_digit"));
  }
  const bool has_own_stream = has_own_context || choose(2) == 0;
  CUstream stream = choose(2) == 0 ? common_stream : CU_STREAM_PER_THREAD;
  if (has_own_stream)
    check(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -static_cast<int>(choose(3))));

  const unsigned kind = choose(3);
  CUdeviceptr data = 0;
  check(kind == 0   ? cuMemAlloc(&data, 256)
        : kind == 1 ? cuMemAllocAsync(&data, 256, stream)
                    : cuMemAllocManaged(&data, 256, CU_MEM_ATTACH_GLOBAL));
  const unsigned start = choose(1000);
  check(cuMemsetD32Async(data, start, 64, stream));
  check(append_digit(function, data, 1, stream, 2, 32));
  CUevent event = make_event();
  check(cuEventRecord(event, stream));
  check(append_digit(function, data, 2, stream, 2, 32));
  std::array<unsigned, 64> found{};
  check(cuMemcpyDtoHAsync(found.data(), data, sizeof found, stream));
  check(choose(2) == 0 || kind == 2 ? cuMemFree(data) : cuMemFreeAsync(data, stream));
  check(cuEventSynchronize(event));
  check(cuStreamSynchronize(stream));
  EXPECT_THAT(found, testing::Each(start * 100 + 12));

  check(cuEventDestroy(event));
  if (has_own_stream) check(cuStreamDestroy(stream));
  if (module != nullptr && choose(4) != 0) check(cuModuleUnload(module));
  if (has_own_context) check(cuCtxDestroy(own_context));
}

TEST_F(Stress, SixteenThreadsMixContextsStreamsModulesAndFrees) {
  CUfunction function = load_function(append_digit_ptx, "append_digit");
  CUstream stream = make_stream();
  std::vector<std::jthread> threads;
  threads.reserve(16);
  for (unsigned seed = 0; seed < 16; ++seed) {
    threads.emplace_back([=, this] {
      std::mt19937 random(seed);
      check(cuCtxSetCurrent(context));
      for (unsigned round = 0; round < scaled(5); ++round) use_and_free(random, function, stream);
    });
  }
}

#ifndef _WIN32
int64_t resident_bytes() {
  malloc_trim(0);
  int64_t size = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize();
}

// The first quarter fills the queues and caches.
template <typename Step>
void expect_flat_memory(const char* what, unsigned count, const Step& step) {
  const auto after = [&](unsigned steps) {
    for (unsigned index = 0; index < steps; ++index) step(index);
    check(cuCtxSynchronize());
    return resident_bytes();
  };
  const int64_t before = after(count / 4);
  const int64_t growth = after(count) - before;
  std::printf("%u %s grew the process by %jd KiB\n", count, what, intmax_t{growth / 1024});
  EXPECT_LT(growth, 8 << 20) << what;
}

TEST_F(AnywarpStress, LeavesMemoryFlat) {
  CUfunction function = load_function(append_digit_ptx, "append_digit");
  const CUdeviceptr data = zeros(1);
  expect_flat_memory("launches", scaled(10'000), [&](unsigned) { check(append_digit(function, data, 0)); });
  expect_flat_memory("allocations", scaled(1000), [&](unsigned index) {
    CUdeviceptr address = 0;
    const size_t bytes = 1 + index * 7919 % 100'000;
    check(index % 2 == 0 ? cuMemAlloc(&address, bytes) : cuMemAllocAsync(&address, bytes, nullptr));
    check(cuMemsetD8Async(address, 1, bytes, nullptr));
    check(index % 2 == 0 ? cuMemFree(address) : cuMemFreeAsync(address, nullptr));
  });
}
#endif

}  // namespace
}  // namespace cuda_test

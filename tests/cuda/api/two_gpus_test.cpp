// Two devices of which neither shares the host's memory.

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

using AnywarpTwoGpus = InContext;

// The pointer comes from memory, where no check of the launch's arguments would see it.
TEST_F(AnywarpTwoGpus, SharePinnedMemory) {
  void* pinned = nullptr;
  check(cuMemAllocHost(&pinned, 4));
  *static_cast<unsigned*>(pinned) = 7;
  CUcontext second = nullptr;
  check(cuCtxCreate(&second, nullptr, 0, 1));
  CUfunction function = load_function(std::string(ptx_header) + R"(
    .visible .entry clear(.param .u64 table) {
      .reg .u64 %a;
      ld.param.u64 %a, [table];
      ld.global.u64 %a, [%a];
      st.global.u32 [%a], 0;
      ret;
    })",
                                      "clear");
  CUdeviceptr table = upload(std::vector{reinterpret_cast<CUdeviceptr>(pinned)});
  void* parameters[] = {&table};
  check(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr));
  check(cuCtxSynchronize());
  EXPECT_EQ(*static_cast<unsigned*>(pinned), 0);
  check(cuCtxDestroy(second));
}

}  // namespace
}  // namespace cuda_test

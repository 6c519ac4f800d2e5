// Failures that the process must outlive.

#include <csignal>

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

using FaultingKernels = InContext;
using AnywarpProcess = InContext;

const std::string faulty_ptx = std::string(ptx_header) + R"(
.visible .entry follow(.param .u64 table) {
  .reg .u64 %a;
  ld.param.u64 %a, [table];
  ld.global.u64 %a, [%a];
  st.global.u32 [%a], 0;
  ret;
}

.visible .entry overrun(.param .u64 data, .param .u32 index) {
  .reg .u32 %r;
  .reg .u64 %a<2>;
  ld.param.u64 %a0, [data];
  ld.param.u32 %r, [index];
  mad.wide.u32 %a0, %r, 16, %a0;
  st.global.u32 [%a0], 0;
  ret;
}

// The first block fails where it should have set the flag that the others wait for.
.visible .entry desert(.param .u64 flag, .param .u64 target) {
  .reg .u32 %r;
  .reg .u64 %a<2>;
  .reg .pred %p;
  ld.param.u64 %a0, [flag];
  ld.param.u64 %a1, [target];
  mov.u32 %r, %ctaid.x;
  setp.ne.u32 %p, %r, 0;
  @%p bra wait;
  setp.eq.u64 %p, %a1, 0;
  @%p trap;
  st.global.u32 [%a1], 0;
  ret;
wait:
  ld.volatile.global.u32 %r, [%a0];
  setp.eq.u32 %p, %r, 0;
  @%p bra wait;
  ret;
})";

template <typename... Arguments>
void launch(const char* name, unsigned blocks, Arguments... arguments) {
  void* parameters[] = {&arguments...};
  check(cuLaunchKernel(load_function(faulty_ptx, name), blocks, 1, 1, 32, 1, 1, 0, nullptr, parameters,
                       nullptr));
}

// Runs it in a context of its own, and then sees that this one still works.
template <typename Queue>
void expect_sticky(CUresult expected, const Queue& queue) {
  CUcontext doomed = nullptr;
  check(cuCtxCreate(&doomed, nullptr, 0, 0));
  expect_refusal(expected, "kernel", [&] {
    queue();
    return cuCtxSynchronize();
  });
  CUdeviceptr address = 0;
  EXPECT_EQ(cuMemAlloc(&address, 4), expected);
  check(cuCtxDestroy(doomed));
  address = zeros(1);
  check(append_digit(load_function(append_digit_ptx, "append_digit"), address, 3));
  EXPECT_EQ(value_at(address), 3);
}

TEST_F(FaultingKernels, GiveAnErrorForEachKindOfBadPointer) {
  for (const CUdeviceptr pointer : {0ULL, 0x10ULL, 0xdeadbeef00ULL, 0xdeadbeefdeadbee0ULL}) {
    expect_sticky(CUDA_ERROR_ILLEGAL_ADDRESS, [&] { launch("overrun", 4, pointer, 0U); });
    expect_sticky(CUDA_ERROR_ILLEGAL_ADDRESS, [&] { launch("follow", 4, upload(std::vector{pointer})); });
  }
  expect_sticky(CUDA_ERROR_ILLEGAL_ADDRESS, [] {
    CUfunction function = load_function(append_digit_ptx, "append_digit");
    check(append_digit(function, zeros(1), 1));
    CUdeviceptr stale = 0;
    check(cuMemAlloc(&stale, 256 << 20));
    check(cuMemFree(stale));
    check(append_digit(function, stale + (4 << 20), 1));
  });
}

// Whether another block has started by then is a race, so each way to fail gets several turns.
TEST_F(FaultingKernels, EndTheBlocksThatWaitForThem) {
  for (int turn = 0; turn < 16; ++turn) {
    expect_sticky(CUDA_ERROR_LAUNCH_FAILED, [] { launch("desert", 200, zeros(1), CUdeviceptr{0}); });
    for (const CUdeviceptr target : {0x10ULL, 0xdeadbeef00ULL})
      expect_sticky(CUDA_ERROR_ILLEGAL_ADDRESS, [&] { launch("desert", 200, zeros(1), target); });
  }
}

// No check sees this coming, so a Vulkan device is lost to it.
TEST_F(FaultingKernels, DISABLED_IndexFarPastAnArray) {
  launch("overrun", 1, zeros(1), 0xf000'0000U);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  CUdeviceptr address = 0;
  EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(FaultingKernels, LeaveTheProcessToEndAsItWill) {
  EXPECT_EQ(run_in_new_process("*DISABLED_IndexFarPastAnArray"), 0);
}

// It needs losing_loader.cpp. Vulkan does not say why a device was lost, so the time tells.
TEST_F(AnywarpProcess, DISABLED_OutlivesALostDevice) {
  for (const auto& [delay, expected] :
       {std::pair{"0", CUDA_ERROR_LAUNCH_FAILED}, {"1600", CUDA_ERROR_LAUNCH_TIMEOUT}}) {
    expect_sticky(expected, [&] {
      const CUdeviceptr data = zeros(1);
      CUfunction kernel = load_function(append_digit_ptx, "append_digit");
      check(append_digit(kernel, data, 1));  // Compiling it waits for the device too.
      check(cuCtxSynchronize());
      set_variable("LOSE_DEVICE_AFTER", delay);
      check(append_digit(kernel, data, 2));
      cuCtxSynchronize();
      set_variable("LOSE_DEVICE_AFTER", "");
    });
  }
}

TEST_F(AnywarpProcess, DISABLED_FaultsByItself) {
  check(append_digit(load_function(append_digit_ptx, "append_digit"), zeros(1), 1));
  check(cuCtxSynchronize());
  *reinterpret_cast<volatile int*>(uintptr_t{16} << (getpid() == 0 ? 1 : 0)) = 0;
}

TEST(AnywarpSignals, DISABLED_ReachTheProgramsOwnHandler) {
  std::signal(SIGSEGV, [](int) { _exit(42); });
  check(cudaFree(nullptr));
  check(append_digit(load_function(append_digit_ptx, "append_digit"), zeros(1), 1));
  check(cuCtxSynchronize());
  std::raise(SIGSEGV);
}

TEST(AnywarpSignals, OfTheProgramsOwnAreNotSwallowed) {
  EXPECT_EQ(run_in_new_process("*DISABLED_FaultsByItself"), status_of_fault);
  EXPECT_EQ(run_in_new_process("*DISABLED_ReachTheProgramsOwnHandler"), 42);
}

#ifndef _WIN32
TEST_F(AnywarpProcess, ForksWithWorkInFlight) {
  CUfunction function = load_function(append_digit_ptx, "append_digit");
  const CUdeviceptr data = zeros(1);
  Gate gate(nullptr);
  check(append_digit(function, data, 5));
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    const bool is_refused =
        cuCtxSynchronize() == CUDA_ERROR_NOT_INITIALIZED && cuInit(0) == CUDA_ERROR_NOT_INITIALIZED;
    std::exit(is_refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  gate.open();
  EXPECT_EQ(value_at(data), 5);
}
#endif

TEST(AnywarpExit, DISABLED_LeavesWork) {
  check(cudaFree(nullptr));
  CUfunction function = load_function(append_digit_ptx, "append_digit");
  const CUdeviceptr data = zeros(4096);
  for (int index = 0; index < 300; ++index) check(append_digit(function, data, 1, nullptr, 16, 256));
  CUstream stream = make_stream(CU_STREAM_NON_BLOCKING);
  check(cuStreamWaitValue32(stream, zeros(1), 1, CU_STREAM_WAIT_VALUE_EQ));
  std::exit(7);
}

TEST(AnywarpExit, KeepsItsStatusWithWorkInFlight) {
  EXPECT_EQ(run_in_new_process("*DISABLED_LeavesWork"), 7);
}

// None of it is touched, so the system lends it. What a pool has kept is there to be had too.
TEST_F(AnywarpProcess, RecoversFromRunningOutOfMemory) {
  size_t total = 0;
  check(cuMemGetInfo(nullptr, &total));
  const size_t part = total / 5 * 2;
  CUmemoryPool pool = nullptr;
  cuuint64_t threshold = UINT64_MAX;
  check(cuDeviceGetDefaultMemPool(&pool, 0));
  check(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
  std::array<CUdeviceptr, 3> parts{};
  check(cuMemAllocAsync(parts.data(), part, nullptr));
  check(cuMemAlloc(&parts[1], part));
  expect_refusal(CUDA_ERROR_OUT_OF_MEMORY, "", [&] { return cuMemAlloc(&parts[2], part); });
  check(cuMemFreeAsync(parts[0], nullptr));
  check(cuMemAlloc(&parts[2], part));
  check(cuMemsetD32(parts[2] + part / 4 * 4 - 4, 5, 1));
  check(append_digit(load_function(append_digit_ptx, "append_digit"), parts[2] + part / 4 * 4 - 4, 6));
  EXPECT_EQ(value_at(parts[2] + part / 4 * 4 - 4), 56);
  threshold = 0;
  check(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
}

}  // namespace
}  // namespace cuda_test

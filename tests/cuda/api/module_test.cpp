// Modules, libraries, functions and launches.

#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

using Modules = InContext;
using AnywarpModules = InContext;
using FaultingModules = InContext;
using testing::Each;
using testing::ElementsAre;

const std::string assorted_ptx = append_digit_ptx + R"(
.visible .global .align 4 .u32 counts[4] = {10, 20};
.visible .global .align 8 .u64 second_count = generic(counts) + 4;
.visible .global .align 4096 .b8 page[16];
.visible .const .align 4 .u32 step = 5;

.visible .entry add_step() {
  .reg .u32 %r<2>;
  .reg .u64 %a;
  ld.global.u64 %a, [second_count];
  ld.u32 %r0, [%a];
  ld.const.u32 %r1, [step];
  add.u32 %r0, %r0, %r1;
  st.u32 [%a], %r0;
  ret;
}

.visible .entry last_word(.param .u8 flag, .param .align 8 .b8 large[1000], .param .u64 out) {
  .reg .u32 %r;
  .reg .u64 %a;
  ld.param.u32 %r, [large + 996];
  ld.param.u64 %a, [out];
  st.global.u32 [%a], %r;
  ret;
}

.visible .entry shared_size(.param .u64 out) {
  .shared .align 4 .b8 fixed[1024];
  .reg .u32 %r;
  .reg .u64 %a;
  mov.u32 %r, %dynamic_smem_size;
  st.volatile.shared.u32 [fixed + 1020], %r;
  ld.volatile.shared.u32 %r, [fixed + 1020];
  ld.param.u64 %a, [out];
  st.global.u32 [%a], %r;
  ret;
}

.visible .entry bounded() .maxntid 128, 1, 1 { ret; }
.visible .entry exact() .reqntid 8, 4, 1 { ret; }
.visible .entry trapping() { trap; }
)";

CUresult launch(CUfunction function, dim3 grid, dim3 block, unsigned shared_bytes = 0,
                void** parameters = nullptr, void** extra = nullptr) {
  return cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes, nullptr,
                        parameters, extra);
}

int attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  check(cuFuncGetAttribute(&value, which, function));
  return value;
}

CUdeviceptr global_beside(CUfunction function, const char* name, size_t* bytes = nullptr) {
  CUmodule module = nullptr;
  CUdeviceptr address = 0;
  check(cuFuncGetModule(&module, function));
  check(cuModuleGetGlobal(&address, bytes, module, name));
  return address;
}

TEST_F(Modules, LoadFromAFile) {
  const std::string path = testing::TempDir() + "anywarp_module_" + std::to_string(getpid()) + ".ptx";
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  EXPECT_EQ(cuModuleLoad(&module, path.c_str()), CUDA_ERROR_FILE_NOT_FOUND);
  std::ofstream(path) << append_digit_ptx;
  check(cuModuleLoad(&module, path.c_str()));
  std::remove(path.c_str());
  EXPECT_EQ(cuModuleGetFunction(&function, module, "absent"), CUDA_ERROR_NOT_FOUND);
  check(cuModuleGetFunction(&function, module, "append_digit"));

  const CUdeviceptr data = zeros(96);
  check(append_digit(function, data, 1, nullptr, 3, 32));
  check(append_digit(function, data, 2, nullptr, 8, 12));
  check(append_digit(function, data, 3, nullptr, 3, 32));
  EXPECT_THAT(download(data, 96), Each(123));
  check(cuModuleUnload(module));
}

TEST_F(Modules, EachHasVariablesOfItsOwn) {
  CUfunction first = load_function(assorted_ptx, "add_step");
  CUfunction second = load_function(assorted_ptx, "add_step");
  const unsigned step = 100;
  check(cuMemcpyHtoD(global_beside(second, "step"), &step, 4));
  check(launch(first, 1, 1));
  check(launch(second, 1, 1));
  size_t bytes = 0;
  EXPECT_THAT(download(global_beside(first, "counts", &bytes), 4), ElementsAre(10, 25, 0, 0));
  EXPECT_THAT(download(global_beside(second, "counts"), 4), ElementsAre(10, 120, 0, 0));
  EXPECT_EQ(bytes, 16U);
}

TEST_F(AnywarpModules, AVariableIsAlignedAndCannotBeFreed) {
  const CUdeviceptr page = global_beside(load_function(assorted_ptx, "add_step"), "page");
  EXPECT_EQ(page % 4096, 0U);
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "Free each", [&] { return cuMemFree(page); });
}

TEST_F(Modules, ALibrarysKernelRunsInEveryContext) {
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  std::string text = assorted_ptx;
  check(cuLibraryLoadData(&library, text.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  text.assign(text.size(), '?');
  check(cuLibraryGetKernel(&kernel, library, "add_step"));
  const auto add_step = [&] {
    CUdeviceptr counts = 0;
    check(launch(reinterpret_cast<CUfunction>(kernel), 1, 1));
    check(cuLibraryGetGlobal(&counts, nullptr, library, "counts"));
    return value_at(counts + 4);
  };
  EXPECT_EQ(add_step(), 25U);
  CUcontext other = nullptr;
  check(cuCtxCreate(&other, nullptr, 0, 0));
  EXPECT_EQ(add_step(), 25U);
  check(cuCtxDestroy(other));
  EXPECT_EQ(add_step(), 30U);

  unsigned count = 0;
  check(cuLibraryGetKernelCount(&count, library));
  EXPECT_EQ(count, 7U);
  check(cuLibraryUnload(library));
}

TEST_F(Modules, TakeArgumentsInEitherForm) {
  CUfunction function = load_function(assorted_ptx, "last_word");
  struct {
    uint8_t flag;
    alignas(8) unsigned large[250];
    CUdeviceptr out;
  } arguments = {.out = zeros(1)};
  size_t offset = 0;
  size_t size = 0;
  check(cuFuncGetParamInfo(function, 1, &offset, &size));
  EXPECT_EQ(std::pair(offset, size), std::pair(8ZU, 1000ZU));

  void* parameters[] = {&arguments.flag, &arguments.large, &arguments.out};
  Gate gate(nullptr);
  arguments.large[249] = 7;
  check(launch(function, 1, 1, 0, parameters));
  arguments.large[249] = 8;
  gate.open();
  EXPECT_EQ(value_at(arguments.out), 7U);

  size = sizeof arguments;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  CUlaunchAttribute hint = {.id = CU_LAUNCH_ATTRIBUTE_PRIORITY};
  const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, nullptr, &hint, 1};
  check(cuLaunchKernelEx(&config, function, nullptr, extra));
  EXPECT_EQ(value_at(arguments.out), 8U);
  EXPECT_EQ(launch(function, 1, 1, 0, parameters, extra), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Modules, DynamicSharedMemoryIsBoundedByTheAttribute) {
  CUfunction function = load_function(assorted_ptx, "shared_size");
  CUdeviceptr out = zeros(1);
  void* parameters[] = {&out};
  int most = 0;
  check(cuDeviceGetAttribute(&most, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0));
  most -= attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;

  EXPECT_EQ(launch(function, 1, 1, attribute(function, limit) + 1, parameters), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuFuncSetAttribute(function, limit, most + 1), CUDA_ERROR_INVALID_VALUE);
  check(cuFuncSetAttribute(function, limit, most));
  check(launch(function, 1, 1, most, parameters));
  EXPECT_EQ(value_at(out), static_cast<unsigned>(most));
}

TEST_F(Modules, ReportAttributesAndOccupancy) {
  CUfunction function = load_function(assorted_ptx, "bounded");
  EXPECT_EQ(attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 128);
  EXPECT_EQ(attribute(function, CU_FUNC_ATTRIBUTE_PTX_VERSION), 75);
  int grid = 0;
  int block = 0;
  int resident = 0;
  int multiprocessors = 0;
  check(cuOccupancyMaxPotentialBlockSize(&grid, &block, function, nullptr, 0, 0));
  check(cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, block, 0));
  check(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
  EXPECT_EQ(block, 128);
  EXPECT_EQ(grid, resident * multiprocessors);
  EXPECT_EQ(launch(function, grid, block), CUDA_SUCCESS);
}

TEST_F(AnywarpModules, RefuseBadLaunches) {
  constexpr CUresult invalid = CUDA_ERROR_INVALID_VALUE;
  CUfunction any = load_function(assorted_ptx, "add_step");
  CUfunction bounded = load_function(assorted_ptx, "bounded");
  CUfunction exact = load_function(assorted_ptx, "exact");
  CUfunction last_word = load_function(assorted_ptx, "last_word");
  expect_refusal(invalid, "add_step cannot be launched with a grid of 0 x 1 x 1",
                 [&] { return launch(any, 0, 1); });
  expect_refusal(invalid, "grid of 1 x 65536", [&] { return launch(any, {1, 65536}, 1); });
  expect_refusal(invalid, "blocks of 1 x 0", [&] { return launch(any, 1, {1, 0}); });
  expect_refusal(invalid, "blocks of 1 x 1 x 65", [&] { return launch(any, 1, {1, 1, 65}); });
  expect_refusal(invalid, "to 1024 threads", [&] { return launch(any, 1, {33, 32}); });
  expect_refusal(invalid, "to 128 threads", [&] { return launch(bounded, 1, 129); });
  expect_refusal(invalid, "Use 8 x 4 x 1", [&] { return launch(exact, 1, 32); });
  expect_refusal(invalid, "cudaFuncSetAttribute", [&] { return launch(any, 1, 1, 1 << 20); });
  expect_refusal(invalid, "has parameters", [&] { return launch(last_word, 1, 1); });

  size_t size = sizeof size;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &size, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  expect_refusal(invalid, "takes 1016 bytes", [&] { return launch(last_word, 1, 1, 0, nullptr, extra); });
  CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                               .value = {.clusterDim = {2, 1, 1}}};
  const CUlaunchConfig config = {2, 1, 1, 1, 1, 1, 0, nullptr, &cluster, 1};
  expect_refusal(CUDA_ERROR_NOT_SUPPORTED, "clusters",
                 [&] { return cuLaunchKernelEx(&config, any, nullptr, nullptr); });

  check(launch(exact, 1, {8, 4}));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
}

TEST_F(AnywarpModules, RefuseMalformedImages) {
  CUmodule module = nullptr;
  const std::string unfinished = std::string(ptx_header) + ".entry broken(.param .u32";
  char log[200] = "";
  CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  expect_refusal(CUDA_ERROR_INVALID_PTX, "4",
                 [&] { return cuModuleLoadDataEx(&module, unfinished.c_str(), 2, keys, values); });
  EXPECT_GT(std::strlen(log), 10U);

  const uint32_t fatbin[24] = {0xba55ed50, 0x100001, 80, 0, 0x01010001, 0xffff};
  expect_refusal(CUDA_ERROR_INVALID_IMAGE, "fatbin", [&] { return cuModuleLoadData(&module, fatbin); });
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "null", [&] { return cuModuleLoadData(&module, nullptr); });
}

TEST_F(AnywarpModules, ABadKernelDoesNotSpoilItsModule) {
  const std::string ptx = append_digit_ptx + R"(
.visible .entry garbled() { add.u32 %nowhere; }
.visible .entry modern() { wgmma.fence.sync.aligned; ret; })";
  CUfunction good = load_function(ptx, "append_digit");
  CUmodule module = nullptr;
  check(cuFuncGetModule(&module, good));
  const auto run = [&](const char* name) {
    CUfunction function = nullptr;
    check(cuModuleGetFunction(&function, module, name));
    return launch(function, 1, 1);
  };
  expect_refusal(CUDA_ERROR_INVALID_PTX, "garbled", [&] { return run("garbled"); });
  expect_refusal(CUDA_ERROR_NOT_SUPPORTED, "wgmma", [&] { return run("modern"); });
  const CUdeviceptr data = zeros(1);
  check(append_digit(good, data, 3));
  EXPECT_EQ(value_at(data), 3U);
}

TEST_F(FaultingModules, ATrapSticksToItsContextAlone) {
  CUcontext doomed = nullptr;
  check(cuCtxCreate(&doomed, nullptr, 0, 0));
  CUresult reported = CUDA_SUCCESS;
  bool has_run = false;
  {
    CUfunction trapping = load_function(assorted_ptx, "trapping");
    const Gate gate(nullptr);
    check(launch(trapping, 2, 32));
    check(cuLaunchHostFunc(nullptr, [](void* flag) { *static_cast<bool*>(flag) = true; }, &has_run));
    check(cuStreamAddCallback(
        nullptr, [](CUstream, CUresult status, void* into) { *static_cast<CUresult*>(into) = status; },
        &reported, 0));
  }
  CUdeviceptr address = 0;
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_EQ(cuStreamQuery(nullptr), CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_EQ(reported, CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_FALSE(has_run);
  check(cuCtxDestroy(doomed));

  address = zeros(1);
  check(append_digit(load_function(append_digit_ptx, "append_digit"), address, 4));
  EXPECT_EQ(value_at(address), 4U);
}

}  // namespace
}  // namespace cuda_test

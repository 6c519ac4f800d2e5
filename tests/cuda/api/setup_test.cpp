// Starting the driver, finding its functions, devices and contexts.

#include <cstdlib>

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

using Contexts = InContext;
using AnywarpSetup = InContext;

void* look_up(const char* name, int version, cuuint64_t flags = CU_GET_PROC_ADDRESS_LEGACY_STREAM) {
  void* function = nullptr;
  check(cuGetProcAddress(name, &function, version, flags, nullptr));
  return function;
}

int attribute(CUdevice_attribute which) {
  int value = 0;
  check(cuDeviceGetAttribute(&value, which, 0));
  return value;
}

CUcontext current() {
  CUcontext context = nullptr;
  check(cuCtxGetCurrent(&context));
  return context;
}

TEST(AnywarpEntryPoints, GivesTheNewestVersionThatTheCallerKnows) {
  constexpr auto per_thread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  const auto symbol = driver_symbol;
  EXPECT_EQ(look_up("cuCtxCreate", 11000), symbol("cuCtxCreate_v2"));
  EXPECT_EQ(look_up("cuCtxCreate", 11040), symbol("cuCtxCreate_v3"));
  EXPECT_EQ(look_up("cuCtxCreate", 13000), symbol("cuCtxCreate_v4"));
  EXPECT_EQ(look_up("cuCtxSynchronize", 12090), symbol("cuCtxSynchronize"));
  EXPECT_EQ(look_up("cuCtxSynchronize", 13000), symbol("cuCtxSynchronize_v2"));
  EXPECT_EQ(look_up("cuMemcpyHtoD", 12000), symbol("cuMemcpyHtoD_v2"));
  EXPECT_EQ(look_up("cuMemcpyHtoD", 12000, per_thread), symbol("cuMemcpyHtoD_v2_ptds"));
  EXPECT_EQ(look_up("cuStreamGetCaptureInfo", 11030, per_thread), symbol("cuStreamGetCaptureInfo_v2_ptsz"));
  EXPECT_EQ(look_up("cuMemAlloc", 12000, per_thread), symbol("cuMemAlloc_v2"));
}

TEST(EntryPoints, SaysWhyAFunctionIsMissing) {
  for (const auto& [name, expected] :
       {std::pair("cuLibraryLoadData", CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT),
        std::pair("cuNoSuchThing", CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND)}) {
    void* function = reinterpret_cast<void*>(&current);
    CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SUCCESS;
    EXPECT_EQ(cuGetProcAddress(name, &function, 11080, 0, &status), CUDA_SUCCESS);
    EXPECT_EQ(function, nullptr);
    EXPECT_EQ(status, expected);
  }
}

TEST(EntryPoints, NamesErrors) {
  const char* text = nullptr;
  check(cuGetErrorName(CUDA_ERROR_NO_BINARY_FOR_GPU, &text));
  EXPECT_STREQ(text, "CUDA_ERROR_NO_BINARY_FOR_GPU");
  check(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
  EXPECT_STREQ(text, "out of memory");
  EXPECT_EQ(cuGetErrorName(static_cast<CUresult>(998), &text), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(text, nullptr);
}

TEST_F(AnywarpSetup, NamesAFunctionThatItLacks) {
  expect_refusal(CUDA_ERROR_NOT_SUPPORTED, "cuGreenCtxDestroy", [] { return cuGreenCtxDestroy(nullptr); });
}

TEST_F(AnywarpSetup, AnswersEveryDeviceAttribute) {
  for (int which = 1; which < CU_DEVICE_ATTRIBUTE_MAX; ++which) {
    EXPECT_GE(attribute(static_cast<CUdevice_attribute>(which)), -1);
  }
  EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR), 8);
  EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR), 6);
  int value = 0;
  EXPECT_EQ(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MAX, 0), CUDA_ERROR_INVALID_VALUE);
  expect_refusal(CUDA_ERROR_INVALID_DEVICE, "no device 7", [&] { return cuDeviceGet(&value, 7); });
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "cuDeviceGetCount", [] { return cuDeviceGetCount(nullptr); });
}

TEST_F(AnywarpSetup, RefusesNullStaleAndForeignHandles) {
  CUstream stream = make_stream();
  CUevent event = make_event();
  check(cuStreamDestroy(stream));
  ASSERT_NE(make_stream(), stream);
  expect_refusal(CUDA_ERROR_INVALID_HANDLE, "not a live stream", [&] { return cuStreamQuery(stream); });
  EXPECT_EQ(cuStreamDestroy(nullptr), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuEventQuery(nullptr), CUDA_ERROR_INVALID_HANDLE);

  testing::internal::CaptureStderr();
  int value = 0;
  for (void* handle : std::initializer_list<void*>{stream, event, &value, reinterpret_cast<void*>(-1L)}) {
    EXPECT_EQ(cuStreamSynchronize(static_cast<CUstream>(handle)), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuModuleUnload(static_cast<CUmodule>(handle)), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuLibraryUnload(static_cast<CUlibrary>(handle)), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(append_digit(static_cast<CUfunction>(handle), 0, 0), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuCtxSetCurrent(static_cast<CUcontext>(handle)), CUDA_ERROR_INVALID_CONTEXT);
  }
  testing::internal::GetCapturedStderr();
  EXPECT_EQ(cuEventQuery(event), CUDA_SUCCESS);
}

TEST_F(AnywarpSetup, AContextTakesWhatItOwnsWithIt) {
  CUcontext inner = nullptr;
  check(cuCtxCreate(&inner, nullptr, 0, 0));
  CUstream stream = make_stream();
  CUevent event = make_event();
  CUfunction function = load_function(append_digit_ptx, "append_digit");
  const CUdeviceptr data = zeros(1);
  check(append_digit(function, data, 1, stream));
  check(cuCtxDestroy(inner));

  EXPECT_EQ(cuStreamQuery(stream), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuEventQuery(event), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(append_digit(function, data, 1), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuMemFree(data), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuCtxDestroy(inner), CUDA_ERROR_INVALID_CONTEXT);
}

TEST_F(Contexts, DescribeTheirDevice) {
  EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE), 32);
  char text[16] = "xxxxxxxxxxxxxxx";
  check(cuDeviceGetName(text, 4, 0));
  EXPECT_EQ(text[4], 'x');
  CUdevice device = -1;
  check(cuDeviceGetPCIBusId(text, sizeof text, 0));
  check(cuDeviceGetByPCIBusId(&device, text));
  EXPECT_EQ(device, 0);
}

TEST_F(Contexts, FormAStackInEachThread) {
  CUcontext inner = nullptr;
  CUcontext popped = nullptr;
  check(cuCtxCreate(&inner, nullptr, 0, 0));
  check(cuCtxPushCurrent(context));
  check(cuCtxPopCurrent(&popped));
  EXPECT_EQ(popped, context);
  EXPECT_EQ(current(), inner);

  std::thread([&] {
    CUdeviceptr address = 0;
    EXPECT_EQ(current(), nullptr);
    EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxPopCurrent(&popped), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxSetCurrent(inner), CUDA_SUCCESS);
  }).join();

  std::thread([&] { EXPECT_EQ(cuCtxDestroy(inner), CUDA_SUCCESS); }).join();
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  check(cuCtxSetCurrent(nullptr));
  EXPECT_EQ(current(), context);
}

TEST_F(Contexts, ThePrimaryOneLivesWhileItIsRetained) {
  const auto is_active = [] {
    unsigned flags = 0;
    int active = 0;
    check(cuDevicePrimaryCtxGetState(0, &flags, &active));
    return active != 0;
  };
  CUcontext first = nullptr;
  CUcontext second = nullptr;
  ASSERT_FALSE(is_active());
  check(cuDevicePrimaryCtxRetain(&first, 0));
  check(cuDevicePrimaryCtxRetain(&second, 0));
  EXPECT_EQ(first, second);
  EXPECT_EQ(current(), context);
  check(cuDevicePrimaryCtxRelease(0));
  EXPECT_TRUE(is_active());
  check(cuDevicePrimaryCtxRelease(0));
  EXPECT_FALSE(is_active());
  EXPECT_EQ(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
}

TEST_F(Contexts, KeepLimitsAndCheckFlags) {
  size_t value = 0;
  check(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, 4 << 20));
  check(cuCtxGetLimit(&value, CU_LIMIT_PRINTF_FIFO_SIZE));
  EXPECT_EQ(value, 4U << 20);
  CUcontext other = nullptr;
  EXPECT_EQ(cuCtxCreate(&other, nullptr, CU_CTX_SCHED_SPIN | CU_CTX_SCHED_YIELD, 0),
            CUDA_ERROR_INVALID_VALUE);
}

// Each of these runs in a new process, whose exit status is what `body` returns.
class AnywarpProcess : public testing::Test {
 protected:
  AnywarpProcess() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  template <typename Body>
  static void expect_exit(int status, const char* message, const Body& body) {
    EXPECT_EXIT(std::exit(body()), testing::ExitedWithCode(status), message);
  }

  static int initialize_with(const char* variable, const char* value) {
    set_variable(variable, value);
    return cuInit(0);
  }
};

TEST_F(AnywarpProcess, NeedsInitializing) {
  int count = 0;
  expect_exit(CUDA_ERROR_NOT_INITIALIZED, "", [&] { return cuDeviceGetCount(&count); });
}

TEST_F(AnywarpProcess, RefusesASettingThatItDoesNotUnderstand) {
  expect_exit(CUDA_ERROR_INVALID_VALUE, "ANYWARP_CAPABILITY is \"new\". Set it",
              [] { return initialize_with("ANYWARP_CAPABILITY", "new"); });
}

TEST_F(AnywarpProcess, RefusesAnUnknownDevice) {
  expect_exit(CUDA_ERROR_NO_DEVICE, "abacus", [] { return initialize_with("ANYWARP_DEVICE", "abacus"); });
}

#ifndef _WIN32  // Wine's Vulkan does not see what a program sets.
TEST_F(AnywarpProcess, ExplainsAMissingVulkanDriver) {
  expect_exit(CUDA_ERROR_NO_DEVICE, "Vulkan", [] {
    setenv("VK_ICD_FILENAMES", "/dev/null", 1);
    return initialize_with("ANYWARP_DEVICE", "vulkan");
  });
}
#endif

TEST_F(AnywarpProcess, HidesDevicesOnRequest) {
  expect_exit(CUDA_ERROR_NO_DEVICE, "CUDA_VISIBLE_DEVICES",
              [] { return initialize_with("CUDA_VISIBLE_DEVICES", "-1"); });
}

TEST_F(AnywarpProcess, ReportsTheCapabilityThatIsSet) {
  expect_exit(121, "", [] {
    initialize_with("ANYWARP_CAPABILITY", "12.1");
    return attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  });
}

TEST_F(AnywarpProcess, ExitsWithWorkInFlightAndFreesAfterwards) {
  static void* data = nullptr;
  expect_exit(42, "", [] {
    std::atexit([] { cudaFree(data); });
    check(cudaMalloc(&data, 4096));
    CUfunction function = load_function(append_digit_ptx, "append_digit");
    for (int count = 0; count < 200; ++count) {
      check(append_digit(function, reinterpret_cast<CUdeviceptr>(data), 1, nullptr, 32, 32));
    }
    return 42;
  });
}

}  // namespace
}  // namespace cuda_test

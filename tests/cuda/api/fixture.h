#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "cuda/support/cuda_test.h"
#include "cuda/support/system.h"

namespace cuda_test {

inline constexpr const char* ptx_header = ".version 7.0\n.target sm_75\n.address_size 64\n";

// data[i] = data[i] * 10 + digit for each thread, so the result spells the order of the launches.
inline const std::string append_digit_ptx = std::string(ptx_header) + R"(
.visible .entry append_digit(.param .u64 data, .param .u32 digit) {
  .reg .u32 %r<6>;
  .reg .u64 %a<2>;
  ld.param.u64 %a0, [data];
  ld.param.u32 %r0, [digit];
  mov.u32 %r1, %ctaid.x;
  mov.u32 %r2, %ntid.x;
  mov.u32 %r3, %tid.x;
  mad.lo.u32 %r4, %r1, %r2, %r3;
  mul.wide.u32 %a1, %r4, 4;
  add.u64 %a0, %a0, %a1;
  ld.global.u32 %r5, [%a0];
  mad.lo.u32 %r5, %r5, 10, %r0;
  st.global.u32 [%a0], %r5;
  ret;
})";

inline CUfunction load_function(const std::string& ptx, const char* name) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  check(cuModuleLoadData(&module, ptx.c_str()));
  check(cuModuleGetFunction(&function, module, name));
  return function;
}

inline CUresult append_digit(CUfunction function, CUdeviceptr data, unsigned digit, CUstream stream = nullptr,
                             unsigned blocks = 1, unsigned threads = 1) {
  void* parameters[] = {&data, &digit};
  return cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr);
}

template <typename T>
CUdeviceptr upload(const std::vector<T>& values) {
  CUdeviceptr address = 0;
  check(cuMemAlloc(&address, values.size() * sizeof(T)));
  check(cuMemcpyHtoD(address, values.data(), values.size() * sizeof(T)));
  return address;
}

template <typename T = unsigned>
std::vector<T> download(CUdeviceptr address, size_t count) {
  std::vector<T> values(count);
  check(cuMemcpyDtoH(values.data(), address, count * sizeof(T)));
  return values;
}

inline CUdeviceptr zeros(size_t count) { return upload(std::vector<unsigned>(count)); }
inline unsigned value_at(CUdeviceptr address) { return download(address, 1)[0]; }

inline CUstream make_stream(unsigned flags = CU_STREAM_DEFAULT) {
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, flags));
  return stream;
}

inline CUevent make_event(unsigned flags = CU_EVENT_DEFAULT) {
  CUevent event = nullptr;
  check(cuEventCreate(&event, flags));
  return event;
}

// Holds a stream up until it is opened, so that a test of asynchrony depends on no timing.
class Gate {
 public:
  explicit Gate(CUstream stream) { check(cuLaunchHostFunc(stream, pass, this)); }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    open();
    while (!is_passed_) std::this_thread::yield();
  }

  void open() { is_open_ = true; }

 private:
  static void pass(void* data) {
    auto& gate = *static_cast<Gate*>(data);
    while (!gate.is_open_) std::this_thread::yield();
    gate.is_passed_ = true;
  }

  std::atomic<bool> is_open_ = false;
  std::atomic<bool> is_passed_ = false;
};

// Expects the call to give this code, and one message on standard error that holds these words.
template <typename Result, typename Call>
void expect_refusal(Result expected, const char* words, const Call& call) {
  testing::internal::CaptureStderr();
  const Result result = call();
  const std::string message = testing::internal::GetCapturedStderr();
  EXPECT_EQ(result, expected) << words;
  EXPECT_THAT(message, testing::HasSubstr(words));
  EXPECT_THAT(message, testing::StartsWith("anywarp: "));
  const std::string rest = message.substr(message.find('\n') + 1);
  EXPECT_TRUE(rest.empty() || (rest.starts_with(' ') && rest.find('\n') == rest.size() - 1)) << message;
}

// Runs each test in a context of its own, which takes with it all that the test leaves.
class InContext : public testing::Test {
 protected:
  InContext() {
    check(cuInit(0));
    check(cuCtxCreate(&context, nullptr, 0, 0));
  }
  ~InContext() override { cuCtxDestroy(context); }

  CUcontext context = nullptr;
};

}  // namespace cuda_test

// The order and the asynchrony of streams and events, and threads.

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

class Streams : public InContext {
 protected:
  // A first launch may load code, for which CUDA may wait for other streams.
  Streams() {
    append(0, nullptr);
    check(cuCtxSynchronize());
  }

  void append(unsigned digit, CUstream stream) const { check(append_digit(function, data, digit, stream)); }

  CUfunction function = load_function(append_digit_ptx, "append_digit");
  CUdeviceptr data = zeros(1);
};
using AnywarpStreams = Streams;

void set_flag(void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }

TEST_F(Streams, CallsReturnBeforeTheirWorkRuns) {
  CUstream stream = make_stream();
  CUevent event = make_event();
  unsigned* pinned = nullptr;
  check(cuMemAllocHost(reinterpret_cast<void**>(&pinned), 8));
  pinned[1] = 0;

  Gate gate(stream);
  check(cuMemcpyHtoDAsync(data, pinned, 4, stream));
  append(2, stream);
  check(cuMemcpyDtoHAsync(pinned + 1, data, 4, stream));
  check(cuMemsetD32Async(data, 9, 1, stream));
  check(cuEventRecord(event, stream));
  EXPECT_EQ(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(cuEventQuery(event), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(pinned[1], 0U);

  pinned[0] = 1;
  gate.open();
  check(cuEventSynchronize(event));
  EXPECT_EQ(pinned[1], 12U);
  EXPECT_EQ(value_at(data), 9U);
}

TEST_F(Streams, WorkRunsThoughNobodyWaits) {
  std::atomic<bool> is_done = false;
  append(5, nullptr);
  check(cuLaunchHostFunc(nullptr, set_flag, &is_done));
  while (!is_done) std::this_thread::yield();
  while (cuStreamQuery(nullptr) == CUDA_ERROR_NOT_READY) std::this_thread::yield();
  EXPECT_EQ(value_at(data), 5U);
}

TEST_F(Streams, TheLegacyStreamAndBlockingStreamsTakeTurns) {
  CUstream first = make_stream();
  CUstream second = make_stream();
  Gate gate(first);
  append(1, first);
  append(2, nullptr);
  append(3, second);
  append(4, CU_STREAM_LEGACY);
  append(5, CU_STREAM_PER_THREAD);
  EXPECT_EQ(cuStreamQuery(second), CUDA_ERROR_NOT_READY);
  gate.open();
  EXPECT_EQ(value_at(data), 12345U);
}

TEST_F(Streams, ANonBlockingStreamPassesTheLegacyStream) {
  CUstream stream = make_stream(CU_STREAM_NON_BLOCKING);
  Gate gate(nullptr);
  append(2, nullptr);
  append(1, stream);
  check(cuStreamSynchronize(stream));
  gate.open();
  EXPECT_EQ(value_at(data), 12U);
}

TEST_F(Streams, EachThreadHasADefaultStreamOfItsOwn) {
  Gate gate(CU_STREAM_PER_THREAD);
  append(2, CU_STREAM_PER_THREAD);
  std::thread([&] {
    check(cuCtxSetCurrent(context));
    append(1, CU_STREAM_PER_THREAD);
    check(cuStreamSynchronize(CU_STREAM_PER_THREAD));
  }).join();
  gate.open();
  EXPECT_EQ(value_at(data), 12U);
}

TEST_F(Streams, AWaitIsForTheEventsRecordAtThatTime) {
  CUstream producer = make_stream(CU_STREAM_NON_BLOCKING);
  CUstream consumer = make_stream(CU_STREAM_NON_BLOCKING);
  CUevent event = make_event(CU_EVENT_DISABLE_TIMING);
  Gate before(producer);
  append(1, producer);
  check(cuEventRecord(event, producer));
  check(cuStreamWaitEvent(consumer, event, 0));
  append(2, consumer);
  Gate after(producer);
  append(3, producer);
  check(cuEventRecord(event, producer));

  EXPECT_EQ(cuStreamQuery(consumer), CUDA_ERROR_NOT_READY);
  before.open();
  check(cuStreamSynchronize(consumer));
  EXPECT_EQ(cuEventQuery(event), CUDA_ERROR_NOT_READY);
  after.open();
  check(cuEventSynchronize(event));
  EXPECT_EQ(value_at(data), 123U);
}

TEST_F(Streams, AWaiterDoesNotGetCaughtInLaterWork) {
  CUevent event = make_event(CU_EVENT_DISABLE_TIMING);
  for (int round = 0; round < 50; ++round) {
    check(cuMemsetD32Async(data, round, 1, nullptr));
    check(cuEventRecord(event, nullptr));
    const Gate later(nullptr);
    check(cuEventSynchronize(event));
    EXPECT_EQ(cuStreamQuery(nullptr), CUDA_ERROR_NOT_READY);
  }
}

TEST_F(Streams, ADestroyedStreamFinishesItsWork) {
  CUstream stream = make_stream(CU_STREAM_NON_BLOCKING);
  Gate gate(stream);
  append(7, stream);
  check(cuStreamDestroy(stream));
  gate.open();
  check(cuCtxSynchronize());
  EXPECT_EQ(value_at(data), 7U);
}

TEST_F(Streams, PageableMemoryIsTheProgramsAgainWhenAnAsyncCopyReturns) {
  CUstream stream = make_stream();
  for (const size_t count : {1, 1 << 20}) {
    const CUdeviceptr device = zeros(count);
    std::vector<unsigned> values(count, 4);
    check(cuMemcpyHtoDAsync(device, values.data(), count * 4, stream));
    values.assign(count, 0);
    check(append_digit(function, device + (count - 1) * 4, 2, stream));
    check(cuMemcpyDtoHAsync(values.data(), device, count * 4, stream));
    EXPECT_EQ(values.back(), 42U);
  }
}

TEST_F(AnywarpStreams, SmallUploadsAndWorkWithinTheDeviceDoNotWait) {
  const CUdeviceptr other = zeros(2);
  unsigned value = 6;
  Gate gate(nullptr);
  check(cuMemcpyHtoDAsync(data, &value, 4, nullptr));
  value = 0;
  check(cuMemsetD32(other, 1, 2));
  check(cuMemcpyDtoD(other, data, 4));
  gate.open();
  EXPECT_THAT(download(other, 2), testing::ElementsAre(6, 1));
}

TEST_F(Streams, EventsAreTimedOnlyWhenRecordedAndComplete) {
  CUevent start = make_event();
  CUevent end = make_event();
  CUevent untimed = make_event(CU_EVENT_DISABLE_TIMING);
  float forward = -1;
  float backward = 1;
  EXPECT_EQ(cuEventQuery(start), CUDA_SUCCESS);
  EXPECT_EQ(cuEventElapsedTime(&forward, start, end), CUDA_ERROR_INVALID_HANDLE);
  check(cuEventRecord(start, nullptr));
  check(cuEventRecord(untimed, nullptr));
  Gate gate(nullptr);
  append(1, nullptr);
  check(cuEventRecord(end, nullptr));
  EXPECT_EQ(cuEventElapsedTime(&forward, start, end), CUDA_ERROR_NOT_READY);
  gate.open();
  check(cuEventSynchronize(end));
  check(cuEventElapsedTime(&forward, start, end));
  check(cuEventElapsedTime(&backward, end, start));
  EXPECT_GT(forward, 0);
  EXPECT_LT(backward, 0);
  EXPECT_EQ(cuEventElapsedTime(&forward, untimed, end), CUDA_ERROR_INVALID_HANDLE);
}

using AnywarpStreams = Streams;

// The program's own time between the events does count.
TEST_F(AnywarpStreams, EventsLeaveOutCompiling) {
  using Clock = std::chrono::steady_clock;
  const auto milliseconds = [](auto time) { return std::chrono::duration<float, std::milli>(time).count(); };
  std::string ptx =
      append_digit_ptx + "// Not in the cache: " + std::to_string(Clock::now().time_since_epoch().count());
  for (int line = 0; line < 500; ++line)
    ptx.insert(ptx.find("st.global"), "mad.lo.u32 %r5, %r5, %r5, %r0;\n");
  CUfunction kernel = load_function(ptx, "append_digit");
  CUevent start = make_event();
  CUevent end = make_event();

  const auto before = Clock::now();
  check(cuEventRecord(start, nullptr));
  check(cuEventSynchronize(start));
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  const auto launching = Clock::now();
  check(append_digit(kernel, data, 1));
  const auto compiling = Clock::now() - launching;
  check(cuEventRecord(end, nullptr));
  check(cuEventSynchronize(end));
  const auto whole = Clock::now() - before;

  float elapsed = 0;
  check(cuEventElapsedTime(&elapsed, start, end));
  EXPECT_GE(elapsed, 5);
  EXPECT_LT(elapsed, milliseconds(whole - compiling / 20));
}

TEST_F(Streams, ACallbackSeesEarlierWorkAndPrecedesLaterWork) {
  CUstream stream = make_stream();
  check(cuMemAllocManaged(&data, 4, CU_MEM_ATTACH_GLOBAL));
  check(cuMemsetD32(data, 0, 1));
  const auto callback = [](CUstream, CUresult status, void* pointer) {
    auto& value = *static_cast<unsigned*>(pointer);
    value = value * 10 + (status == CUDA_SUCCESS ? 2 : 9);
  };
  append(1, stream);
  check(cuStreamAddCallback(stream, callback, reinterpret_cast<void*>(data), 0));
  append(3, stream);
  EXPECT_EQ(value_at(data), 123U);
}

TEST_F(AnywarpStreams, AHostFunctionMayNotWaitForItsStream) {
  static CUstream stream = nullptr;
  stream = make_stream();
  expect_refusal(CUDA_ERROR_NOT_PERMITTED, "host function", [] {
    CUresult result = CUDA_SUCCESS;
    check(cuLaunchHostFunc(
        stream, [](void* into) { *static_cast<CUresult*>(into) = cuStreamSynchronize(stream); }, &result));
    check(cuStreamSynchronize(stream));
    return result;
  });
}

TEST_F(Streams, ALongQueueKeepsItsOrder) {
  struct Step {
    unsigned* last;
    unsigned number;
  };
  unsigned last = 0;
  std::vector<Step> steps;
  for (unsigned number = 1; number <= 20'000; ++number) steps.push_back({&last, number});
  const auto take = [](void* pointer) {
    const Step& step = *static_cast<Step*>(pointer);
    if (*step.last + 1 == step.number) ++*step.last;
  };
  for (Step& step : steps) check(cuLaunchHostFunc(nullptr, take, &step));
  check(cuCtxSynchronize());
  EXPECT_EQ(last, steps.size());
}

TEST_F(Streams, ThreadsMixContextsStreamsModulesAndFrees) {
  const auto work = [&](unsigned thread) {
    CUcontext own = nullptr;
    check(thread % 4 == 0 ? cuCtxCreate(&own, nullptr, 0, 0) : cuCtxSetCurrent(context));
    CUfunction kernel = thread % 2 == 0 ? load_function(append_digit_ptx, "append_digit") : function;
    for (unsigned round = 0; round < 20; ++round) {
      CUstream stream = make_stream(round % 2);
      CUevent event = make_event(round % 3 == 0 ? CU_EVENT_DISABLE_TIMING : CU_EVENT_DEFAULT);
      CUstream follower = round % 4 < 2 ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD;
      CUdeviceptr values = 0;
      check(cuMemAlloc(&values, 256));
      check(cuMemsetD32Async(values, thread, 64, stream));
      check(append_digit(kernel, values, 1, stream, 2, 32));
      check(cuEventRecord(event, stream));
      check(cuStreamDestroy(stream));
      check(cuStreamWaitEvent(follower, event, 0));
      check(cuEventDestroy(event));
      check(append_digit(kernel, values, 2, follower, 4, 16));
      EXPECT_THAT(download(values, 64), testing::Each(thread * 100 + 12));
      check(cuMemFree(values));
    }
    if (own != nullptr) check(cuCtxDestroy(own));
  };
  std::vector<std::jthread> threads(8);
  for (unsigned thread = 0; thread < threads.size(); ++thread) threads[thread] = std::jthread(work, thread);
}

using StreamSettings = InContext;

TEST_F(StreamSettings, KeepTheirPriorityAndAttributes) {
  int least = 1;
  int greatest = 1;
  int priority = 1;
  CUstream urgent = nullptr;
  check(cuCtxGetStreamPriorityRange(&least, &greatest));
  check(cuStreamCreateWithPriority(&urgent, 0, -100));
  check(cuStreamGetPriority(urgent, &priority));
  EXPECT_LT(greatest, least);
  EXPECT_EQ(priority, greatest);

  CUstream other = make_stream();
  CUstreamAttrValue value = {.syncPolicy = CU_SYNC_POLICY_YIELD};
  check(cuStreamSetAttribute(urgent, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
  check(cuStreamCopyAttributes(other, urgent));
  value = {};
  check(cuStreamGetAttribute(other, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
  EXPECT_EQ(value.syncPolicy, CU_SYNC_POLICY_YIELD);
}

using AnywarpLaunches = InContext;

TEST_F(AnywarpLaunches, RecordAnEventAndTakeArgumentsSetBeforehand) {
  CUfunction function = load_function(append_digit_ptx, "append_digit");
  CUdeviceptr data = zeros(4);
  unsigned digit = 1;
  void* parameters[] = {&data, &digit};
  CUevent event = make_event(CU_EVENT_DISABLE_TIMING);
  CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT,
                                 .value = {.launchCompletionEvent = {event}}};
  const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, nullptr, &attribute, 1};
  Gate gate(nullptr);
  check(cuLaunchKernelEx(&config, function, parameters, nullptr));
  EXPECT_EQ(cuEventQuery(event), CUDA_ERROR_NOT_READY);
  gate.open();

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  check(cuFuncSetBlockShape(function, 2, 1, 1));
  check(cuParamSetv(function, 0, &data, sizeof data));
  check(cuParamSeti(function, sizeof data, 2));
  check(cuParamSetSize(function, sizeof data + sizeof digit));
  check(cuLaunchGrid(function, 2, 1));
#pragma GCC diagnostic pop
  EXPECT_THAT(download(data, 4), testing::ElementsAre(12, 2, 2, 2));
}

using CopyBatches = InContext;

TEST_F(CopyBatches, ReadASourceDuringTheCallOrInOrder) {
  CUstream stream = make_stream();
  const CUdeviceptr target = zeros(6);
  unsigned fleeting = 7;
  std::array destinations = {target, target + 4};
  std::array sources = {reinterpret_cast<CUdeviceptr>(&fleeting), upload(std::vector{1U, 2U, 3U, 4U})};
  std::array<size_t, 2> sizes = {4, 4};
  std::array<size_t, 2> firsts = {0, 1};
  std::array<CUmemcpyAttributes, 2> attributes = {
      {{CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL}, {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM}}};
  check(cuMemcpyBatchAsync(destinations.data(), sources.data(), sizes.data(), 2, attributes.data(),
                           firsts.data(), 2, stream));
  fleeting = 0;

  // The second column of a square of two words a side.
  CUDA_MEMCPY3D_BATCH_OP column = {.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {sources[1] + 4, 8}}},
                                   .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {target + 8}}},
                                   .extent = {4, 2, 1},
                                   .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  check(cuMemcpy3DBatchAsync(1, &column, 0, stream));
  EXPECT_THAT(download(target, 6), testing::ElementsAre(7, 1, 2, 4, 0, 0));
}

using AnywarpLogs = InContext;

TEST_F(AnywarpLogs, HoldEachErrorOnceAndTellASubscriber) {
  CUlogIterator position = 0;
  CUlogsCallbackHandle subscription = nullptr;
  std::string told;
  check(cuLogsCurrent(&position, 0));
  check(cuLogsRegisterCallback([](void* into, CUlogLevel, char* text,
                                  size_t size) { static_cast<std::string*>(into)->assign(text, size); },
                               &told, &subscription));
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "once", [] { return cuMemFree(256); });
  check(cuLogsUnregisterCallback(subscription));
  std::array<char, 1000> buffer{};
  size_t size = buffer.size();
  check(cuLogsDumpToMemory(&position, buffer.data(), &size, 0));
  EXPECT_THAT(told, testing::HasSubstr("cuMemFree"));
  EXPECT_EQ(buffer.data(), told + "\n");
  size = buffer.size();
  check(cuLogsDumpToMemory(&position, buffer.data(), &size, 0));
  EXPECT_EQ(size, 0);
}

}  // namespace
}  // namespace cuda_test

// Two devices in one process, of which one may not be able to see the other's memory.

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

class AnywarpTwoDevices : public InContext {
 protected:
  AnywarpTwoDevices() { check(cuCtxCreate(&second, nullptr, 0, 1)); }
  ~AnywarpTwoDevices() override { cuCtxDestroy(second); }

  CUcontext second = nullptr;
};

TEST_F(AnywarpTwoDevices, PassDataAndEventsBothWays) {
  constexpr unsigned count = 256;
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  check(cuLibraryLoadData(&library, append_digit_ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  check(cuLibraryGetKernel(&kernel, library, "append_digit"));
  auto* const function = reinterpret_cast<CUfunction>(kernel);
  const CUdeviceptr there = zeros(count);
  CUstream stream = make_stream();
  check(cuCtxSetCurrent(context));
  const CUdeviceptr here = zeros(count);
  CUevent event = make_event();

  Gate gate(nullptr);
  check(append_digit(function, here, 1, nullptr, 4, 64));
  check(cuMemcpyPeerAsync(there, second, here, context, count * 4, nullptr));
  check(cuEventRecord(event, nullptr));
  check(cuStreamWaitEvent(stream, event, 0));
  check(append_digit(function, there, 2, stream, 4, 64));
  check(cuMemcpyAsync(here, there, count * 4, stream));
  EXPECT_EQ(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
  gate.open();
  check(cuStreamSynchronize(stream));
  EXPECT_THAT(download(here, count), testing::Each(12));
  EXPECT_THAT(download(there, count), testing::Each(12));

  check(cuMemsetD32Async(here, 5, count, stream));
  check(cuStreamSynchronize(stream));
  check(cuMemsetD32(there, 6, count));
  EXPECT_THAT(download(here, count), testing::Each(5));
  EXPECT_THAT(download(there, count), testing::Each(6));
  check(cuLibraryUnload(library));
}

TEST_F(AnywarpTwoDevices, ReachEachOthersMemoryOnlyIfTheyArePeers) {
  int are_peers = 0;
  check(cuDeviceCanAccessPeer(&are_peers, 1, 0));
  const std::string_view selection = std::getenv("ANYWARP_DEVICE");
  EXPECT_EQ(are_peers != 0, selection == "cpu,cpu" || selection == "vulkan,vulkan");
  EXPECT_EQ(cuCtxEnablePeerAccess(context, 0),
            are_peers != 0 ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  if (are_peers == 0) return;
  EXPECT_EQ(cuCtxEnablePeerAccess(context, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  check(cuCtxSetCurrent(context));
  const CUdeviceptr here = upload(std::vector{4U});
  check(cuCtxSetCurrent(second));
  check(append_digit(load_function(append_digit_ptx, "append_digit"), here, 2));
  EXPECT_EQ(value_at(here), 42);
  check(cuCtxDisablePeerAccess(context));
}

TEST_F(AnywarpTwoDevices, WaitForAllOfEachOthersWork) {
  const CUdeviceptr there = zeros(1);
  CUstream early = make_stream(CU_STREAM_NON_BLOCKING);
  check(cuCtxSetCurrent(context));
  CUevent event = make_event();
  Gate gate(make_stream(CU_STREAM_NON_BLOCKING));
  check(cuCtxRecordEvent(context, event));
  check(cuCtxWaitEvent(second, event));
  check(cuCtxSetCurrent(second));
  CUstream late = make_stream(CU_STREAM_NON_BLOCKING);
  for (CUstream stream : {early, late}) check(cuMemsetD32Async(there, 1, 1, stream));
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  for (CUstream stream : {early, late}) EXPECT_EQ(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
  gate.open();
  check(cuCtxSynchronize());
  EXPECT_EQ(value_at(there), 1);
}

TEST_F(AnywarpTwoDevices, CopyMoreThanIsStagedAtOnce) {
  std::vector<unsigned> values(5'000'000);
  for (size_t index = 0; index < values.size(); ++index) values[index] = index;
  const CUdeviceptr there = upload(values);
  check(cuCtxSetCurrent(context));
  const CUdeviceptr here = zeros(values.size());
  check(cuMemcpyPeer(here, context, there, second, values.size() * 4));
  check(cuCtxSynchronize());
  check(cuCtxSetCurrent(second));
  EXPECT_TRUE(download(here, values.size()) == values);
}

TEST_F(AnywarpTwoDevices, SharePinnedAndManagedMemory) {
  for (CUcontext owner : {context, second}) {
    check(cuCtxSetCurrent(owner));
    void* pinned = nullptr;
    CUdeviceptr managed = 0;
    check(cuMemAllocHost(&pinned, 4));
    check(cuMemAllocManaged(&managed, 4, CU_MEM_ATTACH_GLOBAL));
    for (const CUdeviceptr address : {reinterpret_cast<CUdeviceptr>(pinned), managed}) {
      check(cuMemsetD32(address, 0, 1));
      for (CUcontext user : {context, second}) {
        check(cuCtxSetCurrent(user));
        check(append_digit(load_function(append_digit_ptx, "append_digit"), address, user == second ? 2 : 1));
        check(cuCtxSynchronize());
      }
      EXPECT_EQ(*reinterpret_cast<unsigned*>(address), 12);
    }
  }
}

TEST_F(AnywarpTwoDevices, RunOneGraphTogether) {
  CUdeviceptr data = 0;
  check(cuMemAllocManaged(&data, 4, CU_MEM_ATTACH_GLOBAL));
  check(cuMemsetD32(data, 0, 1));
  CUgraph graph = nullptr;
  check(cuGraphCreate(&graph, 0));
  CUgraphNode last = nullptr;
  for (unsigned digit = 1; digit <= 3; ++digit) {
    check(cuCtxSetCurrent(digit == 2 ? second : context));
    void* parameters[] = {&data, &digit};
    const CUDA_KERNEL_NODE_PARAMS kernel = {
        load_function(append_digit_ptx, "append_digit"), 1, 1, 1, 1, 1, 1, 0, parameters};
    CUgraphNode before = last;
    check(cuGraphAddKernelNode(&last, graph, &before, before != nullptr ? 1 : 0, &kernel));
  }
  CUgraphExec executable = nullptr;
  check(cuGraphInstantiate(&executable, graph, 0));
  check(cuGraphLaunch(executable, nullptr));
  check(cuGraphLaunch(executable, nullptr));
  EXPECT_EQ(value_at(data), 123'123);
}

TEST_F(AnywarpTwoDevices, DoNotShareAConditionalNode) {
  CUdeviceptr data = zeros(1);
  unsigned digit = 1;
  void* parameters[] = {&data, &digit};
  const CUDA_KERNEL_NODE_PARAMS kernel = {
      load_function(append_digit_ptx, "append_digit"), 1, 1, 1, 1, 1, 1, 0, parameters};
  CUgraph graph = nullptr;
  check(cuGraphCreate(&graph, 0));
  CUgraphNodeParams branch = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  branch.conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = context};
  check(cuGraphConditionalHandleCreate(&branch.conditional.handle, graph, context, 1,
                                       CU_GRAPH_COND_ASSIGN_DEFAULT));
  CUgraphNode node = nullptr;
  check(cuGraphAddNode(&node, graph, nullptr, nullptr, 0, &branch));
  check(cuGraphAddKernelNode(&node, branch.conditional.phGraph_out[0], nullptr, 0, &kernel));
  CUgraphExec executable = nullptr;
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "another device",
                 [&] { return cuGraphInstantiate(&executable, graph, 0); });
}

TEST_F(AnywarpTwoDevices, KeepTheirHandlesApart) {
  CUfunction function = load_function(append_digit_ptx, "append_digit");
  CUevent event = make_event();
  check(cuCtxSetCurrent(context));
  expect_refusal(CUDA_ERROR_INVALID_HANDLE, "another context", [&] { return append_digit(function, 0, 0); });
  expect_refusal(CUDA_ERROR_INVALID_HANDLE, "different contexts",
                 [&] { return cuEventRecord(event, nullptr); });
}

TEST_F(AnywarpTwoDevices, BothServeTheRuntime) {
  check(cuCtxSetCurrent(nullptr));
  check(cuCtxSetCurrent(nullptr));
  for (const int device : {1, 0}) {
    check(cudaSetDevice(device));
    const DeviceArray<int> values(std::vector{device, 7});
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, values.data()));
    EXPECT_EQ(attributes.device, device);
    EXPECT_THAT(values.read(), testing::ElementsAre(device, 7));
  }
}

}  // namespace
}  // namespace cuda_test

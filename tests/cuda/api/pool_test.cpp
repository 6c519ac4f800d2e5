// Memory that is allocated in the order of streams and graphs, and the other nodes that graphs have.

#include <fstream>
#include <sstream>

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

using testing::Each;
using testing::ElementsAre;
using Pools = InContext;
using AnywarpPools = InContext;
using GraphMemory = InContext;
using AnywarpGraphMemory = InContext;
using GraphResources = InContext;
using StreamValues = InContext;

constexpr size_t megabyte = 1 << 20;
constexpr CUmemPoolProps on_first_device = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                            .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};

CUmemoryPool make_pool(CUmemPoolProps properties = on_first_device) {
  CUmemoryPool pool = nullptr;
  check(cuMemPoolCreate(&pool, &properties));
  return pool;
}

CUdeviceptr allocate(size_t bytes, CUmemoryPool pool, CUstream stream) {
  CUdeviceptr address = 0;
  check(pool != nullptr ? cuMemAllocFromPoolAsync(&address, bytes, pool, stream)
                        : cuMemAllocAsync(&address, bytes, stream));
  return address;
}

cuuint64_t bytes_of(CUmemoryPool pool, CUmemPool_attribute attribute) {
  cuuint64_t bytes = 0;
  check(cuMemPoolGetAttribute(pool, attribute, &bytes));
  return bytes;
}

template <typename Queue>
CUgraph captured(CUstream stream, const Queue& queue) {
  CUgraph graph = nullptr;
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  queue();
  check(cuStreamEndCapture(stream, &graph));
  return graph;
}

CUgraphExec instantiate(CUgraph graph, unsigned flags = 0) {
  CUgraphExec executable = nullptr;
  check(cuGraphInstantiate(&executable, graph, flags));
  return executable;
}

TEST_F(Pools, KeepWorkThatIsQueuedBeforeAFreeApartFromTheNextUser) {
  CUfunction function = load_function(append_digit_ptx, "append_digit");
  const std::array streams = {make_stream(CU_STREAM_NON_BLOCKING), make_stream(CU_STREAM_NON_BLOCKING)};
  const CUdeviceptr results = zeros(8);
  Gate gate(streams[0]);
  for (unsigned round = 0; round < 8; ++round) {
    CUstream stream = streams[round / 2 % 2];
    const CUdeviceptr scratch = allocate(megabyte, nullptr, stream);
    check(cuMemsetD32Async(scratch, round, 1, stream));
    check(append_digit(function, scratch, 7, stream));
    check(cuMemcpyDtoDAsync(results + size_t{4} * round, scratch, 4, stream));
    check(cuMemFreeAsync(scratch, stream));
  }
  gate.open();
  check(cuCtxSynchronize());
  EXPECT_THAT(download(results, 8), ElementsAre(7, 17, 27, 37, 47, 57, 67, 77));
}

TEST_F(Pools, CountWhatIsUsedAndKeepUpToTheThreshold) {
  CUmemoryPool pool = make_pool();
  CUstream stream = make_stream();
  cuuint64_t setting = UINT64_MAX;
  check(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &setting));
  const CUdeviceptr address = allocate(4 * megabyte, pool, stream);
  CUmemoryPool owner = nullptr;
  check(cuPointerGetAttribute(static_cast<void*>(&owner), CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address));
  EXPECT_EQ(owner, pool);
  EXPECT_EQ(bytes_of(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 4 * megabyte);
  check(cuMemFreeAsync(address, stream));
  check(cuStreamSynchronize(stream));
  EXPECT_EQ(bytes_of(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
  EXPECT_EQ(bytes_of(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH), 4 * megabyte);
  EXPECT_GE(bytes_of(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 4 * megabyte);
  EXPECT_EQ(allocate(4 * megabyte, pool, stream), address);
  check(cuMemFree(address));

  setting = 0;
  check(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &setting));
  check(cuStreamSynchronize(stream));
  EXPECT_EQ(bytes_of(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
  check(cuMemPoolDestroy(pool));
}

TEST_F(Pools, CanBeChosenAndOutliveTheirHandle) {
  CUmemoryPool standard = nullptr;
  CUmemoryPool current = nullptr;
  CUmemoryPool pool = make_pool();
  check(cuDeviceGetDefaultMemPool(&standard, 0));
  check(cuDeviceSetMemPool(0, pool));
  const CUdeviceptr address = allocate(64, nullptr, nullptr);
  EXPECT_GE(bytes_of(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 64);
  check(cuMemPoolDestroy(pool));
  check(cuDeviceGetMemPool(&current, 0));
  EXPECT_EQ(current, standard);
  EXPECT_EQ(cuMemPoolDestroy(standard), CUDA_ERROR_INVALID_VALUE);
  check(cuMemsetD32(address, 3, 16));
  EXPECT_THAT(download(address, 16), Each(3));
  check(cuMemFreeAsync(address, nullptr));
  check(cuMemFreeAsync(zeros(4), nullptr));
}

TEST_F(AnywarpPools, KeepToTheirLimitAndServeTheHost) {
  CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                               .location = {CU_MEM_LOCATION_TYPE_HOST},
                               .maxSize = megabyte};
  CUmemoryPool pool = make_pool(properties);
  const CUdeviceptr address = allocate(megabyte, pool, nullptr);
  check(cuMemsetD32(address, 9, 1));
  EXPECT_EQ(*reinterpret_cast<unsigned*>(address), 9);
  CUdeviceptr more = 0;
  expect_refusal(CUDA_ERROR_OUT_OF_MEMORY, "limit",
                 [&] { return cuMemAllocFromPoolAsync(&more, 1, pool, nullptr); });
  check(cuMemFreeAsync(address, nullptr));
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "once", [&] { return cuMemFreeAsync(address, nullptr); });
  check(cuMemPoolDestroy(pool));
}

TEST_F(AnywarpGraphMemory, IsReusedWithinAGraphAndGoesWithIt) {
  CUfunction function = load_function(append_digit_ptx, "append_digit");
  CUstream stream = make_stream();
  const CUdeviceptr result = zeros(1);
  CUgraph graph = captured(stream, [&] {
    for (unsigned digit = 1; digit <= 3; ++digit) {
      const CUdeviceptr scratch = allocate(megabyte, nullptr, stream);
      check(cuMemcpyDtoDAsync(scratch, result, 4, stream));
      check(append_digit(function, scratch, digit, stream));
      check(cuMemcpyDtoDAsync(result, scratch, 4, stream));
      check(cuMemFreeAsync(scratch, stream));
    }
  });
  const auto used = [] {
    cuuint64_t bytes = 0;
    check(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &bytes));
    return bytes;
  };
  EXPECT_EQ(used(), megabyte);
  CUgraphExec executable = instantiate(graph);
  CUgraph clone = nullptr;
  expect_refusal(CUDA_ERROR_NOT_SUPPORTED, "cloned", [&] { return cuGraphClone(&clone, graph); });
  Gate gate(stream);
  check(cuGraphLaunch(executable, stream));
  check(cuGraphLaunch(executable, stream));
  check(cuGraphExecDestroy(executable));
  check(cuGraphDestroy(graph));
  gate.open();
  EXPECT_EQ(value_at(result), 123123);
  EXPECT_EQ(used(), 0);
}

TEST_F(GraphMemory, OutlastsALaunchUntilItIsFreed) {
  CUstream stream = make_stream();
  CUdeviceptr address = 0;
  CUgraph graph = captured(stream, [&] {
    address = allocate(64, nullptr, stream);
    check(cuMemsetD32Async(address, 5, 16, stream));
  });
  CUgraphExec allocating = instantiate(graph);
  CUgraphExec freeing = instantiate(captured(stream, [&] { check(cuMemFreeAsync(address, stream)); }));
  check(cuGraphLaunch(allocating, stream));
  EXPECT_THAT(download(address, 16), Each(5));
  EXPECT_EQ(cuGraphLaunch(allocating, stream), CUDA_ERROR_INVALID_VALUE);
  check(cuGraphLaunch(freeing, stream));
  check(cuGraphLaunch(allocating, stream));
  check(cuMemFreeAsync(address, stream));
  check(cuGraphExecDestroy(allocating));

  allocating = instantiate(graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
  check(cuGraphLaunch(allocating, stream));
  check(cuGraphLaunch(allocating, stream));
  check(cuGraphExecDestroy(allocating));
  check(cuGraphDestroy(graph));
  EXPECT_THAT(download(address, 16), Each(5));
  check(cuMemFree(address));
  check(cuGraphExecDestroy(freeing));
}

TEST_F(GraphResources, AUserObjectLastsAsLongAsALaunch) {
  std::atomic<bool> is_destroyed = false;
  CUuserObject object = nullptr;
  check(cuUserObjectCreate(
      &object, &is_destroyed, [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }, 1,
      CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  CUstream stream = make_stream();
  const CUdeviceptr data = zeros(1);
  CUgraph graph = captured(stream, [&] { check(cuMemsetD32Async(data, 1, 1, stream)); });
  check(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  CUgraphExec executable = instantiate(graph);
  check(cuGraphDestroy(graph));
  Gate gate(stream);
  check(cuGraphLaunch(executable, stream));
  check(cuGraphExecDestroy(executable));
  EXPECT_FALSE(is_destroyed);
  gate.open();
  check(cuStreamSynchronize(stream));
  while (!is_destroyed) std::this_thread::yield();
}

TEST_F(GraphResources, AMovedChildRunsAndIsDrawn) {
  CUstream stream = make_stream();
  CUfunction function = load_function(append_digit_ptx, "append_digit");
  const CUdeviceptr data = zeros(1);
  CUgraphNodeParams child = {.type = CU_GRAPH_NODE_TYPE_GRAPH};
  child.graph = {captured(stream, [&] { check(append_digit(function, data, 4, stream)); }),
                 CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE};
  CUgraph parent = nullptr;
  CUgraphNode node = nullptr;
  check(cuGraphCreate(&parent, 0));
  check(cuGraphAddNode(&node, parent, nullptr, nullptr, 0, &child));
  EXPECT_NE(cuGraphDestroy(child.graph.graph), CUDA_SUCCESS);
  check(cuGraphLaunch(instantiate(parent), stream));
  EXPECT_EQ(value_at(data), 4);

  const std::string path = testing::TempDir() + "graph" + std::to_string(getpid()) + ".dot";
  check(cuGraphDebugDotPrint(parent, path.c_str(), 0));
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  std::remove(path.c_str());
  EXPECT_THAT(text.str(), testing::AllOf(testing::StartsWith("digraph"), testing::HasSubstr("append_digit")));
}

TEST_F(StreamValues, HoldAStreamUntilEachConditionIsMet) {
  struct Case {
    unsigned condition;
    cuuint64_t operand, failing, passing;
  };
  const std::array streams = {make_stream(CU_STREAM_NON_BLOCKING), make_stream(CU_STREAM_NON_BLOCKING)};
  const CUdeviceptr word = zeros(2);
  for (const auto [condition, operand, failing, passing] :
       {Case{CU_STREAM_WAIT_VALUE_GEQ, 5, ~0ULL, 6}, Case{CU_STREAM_WAIT_VALUE_EQ, 5, 6, 5},
        Case{CU_STREAM_WAIT_VALUE_AND, 4, 3, 6}, Case{CU_STREAM_WAIT_VALUE_NOR, ~1ULL, 1, 2}}) {
    for (const bool is_wide : {false, true}) {
      check(cuStreamWriteValue64(streams[0], word, failing, 0));
      check(cuStreamSynchronize(streams[0]));
      check(is_wide ? cuStreamWaitValue64(streams[0], word, operand, condition)
                    : cuStreamWaitValue32(streams[0], word, operand, condition));
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      EXPECT_EQ(cuStreamQuery(streams[0]), CUDA_ERROR_NOT_READY) << condition;
      check(is_wide ? cuStreamWriteValue64(streams[1], word, passing, 0)
                    : cuStreamWriteValue32(streams[1], word, passing, 0));
      check(cuStreamSynchronize(streams[0]));
    }
  }
}

TEST_F(StreamValues, AreCapturedAsOneNode) {
  CUstream stream = make_stream();
  const CUdeviceptr words = zeros(2);
  std::array<CUstreamBatchMemOpParams, 3> batch{};
  batch[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, words, {7}};
  batch[1].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, words, {7}};
  batch[2].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, words + 4, {8}};
  CUgraph graph = captured(stream, [&] { check(cuStreamBatchMemOp(stream, batch.size(), batch.data(), 0)); });
  CUgraphNode node = nullptr;
  size_t count = 1;
  CUDA_BATCH_MEM_OP_NODE_PARAMS parameters{};
  check(cuGraphGetNodes(graph, &node, &count));
  check(cuGraphBatchMemOpNodeGetParams(node, &parameters));
  EXPECT_EQ(parameters.count, 3);
  EXPECT_THAT(download(words, 2), Each(0));
  check(cuGraphLaunch(instantiate(graph), stream));
  EXPECT_THAT(download(words, 2), ElementsAre(7, 8));
}

}  // namespace
}  // namespace cuda_test

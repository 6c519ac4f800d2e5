// Graphs, made by hand and by capture.

#include <array>

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;
using Nodes = std::vector<CUgraphNode>;

class Graphs : public InContext {
 protected:
  Graphs() { check(cuGraphCreate(&graph, 0)); }

  // The result points to members, which the next call changes.
  CUDA_KERNEL_NODE_PARAMS append(unsigned digit) {
    digit_ = digit;
    return {function, 1, 1, 1, 1, 1, 1, 0, parameters_.data()};
  }

  CUgraphNode add_digit(CUgraph into, unsigned digit, const Nodes& after = {}) {
    CUgraphNode node = nullptr;
    const CUDA_KERNEL_NODE_PARAMS kernel = append(digit);
    check(cuGraphAddKernelNode(&node, into, after.data(), after.size(), &kernel));
    return node;
  }

  static CUgraphExec instantiate(CUgraph source) {
    CUgraphExec executable = nullptr;
    check(cuGraphInstantiate(&executable, source, 0));
    return executable;
  }

  // The digits that one launch appends.
  unsigned run(CUgraphExec executable) {
    check(cuMemsetD32Async(data, 0, 1, stream));
    check(cuGraphLaunch(executable, stream));
    check(cuStreamSynchronize(stream));
    return value_at(data);
  }

  template <typename Query, typename Subject>
  static Nodes list(Query query, Subject subject) {
    const auto ask = [&](CUgraphNode* nodes, size_t* count) {
      if constexpr (std::is_same_v<Subject, CUgraph>) {
        check(query(subject, nodes, count));
      } else {
        check(query(subject, nodes, nullptr, count));
      }
    };
    size_t count = 0;
    ask(nullptr, &count);
    Nodes nodes(count);
    if (count > 0) ask(nodes.data(), &count);
    return nodes;
  }

  void begin(CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) {
    check(cuStreamBeginCapture(stream, mode));
  }

  CUgraph end() {
    CUgraph captured = nullptr;
    check(cuStreamEndCapture(stream, &captured));
    return captured;
  }

  static CUstreamCaptureStatus status(CUstream subject) {
    CUstreamCaptureStatus result{};
    check(cuStreamIsCapturing(subject, &result));
    return result;
  }

  void follow(CUstream later, CUstream earlier) {
    check(cuEventRecord(event, earlier));
    check(cuStreamWaitEvent(later, event, 0));
  }

  CUfunction function = load_function(append_digit_ptx, "append_digit");
  CUdeviceptr data = zeros(1);
  CUstream stream = make_stream();
  CUstream other = make_stream(CU_STREAM_NON_BLOCKING);
  CUevent event = make_event();
  CUgraph graph = nullptr;

 private:
  unsigned digit_ = 0;
  std::array<void*, 2> parameters_ = {&data, &digit_};
};

TEST_F(Graphs, FollowTheirEdgesAndOutliveTheirSource) {
  CUgraphNode last = add_digit(graph, 3);
  CUgraphNode first = add_digit(graph, 1);
  CUgraphNode empty = nullptr;
  check(cuGraphAddEmptyNode(&empty, graph, &first, 1));
  CUgraphNode middle = add_digit(graph, 2, {empty});
  check(cuGraphAddDependencies(graph, &middle, &last, nullptr, 1));
  CUgraphExec executable = instantiate(graph);
  check(cuGraphDestroy(graph));
  check(cuGraphUpload(executable, stream));
  EXPECT_EQ(run(executable), 123);

  Gate gate(stream);
  check(cuGraphLaunch(executable, stream));
  check(cuGraphLaunch(executable, other));
  check(cuGraphExecDestroy(executable));
  EXPECT_EQ(cuStreamQuery(other), CUDA_ERROR_NOT_READY) << "launches of one graph may not overlap";
  gate.open();
  check(cuStreamSynchronize(other));
  EXPECT_EQ(value_at(data), 123'123'123);
}

TEST_F(Graphs, CopyFillAndCallTheHostAtEachLaunch) {
  std::array<unsigned, 4> input{};
  std::array<unsigned, 6> output{};
  CUdeviceptr image = 0;
  size_t pitch = 0;
  check(cuMemAllocPitch(&image, &pitch, 12, 2, 4));
  const CUDA_MEMSET_NODE_PARAMS fill = {image, pitch, 0x0101, 2, 6, 2};
  const CUDA_MEMCPY3D up = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                            .srcHost = input.data(),
                            .srcPitch = 8,
                            .srcHeight = 2,
                            .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                            .dstDevice = image,
                            .dstPitch = pitch,
                            .dstHeight = 2,
                            .WidthInBytes = 8,
                            .Height = 2,
                            .Depth = 1};
  const CUDA_MEMCPY3D down = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                              .srcDevice = image,
                              .srcPitch = pitch,
                              .srcHeight = 2,
                              .dstMemoryType = CU_MEMORYTYPE_HOST,
                              .dstHost = output.data(),
                              .dstPitch = 12,
                              .dstHeight = 2,
                              .WidthInBytes = 12,
                              .Height = 2,
                              .Depth = 1};
  CUgraphNodeParams host = {.type = CU_GRAPH_NODE_TYPE_HOST};
  host.host = {[](void* first) { ++*static_cast<unsigned*>(first); }, output.data()};
  Nodes nodes(4);
  check(cuGraphAddMemsetNode(&nodes[0], graph, nullptr, 0, &fill, context));
  check(cuGraphAddMemcpyNode(&nodes[1], graph, &nodes[0], 1, &up, context));
  check(cuGraphAddMemcpyNode(&nodes[2], graph, &nodes[1], 1, &down, context));
  check(cuGraphAddNode(&nodes[3], graph, &nodes[2], nullptr, 1, &host));
  CUgraphExec executable = instantiate(graph);
  for (const unsigned round : {10, 20}) {
    input = {round, 2, 3, 4};
    run(executable);
    EXPECT_THAT(output, ElementsAre(round + 1, 2, 0x01010101, 3, 4, 0x01010101));
  }

  CUDA_MEMSET_NODE_PARAMS read_fill{};
  CUDA_MEMCPY3D read_copy = down;
  CUDA_HOST_NODE_PARAMS read_host{};
  check(cuGraphMemsetNodeGetParams(nodes[0], &read_fill));
  check(cuGraphMemcpyNodeGetParams(nodes[1], &read_copy));
  check(cuGraphHostNodeGetParams(nodes[3], &read_host));
  EXPECT_THAT(read_fill, testing::FieldsAre(image, pitch, 0x0101, 2, 6, 2));
  EXPECT_EQ(read_copy.srcHost, input.data());
  EXPECT_EQ(read_host.userData, output.data());

  read_fill.value = 0;
  check(cuGraphExecMemsetNodeSetParams(executable, nodes[0], &read_fill, context));
  run(executable);
  EXPECT_EQ(output[5], 0);
}

TEST_F(Graphs, DescribeTheirShape) {
  CUgraphNode top = add_digit(graph, 1);
  CUgraphNode left = add_digit(graph, 2, {top});
  CUgraphNode right = add_digit(graph, 3, {top});
  CUgraphNode bottom = add_digit(graph, 4, {left, right});
  EXPECT_THAT(list(cuGraphGetNodes, graph), UnorderedElementsAre(top, left, right, bottom));
  EXPECT_THAT(list(cuGraphGetRootNodes, graph), ElementsAre(top));
  EXPECT_THAT(list(cuGraphNodeGetDependentNodes, top), UnorderedElementsAre(left, right));
  EXPECT_THAT(list(cuGraphNodeGetDependencies, bottom), UnorderedElementsAre(left, right));

  CUgraph clone = nullptr;
  CUgraphNode twin = nullptr;
  check(cuGraphClone(&clone, graph));
  check(cuGraphNodeFindInClone(&twin, right, clone));
  check(cuGraphDestroyNode(twin));
  EXPECT_EQ(run(instantiate(clone)), 124);

  check(cuGraphDestroyNode(left));
  check(cuGraphRemoveDependencies(graph, &top, &right, nullptr, 1));
  Nodes from(2, top);
  Nodes to(2, top);
  size_t count = 2;
  check(cuGraphGetEdges(graph, from.data(), to.data(), nullptr, &count));
  EXPECT_EQ(count, 1);
  EXPECT_THAT(from, ElementsAre(right, nullptr));
  EXPECT_THAT(to, ElementsAre(bottom, nullptr));
}

TEST_F(Graphs, TakeNewParametersForLaterLaunchesOnly) {
  CUgraphNode first = add_digit(graph, 1);
  CUgraphNode second = add_digit(graph, 2, {first});
  CUgraphExec executable = instantiate(graph);
  CUDA_KERNEL_NODE_PARAMS kernel = append(7);
  check(cuGraphKernelNodeSetParams(first, &kernel));
  EXPECT_EQ(run(executable), 12);
  {
    const Gate gate(stream);
    check(cuGraphLaunch(executable, stream));
    kernel = append(8);
    check(cuGraphExecKernelNodeSetParams(executable, second, &kernel));
    check(cuGraphLaunch(executable, stream));
  }
  EXPECT_EQ(value_at(data), 12'12'18);
  check(cuGraphKernelNodeGetParams(second, &kernel));
  EXPECT_EQ(kernel.func, function);
  EXPECT_EQ(*static_cast<unsigned*>(kernel.kernelParams[1]), 2);

  check(cuGraphNodeSetEnabled(executable, first, 0));
  EXPECT_EQ(run(executable), 8);
  check(cuGraphNodeSetEnabled(executable, first, 1));
  CUgraphExecUpdateResultInfo outcome{};
  check(cuGraphExecUpdate(executable, graph, &outcome));
  EXPECT_EQ(run(executable), 72);

  check(cuGraphDestroyNode(second));
  EXPECT_EQ(cuGraphExecUpdate(executable, graph, &outcome), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_EQ(outcome.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
  check(cuGraphAddEmptyNode(&second, graph, &first, 1));
  EXPECT_EQ(cuGraphExecUpdate(executable, graph, &outcome), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_THAT(outcome, testing::FieldsAre(CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, second, nullptr));
  EXPECT_EQ(run(executable), 72);
}

TEST_F(Graphs, HoldACopyOfAChild) {
  CUgraph child = nullptr;
  check(cuGraphCreate(&child, 0));
  CUgraphNode inner = add_digit(child, 2);
  add_digit(child, 3, {inner});
  CUgraphNode first = add_digit(graph, 1);
  CUgraphNode holder = nullptr;
  check(cuGraphAddChildGraphNode(&holder, graph, &first, 1, child));
  add_digit(graph, 4, {holder});
  const CUDA_KERNEL_NODE_PARAMS kernel = append(9);
  check(cuGraphKernelNodeSetParams(inner, &kernel));
  CUgraphExec executable = instantiate(graph);
  EXPECT_EQ(run(executable), 1234);
  check(cuGraphExecChildGraphNodeSetParams(executable, holder, child));
  EXPECT_EQ(run(executable), 1934);

  CUgraph held = nullptr;
  check(cuGraphChildGraphNodeGetGraph(holder, &held));
  add_digit(held, 5, list(cuGraphGetNodes, held));
  EXPECT_EQ(run(instantiate(graph)), 12354);
}

TEST_F(Graphs, RecordAndWaitForEventsAtEachLaunch) {
  CUevent done = make_event();
  begin();
  check(cuStreamWaitEvent(stream, event, CU_EVENT_WAIT_EXTERNAL));
  check(append_digit(function, data, 2, stream));
  check(cuEventRecordWithFlags(done, stream, CU_EVENT_RECORD_EXTERNAL));
  CUgraphExec executable = instantiate(end());

  Gate gate(other);
  check(append_digit(function, data, 1, other));
  check(cuEventRecord(event, other));
  check(cuGraphLaunch(executable, stream));
  EXPECT_EQ(cuEventQuery(done), CUDA_ERROR_NOT_READY);
  gate.open();
  check(cuEventSynchronize(done));
  EXPECT_EQ(value_at(data), 12);
}

TEST_F(Graphs, AreCapturedAcrossForksAndJoins) {
  const CUdeviceptr side = zeros(1);
  unsigned input = 5;
  unsigned output = 0;
  begin();
  check(cuMemcpyHtoDAsync(data, &input, 4, stream));
  follow(other, stream);
  EXPECT_EQ(status(other), CU_STREAM_CAPTURE_STATUS_ACTIVE);
  check(cuMemsetD32Async(side, 7, 1, other));
  check(append_digit(function, data, 1, stream));
  follow(stream, other);
  check(cuMemcpyDtoHAsync(&output, data, 4, stream));
  CUgraph captured = end();
  EXPECT_EQ(status(other), CU_STREAM_CAPTURE_STATUS_NONE);
  EXPECT_EQ(value_at(data) + value_at(side), 0) << "nothing runs during a capture";

  size_t edges = 0;
  check(cuGraphGetEdges(captured, nullptr, nullptr, nullptr, &edges));
  EXPECT_EQ(edges, 4);
  input = 6;
  run(instantiate(captured));
  EXPECT_EQ(output, 61);
  EXPECT_EQ(value_at(side), 7);
}

TEST_F(Graphs, MixCaptureWithNodesAddedByHand) {
  CUgraphNode first = add_digit(graph, 1);
  check(cuStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1, CU_STREAM_CAPTURE_MODE_GLOBAL));
  check(append_digit(function, data, 2, stream));
  CUstreamCaptureStatus state{};
  CUgraph current = nullptr;
  const CUgraphNode* latest = nullptr;
  size_t count = 0;
  check(cuStreamGetCaptureInfo(stream, &state, nullptr, &current, &latest, nullptr, &count));
  CUgraphNode third = add_digit(current, 3, {latest, latest + count});
  check(cuStreamUpdateCaptureDependencies(stream, &third, nullptr, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
  check(append_digit(function, data, 4, stream));
  EXPECT_EQ(end(), graph);
  EXPECT_EQ(list(cuGraphNodeGetDependentNodes, third).size(), 1);
  EXPECT_EQ(run(instantiate(graph)), 1234);
}

TEST_F(Graphs, LetARelaxedCaptureAllocate) {
  CUdeviceptr memory = 0;
  begin(CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_EQ(cuMemAlloc(&memory, 4), CUDA_SUCCESS);
  end();
  begin();
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  check(cuThreadExchangeStreamCaptureMode(&mode));
  EXPECT_EQ(cuMemAlloc(&memory, 4), CUDA_SUCCESS);
  check(cuThreadExchangeStreamCaptureMode(&mode));
  end();
}

using AnywarpGraphs = Graphs;

TEST_F(AnywarpGraphs, RefuseWhatIsMalformed) {
  const auto expect_invalid = [](const char* words, const auto& call) {
    expect_refusal(CUDA_ERROR_INVALID_VALUE, words, call);
  };
  CUgraphNode first = add_digit(graph, 1);
  CUgraphNode second = add_digit(graph, 2, {first});
  CUgraph clone = nullptr;
  check(cuGraphClone(&clone, graph));
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  CUDA_MEMSET_NODE_PARAMS fill = {data, 0, 0, 4, 2, 1};
  expect_invalid("allocation of 4",
                 [&] { return cuGraphAddMemsetNode(&node, graph, nullptr, 0, &fill, context); });
  expect_invalid("kernel, not memset", [&] { return cuGraphMemsetNodeGetParams(first, &fill); });
  expect_invalid("another graph", [&] { return cuGraphAddEmptyNode(&node, clone, &first, 1); });
  expect_invalid("twice", [&] { return cuGraphAddEmptyNode(&node, graph, Nodes{first, first}.data(), 2); });
  expect_invalid("already has", [&] { return cuGraphAddDependencies(graph, &first, &second, nullptr, 1); });
  expect_invalid("no such edge",
                 [&] { return cuGraphRemoveDependencies(graph, &second, &first, nullptr, 1); });
  expect_invalid("no such node", [&] { return cuGraphNodeSetEnabled(instantiate(clone), first, 0); });
  CUgraphNodeParams conditional = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  expect_invalid("0 bodies", [&] { return cuGraphAddNode(&node, graph, nullptr, nullptr, 0, &conditional); });
  EXPECT_EQ(list(cuGraphGetNodes, graph).size(), 2);

  check(cuGraphAddDependencies(graph, &second, &first, nullptr, 1));
  expect_invalid("cycle", [&] { return cuGraphInstantiate(&executable, graph, 0); });
  check(cuGraphDestroy(graph));
  expect_invalid("live graph node", [&] { return cuGraphDestroyNode(first); });
  expect_invalid("live graph", [&] { return cuGraphDestroy(graph); });
}

TEST_F(AnywarpGraphs, DoNotRunWithoutAKernelThatWasRefused) {
  const std::string ptx =
      std::string(ptx_header) + ".visible .entry modern() { wgmma.fence.sync.aligned; ret; }";
  const CUDA_KERNEL_NODE_PARAMS kernel = {load_function(ptx, "modern"), 1, 1, 1, 1, 1, 1};
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  expect_refusal(CUDA_ERROR_NOT_SUPPORTED, "wgmma",
                 [&] { return cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel); });
  expect_refusal(CUDA_ERROR_NOT_SUPPORTED, "lacks a kernel",
                 [&] { return cuGraphInstantiate(&executable, graph, 0); });
}

TEST_F(AnywarpGraphs, SpoilACaptureThatBreaksTheRules) {
  CUgraph captured = nullptr;
  const auto expect_spoilt = [&](CUresult expected, const char* words, const auto& call) {
    begin();
    expect_refusal(expected, words, call);
    EXPECT_EQ(status(stream), CU_STREAM_CAPTURE_STATUS_INVALIDATED) << words;
    EXPECT_EQ(append_digit(function, data, 1, stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(cuStreamEndCapture(stream, &captured), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(captured, nullptr);
  };
  constexpr CUresult unsupported = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  CUdeviceptr memory = 0;
  expect_spoilt(unsupported, "waited for", [&] { return cuStreamSynchronize(stream); });
  expect_spoilt(unsupported, "this context", [&] { return cuCtxSynchronize(); });
  expect_spoilt(unsupported, "would not repeat", [&] { return cuMemAlloc(&memory, 4); });
  expect_spoilt(unsupported, "cannot be captured",
                [&] { return cuStreamAddCallback(stream, [](CUstream, CUresult, void*) {}, nullptr, 0); });
  expect_spoilt(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "legacy",
                [&] { return append_digit(function, data, 1); });
  check(cuEventRecord(event, other));
  expect_spoilt(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "outside",
                [&] { return cuStreamWaitEvent(stream, event, 0); });
  expect_spoilt(CUDA_ERROR_CAPTURED_EVENT, "no work", [&] {
    check(cuEventRecord(event, stream));
    return cuEventQuery(event);
  });
  expect_spoilt(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "another stream", [&] {
    follow(other, stream);
    return cuStreamEndCapture(other, &captured);
  });

  begin();
  follow(other, stream);
  check(append_digit(function, data, 1, other));
  expect_refusal(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "Join",
                 [&] { return cuStreamEndCapture(stream, &captured); });
  expect_refusal(unsupported, "legacy",
                 [] { return cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL); });

  // A capture ends with its stream.
  begin();
  check(cuStreamDestroy(stream));
  check(append_digit(function, data, 2));
  EXPECT_EQ(value_at(data), 2);
}

}  // namespace
}  // namespace cuda_test

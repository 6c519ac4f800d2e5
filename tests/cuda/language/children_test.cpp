#include "cuda/language/children.h"

#include <gmock/gmock.h>

#include "cuda/support/cuda_test.h"

namespace cuda_test {
namespace {

TEST(ChildGrids, NestAndRunBeforeTheirParentsTail) {
  const DeviceArray<unsigned> sums(256);
  launch_tree_sum(sums.data(), 100);
  EXPECT_EQ(sums.read()[1], 5050);
}

TEST(ChildGrids, KeepTheOrderOfStreamsAndEvents) {
  const DeviceArray<unsigned> word(1);
  launch_in_order(word.data());
  launch_step(word.data(), 5, 0, 0, nullptr);
  EXPECT_EQ(word.read()[0], 12345);
}

TEST(ChildGrids, MixWithTransfersAndReportABadShape) {
  const DeviceArray<unsigned> data(64);
  const DeviceArray<int> statuses(3);
  launch_transfers(data.data(), statuses.data());
  EXPECT_THAT(data.read(), testing::Each(0x01010102));
  EXPECT_THAT(statuses.read(), testing::ElementsAre(cudaErrorInvalidConfiguration, 'S', 32));
}

TEST(ChildGrids, ComeFromEveryThread) {
  const DeviceArray<unsigned> count(1);
  launch_many(count.data(), 500);
  EXPECT_EQ(count.read()[0], 500);
}

class Conditions : public testing::Test {
 protected:
  Conditions() {
    check(cudaStreamCreate(&stream));
    check(cudaGraphCreate(&graph, 0));
  }

  cudaGraphConditionalHandle make_condition(unsigned initial) const {
    cudaGraphConditionalHandle condition = 0;
    check(cudaGraphConditionalHandleCreate(&condition, graph, initial, cudaGraphCondAssignDefault));
    return condition;
  }

  // Body n appends the digit n + 1.
  void add_node(cudaGraphConditionalHandle condition, cudaGraphConditionalNodeType type, unsigned bodies,
                unsigned limit = 0) {
    cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
    parameters.conditional = {condition, type, bodies};
    cudaGraphNode_t previous = last;
    check(cudaGraphAddNode(&last, graph, &previous, nullptr, previous != nullptr ? 1 : 0, &parameters));
    for (unsigned index = 0; index < bodies; ++index) {
      check(cudaStreamBeginCaptureToGraph(stream, parameters.conditional.phGraph_out[index], nullptr, nullptr,
                                          0, cudaStreamCaptureModeGlobal));
      launch_step(word.data(), index + 1, limit != 0 ? condition : 0, limit, stream);
      check(cudaStreamEndCapture(stream, nullptr));
    }
  }

  unsigned after_launches(unsigned count) const {
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph, 0));
    check(cudaGraphDestroy(graph));
    for (unsigned index = 0; index < count; ++index) check(cudaGraphLaunch(executable, stream));
    check(cudaGraphExecDestroy(executable));
    return word.read()[0];
  }

  DeviceArray<unsigned> word{1};
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t last = nullptr;
};

TEST_F(Conditions, ChooseABody) {
  add_node(make_condition(7), cudaGraphCondTypeIf, 1);
  add_node(make_condition(0), cudaGraphCondTypeIf, 1);
  add_node(make_condition(0), cudaGraphCondTypeIf, 2);
  add_node(make_condition(2), cudaGraphCondTypeSwitch, 4);
  add_node(make_condition(4), cudaGraphCondTypeSwitch, 4);
  EXPECT_EQ(after_launches(1), 123);
}

TEST_F(Conditions, LoopUntilAKernelSaysSoAndStartAfreshAtEachLaunch) {
  add_node(make_condition(1), cudaGraphCondTypeWhile, 1, 1000);
  EXPECT_EQ(after_launches(2), 11111);
}

TEST(FaultingChildGrids, TooManyFailTheLaunch) {
  {
    const DeviceArray<unsigned> count(1);
    testing::internal::CaptureStderr();
    launch_many(count.data(), 50'000);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                testing::HasSubstr("cudaLimitDevRuntimePendingLaunchCount"));
  }
  check(cudaDeviceReset());
  cudaGetLastError();
  check(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 50'000));
  const DeviceArray<unsigned> count(1);
  launch_many(count.data(), 100);
  EXPECT_EQ(count.read()[0], 100);
}

}  // namespace
}  // namespace cuda_test

// What CUDA 13's runtime does differently from CUDA 12's, which does its work.

#include <cstring>

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

using testing::ElementsAre;

// The first and the last field of each stretch that moved.
TEST(Runtime, GivesPropertiesInTheirNewPlaces) {
  cudaDeviceProp all{};
  check(cudaGetDeviceProperties(&all, 0));
  const std::vector<std::pair<int64_t, cudaDeviceAttr>> fields = {
      {all.maxGridSize[2], cudaDevAttrMaxGridDimZ},
      {all.totalConstMem, cudaDevAttrTotalConstantMemory},
      {all.texturePitchAlignment, cudaDevAttrTexturePitchAlignment},
      {all.multiProcessorCount, cudaDevAttrMultiProcessorCount},
      {all.integrated, cudaDevAttrIntegrated},
      {all.canMapHostMemory, cudaDevAttrCanMapHostMemory},
      {all.maxTexture1D, cudaDevAttrMaxTexture1DWidth},
      {all.maxTexture1DMipmap, cudaDevAttrMaxTexture1DMipmappedWidth},
      {all.maxTexture2D[0], cudaDevAttrMaxTexture2DWidth},
      {all.surfaceAlignment, cudaDevAttrSurfaceAlignment},
      {all.unifiedAddressing, cudaDevAttrUnifiedAddressing},
      {all.memoryBusWidth, cudaDevAttrGlobalMemoryBusWidth},
      {all.localL1CacheSupported, cudaDevAttrLocalL1CacheSupported},
      {all.sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor},
      {all.hostNativeAtomicSupported, cudaDevAttrHostNativeAtomicSupported},
      {all.pageableMemoryAccess, cudaDevAttrPageableMemoryAccess},
      {all.cooperativeLaunch, cudaDevAttrCooperativeLaunch},
      {all.sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin},
      {all.memoryPoolsSupported, cudaDevAttrMemoryPoolsSupported},
      {all.deviceNumaId, cudaDevAttrNumaId}};
  for (const auto& [field, attribute] : fields) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, attribute, 0));
    EXPECT_EQ(field, value) << attribute;
  }
  int device = -1;
  check(cudaChooseDevice(&device, &all));
  EXPECT_EQ(device, 0);
  EXPECT_EQ(cudaGetDeviceProperties(nullptr, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
}

TEST(Runtime, IsOfTheVersionThatWasAskedFor) {
  int version = 0;
  check(cudaRuntimeGetVersion(&version));
  EXPECT_EQ(version, 13000);
  void* function = nullptr;
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  check(cudaGetDriverEntryPoint("cuCtxSynchronize", &function, cudaEnableDefault));
  EXPECT_EQ(function, driver_symbol("cuCtxSynchronize_v2"));
}

TEST(Runtime, CopiesBatches) {
  const DeviceArray<int> source(std::vector{1, 2, 3});
  const DeviceArray<int> target(3);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  const std::array<void*, 2> targets = {target.data(), target.data() + 1};
  const std::array<const void*, 2> sources = {source.data() + 2, source.data()};
  const std::array<size_t, 2> sizes = {4, 8};
  cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderStream};
  size_t start = 0;
  check(
      cudaMemcpyBatchAsync(targets.data(), sources.data(), sizes.data(), 2, &attributes, &start, 1, stream));
  EXPECT_THAT(target.read(), ElementsAre(3, 1, 2));

  cudaMemcpy3DBatchOp box = {.src = {cudaMemcpyOperandTypePointer},
                             .dst = {cudaMemcpyOperandTypePointer},
                             .extent = {12, 1, 1},
                             .srcAccessOrder = cudaMemcpySrcAccessOrderStream};
  box.src.op.ptr.ptr = source.data();
  box.dst.op.ptr.ptr = target.data();
  check(cudaMemcpy3DBatchAsync(1, &box, 0, stream));
  EXPECT_THAT(target.read(), ElementsAre(1, 2, 3));
}

TEST(Runtime, TakesTheNewParametersOfGraphsAndPrefetches) {
  cudaGraph_t graph = nullptr;
  std::array<cudaGraphNode_t, 2> nodes{};
  cudaGraphNodeParams empty = {cudaGraphNodeTypeEmpty};
  check(cudaGraphCreate(&graph, 0));
  check(cudaGraphAddNode(nodes.data(), graph, nullptr, nullptr, 0, &empty));
  check(cudaGraphAddNode(&nodes[1], graph, nodes.data(), nullptr, 1, &empty));
  std::array<cudaGraphNode_t, 2> edge{};
  size_t count = 1;
  check(cudaGraphGetEdges(graph, edge.data(), &edge[1], nullptr, &count));
  EXPECT_EQ(edge, nodes);

  void* memory = nullptr;
  check(cudaMallocManaged(&memory, 4096));
  check(cudaMemPrefetchAsync(memory, 4096, {cudaMemLocationTypeHost, 0}, 0));
  cudaPointerAttributes attributes;
  std::memset(&attributes, 0xff, sizeof attributes);
  check(cudaPointerGetAttributes(&attributes, memory));
  EXPECT_EQ(attributes.type, cudaMemoryTypeManaged);
  EXPECT_THAT(attributes.reserved, testing::Each(0));
}

TEST(AnywarpRuntime, NamesAFunctionThatCuda12Lacks) {
  cudaLogIterator iterator = 0;
  expect_refusal(cudaErrorNotSupported, "cudaLogsCurrent is new",
                 [&] { return cudaLogsCurrent(&iterator, 0); });
}

}  // namespace
}  // namespace cuda_test

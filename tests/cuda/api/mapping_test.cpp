// Memory that the program maps, registers or shares with another process.

#include <cstring>
#include <span>

#include "cuda/api/fixture.h"

namespace cuda_test {
namespace {

using testing::ElementsAre;
using VirtualMemory = InContext;
using AnywarpVirtualMemory = InContext;
using RegisteredMemory = InContext;
using LargeMemory = InContext;
using ManagedMemory = InContext;
using Sharing = InContext;

constexpr size_t piece = 2 << 20;
constexpr CUmemLocation first_device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
constexpr CUmemAccessDesc full_access = {first_device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
constexpr CUmemAllocationHandleType by_descriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

CUmemGenericAllocationHandle create(CUmemAllocationHandleType type = CU_MEM_HANDLE_TYPE_NONE) {
  const CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, type, first_device};
  CUmemGenericAllocationHandle handle = 0;
  check(cuMemCreate(&handle, piece, &properties, 0));
  return handle;
}

// One mapping after another, all of which can be used.
CUdeviceptr map(const std::vector<CUmemGenericAllocationHandle>& handles) {
  CUdeviceptr start = 0;
  check(cuMemAddressReserve(&start, handles.size() * piece, 0, 0, 0));
  for (size_t index = 0; index < handles.size(); ++index)
    check(cuMemMap(start + index * piece, piece, 0, handles[index], 0));
  check(cuMemSetAccess(start, handles.size() * piece, &full_access, 1));
  return start;
}

void append(CUdeviceptr data, unsigned digit, unsigned count = 1) {
  check(append_digit(load_function(append_digit_ptx, "append_digit"), data, digit, nullptr, 1, count));
}

TEST_F(VirtualMemory, JoinsPiecesAndShowsOneAtTwoAddresses) {
  if (!has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)) GTEST_SKIP();
  const CUmemGenericAllocationHandle first = create();
  const CUmemGenericAllocationHandle second = create();
  const CUdeviceptr start = map({first, second, first});
  check(cuMemRelease(first));
  check(cuMemRelease(second));
  check(cuMemsetD32(start, 1, 2 * piece / 4));
  append(start + piece - 8, 2, 4);
  EXPECT_THAT(download(start + piece - 12, 6), ElementsAre(1, 12, 12, 12, 12, 1));
  EXPECT_THAT(download(start + 3 * piece - 12, 3), ElementsAre(1, 12, 12));

  CUmemGenericAllocationHandle found = 0;
  check(cuMemRetainAllocationHandle(&found, reinterpret_cast<void*>(start + piece + 100)));
  EXPECT_EQ(found, second);
  check(cuMemUnmap(start, 3 * piece));
  check(cuMemAddressFree(start, 3 * piece));
  EXPECT_EQ(value_at(map({found})), 12);
}

TEST_F(AnywarpVirtualMemory, RefusesWhatDoesNotFit) {
  if (!has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)) GTEST_SKIP();
  const CUmemGenericAllocationHandle handle = create();
  CUdeviceptr start = 0;
  unsigned word = 0;
  check(cuMemAddressReserve(&start, 2 * piece, 0, 0, 0));
  check(cuMemMap(start, piece, 0, handle, 0));
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "cuMemSetAccess", [&] { return cuMemcpyDtoH(&word, start, 4); });
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "free part", [&] { return cuMemMap(start, piece, 0, handle, 0); });
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "free part",
                 [&] { return cuMemMap(start + 2 * piece, piece, 0, handle, 0); });
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "whole mappings", [&] { return cuMemUnmap(start, piece / 2); });
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "whole mappings",
                 [&] { return cuMemSetAccess(start, 2 * piece, &full_access, 1); });
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "Unmap it", [&] { return cuMemAddressFree(start, 2 * piece); });
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "matches", [&] { return cuMemFree(start); });
  check(cuMemSetAccess(start, piece, &full_access, 1));
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "size", [&] { return cuMemsetD8(start, 0, piece + 1); });
  check(cuMemUnmap(start, piece));
  check(cuMemRelease(handle));
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "not a live", [&] { return cuMemRelease(handle); });
  check(cuMemAddressFree(start, 2 * piece));
}

// Rows of an odd length cross from one of a device's buffers to the next, wherever those end.
TEST_F(LargeMemory, IsCopiedAndFilledAsOneRange) {
  constexpr size_t width = 40'999;
  constexpr size_t pitch = 46'080;
  constexpr size_t height = 90;
  std::vector<uint8_t> expected(pitch * height, 0xee);
  std::vector<uint8_t> rows(width * height);
  for (size_t index = 0; index < rows.size(); ++index)
    expected[index / width * pitch + index % width] = rows[index] = index % 251;
  const CUdeviceptr memory = upload(std::vector<uint8_t>(expected.size()));
  check(cuMemsetD8(memory, 0xee, expected.size()));
  const CUDA_MEMCPY2D box = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                             .srcHost = rows.data(),
                             .srcPitch = width,
                             .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                             .dstDevice = memory,
                             .dstPitch = pitch,
                             .WidthInBytes = width,
                             .Height = height};
  check(cuMemcpy2D(&box));
  EXPECT_TRUE(download<uint8_t>(memory, expected.size()) == expected);

  check(cuMemsetD32(memory, 1, expected.size() / 4));
  check(append_digit(load_function(append_digit_ptx, "append_digit"), memory + (900 << 10), 2, nullptr, 128,
                     256));
  EXPECT_EQ(std::ranges::count(download(memory, expected.size() / 4), 12U), 128 * 256);
}

TEST_F(RegisteredMemory, ServesCopiesAndKernelsWhereRangesShareAPage) {
  std::vector<unsigned> words(3000, 1);
  check(cuMemHostRegister(&words[1], 400, CU_MEMHOSTREGISTER_DEVICEMAP));
  check(cuMemHostRegister(&words[101], 8000, CU_MEMHOSTREGISTER_DEVICEMAP));
  EXPECT_EQ(cuMemHostRegister(&words[50], 400, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  check(cuMemcpyDtoHAsync(&words[2], upload(std::vector{5U, 6U}), 8, nullptr));
  check(cuMemHostUnregister(&words[1]));
  EXPECT_EQ(cuMemHostUnregister(&words[1]), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  EXPECT_THAT(std::span(words).first(5), ElementsAre(1, 1, 5, 6, 1));

  CUdeviceptr address = 0;
  if (has(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM)) {
    check(cuMemHostGetDevicePointer(&address, &words[101], 0));
    append(address, 3, 2);
    check(cuMemsetD32(address + 7996, 4, 1));
    EXPECT_THAT(std::span(words).subspan(100, 4), ElementsAre(1, 13, 13, 1));
    EXPECT_EQ(words[2100], 4);
  } else {
    EXPECT_EQ(cuMemHostGetDevicePointer(&address, &words[101], 0), CUDA_ERROR_NOT_SUPPORTED);
  }
  check(cuMemHostUnregister(&words[101]));
}

TEST_F(ManagedMemory, RemembersAdviceForEachPage) {
  constexpr size_t part = 1 << 20;
  CUdeviceptr start = 0;
  check(cuMemAllocManaged(&start, 3 * part, CU_MEM_ATTACH_GLOBAL));
  const auto read = [&](CUmem_range_attribute attribute, size_t first, size_t count) {
    int value = 0;
    check(cuMemRangeGetAttribute(&value, sizeof value, attribute, start + first * part, count * part));
    return value;
  };
  check(cuMemAdvise(start, 3 * part, CU_MEM_ADVISE_SET_READ_MOSTLY, first_device));
  check(cuMemAdvise(start + part, part, CU_MEM_ADVISE_UNSET_READ_MOSTLY, first_device));
  check(cuMemAdvise(start, 2 * part, CU_MEM_ADVISE_SET_ACCESSED_BY, first_device));
  check(cuMemPrefetchAsync(start + part, 2 * part, {CU_MEM_LOCATION_TYPE_HOST}, 0, nullptr));
  EXPECT_EQ(read(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 2, 1), 1);
  EXPECT_EQ(read(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 0, 2), 0);
  EXPECT_EQ(read(CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, 0, 2), 0);
  EXPECT_EQ(read(CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, 0, 3), CU_DEVICE_INVALID);
  EXPECT_EQ(read(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, 1, 2), CU_DEVICE_CPU);
  EXPECT_EQ(read(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 0, 1), CU_DEVICE_INVALID);
}

#ifndef _WIN32
// All that one process tells the other. The descriptors are inherited.
struct Handles {
  CUipcMemHandle small, large;
  CUipcEventHandle event;
  CUmemPoolPtrExportData pooled;
  int pool, physical;
};
constexpr const char* handles_variable = "SHARED_HANDLES_DESCRIPTOR";

void* as_pointer(int descriptor) { return reinterpret_cast<void*>(intptr_t{descriptor}); }

// The other process's half of the test below.
TEST_F(Sharing, DISABLED_Importer) {
  const char* const descriptor = std::getenv(handles_variable);
  ASSERT_NE(descriptor, nullptr);
  Handles handles{};
  ASSERT_EQ(read(std::stoi(descriptor), &handles, sizeof handles), sizeof handles);
  CUdeviceptr small = 0;
  CUdeviceptr again = 0;
  CUdeviceptr large = 0;
  CUdeviceptr pooled = 0;
  CUevent event = nullptr;
  CUmemoryPool pool = nullptr;
  CUmemGenericAllocationHandle physical = 0;
  check(cuIpcOpenMemHandle(&small, handles.small, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  check(cuIpcOpenMemHandle(&again, handles.small, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  EXPECT_EQ(again, small);
  check(cuIpcCloseMemHandle(again));
  check(cuIpcOpenMemHandle(&large, handles.large, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  check(cuIpcOpenEventHandle(&event, handles.event));
  check(cuMemPoolImportFromShareableHandle(&pool, as_pointer(handles.pool), by_descriptor, 0));
  check(cuMemPoolImportPointer(&pooled, pool, &handles.pooled));
  check(cuMemImportFromShareableHandle(&physical, as_pointer(handles.physical), by_descriptor));

  // The exporter's stream is held until the first word changes.
  EXPECT_EQ(cuEventQuery(event), CUDA_ERROR_NOT_READY);
  check(cuMemsetD32(small, 1, 1));
  check(cuStreamWaitEvent(nullptr, event, 0));
  for (const CUdeviceptr address : {small + 4, large + (8 << 20) - 4, pooled, map({physical})})
    append(address, 7);
  check(cuCtxSynchronize());
  check(cuIpcCloseMemHandle(small));
  check(cuIpcCloseMemHandle(large));
  check(cuMemFree(pooled));
}

TEST_F(Sharing, LetsAnotherProcessUseMemoryAndEvents) {
  if (!has(CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED)) GTEST_SKIP();
  const CUdeviceptr neighbour = upload(std::vector{9U});
  const CUdeviceptr small = upload(std::vector{0U, 1U});
  const CUdeviceptr large = upload(std::vector(2 << 20, 2U));
  const CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED, by_descriptor, first_device};
  CUmemoryPool pool = nullptr;
  CUdeviceptr pooled = 0;
  check(cuMemPoolCreate(&pool, &properties));
  check(cuMemAllocFromPoolAsync(&pooled, 4, pool, nullptr));
  const CUmemGenericAllocationHandle physical = create(by_descriptor);
  const CUdeviceptr mapped = map({physical});
  CUevent event = make_event(CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);

  Handles handles{};
  check(cuIpcGetMemHandle(&handles.small, small));
  check(cuIpcGetMemHandle(&handles.large, large));
  check(cuIpcGetEventHandle(&handles.event, event));
  check(cuMemPoolExportToShareableHandle(&handles.pool, pool, by_descriptor, 0));
  check(cuMemPoolExportPointer(&handles.pooled, pooled));
  check(cuMemExportToShareableHandle(&handles.physical, physical, by_descriptor, 0));
  handles.pool = dup(handles.pool);
  handles.physical = dup(handles.physical);
  check(cuStreamWaitValue32(nullptr, small, 1, CU_STREAM_WAIT_VALUE_EQ));
  check(cuMemsetD32Async(pooled, 3, 1, nullptr));
  check(cuMemsetD32Async(mapped, 4, 1, nullptr));
  check(cuEventRecord(event, nullptr));

  std::array<int, 2> pipe_ends{};
  ASSERT_EQ(pipe(pipe_ends.data()), 0);
  ASSERT_EQ(write(pipe_ends[1], &handles, sizeof handles), sizeof handles);
  setenv(handles_variable, std::to_string(pipe_ends[0]).c_str(), 1);
  EXPECT_EQ(run_in_new_process("Sharing.DISABLED_Importer"), 0);
  check(cuMemsetD32Async(small, 1, 1, make_stream(CU_STREAM_NON_BLOCKING)));  // In case it failed early.
  EXPECT_THAT((std::array{value_at(small + 4), value_at(large + (8 << 20) - 4), value_at(pooled),
                          value_at(mapped), value_at(neighbour)}),
              ElementsAre(17, 27, 37, 47, 9));
  check(cuMemFree(pooled));
}
#endif

}  // namespace
}  // namespace cuda_test

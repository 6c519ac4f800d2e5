// Hints about managed memory. It never moves, so they are checked and remembered, and have no other effect.

#include "driver/api/api_call.h"
#include "driver/api/batch.h"
#include "driver/memory.h"
#include "driver/stream_set.h"

using namespace anywarp::driver;

namespace {

std::shared_ptr<Allocation> managed_range(Address address, size_t bytes) {
  std::shared_ptr<Allocation> allocation = find_allocation(address);
  if (!allocation || allocation->use != MemoryUse::Managed || bytes == 0 ||
      bytes > allocation->bytes - (address - allocation->address)) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "{} bytes at {:#x} are not managed memory. Allocate them with cudaMallocManaged.", bytes, address);
  }
  return allocation;
}

CUmemLocation location_of(CUdevice device) {
  return {device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

void read_advice(void* data, size_t data_bytes, CUmem_range_attribute attribute, Address address,
                 size_t bytes) {
  if (data_bytes == 0 || data_bytes % sizeof(int) != 0)
    refuse(CUDA_ERROR_INVALID_VALUE, "the result has {} bytes. Pass a multiple of 4.", data_bytes);
  managed_range(address, bytes)
      ->advice.read(address, bytes, attribute, {static_cast<int*>(required(data)), data_bytes / sizeof(int)});
}

}  // namespace

CUresult cuMemPrefetchBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count,
                                 CUmemLocation* locations, size_t* firsts, size_t location_count,
                                 unsigned long long flags, CUstream stream) {
  return api_call([&] {
    require_flags(flags, 0);
    usable_stream(stream);
    for_each_in_batch(count, firsts, location_count, [&](size_t index, size_t group) {
      managed_range(required(addresses)[index], required(sizes)[index])
          ->advice.note_prefetch(addresses[index], sizes[index], required(locations)[group]);
    });
  });
}

CUresult cuMemDiscardAndPrefetchBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count,
                                           CUmemLocation* locations, size_t* firsts, size_t location_count,
                                           unsigned long long flags, CUstream stream) {
  return cuMemPrefetchBatchAsync(addresses, sizes, count, locations, firsts, location_count, flags, stream);
}

CUresult cuMemDiscardBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count, unsigned long long flags,
                                CUstream stream) {
  return api_call([&] {
    require_flags(flags, 0);
    usable_stream(stream);
    for (size_t index = 0; index < count; ++index)
      managed_range(required(addresses)[index], required(sizes)[index]);
  });
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t bytes, CUmemLocation location, unsigned flags,
                               CUstream stream) {
  return api_call([&] {
    require_flags(flags, 0);
    usable_stream(stream);
    managed_range(address, bytes)->advice.note_prefetch(address, bytes, location);
  });
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream) {
  return cuMemPrefetchAsync_v2(address, bytes, location_of(device), 0, stream);
}

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUmemLocation location) {
  return api_call([&] { managed_range(address, bytes)->advice.advise(address, bytes, advice, location); });
}

CUresult cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device) {
  return cuMemAdvise_v2(address, bytes, advice, location_of(device));
}

CUresult cuMemRangeGetAttribute(void* data, size_t data_bytes, CUmem_range_attribute attribute,
                                CUdeviceptr address, size_t bytes) {
  return api_call([&] { read_advice(data, data_bytes, attribute, address, bytes); });
}

CUresult cuMemRangeGetAttributes(void** data, size_t* data_bytes, CUmem_range_attribute* attributes,
                                 size_t count, CUdeviceptr address, size_t bytes) {
  return api_call([&] {
    for (size_t index = 0; index < count; ++index)
      read_advice(required(data)[index], required(data_bytes)[index], required(attributes)[index], address,
                  bytes);
  });
}

// A size of zero stands for the whole allocation.
CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t bytes, unsigned flags) {
  return api_call([&] {
    require_flags(flags, CU_MEM_ATTACH_GLOBAL | CU_MEM_ATTACH_HOST | CU_MEM_ATTACH_SINGLE);
    usable_stream(stream);
    managed_range(address, std::max<size_t>(bytes, 1));
  });
}

// Memory that is allocated and freed in the order of streams, from pools and in graphs.

#include "driver/api/api_call.h"
#include "driver/context.h"
#include "driver/graph/graph_memory.h"
#include "driver/memory/pool.h"
#include "driver/memory/release.h"
#include "driver/stream.h"

using namespace anywarp::driver;

namespace {

constexpr CUmemAllocationType pinned = CU_MEM_ALLOCATION_TYPE_PINNED;

CUmemLocation on(CUdevice device) { return {CU_MEM_LOCATION_TYPE_DEVICE, device}; }

bool is_high(CUgraphMem_attribute attribute) {
  if (static_cast<unsigned>(attribute) > CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH)
    refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUgraphMem_attribute.", static_cast<int>(attribute));
  return attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
}

}  // namespace

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream handle) {
  return api_result(address, [&] {
    const auto stream = usable_stream(handle);
    return Pool::current_for(on(stream->context().device().ordinal()), pinned)->allocate(bytes, *stream);
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool, CUstream stream) {
  return api_result(address, [&] { return Pool::from(pool)->allocate(bytes, *usable_stream(stream)); });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  return release_call([&] {
    const auto stream = usable_stream(handle);
    if (address != 0) free_in_stream(address, *stream);
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return api_result(pool, [&] { return Pool::create(*required(properties), Pool::Kind::Created)->handle(); });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return release_call([&] { Pool::from(pool)->destroy(); });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t bytes) {
  return release_call([&] { Pool::from(pool)->trim_to(bytes); });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return api_call([&] { Pool::from(pool)->read_attribute(attribute, required(value)); });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return api_call([&] { Pool::from(pool)->set_attribute(attribute, required(value)); });
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  return api_result(flags, [&] { return Pool::from(pool)->access(*required(location)); });
}

CUresult cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc* accesses, size_t count) {
  return api_call([&] {
    const auto pool = Pool::from(handle);
    for (const CUmemAccessDesc& access : std::span(required(accesses), count)) pool->set_access(access);
  });
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  return api_result(pool, [&] { return Pool::default_for(*required(location), type)->handle(); });
}

CUresult cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  return api_result(pool, [&] { return Pool::current_for(*required(location), type)->handle(); });
}

CUresult cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  return api_call([&] { Pool::from(pool)->make_current(*required(location), type); });
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return api_result(pool, [&] { return Pool::default_for(on(device), pinned)->handle(); });
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return api_result(pool, [&] { return Pool::current_for(on(device), pinned)->handle(); });
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  return api_call([&] { Pool::from(pool)->make_current(on(device), pinned); });
}

// Graphs hold no memory beyond that of their nodes, so what is reserved is what is used, and none is trimmed.
CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  return api_call([&] {
    GraphBlock::with_gauge(Device::from(device), [&](const Gauge& gauge) {
      *static_cast<uint64_t*>(required(value)) = is_high(attribute) ? gauge.high : gauge.current;
    });
  });
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  return api_call([&] {
    if (!is_high(attribute)) refuse(CUDA_ERROR_INVALID_VALUE, "only a high-water mark can be set.");
    GraphBlock::with_gauge(Device::from(device),
                           [&](Gauge& gauge) { gauge.reset_high(*static_cast<uint64_t*>(required(value))); });
  });
}

CUresult cuDeviceGraphMemTrim(CUdevice device) {
  return api_call([&] { Device::from(device); });
}

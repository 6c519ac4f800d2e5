// Virtual memory management, and sharing memory and events with other processes.

#include <cstring>

#include "driver/api/api_call.h"
#include "driver/context.h"
#include "driver/event.h"
#include "driver/memory/address_space.h"
#include "driver/memory/pool.h"
#include "support/error.h"

using namespace anywarp::driver;
namespace os = anywarp::os;

namespace {

std::shared_ptr<PhysicalMemory> physical(CUmemGenericAllocationHandle handle) {
  return PhysicalMemory::from(reinterpret_cast<void*>(handle));
}

CUmemGenericAllocationHandle number_of(const PhysicalMemory& memory) {
  return reinterpret_cast<uintptr_t>(memory.handle());
}

void require_descriptor(CUmemAllocationHandleType type,
                        unsigned allowed = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) {
  if (type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
    refuse(CUDA_ERROR_NOT_SUPPORTED,
           "only a file descriptor can stand for memory. Ask for that type of handle.");
  if (allowed != type)
    refuse(CUDA_ERROR_INVALID_VALUE, "the memory was not made to be shared. Request a handle type for it.");
}

os::Parcel unwrap(void* descriptor, CUmemAllocationHandleType type) {
  require_descriptor(type);
  return os::unwrap(static_cast<int>(reinterpret_cast<intptr_t>(descriptor)));
}

template <typename Handle>
Handle to_handle(os::Ticket ticket) {
  Handle handle{};
  std::memcpy(handle.reserved, &ticket, sizeof ticket);
  return handle;
}

template <typename Handle, typename Collect>
auto with_ticket(const Handle& handle, const Collect& collect) {
  os::Ticket ticket;
  std::memcpy(static_cast<void*>(&ticket), handle.reserved, sizeof ticket);
  try {
    return collect(ticket);
  } catch (const anywarp::Error& error) {
    if (error.kind() != anywarp::ErrorKind::NotFound) throw;
    refuse(CUDA_ERROR_INVALID_HANDLE, "{}", error.what());
  }
}

}  // namespace

// The address is a hint, which programs must check.
CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment, CUdeviceptr,
                             unsigned long long flags) {
  return api_result(address, [&] {
    require_flags(flags, 0);
    return reserve_addresses(bytes, alignment);
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  return release_call([&] { free_addresses(address, bytes); });
}

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags option) {
  return api_result(bytes, [&] {
    require_flags(option, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    device_for(*required(properties));
    return mapping_granularity;
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return api_result(handle, [&] {
    require_flags(flags, 0);
    return number_of(*PhysicalMemory::create(bytes, *required(properties)));
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return release_call([&] { physical(handle)->release(); });
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  return api_result(handle, [&] {
    const auto memory = memory_at(reinterpret_cast<Address>(address));
    memory->retain();
    return number_of(*memory);
  });
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  return api_result(properties, [&] { return physical(handle)->properties; });
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  return api_call([&] {
    const auto memory = physical(handle);
    require_flags(flags, 0);
    if (offset != 0)
      refuse(CUDA_ERROR_NOT_SUPPORTED,
             "as in CUDA, a mapping starts at offset zero. Create the memory in parts.");
    map_memory(address, bytes, memory);
  });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  return release_call([&] { unmap_memory(address, bytes); });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* accesses, size_t count) {
  return api_call([&] { set_access(address, bytes, {required(accesses), count}); });
}

CUresult cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location, CUdeviceptr address) {
  return api_result(flags, [&] { return access_at(address, *required(location)); });
}

CUresult cuMemExportToShareableHandle(void* descriptor, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
  return api_result(static_cast<int*>(descriptor), [&] {
    const auto memory = physical(handle);
    require_flags(flags, 0);
    require_descriptor(type, memory->properties.requestedHandleTypes);
    return os::wrap(pack_memory(memory->device, memory->pages->share())).release();
  });
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* descriptor,
                                        CUmemAllocationHandleType type) {
  return api_result(
      handle, [&] { return number_of(*PhysicalMemory::create(unpack_memory(unwrap(descriptor, type)))); });
}

CUresult cuMemPoolExportToShareableHandle(void* descriptor, CUmemoryPool handle,
                                          CUmemAllocationHandleType type, unsigned long long flags) {
  return api_result(static_cast<int*>(descriptor), [&] {
    const auto pool = Pool::from(handle);
    require_flags(flags, 0);
    require_descriptor(type, pool->properties.handleTypes);
    return os::wrap(pack_device(*pool->place.device)).release();
  });
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool* pool, void* descriptor,
                                            CUmemAllocationHandleType type, unsigned long long flags) {
  return api_result(pool, [&] {
    require_flags(flags, 0);
    const CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE,
                                    unpack_device(unwrap(descriptor, type)).ordinal()};
    return Pool::create(CUmemPoolProps{CU_MEM_ALLOCATION_TYPE_PINNED, type, location}, Pool::Kind::Imported)
        ->handle();
  });
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData* data, CUdeviceptr address) {
  return api_result(data, [&] {
    const auto allocation = find_allocation(address);
    if (!allocation || allocation->address != address || allocation->origin != Origin::Pool)
      refuse(CUDA_ERROR_INVALID_VALUE,
             "{:#x} is not from a pool. Pass what cuMemAllocFromPoolAsync returned.", address);
    require_descriptor(CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, allocation->pool->properties.handleTypes);
    return to_handle<CUmemPoolPtrExportData>(offer_memory(*allocation));
  });
}

CUresult cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool handle, CUmemPoolPtrExportData* data) {
  return api_result(address, [&] {
    const auto pool = Pool::from(handle);
    if (pool->kind != Pool::Kind::Imported)
      refuse(CUDA_ERROR_INVALID_VALUE, "the pool is this process's own. Pass the imported one.");
    return with_ticket(*required(data),
                       [&](os::Ticket ticket) { return collect_memory(ticket, nullptr, pool)->address; });
  });
}

// As in CUDA, the handle stands for the whole allocation, wherever in it the pointer lies.
CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return api_result(handle, [&] {
    const auto allocation = find_allocation(address);
    if (!allocation || !can_offer(*allocation)) {
      refuse(CUDA_ERROR_INVALID_VALUE,
             "{:#x} cannot be shared. Pass memory from cuMemAlloc, on a device that reports IPC support.",
             address);
    }
    return to_handle<CUipcMemHandle>(offer_memory(*allocation));
  });
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return api_result(address, [&] {
    require_flags(flags, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    return with_ticket(handle, [](os::Ticket ticket) { return open_memory(ticket, *Context::usable()); });
  });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return cuIpcOpenMemHandle_v2(address, handle, flags);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  return release_call([&] { close_memory(address); });
}

CUresult cuIpcGetEventHandle(CUipcEventHandle* handle, CUevent event) {
  return api_result(handle, [&] { return to_handle<CUipcEventHandle>(Event::from(event)->offer()); });
}

CUresult cuIpcOpenEventHandle(CUevent* event, CUipcEventHandle handle) {
  return api_result(event, [&] {
    return with_ticket(handle,
                       [](os::Ticket ticket) { return Event::create(Context::usable(), ticket)->handle(); });
  });
}

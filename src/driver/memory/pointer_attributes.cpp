#include "driver/memory/pointer_attributes.h"

#include "driver/memory/interprocess.h"
#include "driver/memory/pool.h"
#include "driver/result.h"

namespace anywarp::driver {
namespace {

template <typename T>
void store(void* into, T value) {
  *static_cast<T*>(into) = value;
}

}  // namespace

void read_pointer_attribute(const Allocation* allocation, Address address, CUpointer_attribute attribute,
                            void* value) {
  const bool ours = allocation != nullptr;
  const bool on_host = ours && allocation->use != MemoryUse::Device;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      if (!ours || allocation->origin == Origin::Pool || allocation->origin == Origin::Mapping)
        return store<CUcontext>(value, nullptr);
      return store(value, allocation->context ? allocation->context : allocation->device.primary_handle());
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      if (!ours) return store(value, 0U);
      return store(value, allocation->use == MemoryUse::Pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return store<Address>(value, ours && (!on_host || allocation->is_reachable) ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return store<Address>(value, on_host || !ours ? address : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return store<int>(value, ours ? allocation->device.ordinal() : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return store<uint64_t>(value, ours ? allocation->id : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return store<Address>(value, ours ? allocation->address : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return store<size_t>(value, ours ? allocation->bytes : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return store<unsigned>(value, ours && allocation->use == MemoryUse::Managed);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return store<unsigned>(value, ours && allocation->sync_memops);
    case CU_POINTER_ATTRIBUTE_MAPPED: return store<unsigned>(value, ours);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return store(value, ours && allocation->is_reachable ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE
                                                           : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return store<unsigned>(value, ours && can_offer(*allocation));
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return store(value, 0U);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
      return store(value, static_cast<CUmemAllocationHandleType>(ours && !on_host ? allocation->flags : 0));
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return store<CUmemoryPool>(value, ours && allocation->pool ? allocation->pool->handle() : nullptr);
    default: decline(CUDA_ERROR_INVALID_VALUE, "a pointer has no attribute {}", static_cast<int>(attribute));
  }
}

}  // namespace anywarp::driver

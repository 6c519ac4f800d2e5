// Allocating memory, and asking about pointers.

#include "driver/memory.h"

#include <algorithm>
#include <limits>

#include "driver/api/api_call.h"
#include "driver/context.h"
#include "driver/graph/capture.h"
#include "driver/hardware.h"
#include "driver/memory/pointer_attributes.h"
#include "driver/memory/release.h"
#include "support/bits.h"
#include "support/os/memory.h"

using namespace anywarp::driver;

namespace {

Address allocate_in_context(size_t bytes, MemoryUse use, unsigned flags = 0) {
  const auto context = Context::usable();
  capture::forbid_unsafe_call();
  return allocate({context->device(), bytes, use, context.get(), flags})->address;
}

std::shared_ptr<Allocation> allocation_at(Address address, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  std::shared_ptr<Allocation> allocation = find_allocation(address);
  if (!allocation) decline(otherwise, "{:#x} is not in a CUDA allocation", address);
  return allocation;
}

std::shared_ptr<Allocation> host_allocation_at(void* pointer) {
  std::shared_ptr<Allocation> allocation = allocation_at(reinterpret_cast<Address>(pointer));
  if (allocation->use == MemoryUse::Device) decline(CUDA_ERROR_INVALID_VALUE, "{} is device memory", pointer);
  return allocation;
}

}  // namespace

CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  return api_call([&] {
    const Device& device = Context::usable()->device();
    const uint64_t bytes = device.properties().memory_bytes;
    store_if_wanted(total, bytes);
    store_if_wanted(free, bytes - std::min(bytes, device.allocated_bytes.load()));
  });
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  return api_result(address, [&] { return allocate_in_context(bytes, MemoryUse::Device); });
}

CUresult cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                            unsigned element_bytes) {
  return api_result(address, [&] {
    if (element_bytes != 4 && element_bytes != 8 && element_bytes != 16) {
      refuse(CUDA_ERROR_INVALID_VALUE, "the element size is {}. Pass 4, 8 or 16.", element_bytes);
    }
    *required(pitch) = anywarp::align_up<size_t>(width, pitch_alignment);
    size_t bytes = 0;
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &bytes))
      bytes = std::numeric_limits<size_t>::max();
    return allocate_in_context(bytes, MemoryUse::Device);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return api_result(address, [&] {
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST) {
      refuse(CUDA_ERROR_INVALID_VALUE,
             "the flags are {:#x}. Pass CU_MEM_ATTACH_GLOBAL or CU_MEM_ATTACH_HOST.", flags);
    }
    return allocate_in_context(bytes, MemoryUse::Managed);
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return api_result(pointer, [&] {
    require_flags(flags,
                  CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED);
    if (bytes == 0) return static_cast<void*>(nullptr);  // The runtime hands this size straight on.
    return reinterpret_cast<void*>(
        allocate_in_context(bytes, MemoryUse::Pinned, flags | CU_MEMHOSTALLOC_DEVICEMAP));
  });
}

CUresult cuMemAllocHost_v2(void** pointer, size_t bytes) { return cuMemHostAlloc(pointer, bytes, 0); }

CUresult cuMemFree_v2(CUdeviceptr address) {
  return release_call([&] {
    if (address != 0) free_allocation(address, false);
  });
}

CUresult cuMemFreeHost(void* pointer) {
  return release_call([&] {
    if (pointer != nullptr) free_allocation(reinterpret_cast<Address>(pointer), true);
  });
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
  return api_call([&] {
    const auto allocation = allocation_at(address, CUDA_ERROR_NOT_FOUND);
    store_if_wanted(base, allocation->address);
    store_if_wanted(bytes, allocation->bytes);
  });
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* pointer, unsigned flags) {
  return api_result(address, [&] {
    require_flags(flags, 0);
    if (!host_allocation_at(pointer)->is_reachable) {
      refuse(CUDA_ERROR_NOT_SUPPORTED,
             "the Vulkan driver cannot map this registered memory. Allocate it with cudaHostAlloc.");
    }
    return reinterpret_cast<Address>(pointer);
  });
}

CUresult cuMemHostGetFlags(unsigned* flags, void* pointer) {
  return api_result(flags, [&] { return host_allocation_at(pointer)->flags; });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return api_call([&] {
    const auto allocation = attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER
                                ? host_allocation_at(reinterpret_cast<void*>(address))
                                : allocation_at(address);
    read_pointer_attribute(allocation.get(), address, attribute, required(value));
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  return api_call([&] {
    const auto allocation = find_allocation(address);
    for (unsigned index = 0; index < count; ++index) {
      read_pointer_attribute(allocation.get(), address, required(attributes)[index],
                             required(required(values)[index]));
    }
  });
}

CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return api_call([&] {
    if (attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) {
      refuse(CUDA_ERROR_INVALID_VALUE, "only CU_POINTER_ATTRIBUTE_SYNC_MEMOPS can be set.");
    }
    allocation_at(address)->sync_memops = *static_cast<const unsigned*>(required(value)) != 0;
    Context::usable()->wait();
  });
}

CUresult cuMemHostRegister_v2(void* pointer, size_t bytes, unsigned flags) {
  return api_call([&] {
    require_flags(flags, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                             CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY);
    const auto context = Context::usable();
    const auto address = reinterpret_cast<Address>(required(pointer));
    if (bytes == 0 || address + bytes < address || anywarp::os::readable_bytes(pointer, 1) == 0 ||
        anywarp::os::readable_bytes(static_cast<char*>(pointer) + bytes - 1, 1) == 0) {
      refuse(CUDA_ERROR_INVALID_VALUE,
             "{} bytes at {} are not memory of this process. Check the pointer and the size.", bytes,
             pointer);
    }
    // The range is claimed before any device hears of it.
    const auto allocation = std::make_shared<Allocation>(
        Allocation::Request{context->device(), bytes, MemoryUse::Pinned, context.get(),
                            (flags & CU_MEMHOSTREGISTER_PORTABLE) | CU_MEMHOSTALLOC_DEVICEMAP,
                            Origin::Registered},
        Block{address, bytes});
    if (!enlist(allocation))
      decline(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "part of the range is known to CUDA already");
    try {
      allocation->is_reachable = allocation->loan.emplace(address, bytes).reaches_every_device();
    } catch (...) {
      unlist(*allocation);
      throw;
    }
  });
}

CUresult cuMemHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return cuMemHostRegister_v2(pointer, bytes, flags);
}

CUresult cuMemHostUnregister(void* pointer) {
  return release_call([&] {
    const auto allocation = find_allocation(reinterpret_cast<Address>(required(pointer)));
    if (!allocation || allocation->origin != Origin::Registered ||
        allocation->address != reinterpret_cast<Address>(pointer))
      decline(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "{} does not start a registered range", pointer);
    wait_for_users(*allocation);
    unlist(*allocation);
    // A graph may still hold the allocation, but the program is free to unmap the memory now.
    allocation->loan.reset();
  });
}

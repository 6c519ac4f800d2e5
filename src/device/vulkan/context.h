#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "device/device.h"
#include "device/vulkan/adapter.h"

struct VmaAllocator_T;
struct VmaAllocation_T;

namespace anywarp::vulkan {

// A Vulkan handle that is destroyed with its owner.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

// Device memory is mapped only where the host reads it as fast as its own.
enum class Placement : uint8_t { Device, Host, Table };

// Memory that kernels and transfers can reach.
struct Buffer {
  Owned<VkBuffer> handle;
  uint64_t address = 0;         // The device's.
  std::byte* mapped = nullptr;  // Coherent. Null if the host cannot see it.
  VmaAllocation_T* exportable = nullptr;
};

// An open device: what all of its memory, kernels and queues share. Thread-safe.
class Context {
 public:
  Context(Adapter adapter, const Settings& switches);

  const Adapter& adapter() const { return adapter_; }
  VkDevice device() const { return device_.get(); }
  VkPipelineLayout pipeline_layout() const { return pipeline_layout_.get(); }
  uint64_t memory_bytes() const { return memory_bytes_; }

  // Throws Error(OutOfMemory).
  Buffer allocate(uint64_t bytes, Placement placement) const;
  // Takes device memory from `allocate`, and the part of it to share.
  device::Export share(const Buffer& buffer, uint64_t offset, uint64_t bytes) const;
  // The buffer covers the whole file.
  Buffer import_file(device::Export shared) const;
  // Takes whole pages. Nothing if the driver refuses them, as AMD's on Linux does those of a file.
  std::optional<Buffer> import_host(std::byte* start, uint64_t bytes) const;

  // Whether a kernel has faulted in a software driver, which must then never be called again.
  bool is_stuck() const;
  void fail_if_stuck() const;
  void submit(VkCommandBuffer commands, VkFence fence) const;

  template <typename Handle>
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  template <typename Handle>
  Owned<Handle> own(Handle handle, Destroy<Handle> destroy) const {
    return {handle, [this, destroy](Handle owned) {
              if (!is_stuck()) destroy(device(), owned, nullptr);
            }};
  }

  template <typename Make, typename Handle, typename Info>
  Owned<Handle> create(Make make, Destroy<Handle> destroy, const Info& info) const {
    fail_if_stuck();
    Handle handle = VK_NULL_HANDLE;
    check(make(device(), &info, nullptr, &handle), "create an object");
    return own(handle, destroy);
  }

 private:
  Owned<VmaAllocator_T*> create_allocator(const VkExternalMemoryHandleTypeFlags* handle_types) const;
  uint64_t address_of(VkBuffer buffer) const;
  // Nothing if the driver refuses the source, and an empty buffer if it takes it and then fails.
  template <typename Source>
  std::optional<Buffer> import(const Source& source, uint64_t bytes, uint32_t memory_types) const;

  Adapter adapter_;
  Owned<VkDevice> device_;
  Owned<VmaAllocator_T*> allocator_;
  // For device memory, any of which a program may later ask to share. Null if the driver cannot.
  Owned<VmaAllocator_T*> exporting_allocator_;
  VkPhysicalDeviceMemoryProperties memory_{};
  Owned<VkPipelineLayout> pipeline_layout_;
  uint64_t memory_bytes_ = 0;
  bool maps_device_memory_ = false;
  mutable std::mutex queue_mutex_;
  VkQueue queue_ = VK_NULL_HANDLE;
};

}  // namespace anywarp::vulkan

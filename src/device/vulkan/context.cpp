#include "device/vulkan/context.h"

#include <vk_mem_alloc.h>

#include <array>
#include <bit>
#include <span>

#include "support/error.h"
#include "support/os/faults.h"

namespace anywarp::vulkan {
namespace {

constexpr VkMemoryPropertyFlags coherent =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags unified =
    coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr auto file_handle = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr auto host_handle = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;

// It points into itself.
struct BufferInfo {
  BufferInfo(uint64_t bytes, VkExternalMemoryHandleTypeFlags handle_type)
      : external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, handle_type},
        info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
             .pNext = handle_type != 0 ? &external : nullptr,
             .size = bytes,
             .usage = buffer_usage} {}
  BufferInfo(const BufferInfo&) = delete;

  VkExternalMemoryBufferCreateInfo external;
  VkBufferCreateInfo info;
};

template <typename Function>
Function extension_function(VkDevice device, const char* name) {
  return reinterpret_cast<Function>(vk().GetDeviceProcAddr(device, name));
}

}  // namespace

Context::Context(Adapter adapter, const Settings& switches)
    : adapter_(std::move(adapter)),
      device_(create_device(adapter_), [](VkDevice owned) { vk().DestroyDevice(owned, nullptr); }) {
  vk().GetDeviceQueue(device(), adapter_.queue_family, 0, &queue_);

  allocator_ = create_allocator(nullptr);
  if (adapter_.exports_memory) {
    std::array<VkExternalMemoryHandleTypeFlags, VK_MAX_MEMORY_TYPES> handle_types{};
    handle_types.fill(file_handle);
    exporting_allocator_ = create_allocator(handle_types.data());
  }

  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, adapter_.description.push_constant_bytes};
  pipeline_layout_ = create(vk().CreatePipelineLayout, vk().DestroyPipelineLayout,
                            VkPipelineLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                       .pushConstantRangeCount = 1,
                                                       .pPushConstantRanges = &range});

  vk().GetPhysicalDeviceMemoryProperties(adapter_.handle, &memory_);
  const std::span types(memory_.memoryTypes, memory_.memoryTypeCount);
  const auto largest_heap = [&](VkMemoryPropertyFlags flags) {
    uint64_t largest = 0;
    for (const VkMemoryType& type : types) {
      if ((type.propertyFlags & flags) == flags)
        largest = std::max(largest, memory_.memoryHeaps[type.heapIndex].size);
    }
    return largest;
  };
  memory_bytes_ = largest_heap(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  maps_device_memory_ = largest_heap(unified) == memory_bytes_ && !switches.has_debug("vulkan-staging");
}

Owned<VmaAllocator> Context::create_allocator(const VkExternalMemoryHandleTypeFlags* handle_types) const {
  const VmaVulkanFunctions functions{.vkGetInstanceProcAddr = vk().GetInstanceProcAddr,
                                     .vkGetDeviceProcAddr = vk().GetDeviceProcAddr};
  const VmaAllocatorCreateInfo info{.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
                                    .physicalDevice = adapter_.handle,
                                    .device = device(),
                                    .pVulkanFunctions = &functions,
                                    .instance = vk().instance,
                                    .vulkanApiVersion = api_version,
                                    .pTypeExternalMemoryHandleTypes = handle_types};
  VmaAllocator allocator = nullptr;
  check(vmaCreateAllocator(&info, &allocator), "set up its allocator");
  return {allocator, vmaDestroyAllocator};
}

bool Context::is_stuck() const { return !adapter_.is_gpu() && os::Quarantine::has_stopped_a_thread(); }

void Context::fail_if_stuck() const {
  if (!is_stuck()) return;
  fail(ErrorKind::IllegalAddress,
       "a kernel used an illegal address, and {} is lost to this process. To find the kernel, use --device "
       "cpu.",
       adapter_.description.name);
}

uint64_t Context::address_of(VkBuffer buffer) const {
  const VkBufferDeviceAddressInfo query{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                        .buffer = buffer};
  return vk().GetBufferDeviceAddress(device(), &query);
}

Buffer Context::allocate(uint64_t bytes, Placement placement) const {
  fail_if_stuck();
  VmaAllocationCreateInfo wanted{.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT, .requiredFlags = coherent};
  if (placement != Placement::Device) {
    wanted.preferredFlags = placement == Placement::Host ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT
                                                         : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  } else if (maps_device_memory_) {
    wanted.requiredFlags = unified;
  } else {
    wanted = {.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  }
  const bool is_exportable = placement == Placement::Device && exporting_allocator_;
  const BufferInfo description(bytes, is_exportable ? file_handle : 0);
  // Every driver's mappings and blocks are aligned at least this well.
  constexpr uint64_t alignment = 64;
  VmaAllocator allocator = (is_exportable ? exporting_allocator_ : allocator_).get();
  VkBuffer handle = VK_NULL_HANDLE;
  VmaAllocation allocation = nullptr;
  VmaAllocationInfo given{};
  check(vmaCreateBufferWithAlignment(allocator, &description.info, &wanted, alignment, &handle, &allocation,
                                     &given),
        "allocate memory");
  const auto destroy = [=, this](VkBuffer owned) {
    if (!is_stuck()) vmaDestroyBuffer(allocator, owned, allocation);
  };
  Buffer buffer{.handle = {handle, destroy},
                .address = address_of(handle),
                .exportable = is_exportable ? allocation : nullptr};
  if (wanted.flags != 0) buffer.mapped = static_cast<std::byte*>(given.pMappedData);
  ANYWARP_ASSERT(buffer.address % alignment == 0);
  return buffer;
}

device::Export Context::share(const Buffer& buffer, uint64_t offset, uint64_t bytes) const {
  ANYWARP_ASSERT(buffer.exportable != nullptr);
  VmaAllocationInfo2 place{};
  vmaGetAllocationInfo2(exporting_allocator_.get(), buffer.exportable, &place);
  const VmaAllocationInfo& part = place.allocationInfo;
  const VkMemoryGetFdInfoKHR wanted{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, part.deviceMemory,
                                    file_handle};
  int file = -1;
  check(extension_function<PFN_vkGetMemoryFdKHR>(device(), "vkGetMemoryFdKHR")(device(), &wanted, &file),
        "export memory");
  return {os::Descriptor(file), {place.blockSize, part.offset + offset, bytes, part.memoryType}};
}

template <typename Source>
std::optional<Buffer> Context::import(const Source& source, uint64_t bytes, uint32_t memory_types) const {
  Owned<VkBuffer> buffer =
      create(vk().CreateBuffer, vk().DestroyBuffer, BufferInfo(bytes, source.handleType).info);
  VkMemoryRequirements needed;
  vk().GetBufferMemoryRequirements(device(), buffer.get(), &needed);
  memory_types &= needed.memoryTypeBits;
  const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, &source,
                                        VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, bytes,
                                  static_cast<uint32_t>(std::countr_zero(memory_types))};
  VkDeviceMemory memory = VK_NULL_HANDLE;
  if (memory_types == 0 || needed.size > bytes ||
      vk().AllocateMemory(device(), &info, nullptr, &memory) != VK_SUCCESS)
    return std::nullopt;
  const auto destroy = [this, memory](VkBuffer owned) {
    if (is_stuck()) return;
    vk().DestroyBuffer(device(), owned, nullptr);
    vk().FreeMemory(device(), memory, nullptr);
  };
  buffer = {buffer.release(), destroy};
  if (vk().BindBufferMemory(device(), buffer.get(), memory, 0) != VK_SUCCESS) return Buffer{};
  const uint64_t address = address_of(buffer.get());
  return Buffer{std::move(buffer), address};
}

Buffer Context::import_file(device::Export shared) const {
  const VkImportMemoryFdInfoKHR source{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, file_handle,
                                       shared.file.number()};
  std::optional<Buffer> buffer =
      import(source, shared.layout.file_bytes, 1U << shared.layout.memory_type % 32);
  if (buffer) shared.file.release();  // The driver has taken it over.
  if (buffer && buffer->handle) return std::move(*buffer);
  fail(ErrorKind::InvalidValue, "Vulkan could not import the memory. Use the same driver in both processes.");
}

std::optional<Buffer> Context::import_host(std::byte* start, uint64_t bytes) const {
  VkMemoryHostPointerPropertiesEXT offered{VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
  const auto examine = extension_function<PFN_vkGetMemoryHostPointerPropertiesEXT>(
      device(), "vkGetMemoryHostPointerPropertiesEXT");
  if (examine(device(), host_handle, start, &offered) != VK_SUCCESS) return std::nullopt;
  for (uint32_t type = 0; type < memory_.memoryTypeCount; ++type) {
    if ((memory_.memoryTypes[type].propertyFlags & coherent) != coherent)
      offered.memoryTypeBits &= ~(1U << type);
  }
  const VkImportMemoryHostPointerInfoEXT source{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
                                                nullptr, host_handle, start};
  std::optional<Buffer> buffer = import(source, bytes, offered.memoryTypeBits);
  if (!buffer || !buffer->handle) return std::nullopt;
  buffer->mapped = start;
  return buffer;
}

void Context::submit(VkCommandBuffer commands, VkFence fence) const {
  fail_if_stuck();
  const VkSubmitInfo info{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  const std::scoped_lock lock(queue_mutex_);
  check(vk().QueueSubmit(queue_, 1, &info, fence), "submit work");
}

}  // namespace anywarp::vulkan

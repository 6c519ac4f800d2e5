// Stands in for Vulkan's loader, and holds lavapipe to the limits of AMD's Windows driver for the RX 580.
// What goes past one fails, as it may there.

#include <vulkan/vulkan_core.h>
#include <windows.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <string_view>

namespace {

constexpr uint32_t shared_bytes = 32 << 10;
constexpr uint32_t push_constant_bytes = 128;
constexpr uint64_t allocation_bytes = uint64_t{2} << 30;
constexpr std::chrono::seconds reset_time(2);

template <auto own>
decltype(own) real = nullptr;

template <typename Structure>
Structure* in_chain(void* next, VkStructureType type) {
  auto* link = static_cast<VkBaseOutStructure*>(next);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<Structure*>(link);
}

void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  real<get_properties>(device, properties);
  properties->limits.maxComputeSharedMemorySize = shared_bytes;
  properties->limits.maxPushConstantsSize = push_constant_bytes;
}

void get_more_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2* properties) {
  real<get_more_properties>(device, properties);
  if (auto* found = in_chain<VkPhysicalDeviceVulkan11Properties>(
          properties->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES))
    found->maxMemoryAllocationSize = allocation_bytes;
}

void get_features(VkPhysicalDevice device, VkPhysicalDeviceFeatures2* features) {
  real<get_features>(device, features);
  if (auto* found = in_chain<VkPhysicalDeviceVulkan12Features>(
          features->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES))
    found->shaderFloat16 = VK_FALSE;
}

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks* allocator,
                  VkDeviceMemory* memory) {
  if (info->allocationSize > allocation_bytes) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return real<allocate>(device, info, allocator, memory);
}

VkResult create_layout(VkDevice device, const VkPipelineLayoutCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkPipelineLayout* layout) {
  if (info->pushConstantRangeCount != 0 && info->pPushConstantRanges->size > push_constant_bytes)
    return VK_ERROR_UNKNOWN;
  return real<create_layout>(device, info, allocator, layout);
}

// A module starts with five words, and then its capabilities.
VkResult create_shader(VkDevice device, const VkShaderModuleCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkShaderModule* shader) {
  constexpr uint32_t capability = 2 << 16 | 17;
  constexpr uint32_t float16 = 9;
  for (const uint32_t* word = info->pCode + 5; *word == capability; word += 2) {
    if (word[1] == float16) return VK_ERROR_FEATURE_NOT_PRESENT;
  }
  return real<create_shader>(device, info, allocator, shader);
}

// Lavapipe compiles at the first dispatch, which is an empty one, and a GPU's driver does not.
thread_local bool is_compiling = false;

void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  is_compiling = x == 0;
  real<dispatch>(commands, x, y, z);
}

VkResult wait(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all, uint64_t timeout) {
  static std::atomic<bool> is_lost = false;
  thread_local std::chrono::nanoseconds waited{};
  const VkResult result = real<wait>(device, count, fences, all, timeout);
  waited = result == VK_TIMEOUT ? waited + std::chrono::nanoseconds(timeout) : waited.zero();
  if (waited >= reset_time && !is_compiling) is_lost = true;
  return is_lost && result == VK_SUCCESS ? VK_ERROR_DEVICE_LOST : result;
}

template <auto own>
PFN_vkVoidFunction in_front_of(PFN_vkVoidFunction function) {
  real<own> = reinterpret_cast<decltype(own)>(function);
  return reinterpret_cast<PFN_vkVoidFunction>(own);
}

PFN_vkVoidFunction limited(std::string_view name, PFN_vkVoidFunction function);

PFN_vkVoidFunction get_device_function(VkDevice device, const char* name) {
  return limited(name, real<get_device_function>(device, name));
}

PFN_vkVoidFunction limited(std::string_view name, PFN_vkVoidFunction function) {
  if (function == nullptr) return nullptr;
  if (name == "vkGetDeviceProcAddr") return in_front_of<get_device_function>(function);
  if (name == "vkGetPhysicalDeviceProperties") return in_front_of<get_properties>(function);
  if (name == "vkGetPhysicalDeviceProperties2") return in_front_of<get_more_properties>(function);
  if (name == "vkGetPhysicalDeviceFeatures2") return in_front_of<get_features>(function);
  if (name == "vkAllocateMemory") return in_front_of<allocate>(function);
  if (name == "vkCreatePipelineLayout") return in_front_of<create_layout>(function);
  if (name == "vkCreateShaderModule") return in_front_of<create_shader>(function);
  if (name == "vkCmdDispatch") return in_front_of<dispatch>(function);
  if (name == "vkWaitForFences") return in_front_of<wait>(function);
  return function;
}

}  // namespace

extern "C" [[gnu::dllexport]] PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance,
                                                                       const char* name) {
  static const auto next = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      reinterpret_cast<void (*)()>(GetProcAddress(LoadLibraryA("winevulkan.dll"), "vkGetInstanceProcAddr")));
  return limited(name, next(instance, name));
}

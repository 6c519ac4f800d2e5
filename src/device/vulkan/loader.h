#pragma once

#include <vulkan/vulkan_core.h>

#include <string_view>
#include <vector>

// clang-format off
#define ANYWARP_VULKAN_FUNCTIONS(F) \
  F(AllocateMemory) F(BindBufferMemory) F(CreateBuffer) F(DestroyBuffer) F(FreeMemory) \
  F(GetBufferMemoryRequirements) F(GetPhysicalDeviceExternalBufferProperties) \
  F(AllocateCommandBuffers) F(BeginCommandBuffer) F(CmdBindPipeline) F(CmdCopyBuffer) F(CmdDispatch) \
  F(CmdFillBuffer) F(CmdPipelineBarrier) F(CmdPushConstants) F(CmdResetQueryPool) F(CmdWriteTimestamp) \
  F(CreateCommandPool) F(CreateComputePipelines) F(CreateDevice) F(CreateFence) F(CreatePipelineCache) \
  F(CreatePipelineLayout) F(CreateQueryPool) F(CreateShaderModule) F(DestroyCommandPool) F(DestroyDevice) \
  F(DestroyFence) F(DestroyPipeline) F(DestroyPipelineCache) F(DestroyPipelineLayout) F(DestroyQueryPool) \
  F(DestroyShaderModule) F(EndCommandBuffer) F(EnumerateDeviceExtensionProperties) \
  F(EnumeratePhysicalDevices) F(GetBufferDeviceAddress) F(GetDeviceProcAddr) F(GetDeviceQueue) \
  F(GetPhysicalDeviceFeatures2) F(GetPhysicalDeviceMemoryProperties) F(GetPhysicalDeviceProperties) \
  F(GetPhysicalDeviceProperties2) F(GetPhysicalDeviceQueueFamilyProperties) F(GetPipelineCacheData) \
  F(GetQueryPoolResults) F(QueueSubmit) F(ResetCommandPool) F(ResetFences) F(WaitForFences)
// clang-format on

namespace anywarp::vulkan {

inline constexpr uint32_t api_version = VK_API_VERSION_1_2;

// The process's Vulkan instance, and the functions that we call.
struct Loader {
  VkInstance instance = VK_NULL_HANDLE;
  PFN_vkGetInstanceProcAddr GetInstanceProcAddr = nullptr;
#define ANYWARP_DECLARE(name) PFN_vk##name name = nullptr;
  ANYWARP_VULKAN_FUNCTIONS(ANYWARP_DECLARE)
#undef ANYWARP_DECLARE
};

// Opens the system's loader on first use. Throws Error(NoDevice) if there is no loader or no driver.
const Loader& vk();

// Throws the Error that a failure stands for. `action` completes "Vulkan could not".
void check(VkResult result, std::string_view action);

// What a Vulkan function of the form (arguments..., count, items) lists.
template <typename Item, typename List, typename... Arguments>
std::vector<Item> list(List function, Arguments... arguments) {
  uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Item> items(count);
  if (count != 0) function(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

}  // namespace anywarp::vulkan

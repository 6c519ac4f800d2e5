#pragma once

#include <vulkan/vulkan_core.h>

#include <string>

namespace bench {

// Throws unless the result is a success.
void check(VkResult result);

// The first Vulkan device, with every feature that it has but for robust accesses. It lasts for the process.
struct Gpu {
  Gpu();

  // From a file of SPIR-V.
  VkPipeline compile(const std::string& path, VkPipelineCreateFlags flags = 0) const;

  static constexpr uint32_t most_buffers = 8;

  std::string name;
  VkPhysicalDevice adapter = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
  VkDescriptorSetLayout buffers_layout = VK_NULL_HANDLE;
  VkPipelineLayout layout = VK_NULL_HANDLE;
};

}  // namespace bench

#pragma once

#include <string>

#include "device/vulkan/loader.h"
#include "support/settings.h"
#include "target/spirv/description.h"

namespace anywarp::vulkan {

inline constexpr VkBufferUsageFlags buffer_usage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
    VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

// What a physical device says of itself.
struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  std::string id;
  std::string unusable;            // Why it is below the baseline. If set, only the name below is known.
  spirv::Description description;  // Without the probe's answers.
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceVulkan11Properties properties11{};
  std::string driver;  // Its name and version.
  uint32_t queue_family = 0;
  uint32_t timestamp_bits = 0;
  uint32_t multiprocessors = 1;
  bool requests_subgroup_size = false;  // Whether pipelines must ask for the description's.
  uint64_t largest_buffer_bytes = 0;
  uint64_t host_import_alignment = 0;  // Zero if it cannot import host memory.
  bool exports_memory = false;

  bool is_gpu() const { return properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU; }
  // Changes whenever the device or its driver does.
  std::string fingerprint() const;
};

// Leaves out the features that `switches` turns off. Throws Error(NoDevice) if there is no device.
std::vector<Adapter> list_adapters(const Settings& switches);

// A logical device with one queue, the baseline, and the features of the adapter's description.
VkDevice create_device(const Adapter& adapter);

}  // namespace anywarp::vulkan

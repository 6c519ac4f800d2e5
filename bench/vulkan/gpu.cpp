#include "gpu.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <utility>
#include <vector>

namespace bench {
namespace {

// A GPU if there is one. Otherwise the newest software driver, since old ones give wrong results.
VkPhysicalDevice choose_adapter() {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  check(vkCreateInstance(&info, nullptr, &instance));
  uint32_t count = 16;
  std::vector<VkPhysicalDevice> adapters(count);
  check(vkEnumeratePhysicalDevices(instance, &count, adapters.data()));
  if (count == 0) throw std::runtime_error("there is no Vulkan device");
  adapters.resize(count);
  return std::ranges::max(adapters, {}, [](VkPhysicalDevice adapter) {
    VkPhysicalDeviceProperties properties{};
    vkGetPhysicalDeviceProperties(adapter, &properties);
    return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? properties.apiVersion : UINT32_MAX;
  });
}

VkDevice open_device(VkPhysicalDevice adapter, uint32_t queue_family) {
  uint32_t count = 1024;
  std::vector<VkExtensionProperties> offered(count);
  check(vkEnumerateDeviceExtensionProperties(adapter, nullptr, &count, offered.data()));

  VkPhysicalDeviceVulkan11Features vulkan11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features vulkan12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &vulkan11};
  VkPhysicalDeviceVulkan13Features vulkan13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, &vulkan12};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &vulkan13};
  std::vector<const char*> extensions;
  const auto add = [&](std::string_view name, auto& link) {
    if (std::ranges::none_of(offered, [&](const auto& each) { return each.extensionName == name; })) return;
    extensions.push_back(name.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal.
    link.pNext = std::exchange(features.pNext, &link);
  };
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR shared_layout{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
  add(VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME, shared_layout);
  add(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, float_atomics);
  add(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME, statistics);
  vkGetPhysicalDeviceFeatures2(adapter, &features);
  features.features.robustBufferAccess = vulkan13.robustImageAccess = VK_FALSE;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(vkCreateDevice(adapter, &info, nullptr, &device));
  return device;
}

}  // namespace

void check(VkResult result) {
  if (result < VK_SUCCESS) throw std::runtime_error("VkResult " + std::to_string(result));
}

Gpu::Gpu() : adapter(choose_adapter()) {
  VkPhysicalDeviceProperties properties{};
  vkGetPhysicalDeviceProperties(adapter, &properties);
  name = properties.deviceName;
  uint32_t count = 16;
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(adapter, &count, families.data());
  while ((families.at(queue_family).queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) ++queue_family;
  device = open_device(adapter, queue_family);

  std::array<VkDescriptorSetLayoutBinding, most_buffers> bindings{};
  for (uint32_t i = 0; i < most_buffers; ++i)
    bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  const VkDescriptorSetLayoutCreateInfo buffers{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                .bindingCount = most_buffers,
                                                .pBindings = bindings.data()};
  check(vkCreateDescriptorSetLayout(device, &buffers, nullptr, &buffers_layout));
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, properties.limits.maxPushConstantsSize};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = 1,
                                        .pSetLayouts = &buffers_layout,
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &range};
  check(vkCreatePipelineLayout(device, &info, nullptr, &layout));
}

VkPipeline Gpu::compile(const std::string& path, VkPipelineCreateFlags flags) const {
  const auto bytes = std::filesystem::file_size(path);
  std::vector<uint32_t> words(bytes / sizeof(uint32_t));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(words.data()), std::ssize(words) * std::streamsize{sizeof(uint32_t)});
  const VkShaderModuleCreateInfo code{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = bytes, .pCode = words.data()};
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .flags = flags,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .pName = "main"},
                                   .layout = layout};
  check(vkCreateShaderModule(device, &code, nullptr, &info.stage.module));
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
  vkDestroyShaderModule(device, info.stage.module, nullptr);
  return pipeline;
}

}  // namespace bench

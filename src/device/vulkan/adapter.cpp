#include "device/vulkan/adapter.h"

#include <algorithm>
#include <array>

#include "ir/attributes.h"
#include "support/error.h"
#include "support/os/faults.h"
#include "support/thread_pool.h"

namespace anywarp::vulkan {
namespace {

template <typename Head, typename Link>
void chain(Head& head, Link& link) {
  link.pNext = head.pNext;
  head.pNext = &link;
}

class Extensions {
 public:
  explicit Extensions(VkPhysicalDevice device)
      : all_(list<VkExtensionProperties>(vk().EnumerateDeviceExtensionProperties, device, nullptr)) {}

  bool has(std::string_view name) const {
    return std::ranges::any_of(
        all_, [&](const VkExtensionProperties& extension) { return extension.extensionName == name; });
  }

 private:
  std::vector<VkExtensionProperties> all_;
};

// The structures that features.def names. They point at one another, so they stay where they are made.
struct FeatureChain {
  FeatureChain(const Extensions& offered, bool wants_reconvergence) {
    chain(core, vulkan11);
    chain(core, vulkan12);
    const auto add = [&](const char* extension, auto& features) {
      if (!offered.has(extension)) return;
      extensions.push_back(extension);
      chain(core, features);
    };
    add(VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME, layout);
    add(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, float_atomics);
    add(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, size_control);
    add(VK_KHR_SHADER_CLOCK_EXTENSION_NAME, clock);
    add(VK_KHR_SHADER_FMA_EXTENSION_NAME, fma);
    add(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME, dot_product);
    // A validation layer that is older than this extension objects to its structure.
    if (wants_reconvergence) add(VK_KHR_SHADER_MAXIMAL_RECONVERGENCE_EXTENSION_NAME, reconvergence);
  }
  FeatureChain(const FeatureChain&) = delete;

  std::array<std::pair<VkBool32*, const char*>, 3> baseline() {
    return {{{&core.features.shaderInt64, "64-bit integers"},
             {&vulkan12.bufferDeviceAddress, "buffer device addresses"},
             {&vulkan12.vulkanMemoryModel, "Vulkan's memory model"}}};
  }

  std::vector<const char*> extensions;
  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features vulkan11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features vulkan12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR layout{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceSubgroupSizeControlFeatures size_control{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR reconvergence{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR};
  VkPhysicalDeviceShaderClockFeaturesKHR clock{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR};
  VkPhysicalDeviceShaderFmaFeaturesKHR fma{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FMA_FEATURES_KHR};
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot_product{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it.
  VkPhysicalDeviceVulkan12Properties properties12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
};

// Only vendors' extensions tell. The guess for other GPUs merely sizes grids.
uint32_t count_multiprocessors(const Adapter& adapter, const Extensions& extensions) {
  if (!adapter.is_gpu()) return thread_count();
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceShaderCorePropertiesAMD amd{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  if (extensions.has(VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME)) chain(properties, amd);
  if (extensions.has(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) chain(properties, nvidia);
  vk().GetPhysicalDeviceProperties2(adapter.handle, &properties);
  const uint32_t count = nvidia.shaderSMCount + amd.shaderEngineCount * amd.shaderArraysPerEngineCount *
                                                    amd.computeUnitsPerShaderArray;
  return count != 0 ? count : 16;
}

spirv::Features read_features(const FeatureChain& reported, const Settings& switches) {
  spirv::Features has;
#define FEATURE(name, source) has.name = reported.source != VK_FALSE && !switches.has_debug("without-" #name);
#include "target/spirv/features.def"
#undef FEATURE
  has.shared8 &= has.shared_layout;
  has.shared16 &= has.shared_layout;
  // The other widths never flush, and such a device has one mode for all.
  if (reported.properties12.denormBehaviorIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE) {
    has.flush32 = false;
  }
  return has;
}

void choose_subgroup_size(Adapter& adapter) {
  constexpr VkSubgroupFeatureFlags needed =
      VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  const VkPhysicalDeviceVulkan11Properties& offered = adapter.properties11;
  spirv::Description& description = adapter.description;
  if (!description.features.full_subgroups || (offered.subgroupSupportedOperations & needed) != needed ||
      (offered.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0)
    return;

  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceSubgroupSizeControlProperties sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  chain(properties, sizes);
  vk().GetPhysicalDeviceProperties2(adapter.handle, &properties);
  // A pipeline that asks for a size may have only so many subgroups, and a block has up to 32 warps.
  adapter.requests_subgroup_size = description.features.subgroup_sizes &&
                                   sizes.maxComputeWorkgroupSubgroups >= 32 &&
                                   (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  const uint32_t size = adapter.requests_subgroup_size
                            ? std::clamp(ir::warp_size, sizes.minSubgroupSize, sizes.maxSubgroupSize)
                            : offered.subgroupSize;
  if (size <= 2 * ir::warp_size) description.subgroup_size = size;
}

bool offers_external(const Adapter& adapter, VkExternalMemoryHandleTypeFlagBits type,
                     VkExternalMemoryFeatureFlags wanted) {
  const VkPhysicalDeviceExternalBufferInfo buffer{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
      .usage = buffer_usage,
      .handleType = type};
  VkExternalBufferProperties offered{VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
  vk().GetPhysicalDeviceExternalBufferProperties(adapter.handle, &buffer, &offered);
  return (offered.externalMemoryProperties.externalMemoryFeatures &
          (wanted | VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT)) == wanted;
}

void examine_memory(Adapter& adapter, const Extensions& extensions, const Settings& switches) {
  // Some drivers promise any size, and then fail past 4 GiB.
  adapter.largest_buffer_bytes =
      switches.has_debug("vulkan-pieces")
          ? uint64_t{1} << 20
          : std::min<uint64_t>(adapter.properties11.maxMemoryAllocationSize, UINT32_MAX);
  adapter.exports_memory =
      extensions.has(VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME) &&
      !switches.has_debug("without-memory_export") &&
      offers_external(adapter, VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT,
                      VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT);
  if (!extensions.has(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME) ||
      switches.has_debug("without-host_import") ||
      !offers_external(adapter, VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT,
                       VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT))
    return;
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceExternalMemoryHostPropertiesEXT host{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
  chain(properties, host);
  vk().GetPhysicalDeviceProperties2(adapter.handle, &properties);
  adapter.host_import_alignment = host.minImportedHostPointerAlignment;
}

// Returns what the device lacks of the baseline, if anything.
std::string examine(Adapter& adapter, const Settings& switches) {
  const uint32_t version = adapter.properties.apiVersion;
  if (version < api_version) {
    return fmt::format("Vulkan 1.2 (it has {}.{})", VK_API_VERSION_MAJOR(version),
                       VK_API_VERSION_MINOR(version));
  }
  const Extensions extensions(adapter.handle);
  FeatureChain reported(extensions, !switches.has_debug("without-maximal_reconvergence"));
  vk().GetPhysicalDeviceFeatures2(adapter.handle, &reported.core);
  for (const auto& [is_present, name] : reported.baseline()) {
    if (*is_present == VK_FALSE) return name;
  }

  const auto families =
      list<VkQueueFamilyProperties>(vk().GetPhysicalDeviceQueueFamilyProperties, adapter.handle);
  const auto family = std::ranges::find_if(families, [](const VkQueueFamilyProperties& candidate) {
    return (candidate.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0 && candidate.timestampValidBits != 0;
  });
  if (family == families.end()) return "a compute queue with timestamps";
  adapter.queue_family = family - families.begin();
  adapter.timestamp_bits = family->timestampValidBits;

  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  adapter.properties11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  chain(properties, reported.properties12);
  chain(properties, adapter.properties11);
  vk().GetPhysicalDeviceProperties2(adapter.handle, &properties);
  adapter.properties11.pNext = nullptr;
  adapter.driver = fmt::format("{} {}", +reported.properties12.driverName, +reported.properties12.driverInfo);
  adapter.multiprocessors = count_multiprocessors(adapter, extensions);

  const VkPhysicalDeviceLimits& limits = adapter.properties.limits;
  spirv::Description& description = adapter.description;
  description.features = read_features(reported, switches);
  // The only signs of these are crashes, a rare race and lost time, so the probe cannot look for them.
  if (reported.properties12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE) {
    description.behaviour = {
        .narrows_slowly = true, .speculates_loads = true, .nests_shallowly = true, .tears_vectors = true};
  }
  // Vulkan does not tell. AMD's chips from before Vega, which lack f16, nearly all fuse at a quarter of the
  // rate.
  constexpr uint32_t amd = 0x1002;
  description.behaviour.fuses_slowly32 =
      adapter.properties.vendorID == amd && reported.vulkan12.shaderFloat16 == VK_FALSE;
  if (!switches.has_debug("vulkan-least-limits")) {
    description.push_constant_bytes = std::min(limits.maxPushConstantsSize, 256U);
    description.max_block = {limits.maxComputeWorkGroupSize[0], limits.maxComputeWorkGroupSize[1],
                             limits.maxComputeWorkGroupSize[2]};
  }
  description.max_threads = limits.maxComputeWorkGroupInvocations;
  description.shared_bytes = limits.maxComputeSharedMemorySize;
  choose_subgroup_size(adapter);
  examine_memory(adapter, extensions, switches);
  return {};
}

}  // namespace

std::string Adapter::fingerprint() const {
  std::string text =
      fmt::format("{} {} {} {} ", driver, properties.driverVersion, properties.vendorID, properties.deviceID);
  for (const uint8_t byte : properties.pipelineCacheUUID) text += fmt::format("{:02x}", byte);
  return text;
}

std::vector<Adapter> list_adapters(const Settings& switches) {
  std::vector<Adapter> adapters;
  for (VkPhysicalDevice handle : list<VkPhysicalDevice>(vk().EnumeratePhysicalDevices, vk().instance)) {
    Adapter adapter{.handle = handle, .id = fmt::format("vulkan:{}", adapters.size())};
    vk().GetPhysicalDeviceProperties(handle, &adapter.properties);
    adapter.description.name = adapter.properties.deviceName;
    const std::string missing = examine(adapter, switches);
    if (!missing.empty()) adapter.unusable = fmt::format("it lacks {}. A newer driver may help.", missing);
    adapters.push_back(std::move(adapter));
  }
  if (adapters.empty())
    fail(ErrorKind::NoDevice, "no Vulkan driver offers a device. Install your GPU's Vulkan driver.");
  return adapters;
}

VkDevice create_device(const Adapter& adapter) {
  FeatureChain wanted(Extensions(adapter.handle), adapter.description.features.maximal_reconvergence);
  for (const auto& [feature, name] : wanted.baseline()) *feature = VK_TRUE;
#define FEATURE(name, source) wanted.source = adapter.description.features.name;
#include "target/spirv/features.def"
#undef FEATURE
  if (adapter.exports_memory) wanted.extensions.push_back(VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME);
  if (adapter.host_import_alignment != 0)
    wanted.extensions.push_back(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &wanted.core,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(wanted.extensions.size()),
                                .ppEnabledExtensionNames = wanted.extensions.data()};
  std::optional<os::Quarantine> quarantine;
  if (!adapter.is_gpu()) quarantine.emplace();
  VkDevice device = VK_NULL_HANDLE;
  check(vk().CreateDevice(adapter.handle, &info, nullptr, &device), "open the device");
  return device;
}

}  // namespace anywarp::vulkan

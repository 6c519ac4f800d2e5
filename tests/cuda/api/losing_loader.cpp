// Stands in for Vulkan's loader. While LOSE_DEVICE_AFTER holds a number of milliseconds, a wait takes that
// much longer and then reports a lost device.

#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

PFN_vkWaitForFences real_wait = nullptr;

VkResult wait_or_lose(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                      uint64_t timeout) {
  const VkResult result = real_wait(device, count, fences, all, timeout);
  const char* const delay = std::getenv("LOSE_DEVICE_AFTER");
  if (delay == nullptr || result != VK_SUCCESS) return result;
  std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(delay)));
  return VK_ERROR_DEVICE_LOST;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance,
                                                                                   const char* name) {
  static const auto real = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(REAL_LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  if (std::string_view(name) != "vkWaitForFences") return real(instance, name);
  real_wait = reinterpret_cast<PFN_vkWaitForFences>(real(instance, name));
  return reinterpret_cast<PFN_vkVoidFunction>(wait_or_lose);
}

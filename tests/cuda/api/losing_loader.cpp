// Stands in for Vulkan's loader. While LOSE_DEVICE_AFTER holds a number of milliseconds, a wait takes that
// much longer and then reports a lost device. WRONG_OPCODE holds two of SPIR-V's opcodes, and
// makes a driver that takes the first for the second.

#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <chrono>
#include <cstdlib>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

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

PFN_vkCreateShaderModule real_create = nullptr;

VkResult create_wrongly(VkDevice device, const VkShaderModuleCreateInfo* info,
                        const VkAllocationCallbacks* allocator, VkShaderModule* shader) {
  uint32_t right = 0;
  uint32_t wrong = 0;

  std::istringstream(std::getenv("WRONG_OPCODE")) >> right >> wrong;
  std::vector code(info->pCode, info->pCode + info->codeSize / 4);

  for (size_t word = 5; word < code.size(); word += code[word] >> 16) {
    if ((code[word] & 0xffff) == right) code[word] += wrong - right;
  }
  VkShaderModuleCreateInfo changed = *info;
  changed.pCode = code.data();
  return real_create(device, &changed, allocator, shader);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance,
                                                                                   const char* name) {
  static const auto real = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(REAL_LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  if (std::string_view(name) == "vkCreateShaderModule" && std::getenv("WRONG_OPCODE") != nullptr) {
    real_create = reinterpret_cast<PFN_vkCreateShaderModule>(real(instance, name));
    return reinterpret_cast<PFN_vkVoidFunction>(create_wrongly);
  }
  if (std::string_view(name) != "vkWaitForFences") return real(instance, name);
  real_wait = reinterpret_cast<PFN_vkWaitForFences>(real(instance, name));
  return reinterpret_cast<PFN_vkVoidFunction>(wait_or_lose);
}

// driver_compile FILE.spv: has the Vulkan driver compile it, and prints a line "NAME: VALUE" for the time
// that took and for each of the driver's statistics, and then its machine code.

#include <chrono>
#include <iostream>
#include <vector>

#include "gpu.h"

namespace {

// Calls one of the extension's functions that list items.
template <typename Function, typename Item>
void fetch(const bench::Gpu& gpu, const char* name, VkPipeline pipeline, std::vector<Item>& items) {
  const VkPipelineExecutableInfoKHR executable{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr,
                                               pipeline};
  auto count = static_cast<uint32_t>(items.size());
  const auto function = reinterpret_cast<Function>(vkGetDeviceProcAddr(gpu.device, name));
  if (function == nullptr) throw std::runtime_error("the driver gives no statistics");
  bench::check(function(gpu.device, &executable, &count, items.data()));
  items.resize(count);
}

void describe(const bench::Gpu& gpu, VkPipeline pipeline) {
  std::vector<VkPipelineExecutableStatisticKHR> statistics(
      64, {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR,
           .format = VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR});
  fetch<PFN_vkGetPipelineExecutableStatisticsKHR>(gpu, "vkGetPipelineExecutableStatisticsKHR", pipeline,
                                                  statistics);
  for (const auto& statistic : statistics) std::cout << statistic.name << ": " << statistic.value.u64 << "\n";

  // The first call gives the sizes, and the second the texts. The last text is the machine code.
  std::vector<VkPipelineExecutableInternalRepresentationKHR> forms(
      8, {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR});
  std::string text;
  for (int call = 0; call < 2; ++call) {
    fetch<PFN_vkGetPipelineExecutableInternalRepresentationsKHR>(
        gpu, "vkGetPipelineExecutableInternalRepresentationsKHR", pipeline, forms);
    text.resize(forms.at(forms.size() - 1).dataSize);
    forms.back().pData = text.data();
  }
  std::cout << "\n" << text.substr(0, text.find('\0'));
}

}  // namespace

int main(int count, char** words) {
  try {
    if (count != 2) throw std::runtime_error("usage: driver_compile FILE.spv");
    const bench::Gpu gpu;
    const auto start = std::chrono::steady_clock::now();
    gpu.compile(words[1]);
    std::cout << "Nanoseconds: " << std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count()
              << "\n";
    describe(gpu, gpu.compile(words[1], VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
                                            VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR));
  } catch (const std::exception& error) {
    std::cerr << words[0] << ": " << error.what() << "\n";
    return 1;
  }
}

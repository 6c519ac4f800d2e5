#include "device/vulkan/vulkan_device.h"

#include <algorithm>

#include "compiler/program.h"
#include "device/vulkan/probe.h"
#include "device/vulkan/queue.h"
#include "ir/function.h"
#include "support/demangle.h"

namespace anywarp::vulkan {

Device::Device(Adapter adapter, const Settings& switches)
    : context_(std::move(adapter), switches), memory_(context_, switches) {
  const Adapter& opened = context_.adapter();
  const uint32_t* counts = opened.properties.limits.maxComputeWorkGroupCount;
  largest_dispatch_ =
      switches.has_debug("vulkan-slices") ? Dim3{7, 3, 2} : Dim3{counts[0], counts[1], counts[2]};
  properties_ = {.id = opened.id,
                 .name = opened.description.name,
                 .memory_bytes = context_.memory_bytes(),
                 .multiprocessors = opened.multiprocessors,
                 .has_time_limit = opened.is_gpu(),
                 .borrows_host_memory = opened.host_import_alignment != 0,
                 .maps_pages = true,
                 .exports_memory = opened.exports_memory};
  std::ranges::copy(opened.properties11.deviceUUID, properties_.uuid.begin());
  if (opened.properties11.deviceLUIDValid != VK_FALSE) {
    std::ranges::copy(opened.properties11.deviceLUID, properties_.luid.begin());
    properties_.node_mask = opened.properties11.deviceNodeMask;
  }
  properties_.driver = opened.driver;
  description_ = probe(*this);
  description_text_ = spirv::to_json(description_);
}

std::unique_ptr<device::Executable> Device::compile(const compiler::Program& program, std::string_view kernel,
                                                    compiler::Variant variant) {
  const std::string name(kernel);
  return std::make_unique<Kernel>(
      context_, Source{.name = demangle(kernel),
                       .block = variant.block,
                       .compile =
                           [=, this, &program](spirv::Variant launched) {
                             return vulkan::compile(program.prepare(name, variant), description_, launched);
                           },
                       .cached =
                           [=, this, &program](std::string_view part, const Source::Make& make) {
                             return program.cached(
                                 name, variant, fmt::format("vulkan {} {}", part, description_text_), make);
                           }});
}

std::unique_ptr<device::Queue> Device::make_queue() {
  return std::make_unique<Queue>(context_, memory_, scratch_, largest_dispatch_);
}

}  // namespace anywarp::vulkan

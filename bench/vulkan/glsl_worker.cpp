// Plain Vulkan, running the GLSL twins: glsl_worker FOLDER, where FOLDER holds KERNEL.spv.
// A kernel's buffers are bound in order, and its other arguments are push constants.

#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <stdexcept>
#include <utility>

#include "../workers/worker.h"
#include "gpu.h"

namespace bench::runtime {
namespace {

struct Step {
  VkPipeline pipeline = VK_NULL_HANDLE;
  VkDescriptorSet buffers = VK_NULL_HANDLE;
  std::vector<char> constants;
  std::array<unsigned, 2> grid{};
};

class Runtime {
 public:
  explicit Runtime(std::string twins) : twins_(std::move(twins)) {
    vkGetDeviceQueue(gpu.device, gpu.queue_family, 0, &queue_);
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = gpu.queue_family};
    check(vkCreateCommandPool(gpu.device, &pool, nullptr, &pool_));
    const VkCommandBufferAllocateInfo commands{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               .commandPool = pool_,
                                               .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(gpu.device, &commands, &commands_));
    const VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    check(vkCreateFence(gpu.device, &fence, nullptr, &fence_));
    constexpr uint32_t most_steps = 64;
    const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, most_steps * Gpu::most_buffers};
    const VkDescriptorPoolCreateInfo descriptors{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                                 .maxSets = most_steps,
                                                 .poolSizeCount = 1,
                                                 .pPoolSizes = &size};
    check(vkCreateDescriptorPool(gpu.device, &descriptors, nullptr, &descriptors_));
    begin();
  }

  VkBuffer allocate(size_t bytes, VkMemoryPropertyFlags wanted) {
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = bytes,
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer = VK_NULL_HANDLE;
    check(vkCreateBuffer(gpu.device, &info, nullptr, &buffer));
    VkMemoryRequirements needed{};
    vkGetBufferMemoryRequirements(gpu.device, buffer, &needed);
    VkPhysicalDeviceMemoryProperties offered{};
    vkGetPhysicalDeviceMemoryProperties(gpu.adapter, &offered);
    // Vulkan promises a type for each of our two wishes.
    VkMemoryAllocateInfo memory{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                .allocationSize = needed.size};
    for (uint32_t& type = memory.memoryTypeIndex;
         (needed.memoryTypeBits >> type & 1) == 0 ||
         (offered.memoryTypes[type].propertyFlags & wanted) != wanted;)
      ++type;
    check(vkAllocateMemory(gpu.device, &memory, nullptr, &memories_[buffer]));
    check(vkBindBufferMemory(gpu.device, buffer, memories_[buffer], 0));
    return buffer;
  }

  void release(VkBuffer buffer) {
    vkDestroyBuffer(gpu.device, buffer, nullptr);
    vkFreeMemory(gpu.device, memories_.extract(buffer).mapped(), nullptr);
  }

  // One of `from` and `to` is empty.
  void transfer(VkBuffer buffer, std::span<const char> from, std::span<char> to) {
    const VkBufferCopy region{.size = from.size() + to.size()};
    VkBuffer staging =
        allocate(region.size, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    void* mapped = nullptr;
    check(vkMapMemory(gpu.device, memories_[staging], 0, VK_WHOLE_SIZE, 0, &mapped));
    if (to.empty()) std::memcpy(mapped, from.data(), from.size());
    barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT);
    vkCmdCopyBuffer(commands_, to.empty() ? staging : buffer, to.empty() ? buffer : staging, 1, &region);
    barrier(VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT);
    wait();
    if (!to.empty()) std::memcpy(to.data(), mapped, to.size());
    release(staging);
  }

  void add_launch(const Launch& launch) {
    VkPipeline& pipeline = pipelines_[launch.kernel];
    if (pipeline == VK_NULL_HANDLE) pipeline = gpu.compile(twins_ + "/" + launch.kernel + ".spv");
    Step step{.pipeline = pipeline, .grid = launch.grid};
    std::vector<VkDescriptorBufferInfo> buffers;
    for (const Argument& argument : launch.arguments) {
      if (auto* buffer = std::bit_cast<VkBuffer>(argument.bits); memories_.contains(buffer)) {
        buffers.push_back({buffer, 0, VK_WHOLE_SIZE});
        continue;
      }
      const size_t offset = (step.constants.size() + argument.size - 1) / argument.size * argument.size;
      step.constants.resize(offset + argument.size);
      std::memcpy(&step.constants[offset], &argument.bits, argument.size);
    }
    if (!buffers.empty()) step.buffers = describe(buffers);
    steps_.push_back(std::move(step));
  }

  void clear_launches() {
    steps_.clear();
    check(vkResetDescriptorPool(gpu.device, descriptors_, 0));
  }

  // Launches run in order, as they do in a CUDA stream. State that is already set is not set again.
  void enqueue() {
    for (const Step& step : steps_) {
      barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
      if (std::exchange(bound_, &step) != &step) bind(step);
      vkCmdDispatch(commands_, step.grid[0], step.grid[1], 1);
    }
  }

  void wait() {
    check(vkEndCommandBuffer(commands_));
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands_};
    check(vkQueueSubmit(queue_, 1, &info, fence_));
    check(vkWaitForFences(gpu.device, 1, &fence_, VK_TRUE, UINT64_MAX));
    check(vkResetFences(gpu.device, 1, &fence_));
    begin();
  }

  const Gpu gpu;

 private:
  void begin() {
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check(vkResetCommandPool(gpu.device, pool_, 0));
    check(vkBeginCommandBuffer(commands_, &info));
    bound_ = nullptr;
  }

  void barrier(VkPipelineStageFlags earlier, VkPipelineStageFlags later) {
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                 VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands_, earlier, later, 0, 1, &memory, 0, nullptr, 0, nullptr);
  }

  void bind(const Step& step) {
    vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, step.pipeline);
    if (step.buffers != VK_NULL_HANDLE) {
      vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, gpu.layout, 0, 1, &step.buffers, 0,
                              nullptr);
    }
    if (!step.constants.empty()) {
      vkCmdPushConstants(commands_, gpu.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, step.constants.size(),
                         step.constants.data());
    }
  }

  VkDescriptorSet describe(const std::vector<VkDescriptorBufferInfo>& buffers) {
    const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                           .descriptorPool = descriptors_,
                                           .descriptorSetCount = 1,
                                           .pSetLayouts = &gpu.buffers_layout};
    VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                               .descriptorCount = static_cast<uint32_t>(buffers.size()),
                               .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                               .pBufferInfo = buffers.data()};
    check(vkAllocateDescriptorSets(gpu.device, &info, &write.dstSet));
    vkUpdateDescriptorSets(gpu.device, 1, &write, 0, nullptr);
    return write.dstSet;
  }

  std::string twins_;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkFence fence_ = VK_NULL_HANDLE;
  VkDescriptorPool descriptors_ = VK_NULL_HANDLE;
  std::map<VkBuffer, VkDeviceMemory> memories_;
  std::map<std::string, VkPipeline> pipelines_;
  std::vector<Step> steps_;
  const Step* bound_ = nullptr;
};

std::unique_ptr<Runtime> vulkan;

}  // namespace

std::string open(std::span<char*> command_line) {
  if (command_line.size() != 1) throw std::runtime_error("usage: glsl_worker FOLDER");
  vulkan = std::make_unique<Runtime>(command_line[0]);
  return vulkan->gpu.name;
}

void* upload(std::span<const char> bytes) {
  VkBuffer buffer = vulkan->allocate(bytes.size(), VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  vulkan->transfer(buffer, bytes, {});
  return buffer;
}

void download(void* buffer, std::span<char> bytes) {
  vulkan->transfer(static_cast<VkBuffer>(buffer), {}, bytes);
}
void release(void* buffer) { vulkan->release(static_cast<VkBuffer>(buffer)); }

std::uint64_t make_texture(void* /*buffer*/, std::size_t /*width*/, std::size_t /*height*/) {
  throw std::runtime_error("no twin uses a texture");
}

void add_launch(Launch& launch) { vulkan->add_launch(launch); }
void clear_launches() { vulkan->clear_launches(); }
void enqueue() { vulkan->enqueue(); }
void wait() { vulkan->wait(); }

}  // namespace bench::runtime

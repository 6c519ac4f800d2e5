#include "device/vulkan/recorder.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "device/host/host_queue.h"
#include "support/bits.h"

namespace anywarp::vulkan {
namespace {

// Enough to make a submission's cost vanish, and few enough that the device starts early.
constexpr unsigned most_steps = 128;

constexpr VkPipelineStageFlags work_stages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags work_accesses = writes | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

// Orders all earlier work before the given accesses, in later submissions too.
void order_before(VkCommandBuffer commands, VkPipelineStageFlags stages, VkAccessFlags accesses) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, writes, accesses};
  vk().CmdPipelineBarrier(commands, work_stages, stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

std::string kernel_names(const std::vector<std::pair<const Kernel*, double>>& launches) {
  std::set<std::string_view> names;
  for (const auto& [kernel, estimate] : launches) names.insert(kernel->name());
  std::string text;
  for (const std::string_view name : names)
    text += fmt::format("{}{}", text.empty() ? "kernel " : " or ", name);
  return text;
}

}  // namespace

void record_barrier(VkCommandBuffer commands) { order_before(commands, work_stages, work_accesses); }

Recorder::Recorder(const Context& context) : context_(context) {}

Recorder::~Recorder() {
  for (const Batch& batch : batches_) {
    if (batch.is_submitted) wait_for_fence(batch);
  }
}

// Gives VK_TIMEOUT only if the driver is stuck.
VkResult Recorder::wait_for_fence(const Batch& batch) const {
  constexpr uint64_t patience_nanoseconds = 100'000'000;
  VkFence fence = batch.fence.get();
  VkResult result = VK_TIMEOUT;
  while (result == VK_TIMEOUT && !context_.is_stuck())
    result = vk().WaitForFences(context_.device(), 1, &fence, VK_TRUE, patience_nanoseconds);
  return result;
}

void Recorder::guarded(const std::function<void()>& action) {
  if (failure_) throw Error(*failure_);
  try {
    action();
  } catch (const Error& error) {
    failure_ = error;
    throw;
  }
}

Recorder::Step Recorder::begin_step(double seconds, uint64_t staged_bytes) {
  ANYWARP_ASSERT(staged_bytes <= staging_bytes);
  guarded([&] {
    context_.fail_if_stuck();
    const Batch& open = batches_[current_];
    if (open.steps == most_steps || open.seconds + seconds > batch_seconds ||
        open.staged_bytes + staged_bytes > staging_bytes) {
      waits_for_each_batch_ &= open.steps == 0;
      submit();
    }
  });

  // Running out of memory here spoils no earlier work.
  Batch& batch = batches_[current_];
  if (batch.commands == VK_NULL_HANDLE) create(batch);
  if (staged_bytes != 0 && !batch.staging.handle)
    batch.staging = context_.allocate(staging_bytes, Placement::Host);
  // Every batch ends with a barrier, so none starts with one.
  batch.steps == 0 ? begin(batch) : record_barrier(batch.commands);
  ++batch.steps;
  batch.seconds += seconds;
  const uint64_t offset = batch.staged_bytes;
  batch.staged_bytes += align_up<uint64_t>(staged_bytes, 64);
  return {batch.commands,
          {batch.staging.handle.get(), offset, batch.staging.mapped + offset},
          batch.staging.address + offset,
          status_.address};
}

void Recorder::bind(VkPipeline pipeline, const std::vector<uint32_t>& push_constants) {
  Batch& batch = batches_[current_];
  if (std::exchange(batch.pipeline, pipeline) != pipeline) {
    vk().CmdBindPipeline(batch.commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  }
  if (push_constants.empty()) return;
  vk().CmdPushConstants(batch.commands, context_.pipeline_layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                        push_constants.size() * sizeof(uint32_t), push_constants.data());
}

void Recorder::measure(const Kernel& kernel, double seconds_per_block) {
  batches_[current_].estimates.emplace_back(&kernel, seconds_per_block);
}

void Recorder::copy_when_done(const device::Copy& copy) { batches_[current_].copies.push_back(copy); }

bool Recorder::has_copies_pending() const {
  return std::ranges::any_of(batches_, [](const Batch& batch) { return !batch.copies.empty(); });
}

void Recorder::finish() {
  guarded([&] {
    if (batches_[current_].steps != 0) {
      waits_for_each_batch_ = std::ranges::none_of(batches_, &Batch::is_submitted);
      if (waits_for_each_batch_) batches_[current_].waited_since = std::chrono::steady_clock::now();
    }
    submit();
    for (size_t age = 1; age < batches_.size(); ++age) retire(batches_[(current_ + age) % batches_.size()]);
  });
  // A program that waits after every launch then never needs a second batch.
  current_ = 0;
}

void Recorder::create(Batch& batch) {
  if (!status_.handle) {
    status_ = context_.allocate(sizeof(spirv::Status), Placement::Host);
    new (status_.mapped) spirv::Status;
  }
  batch.fence = context_.create(vk().CreateFence, vk().DestroyFence,
                                VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
  batch.timestamps = context_.create(vk().CreateQueryPool, vk().DestroyQueryPool,
                                     VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                                           .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                                           .queryCount = 2});
  batch.pool = context_.create(vk().CreateCommandPool, vk().DestroyCommandPool,
                               VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                                       .queueFamilyIndex = context_.adapter().queue_family});
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = batch.pool.get(),
                                         .commandBufferCount = 1};
  check(vk().AllocateCommandBuffers(context_.device(), &info, &batch.commands), "allocate a command buffer");
}

void Recorder::begin(Batch& batch) const {
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(vk().ResetCommandPool(context_.device(), batch.pool.get(), 0), "record work");
  check(vk().BeginCommandBuffer(batch.commands, &info), "record work");
  batch.pipeline = VK_NULL_HANDLE;
  batch.waited_since.reset();
  batch.has_timestamps = !waits_for_each_batch_;
  if (!batch.has_timestamps) return;
  vk().CmdResetQueryPool(batch.commands, batch.timestamps.get(), 0, 2);
  vk().CmdWriteTimestamp(batch.commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, batch.timestamps.get(), 0);
}

// Afterwards the current batch is empty.
void Recorder::submit() {
  Batch& batch = batches_[current_];
  if (batch.steps == 0) return;
  if (batch.has_timestamps)
    vk().CmdWriteTimestamp(batch.commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, batch.timestamps.get(), 1);
  order_before(batch.commands, work_stages | VK_PIPELINE_STAGE_HOST_BIT,
               work_accesses | VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  check(vk().EndCommandBuffer(batch.commands), "record work");
  context_.submit(batch.commands, batch.fence.get());
  batch.is_submitted = true;
  current_ = (current_ + 1) % batches_.size();
  retire(batches_[current_]);
}

void Recorder::retire(Batch& batch) {
  if (!batch.is_submitted) return;
  wait(batch);
  batch.is_submitted = false;
  check_status();
  if (!batch.estimates.empty() && (batch.has_timestamps || batch.waited_since)) learn(batch);
  for (const device::Copy& copy : batch.copies) device::HostQueue().copy(copy);
  batch.copies.clear();
  batch.estimates.clear();
  batch.steps = 0;
  batch.seconds = 0;
  batch.staged_bytes = 0;
}

void Recorder::wait(const Batch& batch) const {
  using namespace std::chrono;
  VkFence fence = batch.fence.get();
  const auto start = steady_clock::now();
  const VkResult result = wait_for_fence(batch);
  context_.fail_if_stuck();
  // Vulkan does not say why a device was lost. The shortest limit that systems set is 2 s.
  if (result == VK_ERROR_DEVICE_LOST && !batch.estimates.empty() && steady_clock::now() - start > 1500ms) {
    fail(ErrorKind::LaunchTimeout,
         "the system reset the GPU because {} ran too long. Give each block less work, or use --device cpu.",
         kernel_names(batch.estimates));
  }
  check(result, "finish its work");
  check(vk().ResetFences(context_.device(), 1, &fence), "finish its work");
}

void Recorder::check_status() const {
  const spirv::Fault fault = std::atomic_ref(reinterpret_cast<spirv::Status*>(status_.mapped)->fault);
  if (fault == spirv::Fault::None) return;
  std::vector<std::pair<const Kernel*, double>> suspects;
  for (const Batch& batch : batches_) {
    if (batch.is_submitted) wait_for_fence(batch);  // Their memory is about to be let go.
    suspects.insert(suspects.end(), batch.estimates.begin(), batch.estimates.end());
  }
  spirv::check_fault(fault, kernel_names(suspects));
}

double Recorder::seconds_taken(const Batch& batch) const {
  if (!batch.has_timestamps)
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - batch.waited_since.value())
        .count();
  std::array<uint64_t, 2> ticks{};
  check(vk().GetQueryPoolResults(context_.device(), batch.timestamps.get(), 0, 2, sizeof ticks, ticks.data(),
                                 sizeof ticks[0], VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "time its work");
  const Adapter& adapter = context_.adapter();
  const auto elapsed = static_cast<double>((ticks[1] - ticks[0]) & low_bits(adapter.timestamp_bits));
  return elapsed * adapter.properties.limits.timestampPeriod * 1e-9;
}

// The kernels of a batch share its error. An estimate falls only so fast, since a grid's first blocks may be
// its cheapest.
void Recorder::learn(const Batch& batch) const {
  const double seconds = seconds_taken(batch);
  log(LogLevel::Debug, "a batch of {} steps took {:.2f} ms; {:.2f} were expected", batch.steps, 1e3 * seconds,
      1e3 * batch.seconds);
  const double ratio = std::max(seconds / batch.seconds, 1.0 / 16);
  for (const auto& [kernel, estimate] : batch.estimates) {
    kernel->seconds_per_block = std::clamp(estimate * ratio, 1e-10, batch_seconds);
  }
}

}  // namespace anywarp::vulkan

#pragma once

#include <array>
#include <chrono>
#include <optional>

#include "device/vulkan/kernel.h"
#include "support/error.h"

namespace anywarp::vulkan {

// Makes later launches and transfers wait for earlier ones.
void record_barrier(VkCommandBuffer commands);

// Gathers commands into batches, submits each once it holds enough work, and keeps a few in flight.
// A fault or a lost device is thrown as an Error, by the call that finds it and by every later one.
class Recorder {
 public:
  // Systems reset a GPU whose submission takes seconds, and a desktop stutters well before that.
  static constexpr double batch_seconds = 0.05;
  static constexpr uint64_t staging_bytes = uint64_t{4} << 20;

  explicit Recorder(const Context& context);
  ~Recorder();

  struct Step {
    VkCommandBuffer commands;
    Location staging;  // Aligned to 64 bytes, and the step's own until its batch is done.
    uint64_t staging_address;
    uint64_t status_address;
  };
  // Starts commands that run after all earlier ones, and are expected to take so long.
  Step begin_step(double seconds, uint64_t staged_bytes = 0);

  // These belong to the latest step. The second corrects the kernel's estimate once the batch has been timed.
  void bind(VkPipeline pipeline, const std::vector<uint32_t>& push_constants);
  void measure(const Kernel& kernel, double seconds_per_block);
  void copy_when_done(const device::Copy& copy);

  bool has_copies_pending() const;
  void finish();

 private:
  struct Batch {
    Owned<VkCommandPool> pool;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    Owned<VkFence> fence;
    Owned<VkQueryPool> timestamps;
    Buffer staging;
    VkPipeline pipeline = VK_NULL_HANDLE;
    bool has_timestamps = false;
    std::optional<std::chrono::steady_clock::time_point>
        waited_since;  // If it was submitted alone, to be waited for.
    bool is_submitted = false;
    unsigned steps = 0;
    double seconds = 0;
    uint64_t staged_bytes = 0;
    std::vector<std::pair<const Kernel*, double>> estimates;
    std::vector<device::Copy> copies;
  };

  void guarded(const std::function<void()>& action);
  void create(Batch& batch);
  void begin(Batch& batch) const;
  void submit();
  void retire(Batch& batch);
  VkResult wait_for_fence(const Batch& batch) const;
  void wait(const Batch& batch) const;
  double seconds_taken(const Batch& batch) const;
  void learn(const Batch& batch) const;
  void check_status() const;

  const Context& context_;
  Buffer status_;  // One for all batches, since a block may wait for one that failed in an earlier batch.
  std::array<Batch, 3> batches_;
  size_t current_ = 0;
  // While that holds, the host's clock times the batches, which spares them the cost of timestamps.
  bool waits_for_each_batch_ = true;
  std::optional<Error> failure_;
};

}  // namespace anywarp::vulkan

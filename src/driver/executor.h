#pragma once

#include <memory>

#include "driver/child_launches.h"
#include "driver/operation.h"
#include "driver/resumer.h"

namespace anywarp::driver {

class Context;

// Carries out one stream's operations on a queue of the device. A failure becomes the context's sticky error,
// after which the device is given nothing more. One thread uses it at a time.
class Executor {
 public:
  explicit Executor(Context& context) : context_(context) {}

  // The operation must live until `finish`. One that is the host's needs `finish` to have been called.
  void start(Operation& operation) noexcept;
  void finish() noexcept;

  // For routines. The first is false once the context has failed or the process is exiting.
  bool may_go_on() const;
  // Waits for the work so far, and reads 4 or 8 bytes.
  uint64_t read_word(const Allocation& memory, device::Address address, unsigned bytes);

 private:
  void run(std::monostate) {}
  void run(operation::Launch& launch);
  void run(const operation::Copy& copy);
  void run(const operation::Fill& fill);
  void run(const operation::Wait& wait);
  void run(const operation::Timestamp& timestamp);
  void run(const operation::HostFunction& call);
  void run(const operation::Callback& call);
  void run(const operation::Routine& routine);

  void launch_alone(operation::Launch& launch);
  void launch_with_descendants(operation::Launch& launch);
  device::Queue& queue();
  bool can_reach(const Allocation* allocation) const;
  void copy_through_host(const operation::Copy& copy, const device::Copy& slice);
  device::Address lend_print_buffer();
  void settle(CUresult result) noexcept;

  Context& context_;
  // Each stream has its own, so it can be read whenever this stream's kernels have finished.
  std::shared_ptr<Allocation> print_buffer_;
  StreamClock clock_;
  Resumer resumer_;
  ChildLaunches children_;
  uint64_t word_ = 0;  // The queue may write this after `read_word` has thrown.
  std::unique_ptr<device::Queue> queue_;
  bool has_unfinished_work_ = false;
  bool may_have_printed_ = false;
};

// A host function that waited for a stream could wait for itself, so CUDA forbids it.
void refuse_inside_host_function();

}  // namespace anywarp::driver

#pragma once

#include "device/vulkan/recorder.h"
#include "device/vulkan/scratch.h"

namespace anywarp::vulkan {

class Queue final : public device::Queue {
 public:
  // `largest_dispatch` bounds the blocks of one dispatch along each axis.
  Queue(const Context& context, Memory& memory, Scratch& scratch, Dim3 largest_dispatch)
      : context_(context),
        memory_(memory),
        scratch_(scratch),
        largest_dispatch_(largest_dispatch),
        recorder_(context) {}

  void launch(const device::Launch& launch) override;
  void copy(const device::Copy& copy) override;
  void fill(const device::Fill& fill) override;
  void finish() override { recorder_.finish(); }
  Interval last_compiling() const override { return compiling_; }

 private:
  Kernel::Choice choose(const Kernel& kernel, const device::Launch& launch);
  void copy_piece(const device::Copy& copy);
  void fill_piece(const device::Fill& fill);

  const Context& context_;
  Memory& memory_;
  Scratch& scratch_;
  Dim3 largest_dispatch_;
  Recorder recorder_;
  std::vector<uint32_t> push_constants_;
  Interval compiling_;
};

}  // namespace anywarp::vulkan

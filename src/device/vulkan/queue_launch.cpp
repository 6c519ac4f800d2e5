#include <cstring>

#include "compiler/compiling.h"
#include "device/vulkan/queue.h"
#include "device/vulkan/slicer.h"
#include "support/bits.h"

namespace anywarp::vulkan {

// Some drivers finish compiling a pipeline at its first dispatch, as lavapipe does. An empty one keeps that
// time out of the kernel's estimate, and out of the time between the program's events.
Kernel::Choice Queue::choose(const Kernel& kernel, const device::Launch& launch) {
  if (const auto found = kernel.find(launch, memory_)) return *found;
  recorder_.finish();
  compiling_ = {};
  compiling_.begin();
  const compiler::Compiling compiling(kernel.name());
  const Kernel::Choice choice = kernel.choose(launch, memory_);
  const Recorder::Step step = recorder_.begin_step(0, 0);
  spirv::gather_push_constants(choice.layout, launch.arguments, {}, push_constants_);
  recorder_.bind(choice.pipeline, push_constants_);
  vk().CmdDispatch(step.commands, 0, 0, 0);
  recorder_.finish();
  compiling_.finish();
  return choice;
}

void Queue::launch(const device::Launch& launch) {
  const auto& kernel = static_cast<const Kernel&>(*launch.executable);
  const auto [layout, pipeline, trust] = choose(kernel, launch);
  if (trust == Trust::None) memory_.page_the_window();
  constexpr uint64_t nowhere = uint64_t{1} << 62;
  spirv::LaunchHeader header{
      .window_start = trust == Trust::None ? nowhere : memory_.window_start(),
      .window_distance = memory_.window_distance(),
      .page_table = memory_.page_table_address(),
      .counters = layout.uses_counters ? scratch_.counters().address : 0,
      .spill_area = layout.spill_start != 0 ? scratch_.spill_area().address : 0,
      .spill_pitch = layout.spill_pitch(launch.dynamic_shared_bytes),
      .tick_period = static_cast<uint32_t>(std::max(
          1.0F, context_.adapter().properties.limits.timestampPeriod * (1 << spirv::tick_fraction_bits))),
      .grid = launch.grid};
  const uint64_t most_blocks =
      header.spill_pitch != 0 ? Scratch::spill_area_bytes / header.spill_pitch : INT32_MAX;

  // Fewer blocks than fill the device take about as long as those do. A kernel that has not been timed is
  // assumed to need a whole batch for them.
  constexpr uint64_t threads_per_multiprocessor = 2048;
  const auto filling = static_cast<double>(
      divide_up(context_.adapter().multiprocessors * threads_per_multiprocessor, kernel.threads_per_block()));

  for (Slicer slicer(launch.grid, largest_dispatch_); !slicer.is_done();) {
    const double measured = kernel.seconds_per_block;
    const double estimate = measured != 0 ? measured : Recorder::batch_seconds / filling;
    const double allowed = std::max(Recorder::batch_seconds / estimate, filling);
    const auto [first, size] = slicer.take(std::min(static_cast<uint64_t>(allowed), most_blocks));
    const auto blocks = static_cast<double>(size.volume());

    const Recorder::Step step = recorder_.begin_step(std::max(blocks, filling) * estimate,
                                                     layout.needs_argument_buffer ? layout.header_offset : 0);
    if (layout.needs_argument_buffer)
      std::memcpy(step.staging.host, launch.arguments.data(),
                  std::min<size_t>(launch.arguments.size(), layout.header_offset));
    header.status = step.status_address;
    header.argument_buffer = step.staging_address;
    header.first_block = first;
    spirv::gather_push_constants(layout, launch.arguments, header, push_constants_);

    if (layout.uses_counters) {
      vk().CmdFillBuffer(step.commands, scratch_.counters().handle.get(), 0, VK_WHOLE_SIZE, 0);
      record_barrier(step.commands);
    }
    recorder_.bind(pipeline, push_constants_);
    vk().CmdDispatch(step.commands, size.x, size.y, size.z);
    recorder_.measure(kernel, estimate);

    // The time that this slice takes sizes the next.
    if (!slicer.is_done() && 2 * blocks > allowed) recorder_.finish();
  }
}

}  // namespace anywarp::vulkan

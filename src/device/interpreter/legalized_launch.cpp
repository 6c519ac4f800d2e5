#include "device/interpreter/legalized_launch.h"

#include <algorithm>
#include <atomic>

#include "support/bits.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/os/faults.h"

namespace anywarp::device {

LegalizedLaunch::LegalizedLaunch(const ir::Function& function, const spirv::Interface& layout,
                                 ir::Interpretation launch, spirv::LaunchHeader window)
    : function_(function), launch_(launch), arguments_(divide_up(launch.arguments.size(), sizeof(Line))) {
  const auto address_of = [](const void* data) { return reinterpret_cast<uint64_t>(data); };
  const uint32_t spill_pitch = layout.spill_pitch(launch.dynamic_shared_bytes);
  spill_area_.resize(launch.grid.volume() * spill_pitch / sizeof(Line));
  std::ranges::copy(launch.arguments, std::as_writable_bytes(std::span(arguments_)).begin());
  spirv::gather_push_constants(layout, launch.arguments,
                               {.window_start = window.window_start,
                                .window_distance = window.window_distance,
                                .status = address_of(&written_->status),
                                .argument_buffer = address_of(arguments_.data()),
                                .counters = address_of(&written_->counters),
                                .spill_area = address_of(spill_area_.data()),
                                .spill_pitch = spill_pitch,
                                .grid = launch.grid},
                               push_constants_);
  launch_.arguments = std::as_bytes(std::span(push_constants_));
  launch_.needs_full_barriers = true;
  launch_.has_failed = &written_->has_failed;
  // A narrow value may be reached through the whole word that holds it.
  const uint32_t needed = align_up(function.shared_bytes + launch.dynamic_shared_bytes, 8U);
  launch_.dynamic_shared_bytes = spill_pitch != 0 ? 0 : needed - function.shared_bytes;
}

void LegalizedLaunch::run(uint64_t begin, uint64_t end) const try {
  if (const auto address = os::catch_fault([&] { ir::interpret(function_, launch_, begin, end); }))
    fail_at_address(function_.name, *address);
  const spirv::Fault fault = std::atomic_ref(written_->status.fault);
  if (fault != spirv::Fault::None) spirv::check_fault(fault, "kernel " + demangle(function_.name));
} catch (...) {
  written_->has_failed = true;
  throw;
}

}  // namespace anywarp::device

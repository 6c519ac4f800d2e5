#include "driver/executor.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "driver/context.h"
#include "driver/function.h"
#include "driver/memory.h"
#include "driver/result.h"
#include "lower/print.h"
#include "support/bits.h"
#include "support/os/streams.h"
#include "support/profile.h"

namespace anywarp::driver {
namespace {

constexpr const char* activity = "running a stream";

thread_local constinit bool inside_host_function = false;

struct HostFunctionScope {
  ~HostFunctionScope() { inside_host_function = was_inside; }

  bool was_inside = std::exchange(inside_host_function, true);
};

std::span<std::byte> host_bytes(const Allocation& pinned) {
  return {reinterpret_cast<std::byte*>(pinned.address), pinned.bytes};
}

struct Label {
  const char* kind = nullptr;
  std::string_view name;
};

Label profiled_as(const Operation& operation) {
  if (const auto* launch = std::get_if<operation::Launch>(&operation))
    return {"kernel", launch->function->name()};
  if (std::holds_alternative<operation::Fill>(operation)) return {"copy", "fill"};
  if (const auto* call = std::get_if<operation::HostFunction>(&operation);
      call != nullptr && call->library_work)
    return {"library", call->library_function};
  const auto* copy = std::get_if<operation::Copy>(&operation);
  if (copy == nullptr) return {};
  const auto is_on_device = [](const auto& side) { return side && side->use != MemoryUse::Pinned; };
  constexpr const char* directions[2][2] = {{"host to host", "host to device"},
                                            {"device to host", "device to device"}};
  return {"copy", directions[is_on_device(copy->source)][is_on_device(copy->destination)]};
}

}  // namespace

void refuse_inside_host_function() {
  if (inside_host_function) {
    refuse(CUDA_ERROR_NOT_PERMITTED,
           "a stream's host function may not wait for CUDA. Leave that to another thread.");
  }
}

void Executor::start(Operation& operation) noexcept {
  const bool is_skipped =
      context_.status() != CUDA_SUCCESS &&
      (is_device_work(operation) || std::holds_alternative<operation::HostFunction>(operation));
  if (is_skipped) return;
  try {
    const auto run_it = [&] { std::visit([this](auto& each) { run(each); }, operation); };
    const auto [kind, name] = is_profiling() ? profiled_as(operation) : Label{};
    if (kind == nullptr) return run_it();
    // Each piece of work is waited for, so that the time is its own.
    const ProfiledSpan span(kind, name);
    run_it();
    if (queue_) queue_->finish();
  } catch (...) {
    const CUresult result = report_exception(activity);
    // Earlier work may still be using memory that is about to be let go. If it failed, that was just
    // reported.
    try {
      if (std::exchange(has_unfinished_work_, false)) queue_->finish();
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
    settle(result);
  }
}

void Executor::finish() noexcept {
  if (std::exchange(has_unfinished_work_, false)) {
    try {
      queue_->finish();
      settle(CUDA_SUCCESS);
    } catch (...) {
      settle(report_exception(activity));
    }
  }
  clock_.note_idle();
}

// Takes the outcome of work that has ended, with what its kernels printed.
void Executor::settle(CUresult result) noexcept {
  try {
    if (std::exchange(may_have_printed_, false)) {
      const lower::Printed printed = lower::drain_print_buffer(host_bytes(*print_buffer_));
      if (!printed.output.empty()) context_.add_output(printed.output);
      os::write_errors(printed.errors);
      if (printed.assertion_failed) result = CUDA_ERROR_ASSERT;
    }
  } catch (...) {
    const CUresult failure = report_exception(activity);
    if (result == CUDA_SUCCESS) result = failure;
  }
  if (result != CUDA_SUCCESS) context_.set_failure(result);
}

bool Executor::may_go_on() const { return context_.status() == CUDA_SUCCESS && !is_exiting(); }

uint64_t Executor::read_word(const Allocation& memory, Address address, unsigned bytes) {
  if (memory.is_host_accessible()) {
    finish();
    return bytes == 4 ? std::atomic_ref(*reinterpret_cast<uint32_t*>(address)).load()
                      : std::atomic_ref(*reinterpret_cast<uint64_t*>(address)).load();
  }
  word_ = 0;
  run(operation::Copy{.slice = {reinterpret_cast<Address>(&word_), address, bytes},
                      .source = {std::shared_ptr<void>(), &memory}});
  finish();
  return word_;
}

void Executor::run(operation::Launch& launch) {
  clock_.leave_out(launch.compiling);
  launch.launch_queue_offset ? launch_with_descendants(launch) : launch_alone(launch);
}

// Depth first, since a grid is complete only when its children are. Chains of tail launches may be very long.
void Executor::launch_with_descendants(operation::Launch& launch) {
  const HostFunctionScope scope;  // Making a child's launch must not wait for this very stream.
  std::vector<Operation> pending = {launch};
  while (!pending.empty() && may_go_on()) {
    Operation next = std::move(pending.back());
    pending.pop_back();
    auto* const parent = std::get_if<operation::Launch>(&next);
    if (parent == nullptr || !parent->launch_queue_offset) {
      start(next);
      continue;
    }
    parent->arguments.set_address(*parent->launch_queue_offset, children_.lend(parent->function->module()));
    launch_alone(*parent);
    finish();
    if (!may_go_on()) return;
    std::ranges::move(children_.collect(*parent->function) | std::views::reverse,
                      std::back_inserter(pending));
  }
}

void Executor::launch_alone(operation::Launch& launch) {
  if (launch.print_buffer_offset)
    launch.arguments.set_address(*launch.print_buffer_offset, lend_print_buffer());
  if (launch.block_state_bytes != 0 || launch.grid_workspace_offset) {
    resumer_.run(launch, context_.device(), queue());
  } else {
    queue().launch(launch.for_device());
  }
  clock_.leave_out(queue_->last_compiling());
}

void Executor::run(const operation::Copy& copy) {
  const bool is_direct = can_reach(copy.destination.get()) && can_reach(copy.source.get());
  device::Copy slice = copy.slice;
  for (uint64_t index = 0; index < copy.slices; ++index) {
    is_direct ? queue().copy(slice) : copy_through_host(copy, slice);
    slice.destination += copy.destination_stride;
    slice.source += copy.source_stride;
  }
}

void Executor::run(const operation::Fill& fill) {
  Device& owner = fill.destination->device;
  if (can_reach(fill.destination.get())) return queue().fill(fill.fill);
  queue().finish();
  owner.run_now([&](device::Queue& other) { other.fill(fill.fill); });
}

void Executor::run(const operation::Wait& wait) { wait.mark.wait(); }

void Executor::run(const operation::Timestamp& timestamp) { *timestamp.time = clock_.read(); }

void Executor::run(const operation::HostFunction& call) {
  if (call.library_work) return (*call.library_work)(*this);
  context_.flush_output();
  const HostFunctionScope scope;
  call.function(call.data);
}

void Executor::run(const operation::Callback& call) {
  context_.flush_output();
  const HostFunctionScope scope;
  call.function(call.stream, context_.status(), call.data);
}

void Executor::run(const operation::Routine& routine) { routine.body(*this); }

device::Queue& Executor::queue() {
  if (!queue_) queue_ = context_.device().backend().make_queue();
  has_unfinished_work_ = true;
  return *queue_;
}

bool Executor::can_reach(const Allocation* allocation) const {
  return allocation == nullptr || context_.device().reaches(allocation->device) ||
         allocation->is_host_accessible();
}

// Each side is moved by the device that owns it, a piece at a time.
void Executor::copy_through_host(const operation::Copy& copy, const device::Copy& slice) {
  const auto transfer = [&](const std::shared_ptr<const Allocation>& side, const device::Copy& piece) {
    (side ? side->device : context_.device()).run_now([&](device::Queue& other) { other.copy(piece); });
  };
  constexpr uint64_t staging_bytes = 16 << 20;
  const uint64_t most_bytes = std::min(slice.row_bytes, staging_bytes);
  const uint64_t most_rows = std::min(slice.rows, staging_bytes / most_bytes);
  const auto staging = std::make_unique_for_overwrite<std::byte[]>(most_rows * most_bytes);
  const auto host = reinterpret_cast<Address>(staging.get());

  queue().finish();
  for (uint64_t row = 0; row < slice.rows; row += most_rows) {
    for (uint64_t column = 0; column < slice.row_bytes; column += most_bytes) {
      const uint64_t rows = std::min(most_rows, slice.rows - row);
      const uint64_t bytes = std::min(most_bytes, slice.row_bytes - column);
      const Address from = slice.source + row * slice.source_pitch + column;
      const Address to = slice.destination + row * slice.destination_pitch + column;
      transfer(copy.source, {host, from, bytes, rows, bytes, slice.source_pitch});
      transfer(copy.destination, {to, host, bytes, rows, slice.destination_pitch, bytes});
    }
  }
}

// The buffer follows the context's limit whenever no kernel is using it.
Address Executor::lend_print_buffer() {
  const uint64_t bytes =
      align_up<uint64_t>(std::clamp<uint64_t>(context_.limit(CU_LIMIT_PRINTF_FIFO_SIZE), 4096, 1 << 30), 8);
  if (!may_have_printed_ && (!print_buffer_ || print_buffer_->bytes != bytes)) {
    print_buffer_ =
        std::make_shared<Allocation>(Allocation::Request{context_.device(), bytes, MemoryUse::Pinned});
    lower::initialize_print_buffer(host_bytes(*print_buffer_));
  }
  may_have_printed_ = true;
  return print_buffer_->address;
}

}  // namespace anywarp::driver

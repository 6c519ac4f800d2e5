#include "driver/child_launches.h"

#include <algorithm>

#include "driver/attributes.h"
#include "driver/context.h"
#include "driver/function.h"
#include "driver/module.h"
#include "driver/result.h"
#include "driver/transfer.h"
#include "lower/library/launch_queue.h"
#include "support/bits.h"
#include "support/demangle.h"

namespace anywarp::driver {
namespace {

using lower::LaunchQueue;
using lower::QueuedRequest;

// On a GPU children start while their parent runs, so a grid may launch more than the limit on pending ones.
constexpr uint64_t least_queue_bytes = 8 << 20;

LaunchQueue& header_of(const Allocation& memory) { return *reinterpret_cast<LaunchQueue*>(memory.address); }

void describe_device(LaunchQueue& queue, const Device& device) {
  using enum lower::Status;
  static_assert(CU_DEVICE_ATTRIBUTE_MAX <= LaunchQueue::attribute_count);
  queue = {.device = device.ordinal(),
           .device_count = static_cast<int>(devices().size()),
           .runtime_version = driver_version,
           .names = {{Success, "cudaSuccess"},
                     {InvalidValue, "cudaErrorInvalidValue"},
                     {MemoryAllocation, "cudaErrorMemoryAllocation"},
                     {InvalidConfiguration, "cudaErrorInvalidConfiguration"},
                     {LaunchPendingCountExceeded, "cudaErrorLaunchPendingCountExceeded"},
                     {InvalidDevice, "cudaErrorInvalidDevice"},
                     {UnsupportedLimit, "cudaErrorUnsupportedLimit"},
                     {Unknown, "cudaErrorUnknown"}}};
  for (int attribute = 1; attribute < CU_DEVICE_ATTRIBUTE_MAX; ++attribute)
    queue.attributes[attribute] = device_attribute(device, static_cast<CUdevice_attribute>(attribute));
}

Operation launch_of(QueuedRequest& request, uint64_t request_bytes, const Function& parent) {
  Module& module = parent.module();
  const std::string_view name = module.library().program().kernel_at(request.kernel);
  if (name.empty()) {
    refuse(CUDA_ERROR_LAUNCH_FAILED,
           "kernel {} launched {:#x}, which is no kernel of its module. Link both into one.",
           demangle(parent.name()), request.kernel);
  }
  size_t bytes = request_bytes - sizeof request;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &request + 1, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   CU_LAUNCH_PARAM_END};
  const auto shape = [](const unsigned* sizes) { return Dim3{sizes[0], sizes[1], sizes[2]}; };
  return module.function(name)->make_launch({shape(request.grid), shape(request.block), request.shared_bytes},
                                            {.extra = extra});
}

void add_transfer(const QueuedRequest& request, std::vector<Operation>& operations) {
  const auto place = [](const QueuedRequest::Side& side) {
    return Place{side.address, true, side.pitch, side.slice_rows};
  };
  Place to = place(request.destination);
  if (request.kind == QueuedRequest::Kind::Copy) {
    operations.emplace_back(
        make_copy(to, place(request.source), {request.width, request.height, request.depth}));
    return;
  }
  for (; to.z < request.depth; ++to.z)
    operations.emplace_back(make_fill(to, {request.width, request.height}, request.pattern & 0xff, 1));
}

}  // namespace

Address ChildLaunches::lend(const Module& module) {
  Context& context = module.context();
  if (module_.lock().get() != &module) {
    module_ = module.weak_from_this();
    request_bytes_ = align_up<uint64_t>(
        sizeof(QueuedRequest) + module.library().program().most_parameter_bytes(), alignof(QueuedRequest));
  }
  const uint64_t pending =
      std::min<uint64_t>(context.limit(CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT), INT32_MAX);
  const uint64_t capacity = std::max(pending, least_queue_bytes / request_bytes_);
  if (const uint64_t bytes = sizeof(LaunchQueue) + capacity * request_bytes_;
      !memory_ || memory_->bytes < bytes) {
    memory_ = std::make_shared<Allocation>(Allocation::Request{context.device(), bytes, MemoryUse::Pinned});
    describe_device(header_of(*memory_), context.device());
  }
  LaunchQueue& queue = header_of(*memory_);
  queue.capacity = capacity;
  queue.request_bytes = request_bytes_;
  queue.taken = queue.queued = 0;
  for (unsigned limit = 0; limit < LaunchQueue::limit_count; ++limit)
    queue.limits[limit] = context.limit(static_cast<CUlimit>(limit));
  return memory_->address;
}

std::vector<Operation> ChildLaunches::collect(const Function& parent) const {
  const LaunchQueue& queue = header_of(*memory_);
  // The kernel was told too, but few look.
  if (queue.taken > queue.capacity) {
    refuse(CUDA_ERROR_LAUNCH_FAILED,
           "kernel {} launched {} kernels, and there is room for {}. Raise "
           "cudaLimitDevRuntimePendingLaunchCount.",
           demangle(parent.name()), queue.taken, queue.capacity);
  }
  std::vector<QueuedRequest*> requests;
  for (uint64_t index = 0; index < queue.taken; ++index) {
    auto* const request =
        reinterpret_cast<QueuedRequest*>(memory_->address + sizeof queue + index * request_bytes_);
    if (request->place != 0) requests.push_back(request);
  }
  std::ranges::sort(requests, {},
                    [](const QueuedRequest* request) { return std::pair(request->is_tail, request->place); });
  std::vector<Operation> operations;
  for (QueuedRequest* request : requests) {
    request->kind == QueuedRequest::Kind::Kernel
        ? operations.push_back(launch_of(*request, request_bytes_, parent))
        : add_transfer(*request, operations);
  }
  return operations;
}

}  // namespace anywarp::driver

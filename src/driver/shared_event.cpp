#include "driver/shared_event.h"

#include "driver/executor.h"
#include "driver/result.h"
#include "support/spin.h"

namespace anywarp::driver {
namespace {

constexpr std::string_view note = "event";

os::Descriptor collect_file(os::Ticket ticket) {
  os::Parcel parcel = os::collect(ticket);
  if (parcel.note != note)
    refuse(CUDA_ERROR_INVALID_HANDLE, "the handle is not an event's. Pass what cuIpcGetEventHandle gave.");
  return std::move(parcel.file);
}

}  // namespace

SharedEvent::SharedEvent() : SharedEvent(os::create_memory_file(sizeof(Counts))) {}

SharedEvent::SharedEvent(os::Ticket ticket) : SharedEvent(collect_file(ticket)) {}

SharedEvent::SharedEvent(os::Descriptor file) : file_(std::move(file)), page_(sizeof(Counts)) {
  os::map_file(file_, 0, page_.data(), page_.size());
}

os::Ticket SharedEvent::offer() {
  std::call_once(
      offered_, [&] { offer_.emplace([this] { return os::Parcel{file_.duplicate(), std::string(note)}; }); });
  return offer_.value().ticket();
}

operation::Routine SharedEvent::record() {
  return {[self = shared_from_this(), record = ++counts().recorded](Executor&) {
    std::atomic<uint64_t>& reached = self->counts().reached;
    for (uint64_t seen = reached; seen < record && !reached.compare_exchange_weak(seen, record);) {
    }
  }};
}

operation::Routine SharedEvent::wait() const {
  return {[self = shared_from_this(), record = counts().recorded.load()](Executor& executor) {
    poll_until([&] { return !executor.may_go_on() || self->has_reached(record); });
  }};
}

void SharedEvent::synchronize() const {
  refuse_inside_host_function();
  poll_until([this, record = counts().recorded.load()] { return has_reached(record); });
}

}  // namespace anywarp::driver

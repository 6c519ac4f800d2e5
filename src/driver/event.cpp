#include "driver/event.h"

#include "driver/context.h"
#include "driver/result.h"
#include "driver/shared_event.h"
#include "driver/stream.h"

namespace anywarp::driver {

Event::Event(std::shared_ptr<Context> context, unsigned flags)
    : context_(std::move(context)), is_timed_((flags & CU_EVENT_DISABLE_TIMING) == 0) {
  constexpr unsigned known = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS;
  if ((flags & ~known) != 0 || (is_timed_ && (flags & CU_EVENT_INTERPROCESS) != 0)) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "{:#x} is not a set of CU_EVENT flags. An interprocess event must also disable timing.", flags);
  }
  if ((flags & CU_EVENT_INTERPROCESS) != 0 && os::has_memory_files) shared_ = std::make_shared<SharedEvent>();
}

Event::Event(std::shared_ptr<Context> context, os::Ticket ticket)
    : context_(std::move(context)), is_timed_(false), shared_(std::make_shared<SharedEvent>(ticket)) {}

os::Ticket Event::offer() const {
  if (!shared_)
    refuse(CUDA_ERROR_INVALID_HANDLE, "the event cannot be shared. Create it with CU_EVENT_INTERPROCESS.");
  return shared_->offer();
}

void Event::record(Stream& stream, bool is_external) {
  if (&stream.context() != context_.get()) {
    refuse(CUDA_ERROR_INVALID_HANDLE,
           "the event and the stream belong to different contexts. Create the event in the stream's.");
  }
  if (is_external) {
    if (capture::take(stream, work::RecordEvent{shared_from_this()})) return;
    refuse(CUDA_ERROR_ILLEGAL_STATE,
           "only a stream that is being captured can record an external event. Clear the flag.");
  }
  Record record = {.was_recorded = true, .captured = capture::point(stream)};
  if (!record.captured) {
    if (is_timed_) {
      record.timestamp.time = std::make_shared<StreamClock::Reading>();
      stream.submit(record.timestamp);
    }
    if (shared_) stream.submit(shared_->record());
    record.mark = stream.record();
  }
  const std::scoped_lock guard(mutex_);
  std::swap(latest_, record);
}

void Event::hold_up(Stream& stream, bool is_external) {
  if (is_external) {
    if (capture::take(stream, work::WaitForEvent{shared_from_this()})) return;
    refuse(CUDA_ERROR_ILLEGAL_STATE,
           "only a stream that is being captured can wait for an external event. Clear the flag.");
  }
  const Record record = latest();
  if (record.captured) return capture::join(stream, *record.captured);
  if (!record.was_recorded && !shared_) return;
  capture::forbid(stream, "wait for an event from outside the capture, unless as an external one",
                  CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  shared_ ? stream.submit(shared_->wait()) : stream.follow(record.mark);
}

void Event::hold_up_outside_capture(Stream& stream) const {
  const Record record = real();
  shared_ ? stream.submit(shared_->wait()) : stream.follow(record.mark);
}

void Event::synchronize() const {
  real().mark.wait();
  if (shared_) shared_->synchronize();
  context_->flush_output();
  context_->check();
}

bool Event::query() const {
  const bool reached = real().mark.is_reached() && (!shared_ || shared_->is_reached());
  if (reached) context_->flush_output();
  context_->check();
  return reached;
}

std::optional<float> Event::milliseconds_since(const Event& start) const {
  const Record first = start.real();
  const Record last = real();
  if (!first.timestamp.time || !last.timestamp.time) {
    refuse(CUDA_ERROR_INVALID_HANDLE,
           "an event has no time. Create both with timing enabled, and record both.");
  }
  if (!first.mark.is_reached() || !last.mark.is_reached()) return std::nullopt;
  return std::chrono::duration<float, std::milli>(*last.timestamp.time - *first.timestamp.time).count();
}

Event::Record Event::real() const {
  Record record = latest();
  if (record.captured) capture::refuse_captured_event(*record.captured);
  return record;
}

Event::Record Event::latest() const {
  const std::scoped_lock guard(mutex_);
  return latest_;
}

}  // namespace anywarp::driver

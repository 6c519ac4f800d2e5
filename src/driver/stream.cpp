#include "driver/stream.h"

#include <limits>

#include "driver/context.h"
#include "driver/graph/capture.h"
#include "driver/result.h"
#include "support/bits.h"
#include "support/spin.h"

namespace anywarp::driver {
namespace {

// How far a program may run ahead of the device, which bounds the memory that a stream takes.
constexpr uint64_t most_queued = 4096;
// Every so many operations are marked, for a program that is too far ahead to wait on.
constexpr uint64_t mark_interval = most_queued / 4;

}  // namespace

bool Mark::is_reached() const { return !stream || stream->has_reached(position); }

void Mark::wait() const {
  if (stream) stream->wait(position);
}

Stream::Stream(std::shared_ptr<Context> context, unsigned flags, int priority)
    : context_(std::move(context)),
      flags_(flags),
      id_(unique_id()),
      priority_(priority),
      executor_(*context_) {}

Stream::Attributes Stream::attributes() {
  const Guard guard(mutex_);
  return attributes_;
}

void Stream::set_attributes(const Attributes& changes) {
  const Guard guard(mutex_);
  for (const auto& [id, value] : changes) attributes_[id] = value;
}

void Stream::submit(Operation&& operation) {
  if (capture::take(*this, operation)) return;
  context_->streams().order(*this);
  const uint64_t position = enqueue(std::move(operation));
  if (position > completed_ + most_queued) wait(align_up(position - most_queued / 2, mark_interval));
}

void Stream::submit_and_wait(Operation&& operation) {
  refuse_inside_host_function();
  capture::forbid(*this, "take a call that waits");
  context_->streams().order(*this);
  Guard guard(mutex_);
  const uint64_t position = append(std::move(operation));
  pending_.back().is_marked = true;
  if (state_ == State::Idle) drain(guard, position);
  guard.unlock();
  wait(position);
  context_->flush_output();
  context_->check();
}

void Stream::follow(Mark mark) {
  if (!mark.is_reached() && mark.stream.get() != this) submit(operation::Wait{std::move(mark)});
}

Mark Stream::record() {
  context_->streams().order(*this);
  return mark();
}

Mark Stream::position() {
  context_->streams().order(*this);
  return {shared_from_this(), submitted_};
}

void Stream::synchronize() {
  capture::forbid(*this, "be waited for");
  for (const Mark& other : context_->streams().implied_by(*this)) other.wait();
  mark().wait();
  context_->flush_output();
  context_->check();
}

bool Stream::query() {
  capture::forbid(*this, "be queried");
  const bool idle = is_idle() && context_->streams().implied_by(*this).empty();
  if (idle) context_->flush_output();
  context_->check();
  return idle;
}

uint64_t Stream::enqueue(Operation&& operation) {
  const Guard guard(mutex_);
  const uint64_t position = append(std::move(operation));
  if (state_ == State::Idle) offer_to_pool();
  return position;
}

Mark Stream::mark() {
  if (is_idle()) return {};
  const Guard guard(mutex_);
  // With nothing pending, the last operation ends a batch, and that is as good as a mark.
  if (!pending_.empty()) pending_.back().is_marked = true;
  return {shared_from_this(), submitted_};
}

uint64_t Stream::append(Operation&& operation) {
  pending_.emplace_back(std::move(operation), (submitted_ + 1) % mark_interval == 0);
  return ++submitted_;
}

void Stream::offer_to_pool() {
  offer(*this);
  state_ = State::Offered;
  offered_self_ = weak_from_this().lock();
}

void Stream::wait(uint64_t position) {
  const auto reached = [&] { return has_reached(position); };
  if (reached()) return;
  refuse_inside_host_function();
  Guard guard(mutex_);
  if (!reached() && state_ == State::Offered && withdraw(*this)) {
    offered_self_.reset();
    return drain(guard, position);
  }
  guard.unlock();
  if (spin_until(reached)) return;
  guard.lock();
  ++sleepers_;
  progress_.wait(guard, reached);
  --sleepers_;
}

void Stream::run() noexcept {
  std::shared_ptr<Stream> self;  // Outlives the guard, since it may be the last owner.
  Guard guard(mutex_);
  self.swap(offered_self_);
  drain(guard, std::numeric_limits<uint64_t>::max());
}

// A waiter goes no further than its own position: what comes after may wait for that very thread.
void Stream::drain(Guard& guard, uint64_t position) noexcept {
  state_ = State::Draining;
  set_urgency(-priority_);
  while (!is_idle() && !has_reached(position)) {
    if (batch_.empty()) batch_.swap(pending_);
    guard.unlock();
    run_batch(position);
    guard.lock();
  }
  set_urgency(0);
  state_ = State::Idle;
  if (!is_idle()) offer_to_pool();
}

// The device is waited for only where somebody may be looking, so it can join the rest into one submission.
void Stream::run_batch(uint64_t position) noexcept {
  while (batch_started_ < batch_.size() && !has_reached(position)) {
    Entry& entry = batch_[batch_started_++];
    executor_.start(entry.operation);
    if (entry.is_marked || batch_started_ == batch_.size() ||
        !is_device_work(batch_[batch_started_].operation)) {
      complete();
    }
  }
  if (batch_completed_ < batch_.size()) return;
  batch_.clear();
  batch_started_ = batch_completed_ = 0;
}

void Stream::complete() noexcept {
  executor_.finish();
  const size_t count = batch_started_ - batch_completed_;
  // Let go first, so that memory freed after a wait is really free.
  for (; batch_completed_ < batch_started_; ++batch_completed_) batch_[batch_completed_].operation = {};
  completed_ += count;
  if (sleepers_ == 0) return;
  const Guard guard(mutex_);
  progress_.notify_all();
}

}  // namespace anywarp::driver

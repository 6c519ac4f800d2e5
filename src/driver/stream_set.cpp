#include "driver/stream_set.h"

#include <algorithm>
#include <utility>

#include "driver/context.h"
#include "driver/graph/capture.h"
#include "driver/result.h"
#include "driver/stream.h"
#include "support/os/process.h"

namespace anywarp::driver {
namespace {

// What this thread's null stream stands for; null for the legacy stream.
thread_local constinit CUstream null_stream = nullptr;
thread_local constinit uint64_t thread_id = 0;

void retire_streams(uint64_t thread) {
  if (is_forked() || os::are_other_threads_ended()) return;
  try {
    for (const auto& context : Context::all()) context->streams().retire_per_thread(thread);
  } catch (...) {
    report_exception("ending a thread");
  }
}

uint64_t this_thread() {
  if (thread_id == 0) os::at_thread_exit([thread = thread_id = unique_id()] { retire_streams(thread); });
  return thread_id;
}

// Makes `waiter` wait for all the work in `other`, unless its wait for position `awaited` already does.
void follow(Stream& waiter, Stream& other, uint64_t& awaited) {
  if (other.is_idle() || other.submitted() == awaited) return;
  Mark mark = other.mark();
  awaited = mark.position;
  waiter.enqueue(operation::Wait{std::move(mark)});
}

}  // namespace

std::shared_ptr<Stream> StreamSet::legacy() {
  const std::scoped_lock guard(mutex_);
  if (!legacy_) legacy_ = add(CU_STREAM_DEFAULT);
  return legacy_;
}

bool StreamSet::is_legacy(const Stream& stream) {
  const std::scoped_lock guard(mutex_);
  return &stream == legacy_.get();
}

std::shared_ptr<Stream> StreamSet::per_thread() {
  const std::scoped_lock guard(mutex_);
  const auto found = per_thread_.find(this_thread());
  if (found != per_thread_.end()) return found->second;
  return per_thread_.emplace(this_thread(), add(CU_STREAM_DEFAULT)).first->second;
}

std::shared_ptr<Stream> StreamSet::create(unsigned flags, int priority) {
  const std::scoped_lock guard(mutex_);
  return add(flags, priority);
}

void StreamSet::retire(Stream& stream) {
  if (!stream.revoke()) return;
  capture::abandon(stream);
  const std::scoped_lock guard(mutex_);
  retired_.push_back(&stream);
  forget_finished();
}

void StreamSet::retire_per_thread(uint64_t thread) {
  std::unique_lock guard(mutex_);
  const auto entry = per_thread_.extract(thread);
  guard.unlock();
  if (entry) retire(*entry.mapped());
}

void StreamSet::close() {
  capture::abandon_all(context_);
  const std::scoped_lock guard(mutex_);
  is_closed_ = true;
  for (const auto& [key, member] : members_) member.stream->revoke();
  legacy_.reset();
  per_thread_.clear();
  retired_.clear();
  holds_.clear();
  members_.clear();
}

void StreamSet::order(Stream& stream) {
  if (!stream.is_blocking()) return;
  const std::scoped_lock guard(mutex_);
  if (&stream == legacy_.get()) {
    for (auto& [other, member] : members_) {
      if (other != &stream && other->is_blocking()) follow(stream, *member.stream, member.awaited_by_legacy);
    }
  } else if (legacy_ && !legacy_->is_idle()) {
    const auto found = members_.find(&stream);
    if (found != members_.end()) follow(stream, *legacy_, found->second.awaited_in_legacy);
  }
}

std::vector<Mark> StreamSet::implied_by(const Stream& stream) {
  std::vector<Mark> marks;
  if (!stream.is_blocking()) return marks;
  const std::scoped_lock guard(mutex_);
  if (&stream != legacy_.get()) return marks;
  for (const auto& [other, member] : members_) {
    if (other != &stream && other->is_blocking() && !other->is_idle()) marks.push_back(member.stream->mark());
  }
  return marks;
}

void StreamSet::gather_in(Stream& waiter) {
  const std::scoped_lock guard(mutex_);
  for (const auto& [other, member] : members_) {
    if (other != &waiter && !other->is_idle()) waiter.enqueue(operation::Wait{member.stream->mark()});
  }
}

void StreamSet::hold_all(const Mark& mark) {
  const std::scoped_lock guard(mutex_);
  std::erase_if(holds_, std::mem_fn(&Mark::is_reached));
  if (mark.is_reached()) return;
  holds_.push_back(mark);
  for (const auto& [stream, member] : members_) {
    if (member.stream != mark.stream) member.stream->enqueue(operation::Wait{mark});
  }
}

void StreamSet::wait_for_all() {
  // Nearly always at most one stream is busy, and that case allocates nothing.
  Mark first;
  std::vector<Mark> others;
  {
    const std::scoped_lock guard(mutex_);
    forget_finished();
    for (const auto& [stream, member] : members_) {
      if (!stream->is_idle()) (first.stream ? others.emplace_back() : first) = member.stream->mark();
    }
  }
  first.wait();
  for (const Mark& mark : others) mark.wait();
}

bool StreamSet::all_idle() {
  const std::scoped_lock guard(mutex_);
  return std::ranges::all_of(members_, [](const auto& entry) { return entry.first->is_idle(); });
}

std::shared_ptr<Stream> StreamSet::add(unsigned flags, int priority) {
  if (is_closed_) refuse(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context has been destroyed. Use another.");
  std::shared_ptr<Stream> stream = Stream::create(context_.shared_from_this(), flags, priority);
  members_.emplace(stream.get(), Member{stream});
  std::erase_if(holds_, std::mem_fn(&Mark::is_reached));
  for (const Mark& mark : holds_) stream->enqueue(operation::Wait{mark});
  return stream;
}

void StreamSet::forget_finished() {
  if (is_exiting()) return;
  std::erase_if(retired_, [&](const Stream* stream) {
    const auto found = members_.find(stream);
    if (found == members_.end()) return true;
    if (!stream->is_idle()) return false;
    members_.erase(found);
    return true;
  });
}

std::shared_ptr<Stream> usable_stream(CUstream handle) {
  if (handle == nullptr) handle = null_stream;
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return Context::usable()->streams().legacy();
  if (handle == CU_STREAM_PER_THREAD) return Context::usable()->streams().per_thread();
  std::shared_ptr<Stream> stream = Stream::from(handle);
  stream->context().check();
  return stream;
}

PerThreadDefaultStream::PerThreadDefaultStream() : outer_(std::exchange(null_stream, CU_STREAM_PER_THREAD)) {}

PerThreadDefaultStream::~PerThreadDefaultStream() { null_stream = outer_; }

}  // namespace anywarp::driver

#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <vector>

#include "driver/executor.h"
#include "driver/handles.h"
#include "driver/operation.h"
#include "support/thread_pool.h"

namespace anywarp::driver {

class Context;

// A queue of operations, which one thread at a time drains into the device. That thread is the pool's, unless
// another comes to wait for the stream before the pool has started: then the waiter does the work, and no
// thread has to be woken. Thread-safe.
class Stream final : public Handled<Stream, CUstream, HandleKind::Stream>, private Task {
 public:
  Stream(std::shared_ptr<Context> context, unsigned flags, int priority);

  Context& context() const { return *context_; }
  unsigned flags() const { return flags_; }
  bool is_blocking() const { return (flags_ & CU_STREAM_NON_BLOCKING) == 0; }
  uint64_t id() const { return id_; }
  int priority() const { return priority_; }

  // Hints, which we only report back.
  using Attributes = std::map<CUstreamAttrID, CUstreamAttrValue>;
  Attributes attributes();
  void set_attributes(const Attributes& changes);

  // Queues an operation behind all that the legacy stream's rule puts before it. Waits only if the program
  // is far ahead of the device. While the stream is being captured, adds it to the graph instead.
  void submit(Operation&& operation);
  // Queues it, and then does as `synchronize`.
  void submit_and_wait(Operation&& operation);
  // Makes later work wait for the mark.
  void follow(Mark mark);
  // The point that an event recorded now would stand for.
  Mark record();
  // The same at no cost to the stream, but only to be looked at: a wait for it may take later work too.
  Mark position();

  // These throw the context's sticky error.
  void synchronize();
  bool query();

  // What follows takes no notice of other streams.
  uint64_t enqueue(Operation&& operation);
  uint64_t submitted() const { return submitted_; }
  bool has_reached(uint64_t position) const { return completed_ >= position; }
  bool is_idle() const { return has_reached(submitted_); }
  // The end of the work so far, which will be reached without waiting for any later work.
  Mark mark();

 private:
  friend struct Mark;
  enum class State { Idle, Offered, Draining };
  using Guard = std::unique_lock<std::mutex>;

  struct Entry {
    Operation operation;
    bool is_marked = false;
  };

  uint64_t append(Operation&& operation);
  void offer_to_pool();
  void wait(uint64_t position);
  void run() noexcept override;
  void drain(Guard& guard, uint64_t position) noexcept;
  void run_batch(uint64_t position) noexcept;
  void complete() noexcept;

  const std::shared_ptr<Context> context_;
  const unsigned flags_;
  const uint64_t id_;
  const int priority_;

  std::mutex mutex_;
  Attributes attributes_;
  State state_ = State::Idle;
  std::shared_ptr<Stream> offered_self_;  // Keeps the stream alive for the pool.
  std::vector<Entry> pending_;
  std::atomic<uint64_t> submitted_ = 0;
  std::atomic<uint64_t> completed_ = 0;
  std::atomic<unsigned> sleepers_ = 0;
  std::condition_variable progress_;

  // The draining thread's. `batch_` trades places with `pending_`, so both keep their capacity.
  Executor executor_;
  std::vector<Entry> batch_;
  size_t batch_started_ = 0;
  size_t batch_completed_ = 0;
};

}  // namespace anywarp::driver

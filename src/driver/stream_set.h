#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "driver/operation.h"

namespace anywarp::driver {

class Context;

// A context's streams, and the rule of its legacy default stream: work there waits for all earlier work in
// blocking streams, and work in a blocking stream waits for all earlier work there. Thread-safe.
class StreamSet {
 public:
  explicit StreamSet(Context& context) : context_(context) {}

  std::shared_ptr<Stream> legacy();
  bool is_legacy(const Stream& stream);
  // The calling thread's default stream, which is a blocking one. It is retired when the thread ends.
  std::shared_ptr<Stream> per_thread();
  std::shared_ptr<Stream> create(unsigned flags, int priority = 0);
  // Makes the handle stale. Work that is queued still runs, and still counts.
  void retire(Stream& stream);
  void retire_per_thread(uint64_t thread);
  // Retires every stream, and makes no more.
  void close();

  // Queues in `stream` the waits that the rule asks for.
  void order(Stream& stream);
  // The unfinished work of other streams that a wait for `stream` covers.
  std::vector<Mark> implied_by(const Stream& stream);

  // Makes a stream wait for the work so far of all the others.
  void gather_in(Stream& waiter);
  // Makes all later work wait for the mark, in streams that are yet to be made too.
  void hold_all(const Mark& mark);

  void wait_for_all();
  bool all_idle();

 private:
  struct Member {
    std::shared_ptr<Stream> stream;
    // The positions that queued waits already cover, in either direction.
    uint64_t awaited_by_legacy = 0;
    uint64_t awaited_in_legacy = 0;
  };

  std::shared_ptr<Stream> add(unsigned flags, int priority = 0);
  void forget_finished();

  Context& context_;
  std::mutex mutex_;
  bool is_closed_ = false;
  std::shared_ptr<Stream> legacy_;
  std::map<const Stream*, Member> members_;  // The legacy stream is one of them.
  std::map<uint64_t, std::shared_ptr<Stream>> per_thread_;
  std::vector<const Stream*> retired_;
  std::vector<Mark> holds_;
};

// The stream that a handle names. The default streams' handles name those of the current context.
// Throws that context's sticky error.
std::shared_ptr<Stream> usable_stream(CUstream handle);

// While one lives, this thread's null stream is its per-thread stream, as in the _ptds and _ptsz functions.
class PerThreadDefaultStream {
 public:
  PerThreadDefaultStream();
  PerThreadDefaultStream(const PerThreadDefaultStream&) = delete;
  PerThreadDefaultStream& operator=(const PerThreadDefaultStream&) = delete;
  ~PerThreadDefaultStream();

 private:
  CUstream outer_;
};

}  // namespace anywarp::driver

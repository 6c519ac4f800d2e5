#pragma once

#include <cstdint>
#include <functional>

// Work that one of our libraries does on the host, in a stream's order. It can be captured in a graph. A
// fault or an exception in it becomes the context's sticky error, as a kernel's does.

namespace anywarp::driver {

class Stream;

// What such work may ask for while it runs.
class Host {
 public:
  // Queues a copy of `rows` runs of `bytes`. Either side may be the device's memory.
  virtual void copy(void* to, uint64_t to_pitch, const void* from, uint64_t from_pitch, uint64_t bytes,
                    uint64_t rows) = 0;
  // Waits for the copies.
  virtual void finish() = 0;

  virtual unsigned threads() const = 0;
  // Calls body(begin, end) on ranges that cover [0, count), on the driver's pool.
  virtual void share(uint64_t count, const std::function<void(uint64_t, uint64_t)>& body) = 0;

 protected:
  ~Host() = default;
};

using HostWork = std::function<void(Host&)>;

// `function` is a literal: the name of the entry point that the program called.
void submit_host_work(Stream& stream, const char* function, HostWork work);

}  // namespace anywarp::driver

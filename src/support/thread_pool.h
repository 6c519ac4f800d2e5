#pragma once

#include <cstdint>
#include <functional>

namespace anywarp {

// The process's one pool of threads, shared by streams and by the devices that compute on the host.

// How many threads compute at once: the processors that this process may run on.
unsigned thread_count();

// Work that its owner would rather do itself, if it turns out to have nothing else to do.
class Task {
 public:
  // May block for as long as it likes, without holding up any other.
  virtual void run() noexcept = 0;

 protected:
  ~Task() = default;
};

// Starts `task` on another thread some microseconds from now. It must live until it is run or withdrawn.
void offer(Task& task);

// Takes back an offered task. Returns false if it is not on offer, as when a thread has started it.
bool withdraw(Task& task);

// Idle threads help the loops of the most urgent callers first, and leave other loops for them. This sets the
// calling thread's urgency, which starts at 0.
void set_urgency(unsigned level);

// Calls body(begin, end) on ranges that cover [0, count), on the calling thread and on idle ones, and
// returns when all are done.
// After an exception no further range starts, and the first is rethrown.
void parallel_for(uint64_t count, const std::function<void(uint64_t begin, uint64_t end)>& body);

// The same for one item at a time. Items start in rising order, so one may wait for an earlier one.
void parallel_for_in_order(uint64_t count, const std::function<void(uint64_t index)>& body);

}  // namespace anywarp

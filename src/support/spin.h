#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

namespace anywarp {

// Tells the processor that this thread is polling.
inline void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Polls `done` for about as long as it would take to sleep and be woken. Returns whether it came true.
template <typename Predicate>
bool spin_until(const Predicate& done) {
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(30);
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    relax_processor();
  }
  return true;
}

// Waits for something that cannot wake us, looking less often as time passes.
template <typename Predicate>
void poll_until(const Predicate& done) {
  using std::chrono::microseconds;
  if (spin_until(done)) return;
  for (microseconds pause(20); !done(); pause = std::min(pause + pause / 4, microseconds(1000)))
    std::this_thread::sleep_for(pause);
}

// A lock for sections of a few instructions, where a mutex that sleeps would cost more than the section.
class SpinLock {
 public:
  void lock() {
    constexpr unsigned polls_before_yielding = 256;  // By then the holder has been preempted.
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (unsigned polls = 0; held_.load(std::memory_order_relaxed); ++polls) {
        polls < polls_before_yielding ? relax_processor() : std::this_thread::yield();
      }
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

}  // namespace anywarp

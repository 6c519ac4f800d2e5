#pragma once

#include <chrono>

namespace anywarp {

// A stretch of time. Both ends are zero until there is something to time.
struct Interval {
  using Clock = std::chrono::steady_clock;

  Clock::time_point start, end;

  void begin() {
    if (start == Clock::time_point()) start = Clock::now();
  }
  void finish() { end = Clock::now(); }
};

}  // namespace anywarp

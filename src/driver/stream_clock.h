#pragma once

#include <algorithm>

#include "driver/handles.h"
#include "support/interval.h"

namespace anywarp::driver {

// What events read. NVIDIA's driver compiles a kernel when it is loaded, and we do at its first launch, which
// a program may be timing: hashcat gives up on a device whose first launch takes 2 s. So between two events
// of one stream, the time for which the stream had nothing to do but wait for our compiler is left out.
class StreamClock {
 public:
  using Clock = Interval::Clock;

  struct Reading {
    Clock::time_point time;
    uint64_t clock = 0;
    Clock::duration left_out{};

    Clock::duration operator-(const Reading& earlier) const {
      return time - earlier.time - (clock == earlier.clock ? left_out - earlier.left_out : Clock::duration());
    }
  };

  Reading read() const { return {Clock::now(), id_, left_out_}; }
  void note_idle() { idle_since_ = Clock::now(); }

  // Leaves out as much of it as followed the stream's earlier work, and nothing a second time.
  void leave_out(const Interval& compiling) {
    if (compiling.end <= idle_since_) return;
    left_out_ += compiling.end - std::max(compiling.start, idle_since_);
    idle_since_ = compiling.end;
  }

 private:
  const uint64_t id_ = unique_id();
  Clock::time_point idle_since_;
  Clock::duration left_out_{};
};

}  // namespace anywarp::driver

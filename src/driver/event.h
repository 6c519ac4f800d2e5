#pragma once

#include <mutex>

#include "driver/graph/capture.h"
#include "driver/handles.h"
#include "driver/operation.h"

namespace anywarp::driver {

class Context;
class SharedEvent;

// Stands for the work that a stream held when the event was last recorded. Thread-safe.
class Event : public Handled<Event, CUevent, HandleKind::Event> {
 public:
  Event(std::shared_ptr<Context> context, unsigned flags);
  // One that another process offers.
  Event(std::shared_ptr<Context> context, os::Ticket ticket);

  Context& context() const { return *context_; }
  // In a capture, these shape the graph's edges. An external one adds a node, which acts at each launch.
  void record(Stream& stream, bool is_external = false);
  void hold_up(Stream& stream, bool is_external);

  // Throws unless it was created for that.
  os::Ticket offer() const;

  // This and the rest throw if the event was last recorded in a capture.
  void hold_up_outside_capture(Stream& stream) const;

  // These throw the context's sticky error.
  void synchronize() const;
  bool query() const;

  // Nothing while either event's work is unfinished.
  std::optional<float> milliseconds_since(const Event& start) const;

 private:
  struct Record {
    Mark mark;
    operation::Timestamp timestamp;  // Empty if the event is not timed, or was never recorded.
    bool was_recorded = false;
    std::optional<capture::Point> captured;
  };

  Record latest() const;
  Record real() const;

  const std::shared_ptr<Context> context_;
  const bool is_timed_;
  std::shared_ptr<SharedEvent> shared_;  // Set for an interprocess event.
  mutable std::mutex mutex_;
  Record latest_;
};

}  // namespace anywarp::driver

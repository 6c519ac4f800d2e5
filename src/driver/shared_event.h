#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "driver/operation.h"
#include "support/os/reservation.h"
#include "support/os/sharing.h"

namespace anywarp::driver {

// The state of an interprocess event: how often it has been recorded, and which record has been reached, in a
// page that every process maps. Thread-safe.
class SharedEvent : public std::enable_shared_from_this<SharedEvent> {
 public:
  SharedEvent();
  explicit SharedEvent(os::Ticket ticket);

  os::Ticket offer();

  // The first is a new record, and the second waits for the latest one.
  operation::Routine record();
  operation::Routine wait() const;

  bool is_reached() const { return has_reached(counts().recorded); }
  void synchronize() const;

 private:
  struct Counts {
    std::atomic<uint64_t> recorded;
    std::atomic<uint64_t> reached;
  };

  explicit SharedEvent(os::Descriptor file);
  Counts& counts() const { return *reinterpret_cast<Counts*>(page_.data()); }
  bool has_reached(uint64_t record) const { return counts().reached >= record; }

  os::Descriptor file_;
  os::Reservation page_;
  std::once_flag offered_;
  std::optional<os::Offer> offer_;
};

}  // namespace anywarp::driver

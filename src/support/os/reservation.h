#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "support/os/memory.h"

namespace anywarp::os {

// Owns a range of addresses, and whatever memory is put behind them. `guard_bytes` on each side stay empty.
class Reservation {
 public:
  Reservation() = default;
  // The guard is a multiple of the alignment.
  explicit Reservation(size_t bytes, size_t alignment = 1, size_t guard_bytes = 0)
      : start_(static_cast<std::byte*>(reserve_address_space(bytes + 2 * guard_bytes, alignment))),
        bytes_(bytes),
        guard_bytes_(guard_bytes) {}
  Reservation(Reservation&& other) noexcept { *this = std::move(other); }
  Reservation& operator=(Reservation&& other) noexcept {
    std::swap(start_, other.start_);
    std::swap(bytes_, other.bytes_);
    std::swap(guard_bytes_, other.guard_bytes_);
    return *this;
  }
  ~Reservation() {
    if (start_ != nullptr) release_address_space(start_, bytes_ + 2 * guard_bytes_);
  }

  std::byte* data() const { return start_ + guard_bytes_; }
  uint64_t address() const { return reinterpret_cast<uint64_t>(data()); }
  size_t size() const { return bytes_; }
  void commit() const { commit_pages(data(), bytes_); }

 private:
  std::byte* start_ = nullptr;
  size_t bytes_ = 0;
  size_t guard_bytes_ = 0;
};

}  // namespace anywarp::os

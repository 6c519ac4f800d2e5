#pragma once

#include <memory>
#include <set>

#include "driver/device.h"

namespace anywarp::driver {

enum class MemoryUse : uint8_t { Device, Pinned, Managed };

// Addresses with memory behind them, which is given back when the last copy of this goes.
struct Block {
  Address address = 0;
  uint64_t bytes = 0;
  std::shared_ptr<const void> owner;
};

// Counts bytes against a device's memory for as long as the result lives. Throws if they do not fit.
std::shared_ptr<const void> claim_bytes(Device& device, uint64_t bytes);

// Throws if the size is zero or does not fit.
Block obtain_block(Device& device, uint64_t bytes, MemoryUse use, uint64_t alignment = 1);

// Host memory that kernels may use, on every device that can reach it, for as long as this lives.
class Loan {
 public:
  Loan(Address address, uint64_t bytes);
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { end(); }

  bool reaches_every_device() const;

 private:
  void end() noexcept;

  Address address_;
  std::set<device::Device*> borrowers_;
};

// An owner that gives something back to a device, unless the process is exiting.
std::shared_ptr<const void> on_release(std::function<void()> release);

}  // namespace anywarp::driver

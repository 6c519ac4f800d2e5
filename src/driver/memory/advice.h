#pragma once

#include <map>
#include <mutex>

#include "driver/device.h"

namespace anywarp::driver {

// Throws unless it names a device or the host.
void check_location(CUmemLocation location);

// What a program has said about the pages of managed memory. That memory never moves, so this is only
// reported back. Thread-safe.
class Advice {
 public:
  void advise(Address address, uint64_t bytes, CUmem_advise advice, CUmemLocation location);
  void note_prefetch(Address address, uint64_t bytes, CUmemLocation location);
  void read(Address address, uint64_t bytes, CUmem_range_attribute attribute, std::span<int> values) const;

 private:
  // The subjects below these are the devices, and CU_DEVICE_CPU, that have been said to access a page.
  enum Subject : int { ReadMostly = -2, PreferredLocation = -3, LastPrefetch = -4 };
  using Key = std::pair<int, Address>;

  void set(int subject, Address address, uint64_t bytes, CUmemLocation value);
  CUmemLocation at(int subject, Address address) const;
  CUmemLocation common(int subject, Address address, uint64_t bytes) const;

  mutable std::mutex mutex_;
  std::map<Key, CUmemLocation> changes_;  // A value holds up to the next address. No location means "no".
};

}  // namespace anywarp::driver

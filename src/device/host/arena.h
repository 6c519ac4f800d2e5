#pragma once

#include <map>
#include <memory>

#include "device/device.h"
#include "support/os/reservation.h"

struct VmaVirtualBlock_T;

namespace anywarp::device {

// Host memory for kernels, apart from the program's heap. No bookkeeping lies in or next to it, so a kernel
// that runs a little past an allocation, as many do unnoticed on a GPU, damages nothing but other device
// data, and one that runs further faults.
class Arena {
 public:
  Address allocate(uint64_t bytes);
  // Returns the size that was asked for, or 0 if the address is not from here.
  uint64_t free(Address address);
  bool is_shared(Address address) const { return bool(entries_.at(address).region->file); }
  // Moves the allocation's region into a file, in place. Nothing may be writing to the region.
  Export share(Address address);

 private:
  struct DestroyRanges {
    void operator()(VmaVirtualBlock_T* ranges) const;
  };

  // One large allocation, or many small ones.
  struct Region {
    os::Reservation pages;
    std::unique_ptr<VmaVirtualBlock_T, DestroyRanges> ranges;
    os::Descriptor file;
  };

  struct Entry {
    Region* region;
    void* range;
    uint64_t bytes;
  };

  Region& add_region(uint64_t bytes);

  std::map<Address, Region> regions_;
  std::map<Address, Entry> entries_;
  std::vector<Region*> common_;  // Those for small allocations.
};

}  // namespace anywarp::device

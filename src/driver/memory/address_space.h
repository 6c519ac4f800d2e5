#pragma once

// cuMemMap and its kin: addresses and memory, made apart and joined by the program. Thread-safe.

#include "driver/handles.h"
#include "driver/memory/interprocess.h"

namespace anywarp::driver {

inline constexpr uint64_t mapping_granularity = 2 << 20;

// Its handle lasts while the program holds a reference or a mapping.
class PhysicalMemory : public Handled<PhysicalMemory, void*, HandleKind::PhysicalMemory> {
 public:
  PhysicalMemory(uint64_t size, const CUmemAllocationProp& wanted);
  explicit PhysicalMemory(ImportedPages imported);

  void retain() { ++references_; }
  // Throws if the program holds no reference.
  void release();
  void add_mapping() { ++mappings_; }
  void drop_mapping();

  Device& device;
  const uint64_t bytes;
  const CUmemAllocationProp properties;
  const std::shared_ptr<const device::Pages> pages;

 private:
  std::atomic<int64_t> references_ = 1;
  std::atomic<int64_t> mappings_ = 0;
};

// The device that such memory is made on. Throws if there can be none.
Device& device_for(const CUmemAllocationProp& properties);

Address reserve_addresses(uint64_t bytes, uint64_t alignment);
void free_addresses(Address address, uint64_t bytes);
void map_memory(Address address, uint64_t bytes, const std::shared_ptr<PhysicalMemory>& memory);
// These two take a run of whole mappings.
void unmap_memory(Address address, uint64_t bytes);
void set_access(Address address, uint64_t bytes, std::span<const CUmemAccessDesc> accesses);
// These two take any address in a mapping.
CUmemAccess_flags access_at(Address address, CUmemLocation location);
std::shared_ptr<PhysicalMemory> memory_at(Address address);

}  // namespace anywarp::driver

#pragma once

#include <map>
#include <set>

#include "driver/handles.h"
#include "driver/memory.h"
#include "driver/operation.h"

namespace anywarp::driver {

// A number of bytes, and the most that it has been.
struct Gauge {
  uint64_t current = 0;
  uint64_t high = 0;

  void add(uint64_t bytes) { high = std::max(high, current += bytes); }
  // Throws unless the value is zero.
  void reset_high(uint64_t value);
};

// Throws unless memory can be made so. `device` is null for the host's.
struct MemoryPlace {
  static MemoryPlace of(CUmemAllocationType type, CUmemLocation location, unsigned handle_types = 0);

  Device* device;
  MemoryUse use;
};

// Memory that is allocated and freed in the order of streams. A freed block is kept for a later allocation of
// about its size, until the program next waits. Thread-safe.
class Pool : public Handled<Pool, CUmemoryPool, HandleKind::Pool> {
 public:
  enum class Kind : uint8_t { Created, Default, Imported };

  Pool(const CUmemPoolProps& its_properties, Kind its_kind);

  static std::shared_ptr<Pool> default_for(CUmemLocation location, CUmemAllocationType type);
  static std::shared_ptr<Pool> current_for(CUmemLocation location, CUmemAllocationType type);
  void make_current(CUmemLocation location, CUmemAllocationType type);
  void destroy();

  // In a capture, it adds a node.
  Address allocate(uint64_t bytes, Stream& stream);
  void take_back(const Allocation& allocation, Mark last_use);
  // Frees spare blocks that no work uses, while the pool has more than so many bytes.
  void trim_to(uint64_t bytes);

  // Trims each pool to its threshold.
  static void trim_all();
  // As `obtain_block`, but before it gives up it waits for every pool's spare blocks, and frees them.
  static Block obtain_or_reclaim(Device& device, uint64_t bytes, MemoryUse use, uint64_t alignment = 1);

  void read_attribute(CUmemPool_attribute attribute, void* value);
  void set_attribute(CUmemPool_attribute attribute, const void* value);
  CUmemAccess_flags access(CUmemLocation location);
  void set_access(const CUmemAccessDesc& access);

  const CUmemPoolProps properties;
  const MemoryPlace place;
  const Kind kind;

 private:
  struct Spare {
    Block block;
    Mark last_use;
  };

  std::optional<Spare> take_spare(uint64_t bytes, Stream& stream);
  bool reclaim();
  int& reuse_setting(CUmemPool_attribute attribute);

  std::mutex mutex_;
  std::multimap<uint64_t, Spare> spares_;
  Gauge used_;
  Gauge reserved_;
  uint64_t threshold_ = 0;
  std::array<int, 3> reuse_ = {1, 1, 1};  // In the order of CUmemPool_attribute.
  std::set<CUdevice> peers_;
};

}  // namespace anywarp::driver

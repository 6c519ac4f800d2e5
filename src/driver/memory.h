#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>

#include "device/memcheck/ledger.h"
#include "driver/memory/advice.h"
#include "driver/memory/block.h"

namespace anywarp::driver {

class Pool;

// What made an allocation, and so what frees it.
enum class Origin : uint8_t {
  Program,     // cuMemAlloc and its like, and arrays.
  Driver,      // A variable or a heap, which goes with its module or context.
  Pool,        // cuMemAllocAsync.
  PoolImport,  // cuMemPoolImportPointer.
  Graph,       // An allocation node.
  Registered,  // cuMemHostRegister.
  Mapping,     // cuMemMap.
  Opened,      // cuIpcOpenMemHandle.
};

// Memory as the program knows it. Queued copies and fills hold it, so its block outlasts them.
class Allocation {
 public:
  struct Request {
    Device& device;
    uint64_t bytes;
    MemoryUse use;
    const Context* context = nullptr;  // Null for memory that outlasts contexts.
    unsigned flags = 0;
    Origin origin = Origin::Program;
    uint64_t alignment = 1;
  };

  // Obtains a block of its own.
  explicit Allocation(const Request& request);
  Allocation(const Request& request, Block given, std::shared_ptr<Pool> lender = nullptr);

  bool is_usable_by(const Device& user) const { return use != MemoryUse::Device || user.reaches(device); }
  bool is_host_accessible() const {
    return use != MemoryUse::Device || device.properties().shares_host_memory;
  }

  Device& device;
  const Block block;
  const Address address;
  const uint64_t bytes;
  const MemoryUse use;
  const Origin origin;
  CUctx_st* const context;
  const unsigned flags;
  const uint64_t id;
  const std::shared_ptr<Pool> pool;
  const device::LedgerEntry ledger_entry{address, bytes};

  std::atomic<bool> sync_memops = false;  // Whether even copies and fills within a device make the host wait.
  // False for a mapping until access is granted, and for registered memory that a device cannot use.
  std::atomic<bool> is_reachable = true;
  Advice advice;
  std::optional<Loan> loan;  // Of registered memory.
  std::once_flag offered;
  std::optional<os::Offer> offer;  // To other processes.
};

// Enters an allocation in the process's one map of addresses. Returns false if it overlaps another there.
bool enlist(const std::shared_ptr<Allocation>& allocation);
// Returns false if it was not there.
bool unlist(const Allocation& allocation);

// Allocates and enlists. If memory is short, it waits for the pools to give theirs back.
std::shared_ptr<Allocation> allocate(const Allocation::Request& request);

// Writes `initial` to the start of new memory, and zeros to the rest of its first `bytes`.
void initialize(const Allocation& memory, uint64_t bytes, std::span<const std::byte> initial);

// The allocation in which `address` lies, or null.
std::shared_ptr<Allocation> find_allocation(Address address);
// How many bytes from its start on can be used as one range. Mappings may run on into their neighbours.
uint64_t usable_bytes(const Allocation& allocation);

// Nothing says which pointers a kernel holds, so this waits for every context that can reach the memory.
void wait_for_users(const Allocation& allocation);
void free_all_of(const Context& context);

}  // namespace anywarp::driver

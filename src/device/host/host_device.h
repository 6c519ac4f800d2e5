#pragma once

#include <atomic>
#include <mutex>

#include "device/host/arena.h"

namespace anywarp::device {

// What a HostDevice's `compile` returns.
class HostExecutable : public Executable {
 public:
  // Runs the whole grid before it returns. Throws Error if the kernel fails.
  virtual void run(const Launch& launch) const = 0;
};

// A device whose memory is the host's. Its queues do each piece of work at once, on the calling thread and
// the pool. A subclass gives `compile`.
class HostDevice : public Device {
 public:
  // Fills in the properties that follow from the host: UUID, memory, multiprocessors and shared memory.
  HostDevice(std::string id, std::string name);

  const Properties& properties() const override { return properties_; }
  Address allocate(uint64_t bytes, MemoryKind kind) override;
  void free(Address address) override;
  bool borrow(Address, uint64_t) override { return true; }
  void give_back(Address) override {}
  std::unique_ptr<Pages> create_pages(uint64_t bytes) override;
  void map(Address address, uint64_t bytes, const Pages& pages) override;
  void unmap(Address address, uint64_t bytes) override;
  Export share(Address address) override;
  std::unique_ptr<Pages> import_pages(Export shared) override;
  std::unique_ptr<Queue> make_queue() override;

 private:
  void check_room(uint64_t bytes) const;

  Properties properties_;
  std::mutex mutex_;
  Arena device_memory_;
  Arena pinned_memory_;  // Apart, since the host may be writing to it while a neighbour is shared.
  std::atomic<uint64_t> allocated_bytes_ = 0;
};

}  // namespace anywarp::device

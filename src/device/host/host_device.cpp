#include "device/host/host_device.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "device/host/host_queue.h"
#include "support/error.h"
#include "support/os/memory.h"
#include "support/thread_pool.h"

namespace anywarp::device {
namespace {

class FilePages final : public Pages {
 public:
  // They count against `total` for as long as they live.
  FilePages(Export shared, std::atomic<uint64_t>* total) : shared_(std::move(shared)), total_(total) {
    if (total_ != nullptr) *total_ += shared_.layout.bytes;
  }
  ~FilePages() override {
    if (total_ != nullptr) *total_ -= shared_.layout.bytes;
  }

  Export share() const override { return {shared_.file.duplicate(), shared_.layout}; }
  uint64_t lead_bytes() const override { return shared_.layout.offset % os::page_size(); }
  void map(Address address, uint64_t bytes) const {
    os::map_file(shared_.file, shared_.layout.offset - lead_bytes(), reinterpret_cast<void*>(address), bytes);
  }

 private:
  Export shared_;
  std::atomic<uint64_t>* total_;
};

}  // namespace

HostDevice::HostDevice(std::string id, std::string name) {
  const std::string identity = id + name;
  properties_ = {
      .id = std::move(id),
      .name = std::move(name),
      .uuid = std::bit_cast<std::array<uint8_t, 16>>(XXH3_128bits(identity.data(), identity.size())),
      .memory_bytes = os::physical_memory_bytes(),
      .multiprocessors = thread_count(),
      .shares_host_memory = true,
      .borrows_host_memory = true,
      .maps_pages = os::has_memory_files,
      .exports_memory = os::has_memory_files,
  };
}

// The system promises more than it has, and ends the process that takes it at its word.
void HostDevice::check_room(uint64_t bytes) const {
  const uint64_t available =
      properties_.memory_bytes - std::min(allocated_bytes_.load(), properties_.memory_bytes);
  if (bytes > available) {
    fail(ErrorKind::OutOfMemory, "cannot allocate {} bytes: device {} has {} left of {}.", bytes,
         properties_.id, available, properties_.memory_bytes);
  }
}

Address HostDevice::allocate(uint64_t bytes, MemoryKind kind) {
  const std::scoped_lock lock(mutex_);
  bytes = std::max<uint64_t>(bytes, 1);
  check_room(bytes);
  const Address address = (kind == MemoryKind::Device ? device_memory_ : pinned_memory_).allocate(bytes);
  allocated_bytes_ += bytes;
  return address;
}

void HostDevice::free(Address address) {
  const std::scoped_lock lock(mutex_);
  const uint64_t bytes = device_memory_.free(address) + pinned_memory_.free(address);
  ANYWARP_ASSERT(bytes != 0);
  allocated_bytes_ -= bytes;
}

std::unique_ptr<Pages> HostDevice::create_pages(uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  check_room(bytes);
  return std::make_unique<FilePages>(Export{os::create_memory_file(bytes), {bytes, 0, bytes}},
                                     &allocated_bytes_);
}

void HostDevice::map(Address address, uint64_t bytes, const Pages& pages) {
  static_cast<const FilePages&>(pages).map(address, bytes);
}

void HostDevice::unmap(Address address, uint64_t bytes) {
  os::decommit_pages(reinterpret_cast<void*>(address), bytes);
}

Export HostDevice::share(Address address) {
  std::unique_lock lock(mutex_);
  if (device_memory_.is_shared(address)) return device_memory_.share(address);
  lock.unlock();
  const std::unique_lock stillness(HostQueue::activity());
  lock.lock();
  return device_memory_.share(address);
}

std::unique_ptr<Pages> HostDevice::import_pages(Export shared) {
  return std::make_unique<FilePages>(std::move(shared), nullptr);
}

std::unique_ptr<Queue> HostDevice::make_queue() { return std::make_unique<HostQueue>(); }

}  // namespace anywarp::device

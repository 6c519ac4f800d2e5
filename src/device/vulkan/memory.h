#pragma once

#include <atomic>

#include "device/vulkan/page_table.h"
#include "device/vulkan/pages.h"
#include "support/os/reservation.h"
#include "target/spirv/interface.h"

namespace anywarp::vulkan {

// Where a byte lies: in a buffer, at a host address, or both.
struct Location {
  VkBuffer buffer = VK_NULL_HANDLE;
  uint64_t offset = 0;
  std::byte* host = nullptr;
  uint64_t room = UINT64_MAX;  // How many bytes from there on lie in the same way.
};

// A device's memory and its CUDA pointers. Thread-safe.
//
// Vulkan picks device addresses, so the window adapts to them: the first allocation fixes the distance such
// that it lands in the middle, and any that the same distance does not bring inside goes to the page table.
class Memory {
 public:
  Memory(const Context& context, const Settings& switches);

  device::Address allocate(uint64_t bytes, device::MemoryKind kind);
  bool borrow(device::Address pointer, uint64_t bytes);
  void map(device::Address pointer, uint64_t bytes, const Pages& pages);
  // Undoes any of those three.
  void free(device::Address pointer);
  device::Export share(device::Address pointer) const;

  // Whatever is not ours is the host's.
  Location locate(device::Address pointer) const;
  // The end of an allocation counts too.
  bool is_allocated(device::Address pointer) const;

  bool in_window(uint64_t pointer) const { return pointer - window_start() < spirv::window_bytes; }
  uint64_t window_start() const { return window_.address(); }
  uint64_t window_distance() const { return window_distance_; }
  uint64_t page_table_address() const { return page_table_.address(); }
  // From now on the page table holds the window's allocations too, for launches that test every address.
  void page_the_window();

 private:
  // Addresses that stand for part of one buffer.
  struct Span {
    const Buffer* buffer;
    uint64_t offset;
    uint64_t bytes;

    uint64_t address() const { return buffer->address + offset; }
  };
  using Spans = std::map<device::Address, Span>;

  struct Range {
    uint64_t bytes = 0;
    os::Reservation reservation;   // The host's addresses, where they are not the window's or a driver's.
    std::unique_ptr<Pages> pages;  // Null if they are the caller's.
  };

  device::Address allocate_pinned(uint64_t bytes);
  void enter(device::Address pointer, const Pages& pages, Range&& range);
  void leave(Spans::iterator span);
  bool is_paged(device::Address pointer) const { return window_is_paged_ || !in_window(pointer); }

  const Context& context_;
  bool pages_everything_;
  os::Reservation window_;
  std::atomic<uint64_t> window_distance_ = 0;
  mutable std::mutex mutex_;
  bool has_distance_ = false;
  bool window_is_paged_ = false;
  PageTable page_table_;
  std::map<device::Address, Range> ranges_;
  Spans spans_;
};

}  // namespace anywarp::vulkan

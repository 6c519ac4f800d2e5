#include "device/vulkan/memory.h"

#include <utility>

#include "support/bits.h"
#include "support/error.h"

namespace anywarp::vulkan {

using device::Address;
using spirv::page_bytes;

namespace {

os::Reservation reserve_window() {
  // A software driver's device addresses are host addresses. The gap that this leaves keeps them on one side
  // of the window, and so close enough together to fit in it.
  const os::Reservation gap(spirv::window_bytes / 4);
  return os::Reservation(spirv::window_bytes, 1, spirv::window_guard_bytes);
}

uint64_t size_of(const Pages& pages) {
  uint64_t bytes = 0;
  for (const Pages::Piece& piece : pages.pieces()) bytes += piece.bytes;
  return bytes;
}

}  // namespace

Memory::Memory(const Context& context, const Settings& switches)
    : context_(context),
      pages_everything_(switches.has_debug("vulkan-paged")),
      window_(reserve_window()),
      page_table_(context) {}

Address Memory::allocate(uint64_t bytes, device::MemoryKind kind) {
  if (kind == device::MemoryKind::Pinned) return allocate_pinned(bytes);
  Range range{.pages = std::make_unique<Pages>(context_, bytes)};
  const Pages& pages = *range.pages;
  range.bytes = size_of(pages);
  const uint64_t address = pages.pieces().front().buffer.address + pages.pieces().front().offset;

  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_distance_, true))
    window_distance_ = address - (window_start() + spirv::window_bytes / 2);
  Address pointer = address - window_distance_;
  if (pages_everything_ || pages.pieces().size() > 1 || !in_window(pointer) ||
      !in_window(pointer + range.bytes)) {
    range.reservation = os::Reservation(range.bytes);
    pointer = range.reservation.address();
  }
  enter(pointer, pages, std::move(range));
  return pointer;
}

// The driver's mappings of several buffers would not lie side by side, so the largest sizes are the host's
// own.
Address Memory::allocate_pinned(uint64_t bytes) {
  Range range;
  if (bytes <= Pages::largest_piece(context_)) {
    range.pages = std::make_unique<Pages>(context_, bytes, Placement::Host);
  } else if (bytes <= os::physical_memory_bytes()) {
    range.reservation = os::Reservation(bytes);
    range.reservation.commit();
    range.pages = std::make_unique<Pages>(context_, range.reservation.data(), bytes);
  }
  if (!range.pages || range.pages->pieces().empty()) {
    fail(ErrorKind::OutOfMemory,
         "{} cannot pin {} bytes in one piece. Allocate less at a time, or use --device cpu.",
         context_.adapter().description.name, bytes);
  }
  const Pages& pages = *range.pages;
  range.bytes = size_of(pages);
  const auto pointer =
      reinterpret_cast<Address>(pages.pieces().front().buffer.mapped + pages.pieces().front().offset);
  const std::scoped_lock lock(mutex_);
  enter(pointer, pages, std::move(range));
  return pointer;
}

bool Memory::borrow(Address pointer, uint64_t bytes) {
  Range range{.bytes = bytes,
              .pages = std::make_unique<Pages>(context_, reinterpret_cast<std::byte*>(pointer), bytes)};
  const Pages& pages = *range.pages;
  if (pages.pieces().empty()) return false;
  const std::scoped_lock lock(mutex_);
  enter(pointer, pages, std::move(range));
  return true;
}

void Memory::map(Address pointer, uint64_t bytes, const Pages& pages) {
  const std::scoped_lock lock(mutex_);
  enter(pointer, pages, {.bytes = std::min(bytes, size_of(pages))});
}

void Memory::enter(Address pointer, const Pages& pages, Range&& range) {
  const Address end = pointer + range.bytes;
  if (is_paged(pointer)) page_table_.make_room(pointer, range.bytes);
  ranges_.emplace(pointer, std::move(range));
  for (const Pages::Piece& piece : pages.pieces()) {
    const Span span{&piece.buffer, piece.offset, std::min(piece.bytes, end - pointer)};
    if (span.bytes == 0) break;
    spans_.emplace(pointer, span);
    if (is_paged(pointer)) page_table_.set(pointer, span.bytes, span.address());
    pointer += span.bytes;
  }
}

// A page that it shares with a neighbour passes to that one, with no moment between at which it has no entry.
void Memory::leave(Spans::iterator span) {
  Address first = span->first;
  Address end = first + span->second.bytes;
  const auto after = spans_.erase(span);
  if (!is_paged(first)) return;
  if (after != spans_.end() && after->first / page_bytes == (end - 1) / page_bytes) {
    page_table_.set(after->first, 1, after->second.address());
    end = after->first - after->first % page_bytes;
  }
  if (after != spans_.begin()) {
    const auto& [start, before] = *std::prev(after);
    if (const Address last = start + before.bytes - 1; last / page_bytes == first / page_bytes) {
      page_table_.set(last, 1, before.address() + before.bytes - 1);
      first = align_up(last + 1, page_bytes);
    }
  }
  if (first < end) page_table_.set(first, end - first, 0);
}

void Memory::free(Address pointer) {
  decltype(ranges_)::node_type range;  // Goes back to the driver after the lock is released.
  const std::scoped_lock lock(mutex_);
  range = ranges_.extract(pointer);
  ANYWARP_ASSERT(!range.empty());
  for (auto span = spans_.find(pointer);
       span != spans_.end() && span->first - pointer < range.mapped().bytes;)
    leave(span++);
}

device::Export Memory::share(Address pointer) const {
  const std::scoped_lock lock(mutex_);
  return ranges_.at(pointer).pages->share();
}

Location Memory::locate(Address pointer) const {
  const std::scoped_lock lock(mutex_);
  const auto after = spans_.upper_bound(pointer);
  if (after != spans_.begin()) {
    const auto& [start, span] = *std::prev(after);
    if (pointer - start < span.bytes) {
      const uint64_t offset = span.offset + (pointer - start);
      std::byte* const mapped = span.buffer->mapped;
      return {span.buffer->handle.get(), offset, mapped != nullptr ? mapped + offset : nullptr,
              span.bytes - (pointer - start)};
    }
  }
  return {.host = reinterpret_cast<std::byte*>(pointer),
          .room = after != spans_.end() ? after->first - pointer : UINT64_MAX};
}

bool Memory::is_allocated(Address pointer) const {
  const std::scoped_lock lock(mutex_);
  const auto after = spans_.upper_bound(pointer);
  return after != spans_.begin() && pointer - std::prev(after)->first <= std::prev(after)->second.bytes;
}

void Memory::page_the_window() {
  const std::scoped_lock lock(mutex_);
  if (window_is_paged_) return;
  for (const auto& [pointer, span] : spans_) {
    if (!in_window(pointer)) continue;
    page_table_.make_room(pointer, span.bytes);
    page_table_.set(pointer, span.bytes, span.address());
  }
  window_is_paged_ = true;
}

}  // namespace anywarp::vulkan

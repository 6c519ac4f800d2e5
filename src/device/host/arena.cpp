#include "device/host/arena.h"

#include <vk_mem_alloc.h>

#include <algorithm>
#include <ranges>

#include "support/bits.h"
#include "support/error.h"

namespace anywarp::device {
namespace {

constexpr uint64_t alignment = 256;
constexpr uint64_t common_region_bytes = uint64_t{32} << 20;
constexpr uint64_t largest_small_bytes = common_region_bytes / 8;
constexpr uint64_t guard_bytes = 2 * os::huge_page_size;

// Arrays that all start at the same place in a page would contend for the same cache sets, element for
// element.
constexpr uint64_t stagger = 4096 + alignment;

}  // namespace

void Arena::DestroyRanges::operator()(VmaVirtualBlock ranges) const {
  vmaClearVirtualBlock(ranges);
  vmaDestroyVirtualBlock(ranges);
}

Arena::Region& Arena::add_region(uint64_t bytes) {
  os::Reservation pages(align_up<uint64_t>(bytes, os::page_size()), os::huge_page_size, guard_bytes);
  pages.commit();
  os::advise_huge_pages(pages.data(), pages.size());
  const Address start = pages.address();
  return regions_[start] = {std::move(pages)};
}

Address Arena::allocate(uint64_t bytes) {
  const auto enter = [&](Region& region, uint64_t offset, void* range) {
    return entries_.emplace(region.pages.address() + offset, Entry{&region, range, bytes}).first->first;
  };
  if (bytes > largest_small_bytes) {
    const uint64_t offset = regions_.size() % 16 * stagger;
    return enter(add_region(offset + bytes + stagger), offset, nullptr);
  }
  const VmaVirtualAllocationCreateInfo wanted{
      .size = align_up(bytes, alignment) + (bytes < 4096 ? 0 : stagger), .alignment = alignment};
  while (true) {
    for (Region* region : std::views::reverse(common_)) {
      VmaVirtualAllocation range = nullptr;
      uint64_t offset = 0;
      if (vmaVirtualAllocate(region->ranges.get(), &wanted, &range, &offset) == VK_SUCCESS)
        return enter(*region, offset, range);
    }
    Region& region = add_region(common_region_bytes);
    const VmaVirtualBlockCreateInfo info{.size = common_region_bytes};
    VmaVirtualBlock ranges = nullptr;
    if (vmaCreateVirtualBlock(&info, &ranges) != VK_SUCCESS) throw std::bad_alloc();
    region.ranges.reset(ranges);
    common_.push_back(&region);
  }
}

uint64_t Arena::free(Address address) {
  const auto found = entries_.extract(address);
  if (!found) return 0;
  const auto [region, range, bytes] = found.mapped();
  if (range != nullptr) {
    const auto is_empty = [](const Region* each) { return vmaIsVirtualBlockEmpty(each->ranges.get()) != 0; };
    vmaVirtualFree(region->ranges.get(), static_cast<VmaVirtualAllocation>(range));
    // One empty region is kept, for a program that allocates and frees in a loop.
    if (!is_empty(region) || std::ranges::count_if(common_, is_empty) == 1) return bytes;
    std::erase(common_, region);
  }
  regions_.erase(region->pages.address());
  return bytes;
}

Export Arena::share(Address address) {
  const auto [region, range, bytes] = entries_.at(address);
  const os::Reservation& pages = region->pages;
  if (!region->file) {
    os::Descriptor file = os::create_memory_file(pages.size(), pages.data());
    os::map_file(file, 0, pages.data(), pages.size());
    region->file = std::move(file);
  }
  return {region->file.duplicate(), {pages.size(), address - pages.address(), bytes}};
}

}  // namespace anywarp::device

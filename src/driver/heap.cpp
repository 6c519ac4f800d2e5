#include "driver/heap.h"

#include "driver/context.h"
#include "driver/memory.h"
#include "lower/library/heap_header.h"

namespace anywarp::driver {

Address Heap::address(const Context& context) {
  const std::scoped_lock guard(mutex_);
  if (address_ != 0) return address_;
  const auto header = lower::HeapHeader::of_size(context.limit(CU_LIMIT_MALLOC_HEAP_SIZE));
  const auto memory = allocate({.device = context.device(),
                                .bytes = header.total_bytes(),
                                .use = MemoryUse::Device,
                                .context = &context,
                                .origin = Origin::Driver});
  initialize(*memory, header.first_granule, std::as_bytes(std::span(&header, 1)));
  address_ = memory->address;
  return address_;
}

bool Heap::exists() const {
  const std::scoped_lock guard(mutex_);
  return address_ != 0;
}

}  // namespace anywarp::driver

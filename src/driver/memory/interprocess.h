#pragma once

// Memory that processes share. The importer must have the exporter's device open.

#include "driver/memory.h"

namespace anywarp::driver {

os::Parcel pack_memory(const Device& device, device::Export shared);

struct ImportedPages {
  Device& device;
  std::unique_ptr<device::Pages> pages;
  uint64_t bytes;
};
ImportedPages unpack_memory(os::Parcel parcel);

// A pool's handle says only which device the pool is on.
os::Parcel pack_device(const Device& device);
Device& unpack_device(const os::Parcel& parcel);

// Whether cuIpcGetMemHandle takes it.
bool can_offer(const Allocation& allocation);
// The same ticket each time, which holds until the allocation is freed.
os::Ticket offer_memory(Allocation& allocation);
// Maps and enlists what another process offers. `context` may be null.
std::shared_ptr<Allocation> collect_memory(os::Ticket ticket, const Context* context,
                                           std::shared_ptr<Pool> pool = nullptr);

// The same, counting the times that a context opens one ticket.
Address open_memory(os::Ticket ticket, const Context& context);
void close_memory(Address address);

}  // namespace anywarp::driver

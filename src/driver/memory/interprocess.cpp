#include "driver/memory/interprocess.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "driver/context.h"
#include "driver/result.h"
#include "support/os/reservation.h"

namespace anywarp::driver {
namespace {

struct Note {
  std::array<uint8_t, 16> device;
  device::Export::Layout layout;
};

os::Parcel pack(os::Descriptor file, const Note& note) {
  return {std::move(file), std::string(reinterpret_cast<const char*>(&note), sizeof note)};
}

Note note_of(const os::Parcel& parcel) {
  Note note{};
  if (parcel.note.size() != sizeof note)
    refuse(CUDA_ERROR_INVALID_HANDLE,
           "the handle is not one for memory. Pass what the matching call exported.");
  std::memcpy(&note, parcel.note.data(), sizeof note);
  return note;
}

struct Opening {
  std::weak_ptr<Allocation> allocation;
  unsigned count = 0;
};

struct Openings {
  std::mutex mutex;
  std::map<std::pair<uint64_t, os::Ticket>, Opening> by_context;
};

Openings& openings() {
  static auto* const instance = new Openings;
  return *instance;
}

}  // namespace

os::Parcel pack_memory(const Device& device, device::Export shared) {
  return pack(std::move(shared.file), {device.uuid(), shared.layout});
}

os::Parcel pack_device(const Device& device) { return pack(os::create_memory_file(0), {device.uuid()}); }

Device& unpack_device(const os::Parcel& parcel) {
  const auto found = std::ranges::find(devices(), note_of(parcel).device, &Device::uuid);
  if (found != devices().end() && (*found)->properties().exports_memory) return **found;
  refuse(CUDA_ERROR_INVALID_DEVICE,
         "the memory is on a device that this process lacks. Give both the same --device.");
}

ImportedPages unpack_memory(os::Parcel parcel) {
  Device& device = unpack_device(parcel);
  const device::Export::Layout layout = note_of(parcel).layout;
  if (layout.bytes == 0) refuse(CUDA_ERROR_INVALID_VALUE, "the handle is a pool's. Import it as one.");
  return {device, device.backend().import_pages({std::move(parcel.file), layout}), layout.bytes};
}

bool can_offer(const Allocation& allocation) {
  return allocation.origin == Origin::Program && allocation.use == MemoryUse::Device &&
         allocation.device.properties().exports_memory;
}

os::Ticket offer_memory(Allocation& allocation) {
  std::call_once(allocation.offered, [&] {
    const auto pack_now = [&device = allocation.device, address = allocation.address,
                           bytes = allocation.bytes] {
      device::Export shared = device.backend().share(address);
      shared.layout.bytes = bytes;
      return pack_memory(device, std::move(shared));
    };
    pack_now();  // The first time is the one that may wait or fail.
    allocation.offer.emplace(pack_now);
  });
  return allocation.offer.value().ticket();
}

std::shared_ptr<Allocation> collect_memory(os::Ticket ticket, const Context* context,
                                           std::shared_ptr<Pool> pool) {
  auto [device, pages, bytes] = unpack_memory(os::collect(ticket));
  if (context != nullptr && !context->device().reaches(device)) {
    refuse(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "the memory is on device {}. Open it in a context there.",
           device.ordinal());
  }
  const uint64_t lead = pages->lead_bytes();
  const auto place = std::make_shared<os::Reservation>(lead + bytes);
  device::Device& backend = device.backend();
  backend.map(place->address(), place->size(), *pages);
  Block block = {place->address() + lead, bytes,
                 on_release([&backend, place, kept = std::shared_ptr(std::move(pages))] {
                   backend.unmap(place->address(), place->size());
                 })};
  const Origin origin = pool ? Origin::PoolImport : Origin::Opened;
  auto allocation =
      std::make_shared<Allocation>(Allocation::Request{device, bytes, MemoryUse::Device, context, 0, origin},
                                   std::move(block), std::move(pool));
  enlist(allocation);
  return allocation;
}

Address open_memory(os::Ticket ticket, const Context& context) {
  auto& [mutex, by_context] = openings();
  const std::scoped_lock guard(mutex);
  std::erase_if(by_context, [](const auto& entry) {
    return entry.second.count == 0 || entry.second.allocation.expired();
  });
  Opening& opening = by_context[{context.id(), ticket}];
  std::shared_ptr<Allocation> allocation = opening.allocation.lock();
  if (!allocation) opening.allocation = allocation = collect_memory(ticket, &context);
  ++opening.count;
  return allocation->address;
}

void close_memory(Address address) {
  const std::shared_ptr<Allocation> allocation = find_allocation(address);
  if (!allocation || allocation->address != address || allocation->origin != Origin::Opened)
    refuse(CUDA_ERROR_INVALID_VALUE, "{:#x} is not open. Pass what cuIpcOpenMemHandle returned.", address);
  wait_for_users(*allocation);
  const std::scoped_lock guard(openings().mutex);
  for (auto& [key, opening] : openings().by_context) {
    if (opening.allocation.lock() != allocation || opening.count == 0) continue;
    if (--opening.count == 0) unlist(*allocation);
  }
}

}  // namespace anywarp::driver

#include "driver/memory/address_space.h"

#include <algorithm>
#include <bit>
#include <map>

#include "driver/memory/pool.h"
#include "driver/result.h"
#include "support/os/reservation.h"

namespace anywarp::driver {
namespace {

// The device maps it only while somebody has access, so that any use before faults.
struct Mapping {
  std::shared_ptr<PhysicalMemory> memory;
  std::shared_ptr<Allocation> allocation;
  std::map<CUdevice, CUmemAccess_flags> access;

  void make_reachable(bool is_reachable) const {
    if (allocation->is_reachable == is_reachable) return;
    device::Device& backend = memory->device.backend();
    is_reachable ? backend.map(allocation->address, allocation->bytes, *memory->pages)
                 : backend.unmap(allocation->address, allocation->bytes);
    allocation->is_reachable = is_reachable;
  }
};

struct AddressSpace {
  std::mutex mutex;
  std::map<Address, os::Reservation> reservations;
  std::map<Address, Mapping> mappings;

  bool has_mapping_in(Address address, uint64_t bytes) const {
    const auto above = mappings.lower_bound(address + bytes);
    return above != mappings.begin() &&
           std::prev(above)->first + std::prev(above)->second.allocation->bytes > address;
  }

  Mapping& mapping_at(Address address) {
    if (!has_mapping_in(address, 1)) decline(CUDA_ERROR_INVALID_VALUE, "{:#x} is not in a mapping", address);
    return std::prev(mappings.upper_bound(address))->second;
  }

  std::vector<Mapping*> run_at(Address address, uint64_t bytes) {
    std::vector<Mapping*> run;
    Address end = address;
    for (auto next = mappings.find(end);
         end - address < bytes && next != mappings.end() && next->first == end; ++next) {
      run.push_back(&next->second);
      end += next->second.allocation->bytes;
    }
    if (bytes == 0 || end - address != bytes) {
      refuse(CUDA_ERROR_INVALID_VALUE,
             "{} bytes at {:#x} are not a run of whole mappings. Pass the sizes that were mapped.", bytes,
             address);
    }
    return run;
  }
};

AddressSpace& address_space() {
  static auto* const instance = new AddressSpace;
  return *instance;
}

void require_multiple(uint64_t number, uint64_t unit, const char* what) {
  if (number == 0 || number % unit != 0)
    refuse(CUDA_ERROR_INVALID_VALUE, "the {} is {:#x}. Pass a multiple of {:#x}.", what, number, unit);
}

std::shared_ptr<const device::Pages> create_pages(Device& device, uint64_t bytes) {
  require_multiple(bytes, mapping_granularity, "size");
  const auto claim = claim_bytes(device, bytes);
  return {device.backend().create_pages(bytes).release(),
          [claim](const device::Pages* pages) { delete pages; }};
}

// Compression is a wish, and the program asks whether it was granted.
CUmemAllocationProp as_granted(CUmemAllocationProp properties) {
  properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_NONE;
  return properties;
}

}  // namespace

Device& device_for(const CUmemAllocationProp& properties) {
  const auto [device, use] =
      MemoryPlace::of(properties.type, properties.location, properties.requestedHandleTypes);
  if (use != MemoryUse::Device || !device->properties().maps_pages)
    decline(CUDA_ERROR_NOT_SUPPORTED, "only a device that reports virtual memory management can map memory");
  return *device;
}

PhysicalMemory::PhysicalMemory(uint64_t size, const CUmemAllocationProp& wanted)
    : device(device_for(wanted)),
      bytes(size),
      properties(as_granted(wanted)),
      pages(create_pages(device, size)) {}

PhysicalMemory::PhysicalMemory(ImportedPages imported)
    : device(imported.device),
      bytes(imported.bytes),
      properties{CU_MEM_ALLOCATION_TYPE_PINNED,
                 CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                 {CU_MEM_LOCATION_TYPE_DEVICE, device.ordinal()}},
      pages(std::move(imported.pages)) {}

void PhysicalMemory::release() {
  if (references_ == 0)
    refuse(CUDA_ERROR_INVALID_VALUE, "the handle has been released already. Release it once.");
  if (--references_ == 0 && mappings_ == 0) revoke();
}

void PhysicalMemory::drop_mapping() {
  if (--mappings_ == 0 && references_ == 0) revoke();
}

Address reserve_addresses(uint64_t bytes, uint64_t alignment) {
  require_multiple(bytes, os::page_size(), "size");
  if (alignment != 0 && !std::has_single_bit(alignment))
    refuse(CUDA_ERROR_INVALID_VALUE, "the alignment is {}. Pass a power of two, or zero.", alignment);
  os::Reservation reservation(bytes, std::max(alignment, mapping_granularity));
  const Address address = reservation.address();
  const std::scoped_lock guard(address_space().mutex);
  address_space().reservations.emplace(address, std::move(reservation));
  return address;
}

void free_addresses(Address address, uint64_t bytes) {
  AddressSpace& space = address_space();
  const std::scoped_lock guard(space.mutex);
  const auto found = space.reservations.find(address);
  if (found == space.reservations.end() || found->second.size() != bytes ||
      space.has_mapping_in(address, bytes)) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "{} bytes at {:#x} are not an empty reservation. Unmap it, and pass its whole size.", bytes,
           address);
  }
  space.reservations.erase(found);
}

void map_memory(Address address, uint64_t bytes, const std::shared_ptr<PhysicalMemory>& memory) {
  require_multiple(address, mapping_granularity, "address");
  require_multiple(bytes, mapping_granularity, "size");
  if (bytes > memory->bytes)
    refuse(CUDA_ERROR_INVALID_VALUE, "the memory has only {} bytes. Map no more.", memory->bytes);
  AddressSpace& space = address_space();
  const std::scoped_lock guard(space.mutex);
  const auto above = space.reservations.upper_bound(address);
  auto allocation =
      std::make_shared<Allocation>(Allocation::Request{.device = memory->device,
                                                       .bytes = bytes,
                                                       .use = MemoryUse::Device,
                                                       .flags = memory->properties.requestedHandleTypes,
                                                       .origin = Origin::Mapping},
                                   Block{address, bytes});
  allocation->is_reachable = false;
  if (above == space.reservations.begin() ||
      address + bytes - std::prev(above)->first > std::prev(above)->second.size() || !enlist(allocation)) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "{} bytes at {:#x} are not a free part of a reservation. Reserve or unmap them first.", bytes,
           address);
  }
  memory->add_mapping();
  space.mappings.emplace(address, Mapping{memory, std::move(allocation)});
}

void unmap_memory(Address address, uint64_t bytes) {
  if (const auto first = find_allocation(address)) wait_for_users(*first);
  AddressSpace& space = address_space();
  const std::scoped_lock guard(space.mutex);
  for (const Mapping* mapping : space.run_at(address, bytes)) {
    const Address start = mapping->allocation->address;
    mapping->make_reachable(false);
    mapping->memory->drop_mapping();
    unlist(*mapping->allocation);
    space.mappings.erase(start);
  }
}

void set_access(Address address, uint64_t bytes, std::span<const CUmemAccessDesc> accesses) {
  const auto revokes = [](const CUmemAccessDesc& access) {
    return access.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE;
  };
  if (const auto first = find_allocation(address); first && std::ranges::any_of(accesses, revokes))
    wait_for_users(*first);
  const std::scoped_lock guard(address_space().mutex);
  const std::vector<Mapping*> run = address_space().run_at(address, bytes);
  for (const CUmemAccessDesc& access : accesses) {
    if (access.location.type != CU_MEM_LOCATION_TYPE_DEVICE)
      refuse(CUDA_ERROR_NOT_SUPPORTED, "only a device can be given access to device memory.");
    const Device& user = Device::from(access.location.id);
    for (const Mapping* mapping : run) {
      if (revokes(access) || user.reaches(mapping->memory->device)) continue;
      refuse(CUDA_ERROR_INVALID_DEVICE, "device {} cannot reach the memory of device {}. Copy between them.",
             user.ordinal(), mapping->memory->device.ordinal());
    }
  }
  for (Mapping* mapping : run) {
    for (const CUmemAccessDesc& access : accesses)
      revokes(access) ? void(mapping->access.erase(access.location.id))
                      : void(mapping->access[access.location.id] = access.flags);
    mapping->make_reachable(!mapping->access.empty());
  }
}

CUmemAccess_flags access_at(Address address, CUmemLocation location) {
  check_location(location);
  const std::scoped_lock guard(address_space().mutex);
  const auto& access = address_space().mapping_at(address).access;
  const auto found = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? access.find(location.id) : access.end();
  return found != access.end() ? found->second : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

std::shared_ptr<PhysicalMemory> memory_at(Address address) {
  const std::scoped_lock guard(address_space().mutex);
  return address_space().mapping_at(address).memory;
}

}  // namespace anywarp::driver

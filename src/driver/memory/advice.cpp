#include "driver/memory/advice.h"

#include <algorithm>

#include "driver/result.h"
#include "support/bits.h"

namespace anywarp::driver {
namespace {

constexpr uint64_t page_bytes = 4096;
constexpr CUmemLocation nowhere = {CU_MEM_LOCATION_TYPE_NONE, 0};
constexpr CUmemLocation yes = {CU_MEM_LOCATION_TYPE_HOST, 0};

int device_number(CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_NONE) return CU_DEVICE_INVALID;
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

CUmemLocation checked(CUmemLocation location) {
  check_location(location);
  if (location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT) return {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
  return location.type == CU_MEM_LOCATION_TYPE_HOST ? yes : location;
}

}  // namespace

void check_location(CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) Device::from(location.id);
  if (location.type < CU_MEM_LOCATION_TYPE_DEVICE || location.type > CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)
    refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a type of location. Name a device or the host.",
           static_cast<int>(location.type));
}

void Advice::advise(Address address, uint64_t bytes, CUmem_advise advice, CUmemLocation location) {
  switch (advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY: return set(ReadMostly, address, bytes, yes);
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY: return set(ReadMostly, address, bytes, nowhere);
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
      return set(PreferredLocation, address, bytes, checked(location));
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: return set(PreferredLocation, address, bytes, nowhere);
    case CU_MEM_ADVISE_SET_ACCESSED_BY: return set(device_number(checked(location)), address, bytes, yes);
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
      return set(device_number(checked(location)), address, bytes, nowhere);
  }
  refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUmem_advise.", static_cast<int>(advice));
}

void Advice::note_prefetch(Address address, uint64_t bytes, CUmemLocation location) {
  set(LastPrefetch, address, bytes, checked(location));
}

void Advice::read(Address address, uint64_t bytes, CUmem_range_attribute attribute,
                  std::span<int> values) const {
  const auto of = [&](int subject) { return common(subject, address, bytes); };
  const auto give = [&](int value) {
    if (values.size() != 1) refuse(CUDA_ERROR_INVALID_VALUE, "this attribute takes 4 bytes. Pass that size.");
    values[0] = value;
  };
  switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: return give(of(ReadMostly).type != nowhere.type ? 1 : 0);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION: return give(device_number(of(PreferredLocation)));
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: return give(of(PreferredLocation).type);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: return give(of(PreferredLocation).id);
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION: return give(device_number(of(LastPrefetch)));
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE: return give(of(LastPrefetch).type);
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID: return give(of(LastPrefetch).id);
    case CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY: {
      std::ranges::fill(values, CU_DEVICE_INVALID);
      auto next = values.begin();
      for (int device = CU_DEVICE_CPU; device < std::ssize(devices()) && next != values.end(); ++device) {
        if (of(device).type != nowhere.type) *next++ = device;
      }
      return;
    }
  }
  refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUmem_range_attribute.", static_cast<int>(attribute));
}

void Advice::set(int subject, Address address, uint64_t bytes, CUmemLocation value) {
  const Key first = {subject, address - address % page_bytes};
  const Key end = {subject, align_up(address + bytes, page_bytes)};
  const std::scoped_lock guard(mutex_);
  changes_[end] = at(subject, end.second);
  changes_.erase(changes_.lower_bound(first), changes_.find(end));
  changes_[first] = value;
}

CUmemLocation Advice::at(int subject, Address address) const {
  const auto after = changes_.upper_bound({subject, address});
  return after != changes_.begin() && std::prev(after)->first.first == subject ? std::prev(after)->second
                                                                               : nowhere;
}

// No location, unless every page has the same.
CUmemLocation Advice::common(int subject, Address address, uint64_t bytes) const {
  const std::scoped_lock guard(mutex_);
  const CUmemLocation value = at(subject, address);
  const bool is_common = std::all_of(
      changes_.upper_bound({subject, address}), changes_.upper_bound({subject, address + bytes - 1}),
      [&](const auto& change) { return change.second.type == value.type && change.second.id == value.id; });
  return is_common ? value : nowhere;
}

}  // namespace anywarp::driver

#include "driver/memory/pool.h"

#include <cstring>

#include "driver/context.h"
#include "driver/graph/capture.h"
#include "driver/graph/graph_memory.h"
#include "driver/result.h"
#include "driver/stream.h"
#include "support/bits.h"
#include "support/error.h"

namespace anywarp::driver {
namespace {

struct Registry {
  struct Choice {
    std::shared_ptr<Pool> standard;
    std::shared_ptr<Pool> chosen;
  };

  std::mutex mutex;
  std::map<std::pair<const Device*, MemoryUse>, Choice> choices;
  // Those with spare blocks. A destroyed pool stays here until its last has gone.
  std::set<std::shared_ptr<Pool>> holding;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

constinit std::atomic<bool> is_any_holding = false;

std::set<std::shared_ptr<Pool>> holding_pools() {
  const std::scoped_lock guard(registry().mutex);
  return registry().holding;
}

void set_holding(const std::shared_ptr<Pool>& pool, bool is_holding) {
  const std::scoped_lock guard(registry().mutex);
  is_holding ? void(registry().holding.insert(pool)) : void(registry().holding.erase(pool));
  is_any_holding = !registry().holding.empty();
}

// The caller holds the registry's lock.
Registry::Choice& choice_for(CUmemLocation location, CUmemAllocationType type) {
  const MemoryPlace place = MemoryPlace::of(type, location);
  Registry::Choice& choice = registry().choices[{place.device, place.use}];
  if (!choice.standard)
    choice.standard =
        Pool::create(CUmemPoolProps{.allocType = type, .location = location}, Pool::Kind::Default);
  return choice;
}

}  // namespace

void Gauge::reset_high(uint64_t value) {
  if (value != 0) refuse(CUDA_ERROR_INVALID_VALUE, "a high-water mark can only be reset. Pass zero.");
  high = current;
}

MemoryPlace MemoryPlace::of(CUmemAllocationType type, CUmemLocation location, unsigned handle_types) {
  const bool is_managed = type == CU_MEM_ALLOCATION_TYPE_MANAGED;
  if ((!is_managed && type != CU_MEM_ALLOCATION_TYPE_PINNED) ||
      location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)
    refuse(CUDA_ERROR_INVALID_VALUE, "memory must be pinned or managed, on a device or the host. Set both.");
  if (!is_managed || location.type != CU_MEM_LOCATION_TYPE_NONE) check_location(location);
  Device* const device = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? &Device::from(location.id) : nullptr;
  const MemoryUse use = is_managed          ? MemoryUse::Managed
                        : device != nullptr ? MemoryUse::Device
                                            : MemoryUse::Pinned;
  const bool can_export = use == MemoryUse::Device && device->properties().exports_memory;
  // Programs try the fabric first, and go on without it.
  if (handle_types != 0 && (handle_types != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || !can_export))
    decline(CUDA_ERROR_NOT_SUPPORTED, "that memory cannot have handles of type {:#x}", handle_types);
  return {device, use};
}

Pool::Pool(const CUmemPoolProps& its_properties, Kind its_kind)
    : properties(its_properties),
      place(MemoryPlace::of(properties.allocType, properties.location, properties.handleTypes)),
      kind(its_kind) {}

std::shared_ptr<Pool> Pool::default_for(CUmemLocation location, CUmemAllocationType type) {
  const std::scoped_lock guard(registry().mutex);
  return choice_for(location, type).standard;
}

std::shared_ptr<Pool> Pool::current_for(CUmemLocation location, CUmemAllocationType type) {
  const std::scoped_lock guard(registry().mutex);
  const Registry::Choice& choice = choice_for(location, type);
  return choice.chosen && find(choice.chosen->handle()) ? choice.chosen : choice.standard;
}

void Pool::make_current(CUmemLocation location, CUmemAllocationType type) {
  const MemoryPlace wanted = MemoryPlace::of(type, location);
  if (wanted.device != place.device || wanted.use != place.use || kind == Kind::Imported)
    refuse(CUDA_ERROR_INVALID_VALUE,
           "the pool does not allocate memory of that type there. Pass one that does.");
  const std::scoped_lock guard(registry().mutex);
  choice_for(location, type).chosen = shared_from_this();
}

void Pool::destroy() {
  if (kind == Kind::Default)
    refuse(CUDA_ERROR_INVALID_VALUE, "a default pool cannot be destroyed. Trim it instead.");
  revoke();
  const uint64_t nothing = 0;
  set_attribute(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &nothing);
  trim_to(0);
}

Address Pool::allocate(uint64_t bytes, Stream& stream) {
  if (kind == Kind::Imported)
    refuse(CUDA_ERROR_INVALID_VALUE, "an imported pool cannot allocate. Use one of this process.");
  if (bytes == 0) return 0;
  Address address = 0;
  const auto make_node = [&](Graph& graph, const Dependencies& dependencies) {
    CUDA_MEM_ALLOC_NODE_PARAMS parameters = {.poolProps = properties, .bytesize = bytes};
    parameters.poolProps.handleTypes = CU_MEM_HANDLE_TYPE_NONE;
    const work::Allocate node = allocate_in_graph(graph, dependencies, parameters);
    address = node.allocation->parameters.dptr;
    return node;
  };
  if (capture::take(stream, make_node)) return address;

  Device& device = place.device != nullptr ? *place.device : stream.context().device();
  std::optional<Spare> spare = take_spare(bytes, stream);
  const Block block = spare ? spare->block : obtain_or_reclaim(device, bytes, place.use);
  if (spare && !spare->last_use.is_reached() && spare->last_use.stream.get() != &stream)
    stream.follow(spare->last_use.stream->mark());
  {
    const std::scoped_lock guard(mutex_);
    if (properties.maxSize != 0 && !spare && used_.current + block.bytes > properties.maxSize) {
      refuse(CUDA_ERROR_OUT_OF_MEMORY, "{} more bytes would pass the pool's limit of {}. Free some first.",
             bytes, properties.maxSize);
    }
    if (!spare) reserved_.add(block.bytes);
    used_.add(block.bytes);
  }
  enlist(std::make_shared<Allocation>(Allocation::Request{.device = device,
                                                          .bytes = bytes,
                                                          .use = place.use,
                                                          .flags = properties.handleTypes,
                                                          .origin = Origin::Pool},
                                      block, shared_from_this()));
  return block.address;
}

// Another stream's block would make this one wait, which is worth it only when much is lying idle.
std::optional<Pool::Spare> Pool::take_spare(uint64_t bytes, Stream& stream) {
  const std::scoped_lock guard(mutex_);
  const bool may_take_finished = reuse_setting(CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC) != 0;
  const bool may_wait =
      reuse_setting(CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES) != 0 &&
      reserved_.current - used_.current > stream.context().device().properties().memory_bytes / 16;
  for (auto each = spares_.lower_bound(bytes); each != spares_.end() && each->first / 2 <= bytes; ++each) {
    const Mark& last_use = each->second.last_use;
    if (may_wait || !last_use.stream || last_use.stream.get() == &stream ||
        (may_take_finished && last_use.is_reached()))
      return std::move(spares_.extract(each).mapped());
  }
  return std::nullopt;
}

void Pool::take_back(const Allocation& allocation, Mark last_use) {
  const std::scoped_lock guard(mutex_);
  used_.current -= allocation.block.bytes;
  if (spares_.empty()) set_holding(shared_from_this(), true);
  spares_.emplace(allocation.block.bytes, Spare{allocation.block, std::move(last_use)});
}

void Pool::trim_to(uint64_t bytes) {
  std::vector<Spare> freed;  // Goes after the lock is released.
  const std::scoped_lock guard(mutex_);
  for (auto each = spares_.begin(); each != spares_.end() && reserved_.current - each->first >= bytes;) {
    const auto spare = each++;
    if (!spare->second.last_use.is_reached()) continue;
    reserved_.current -= spare->first;
    freed.push_back(std::move(spares_.extract(spare).mapped()));
  }
  if (spares_.empty()) set_holding(shared_from_this(), false);
}

void Pool::trim_all() {
  if (!is_any_holding) return;
  for (const auto& pool : holding_pools()) {
    uint64_t threshold = 0;
    pool->read_attribute(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
    pool->trim_to(threshold);
  }
}

// Returns whether there was anything to free.
bool Pool::reclaim() {
  std::unique_lock guard(mutex_);
  const std::multimap<uint64_t, Spare> spares = spares_;
  guard.unlock();
  for (const auto& [bytes, spare] : spares) {
    if (!spare.last_use.is_reached()) spare.last_use.stream->mark().wait();
  }
  trim_to(0);
  return !spares.empty();
}

Block Pool::obtain_or_reclaim(Device& device, uint64_t bytes, MemoryUse use, uint64_t alignment) {
  try {
    return obtain_block(device, bytes, use, alignment);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::OutOfMemory) throw;
    bool has_freed = false;
    for (const auto& pool : holding_pools()) has_freed |= pool->reclaim();
    if (!has_freed) throw;
  }
  return obtain_block(device, bytes, use, alignment);
}

int& Pool::reuse_setting(CUmemPool_attribute attribute) {
  const unsigned index = attribute - CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES;
  if (index >= reuse_.size())
    refuse(CUDA_ERROR_INVALID_VALUE, "a pool has no attribute {} for this call.",
           static_cast<int>(attribute));
  return reuse_[index];
}

void Pool::read_attribute(CUmemPool_attribute attribute, void* value) {
  const auto give = [&](auto number) { std::memcpy(value, &number, sizeof number); };
  const std::scoped_lock guard(mutex_);
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: return give(threshold_);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return give(reserved_.current);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return give(reserved_.high);
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return give(used_.current);
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return give(used_.high);
    default: return give(reuse_setting(attribute));
  }
}

void Pool::set_attribute(CUmemPool_attribute attribute, const void* value) {
  const auto size = [&] { return *static_cast<const uint64_t*>(value); };
  const std::scoped_lock guard(mutex_);
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: threshold_ = size(); break;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: reserved_.reset_high(size()); break;
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: used_.reset_high(size()); break;
    default: reuse_setting(attribute) = *static_cast<const int*>(value);
  }
}

CUmemAccess_flags Pool::access(CUmemLocation location) {
  check_location(location);
  const bool is_device = location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  const std::scoped_lock guard(mutex_);
  const bool has_access =
      place.use == MemoryUse::Managed ||
      (is_device ? &Device::from(location.id) == place.device || peers_.contains(location.id)
                 : place.device == nullptr);
  return has_access ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

void Pool::set_access(const CUmemAccessDesc& access) {
  check_location(access.location);
  const bool grants = access.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE;
  const bool is_device = access.location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  if (place.use == MemoryUse::Device) {
    if (!is_device)
      refuse(CUDA_ERROR_NOT_SUPPORTED, "the host cannot use device memory. Use a pool of the host's.");
    const Device& user = Device::from(access.location.id);
    if (grants ? !user.reaches(*place.device) : &user == place.device)
      refuse(CUDA_ERROR_INVALID_DEVICE, "device {}'s access to this pool cannot change.", user.ordinal());
  }
  const std::scoped_lock guard(mutex_);
  if (is_device) grants ? void(peers_.insert(access.location.id)) : void(peers_.erase(access.location.id));
}

}  // namespace anywarp::driver

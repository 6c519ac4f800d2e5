#include "driver/memory.h"

#include <map>
#include <mutex>
#include <vector>

#include "driver/context.h"
#include "driver/memory/pool.h"
#include "support/error.h"
#include "support/trace.h"

namespace anywarp::driver {
namespace {

struct AddressMap {
  std::mutex mutex;
  std::map<Address, std::shared_ptr<Allocation>> allocations;
};

AddressMap& address_map() {
  static auto* const instance = new AddressMap;
  return *instance;
}

}  // namespace

Allocation::Allocation(const Request& request)
    : Allocation(request, obtain_block(request.device, request.bytes, request.use, request.alignment)) {}

Allocation::Allocation(const Request& request, Block given, std::shared_ptr<Pool> lender)
    : device(request.device),
      block(std::move(given)),
      address(block.address),
      bytes(request.bytes),
      use(request.use),
      origin(request.origin),
      context(request.context != nullptr ? request.context->handle() : nullptr),
      flags(request.flags),
      id(unique_id()),
      pool(std::move(lender)) {}

bool enlist(const std::shared_ptr<Allocation>& allocation) {
  auto& [mutex, allocations] = address_map();
  const std::scoped_lock guard(mutex);
  const auto above = allocations.lower_bound(allocation->address + allocation->bytes);
  if (above != allocations.begin()) {
    const Allocation& below = *std::prev(above)->second;
    if (below.address + below.bytes > allocation->address) return false;
  }
  allocations.emplace_hint(above, allocation->address, allocation);
  if (is_tracing)
    write_trace_line("allocated", fmt::format("{} bytes at {:#x}", allocation->bytes, allocation->address));
  return true;
}

bool unlist(const Allocation& allocation) {
  std::shared_ptr<Allocation> listed;  // Goes after the lock is released.
  auto& [mutex, allocations] = address_map();
  const std::scoped_lock guard(mutex);
  const auto found = allocations.find(allocation.address);
  if (found == allocations.end() || found->second.get() != &allocation) return false;
  listed = std::move(found->second);
  allocations.erase(found);
  if (is_tracing) write_trace_line("freed", fmt::format("{:#x}", allocation.address));
  return true;
}

std::shared_ptr<Allocation> allocate(const Allocation::Request& request) {
  auto allocation = std::make_shared<Allocation>(
      request, Pool::obtain_or_reclaim(request.device, request.bytes, request.use, request.alignment));
  if (!enlist(allocation)) {
    fail(ErrorKind::InvalidValue,
         "the system has reused host memory that is still registered. Unregister memory before freeing it.");
  }
  return allocation;
}

void initialize(const Allocation& memory, uint64_t bytes, std::span<const std::byte> initial) {
  ANYWARP_ASSERT(initial.size() <= bytes && bytes <= memory.bytes);
  memory.device.run_now([&](device::Queue& queue) {
    if (initial.size() < bytes) queue.fill({.destination = memory.address, .row_bytes = bytes});
    if (!initial.empty())
      queue.copy({memory.address, reinterpret_cast<Address>(initial.data()), initial.size()});
  });
}

std::shared_ptr<Allocation> find_allocation(Address address) {
  auto& [mutex, allocations] = address_map();
  const std::scoped_lock guard(mutex);
  const auto above = allocations.upper_bound(address);
  if (above == allocations.begin()) return nullptr;
  const std::shared_ptr<Allocation>& allocation = std::prev(above)->second;
  return address - allocation->address < allocation->bytes ? allocation : nullptr;
}

uint64_t usable_bytes(const Allocation& allocation) {
  if (allocation.origin != Origin::Mapping) return allocation.bytes;
  auto& [mutex, allocations] = address_map();
  const std::scoped_lock guard(mutex);
  Address end = allocation.address;
  for (auto next = allocations.find(end); next != allocations.end() && next->first == end; ++next) {
    const Allocation& part = *next->second;
    if (part.origin != Origin::Mapping || !part.is_reachable || !allocation.device.reaches(part.device))
      break;
    end += part.bytes;
  }
  return end - allocation.address;
}

void wait_for_users(const Allocation& allocation) {
  for (const auto& context : Context::all()) {
    if (allocation.is_usable_by(context->device())) context->wait();
  }
}

void free_all_of(const Context& context) {
  std::vector<std::shared_ptr<Allocation>> owned;  // Freed after the lock is released.
  const std::scoped_lock guard(address_map().mutex);
  std::erase_if(address_map().allocations, [&](const auto& entry) {
    if (entry.second->context != context.handle()) return false;
    owned.push_back(entry.second);
    return true;
  });
}

}  // namespace anywarp::driver

#include "driver/memory/release.h"

#include "driver/context.h"
#include "driver/graph/capture.h"
#include "driver/graph/graph_memory.h"
#include "driver/memory/pool.h"
#include "driver/result.h"
#include "driver/stream.h"
#include "support/settings.h"

namespace anywarp::driver {
namespace {

[[noreturn]] void refuse_pointer(Address address, bool pinned) {
  refuse(CUDA_ERROR_INVALID_VALUE,
         "{:#x} is not the start of a live {} allocation. Free each pointer once, with the call that matches "
         "the one that returned it.",
         address, pinned ? "pinned" : "device or managed");
}

std::shared_ptr<Allocation> find_freeable(Address address, bool pinned) {
  std::shared_ptr<Allocation> allocation = find_allocation(address);
  if (allocation && allocation->address == address) {
    const Origin origin = allocation->origin;
    const bool is_ordered = origin == Origin::Pool || origin == Origin::PoolImport || origin == Origin::Graph;
    if (is_ordered ? !pinned : origin == Origin::Program && (allocation->use == MemoryUse::Pinned) == pinned)
      return allocation;
  }
  refuse_pointer(address, pinned);
}

// Work up to the mark may still use the memory.
void release(const Allocation& allocation, Mark last_use) {
  if (!(allocation.origin == Origin::Graph ? GraphBlock::free_at(allocation.address) : unlist(allocation)))
    refuse_pointer(allocation.address, allocation.use == MemoryUse::Pinned);
  if (allocation.origin == Origin::Pool) allocation.pool->take_back(allocation, std::move(last_use));
}

}  // namespace

void free_allocation(Address address, bool pinned) {
  capture::forbid_unsafe_call();
  const std::shared_ptr<Allocation> allocation = find_freeable(address, pinned);
  wait_for_users(*allocation);
  release(*allocation, {});
  if (const auto owner = Context::find(allocation->context)) owner->check();
}

void free_in_stream(Address address, Stream& stream) {
  if (capture::take(stream, [&](Graph& graph, const Dependencies&) { return free_in_graph(graph, address); }))
    return;
  const std::shared_ptr<Allocation> allocation = find_freeable(address, false);
  // A pool keeps the memory itself, but the ledger knows it only while the allocation lives.
  if (allocation->origin != Origin::Pool || settings().checks_memory())
    stream.submit(operation::Routine{[held = allocation](Executor&) mutable { held.reset(); }});
  release(*allocation, stream.position());
}

}  // namespace anywarp::driver

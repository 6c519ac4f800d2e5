#include "driver/graph/graph_memory.h"

#include <unordered_set>

#include "driver/result.h"

namespace anywarp::driver {
namespace {

struct Blocks {
  std::mutex mutex;
  std::map<Address, std::weak_ptr<GraphBlock>> by_address;
  std::map<const Device*, Gauge> gauges;
};

Blocks& blocks() {
  static auto* const instance = new Blocks;
  return *instance;
}

std::shared_ptr<GraphBlock> block_at(Address address) {
  const std::scoped_lock guard(blocks().mutex);
  const auto found = blocks().by_address.find(address);
  return found != blocks().by_address.end() ? found->second.lock() : nullptr;
}

// A block that one of the nearest ancestors frees, and that no other node has taken over.
std::shared_ptr<GraphBlock> freed_before(const Graph& graph, const Dependencies& dependencies,
                                         const Device& device, uint64_t bytes) {
  constexpr size_t most_ancestors = 1000;
  std::vector<const Node*> ancestors;
  std::unordered_set<const Node*> seen;
  for (const Dependency& dependency : dependencies) ancestors.push_back(&graph.member(dependency.node));
  for (size_t index = 0; index < std::min(ancestors.size(), most_ancestors); ++index) {
    if (const auto* node = std::get_if<work::Free>(&ancestors[index]->work)) {
      const auto& [block, parameters, accesses, owner, freed_in] = *node->allocation;
      const Allocation& memory = block->memory();
      if (owner == graph.handle() && block->latest.lock() == node->allocation && &memory.device == &device &&
          bytes <= memory.bytes && memory.bytes / 2 <= bytes)
        return block;
    }
    for (const Link& link : ancestors[index]->dependencies()) {
      if (seen.insert(link.node).second) ancestors.push_back(link.node);
    }
  }
  return nullptr;
}

void require_unmoved(const Graph& graph) {
  if (graph.is_owned)
    refuse(CUDA_ERROR_NOT_SUPPORTED, "a graph inside a node cannot take memory nodes. Add them first.");
}

}  // namespace

GraphBlock::GraphBlock(Device& device, uint64_t bytes)
    : memory_(
          allocate({.device = device, .bytes = bytes, .use = MemoryUse::Device, .origin = Origin::Graph})) {
  with_gauge(device, [&](Gauge& gauge) { gauge.add(bytes); });
}

GraphBlock::~GraphBlock() {
  unlist(*memory_);
  const std::scoped_lock guard(blocks().mutex);
  blocks().by_address.erase(memory_->address);
  blocks().gauges[&memory_->device].current -= memory_->bytes;
}

bool GraphBlock::is_allocated() const {
  const std::scoped_lock guard(blocks().mutex);
  return bool(self_while_allocated_);
}

void GraphBlock::set_allocated(bool is_allocated) {
  const std::shared_ptr<GraphBlock> self = shared_from_this();
  const std::scoped_lock guard(blocks().mutex);
  self_while_allocated_ = is_allocated ? self : nullptr;
}

bool GraphBlock::free_at(Address address) {
  const std::shared_ptr<GraphBlock> block = block_at(address);
  if (!block || !block->is_allocated()) return false;
  block->set_allocated(false);
  return true;
}

void GraphBlock::with_gauge(const Device& device, const std::function<void(Gauge&)>& use) {
  const std::scoped_lock guard(blocks().mutex);
  use(blocks().gauges[&device]);
}

work::Allocate allocate_in_graph(Graph& graph, const Dependencies& dependencies,
                                 const CUDA_MEM_ALLOC_NODE_PARAMS& parameters) {
  require_unmoved(graph);
  const CUmemPoolProps& wanted = parameters.poolProps;
  const auto [device, use] = MemoryPlace::of(wanted.allocType, wanted.location);
  if (use != MemoryUse::Device || wanted.handleTypes != CU_MEM_HANDLE_TYPE_NONE)
    refuse(CUDA_ERROR_NOT_SUPPORTED,
           "a graph allocates only device memory that is not shared. Allocate beforehand.");
  if (parameters.accessDescCount != 0 && parameters.accessDescs == nullptr)
    refuse(CUDA_ERROR_INVALID_VALUE, "accessDescs is null. Pass as many as accessDescCount says.");
  const std::span accesses(parameters.accessDescs, parameters.accessDescCount);
  for (const CUmemAccessDesc& access : accesses) {
    if (access.location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
        !Device::from(access.location.id).reaches(*device))
      refuse(CUDA_ERROR_INVALID_DEVICE, "only device {} and its peers can be given access to its memory.",
             device->ordinal());
  }

  std::shared_ptr<GraphBlock> block =
      freed_before(graph, dependencies, *device, std::max<uint64_t>(parameters.bytesize, 1));
  if (!block) {
    block = std::make_shared<GraphBlock>(*device, parameters.bytesize);
    const std::scoped_lock guard(blocks().mutex);
    blocks().by_address[block->memory().address] = block;
  }
  const auto allocation = std::make_shared<GraphAllocation>(
      block, parameters, std::vector(accesses.begin(), accesses.end()), graph.handle());
  allocation->parameters.accessDescs = allocation->accesses.data();
  allocation->parameters.dptr = block->memory().address;
  block->latest = allocation;
  return {allocation};
}

work::Free free_in_graph(Graph& graph, Address address) {
  require_unmoved(graph);
  const std::shared_ptr<GraphBlock> block = block_at(address);
  if (!block)
    refuse(CUDA_ERROR_INVALID_VALUE, "{:#x} is not from an allocation node, so a graph cannot free it.",
           address);
  std::shared_ptr<GraphAllocation> allocation = block->latest.lock();
  // Its graph may have been launched and destroyed.
  if (!allocation)
    block->latest = allocation =
        std::make_shared<GraphAllocation>(block, CUDA_MEM_ALLOC_NODE_PARAMS{.dptr = address});
  std::set<CUgraph>& freed_in = allocation->freed_in;
  const bool clashes =
      graph.handle() == allocation->owner ? !freed_in.empty() : freed_in.contains(allocation->owner);
  if (clashes || !freed_in.insert(graph.handle()).second)
    refuse(CUDA_ERROR_INVALID_VALUE, "another node frees {:#x} already. Free it once.", address);
  return {allocation};
}

}  // namespace anywarp::driver

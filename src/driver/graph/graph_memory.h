#pragma once

// The memory of allocation nodes. A node's address is fixed when it is made, so it gets its memory then too.
// A later node of the graph takes over the block of one that is freed before it.

#include "driver/graph/graph.h"
#include "driver/memory/pool.h"

namespace anywarp::driver {

// It lasts while a node holds it, or while a launch has left it allocated. Thread-safe.
class GraphBlock : public std::enable_shared_from_this<GraphBlock> {
 public:
  GraphBlock(Device& device, uint64_t bytes);
  GraphBlock(const GraphBlock&) = delete;
  GraphBlock& operator=(const GraphBlock&) = delete;
  ~GraphBlock();

  const Allocation& memory() const { return *memory_; }
  bool is_allocated() const;
  void set_allocated(bool is_allocated);

  // For a free outside any graph. Returns false unless the block there is allocated.
  static bool free_at(Address address);
  // Runs `use` on the bytes of all of a device's blocks.
  static void with_gauge(const Device& device, const std::function<void(Gauge&)>& use);

  std::weak_ptr<GraphAllocation> latest;  // The node that the address stands for now.

 private:
  std::shared_ptr<Allocation> memory_;
  std::shared_ptr<GraphBlock> self_while_allocated_;
};

struct GraphAllocation {
  std::shared_ptr<GraphBlock> block;
  CUDA_MEM_ALLOC_NODE_PARAMS parameters;
  std::vector<CUmemAccessDesc> accesses;  // What the parameters point to.
  CUgraph owner = nullptr;
  std::set<CUgraph> freed_in;
};

work::Allocate allocate_in_graph(Graph& graph, const Dependencies& dependencies,
                                 const CUDA_MEM_ALLOC_NODE_PARAMS& parameters);
work::Free free_in_graph(Graph& graph, Address address);

}  // namespace anywarp::driver

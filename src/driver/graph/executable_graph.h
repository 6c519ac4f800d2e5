#pragma once

#include <mutex>
#include <set>

#include "driver/graph/graph.h"

namespace anywarp::driver {

// A private copy of a graph, which a launch queues in a stream, one node after another. CUDA allows nodes
// without a path between them to run at once, but does not promise it. Thread-safe.
class ExecutableGraph : public Handled<ExecutableGraph, CUgraphExec, HandleKind::ExecutableGraph> {
 public:
  ExecutableGraph(const Graph& source, uint64_t flags);

  uint64_t flags() const { return flags_; }
  void launch(Stream& stream);

  // These name a node by the one that it was instantiated from, and affect only later launches.
  void set_parameters(CUgraphNode original, const std::function<Work()>& read);
  void set_enabled(CUgraphNode original, bool is_enabled);
  bool is_enabled(CUgraphNode original);
  // Takes every node's parameters from a graph of the same shape, or else changes nothing.
  CUgraphExecUpdateResultInfo update(const Graph& source);

 private:
  using Order = std::vector<const Node*>;

  void index(const Graph& graph, Order& order);
  Operation branch_of(const work::Conditional& node) const;
  void check_memory() const;
  Node& instance_of(CUgraphNode original) const;
  Node& find_switchable(CUgraphNode original) const;

  const uint64_t flags_;
  std::mutex mutex_;
  OwnedGraph graph_;
  // These cover child graphs too.
  Order order_;
  std::map<const Graph*, Order> bodies_;
  std::vector<const Graph*> graphs_;
  std::map<CUgraphNode, Node*> by_original_;
  std::set<const Node*> disabled_;
  Mark last_launch_;
};

}  // namespace anywarp::driver

#pragma once

#include <atomic>
#include <span>

#include "driver/graph/resources.h"
#include "driver/graph/work.h"
#include "driver/handles.h"

namespace anywarp::driver {

class Node;

// One end of an edge, as the node at the other end holds it.
struct Link {
  Node* node;
  // It can let the later node start early. We always wait for the whole of the earlier one.
  CUgraphEdgeData data;
};

// The same as a program names it. The node may have been destroyed since.
struct Dependency {
  CUgraphNode node;
  CUgraphEdgeData data{};
};
using Dependencies = std::vector<Dependency>;

bool operator==(const CUgraphEdgeData& first, const CUgraphEdgeData& second);

[[noreturn]] void refuse_node_type(CUgraphNodeType actual, CUgraphNodeType expected);

class Node : public Handled<Node, CUgraphNode, HandleKind::GraphNode> {
 public:
  Node(Graph& graph, Work initial, CUgraphNode original)
      : work(std::move(initial)), graph_(graph), original_(original) {}

  Graph& graph() const { return graph_; }
  // The node that this one was cloned from, or null.
  CUgraphNode original() const { return original_; }
  // In the order in which the edges were added.
  const std::vector<Link>& dependencies() const { return dependencies_; }
  const std::vector<Link>& dependents() const { return dependents_; }

  // Throws if the node is of another type.
  template <typename Kind>
  Kind& as() {
    if (type_of(work) != Kind::type) refuse_node_type(type_of(work), Kind::type);
    return std::get<Kind>(work);
  }

  Work work;

 private:
  friend class Graph;

  Graph& graph_;
  CUgraphNode original_;
  std::vector<Link> dependencies_;
  std::vector<Link> dependents_;
};

// Nodes and the edges between them. As in CUDA, one thread uses a graph at a time. A call that throws has
// changed nothing.
class Graph : public Handled<Graph, CUgraph, HandleKind::Graph> {
 public:
  struct Edge {
    Dependency from;
    CUgraphNode to;
  };

  // In the order of their making.
  const std::vector<std::shared_ptr<Node>>& nodes() const { return nodes_; }
  // Throws unless the handle is that of a node of this graph.
  Node& member(CUgraphNode handle) const;
  // Every node after its dependencies, and otherwise in the order of their making. Throws if there is a
  // cycle.
  std::vector<Node*> in_order() const;

  // Whether it, or a graph inside it, has a node of one of these types.
  bool has_nested(std::initializer_list<CUgraphNodeType> types) const;
  // Whether it holds what two copies could not share, so that it has no clone and one instance at a time.
  bool is_unique() const;

  // Throws where `add` would.
  void check_dependencies(const Dependencies& dependencies, const Work& work) const;
  Node& add(Work work, const Dependencies& dependencies);
  void remove(Node& node);
  void connect(std::span<const Edge> edges);
  void disconnect(std::span<const Edge> edges);

  std::shared_ptr<Graph> clone() const;
  std::shared_ptr<Graph> clone_for_program() const;
  // Makes its handle stale, and those of its nodes.
  void destroy() noexcept;

  // Whether a kernel's node was refused because we cannot run it. Programs do not check for that, since it
  // cannot happen on NVIDIA's driver, and would run what is left of the graph.
  bool lacks_kernel = false;

  GraphResources resources;
  CUgraphExec latest_instance = nullptr;

  // While either holds, the program may not destroy it.
  bool is_owned = false;
  std::atomic<int> captures = 0;

 private:
  void check_edges(std::span<const Edge> edges, bool must_exist) const;
  void refuse_removal_with_memory() const;
  static void link(Node& from, Node& to, CUgraphEdgeData data);
  static void unlink(Node& from, Node& to);

  std::vector<std::shared_ptr<Node>> nodes_;
  bool has_memory_nodes_ = false;
};

}  // namespace anywarp::driver

#include "driver/graph/graph.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <queue>
#include <set>
#include <unordered_map>

#include "driver/result.h"

namespace anywarp::driver {
namespace {

void check_data(const Work& from, const Work& to, const CUgraphEdgeData& data) {
  const bool is_from_kernel = std::holds_alternative<work::Kernel>(from);
  const bool is_between_kernels = is_from_kernel && std::holds_alternative<work::Kernel>(to);
  const CUgraphEdgeData known = {.from_port = data.from_port, .type = data.type};
  if (data != known || data.from_port > (is_from_kernel ? CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER : 0) ||
      data.type > (is_between_kernels ? CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC : 0)) {
    refuse(CUDA_ERROR_INVALID_VALUE, "the edge's data do not suit its nodes. Zero them.");
  }
}

}  // namespace

bool operator==(const CUgraphEdgeData& first, const CUgraphEdgeData& second) {
  return std::bit_cast<uint64_t>(first) == std::bit_cast<uint64_t>(second);
}

void refuse_node_type(CUgraphNodeType actual, CUgraphNodeType expected) {
  refuse(CUDA_ERROR_INVALID_VALUE, "the node's type is {}, not {}. Use the call for its type.",
         name_of(actual), name_of(expected));
}

Node& Graph::member(CUgraphNode handle) const {
  Node& node = *Node::from(handle);
  if (&node.graph() != this)
    refuse(CUDA_ERROR_INVALID_VALUE, "a node belongs to another graph. Pass one of this graph's.");
  return node;
}

std::vector<Node*> Graph::in_order() const {
  struct Progress {
    size_t index;
    size_t awaited;
  };
  std::unordered_map<const Node*, Progress> progress;
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t index = 0; index < nodes_.size(); ++index) {
    progress[nodes_[index].get()] = {index, nodes_[index]->dependencies_.size()};
    if (nodes_[index]->dependencies_.empty()) ready.push(index);
  }
  std::vector<Node*> order;
  while (!ready.empty()) {
    order.push_back(nodes_[ready.top()].get());
    ready.pop();
    for (const Link& dependent : order.back()->dependents_) {
      auto& [index, awaited] = progress.at(dependent.node);
      if (--awaited == 0) ready.push(index);
    }
  }
  if (order.size() != nodes_.size())
    refuse(CUDA_ERROR_INVALID_VALUE, "the graph has a cycle. Remove one of its edges.");
  return order;
}

void Graph::check_dependencies(const Dependencies& dependencies, const Work& work) const {
  std::set<CUgraphNode> seen;
  for (const auto& [from, data] : dependencies) {
    check_data(member(from).work, work, data);
    if (!seen.insert(from).second)
      refuse(CUDA_ERROR_INVALID_VALUE, "a dependency is listed twice. List it once.");
  }
}

Node& Graph::add(Work work, const Dependencies& dependencies) {
  check_dependencies(dependencies, work);
  has_memory_nodes_ |= type_of(work) == work::Allocate::type || type_of(work) == work::Free::type;
  Node& node = *nodes_.emplace_back(Node::create(*this, std::move(work), nullptr));
  for (const auto& [from, data] : dependencies) link(member(from), node, data);
  return node;
}

bool Graph::has_nested(std::initializer_list<CUgraphNodeType> types) const {
  return std::ranges::any_of(nodes_, [&](const auto& node) {
    const auto* host = std::get_if<work::Host>(&node->work);
    if (host != nullptr && host->call.library_work) return false;  // It may go wherever a kernel may.
    return std::ranges::count(types, type_of(node->work)) != 0 ||
           std::ranges::any_of(graphs_in(node->work),
                               [&](const OwnedGraph& inner) { return inner->has_nested(types); });
  });
}

bool Graph::is_unique() const {
  return has_nested({work::Allocate::type, work::Free::type, work::Conditional::type});
}

std::shared_ptr<Graph> Graph::clone_for_program() const {
  if (!is_unique()) return clone();
  refuse(CUDA_ERROR_NOT_SUPPORTED,
         "a graph with memory or conditional nodes cannot be cloned. Build another.");
}

// Its allocations share memory by the order that the edges give.
void Graph::refuse_removal_with_memory() const {
  if (has_memory_nodes_)
    refuse(CUDA_ERROR_NOT_SUPPORTED, "nothing can be removed from a graph with memory nodes. Build another.");
}

void Graph::remove(Node& node) {
  refuse_removal_with_memory();
  while (!node.dependencies_.empty()) unlink(*node.dependencies_.back().node, node);
  while (!node.dependents_.empty()) unlink(node, *node.dependents_.back().node);
  node.revoke();
  nodes_.erase(std::ranges::find(nodes_, &node, &std::shared_ptr<Node>::get));
}

void Graph::connect(std::span<const Edge> edges) {
  check_edges(edges, false);
  for (const auto& [from, to] : edges) link(member(from.node), member(to), from.data);
}

void Graph::disconnect(std::span<const Edge> edges) {
  check_edges(edges, true);
  refuse_removal_with_memory();
  for (const auto& [from, to] : edges) unlink(member(from.node), member(to));
}

std::shared_ptr<Graph> Graph::clone() const {
  std::shared_ptr<Graph> copy = create();
  copy->lacks_kernel = lacks_kernel;
  copy->resources = resources;
  try {
    std::unordered_map<const Node*, Node*> twins;
    for (const auto& node : nodes_) {
      twins[node.get()] = copy->nodes_.emplace_back(Node::create(*copy, node->work, node->handle())).get();
    }
    for (const auto& node : nodes_) {
      Node* twin = twins.at(node.get());
      for (const auto& [other, data] : node->dependencies_)
        twin->dependencies_.push_back({twins.at(other), data});
      for (const auto& [other, data] : node->dependents_)
        twin->dependents_.push_back({twins.at(other), data});
    }
  } catch (...) {
    copy->destroy();
    throw;
  }
  return copy;
}

void Graph::destroy() noexcept {
  for (const auto& node : nodes_) node->revoke();
  nodes_.clear();
  resources = {};
  revoke();
}

void Graph::check_edges(std::span<const Edge> edges, bool must_exist) const {
  std::set<std::pair<CUgraphNode, CUgraphNode>> seen;
  for (const Edge& edge : edges) {
    const Node& from = member(edge.from.node);
    const Node& to = member(edge.to);
    if (&from == &to)
      refuse(CUDA_ERROR_INVALID_VALUE, "a node cannot depend on itself. Leave that edge out.");
    check_data(from.work, to.work, edge.from.data);
    const auto found = std::ranges::find(to.dependencies_, &from, &Link::node);
    const bool exists = found != to.dependencies_.end();
    const bool is_repeated = !seen.emplace(edge.from.node, edge.to).second;
    if (must_exist && (is_repeated || !exists || found->data != edge.from.data)) {
      refuse(CUDA_ERROR_INVALID_VALUE, "the graph has no such edge. Leave it out.");
    }
    if (!must_exist && (is_repeated || exists)) {
      refuse(CUDA_ERROR_INVALID_VALUE, "the graph already has that edge. Leave it out.");
    }
  }
}

void Graph::link(Node& from, Node& to, CUgraphEdgeData data) {
  from.dependents_.push_back({&to, data});
  to.dependencies_.push_back({&from, data});
}

void Graph::unlink(Node& from, Node& to) {
  std::erase_if(from.dependents_, [&](const Link& each) { return each.node == &to; });
  std::erase_if(to.dependencies_, [&](const Link& each) { return each.node == &from; });
}

}  // namespace anywarp::driver

#include "passes/normalize_loops.h"

#include <algorithm>
#include <utility>

#include "ir/builder.h"

#include "support/demangle.h"
#include "support/error.h"

namespace anywarp::passes {
namespace {

using Nodes = std::vector<uint32_t>;

// Appends what `root` reaches through nodes that `claim` accepts, each after its successors.
// Each level takes a sweep of all that it holds.
constexpr unsigned most_nested_loops = 128;

template <typename Claim>
void append_postorder(const ir::Graph& graph, uint32_t root, const Claim& claim, Nodes& order) {
  std::vector<std::pair<uint32_t, unsigned>> path = {{root, 0}};
  while (!path.empty()) {
    const auto [node, taken] = path.back();
    const unsigned count = graph.nodes[node].target_count();
    if (taken == count) {
      order.push_back(node);
      path.pop_back();
      continue;
    }
    ++path.back().second;
    const uint32_t target = graph.nodes[node].targets[taken];
    if (claim(target)) path.emplace_back(target, 0);
  }
}

// Ends `node` with a chain of tests that leads to targets[n] when `variable` holds n.
void dispatch(ir::Graph& graph, uint32_t node, uint32_t variable, const std::vector<uint32_t>& targets) {
  for (uint32_t index = 0; index + 1 < targets.size(); ++index) {
    const uint32_t next = graph.add_node();
    ir::Builder builder(graph.function, graph.nodes[node].code);
    graph.nodes[node].branch(builder.apply_constant(ir::Op::Equal, builder.get(variable), index),
                             targets[index], next);
    node = next;
  }
  graph.nodes[node].jump(targets.back());
}

class Normalizer {
 public:
  explicit Normalizer(ir::Graph& graph) : graph_(graph) {}

  LoopForest run() {
    const uint32_t entry = add_node(0);
    graph_.nodes[entry].jump(0);
    forest_.loops.push_back({.header = entry});
    for (uint32_t loop = 0; loop < forest_.loops.size(); ++loop) find_loops_inside(loop);
    return std::move(forest_);
  }

 private:
  uint32_t add_node(uint32_t loop) {
    const uint32_t node = graph_.add_node();
    forest_.loop_of.resize(graph_.nodes.size(), loop);
    return node;
  }

  // Kosaraju's algorithm on the loop's body without its back edge: each cycle left is an inner loop.
  void find_loops_inside(uint32_t outer) {
    const uint32_t header = forest_.loops[outer].header;
    visited_.resize(graph_.nodes.size(), UINT32_MAX);
    predecessors_.resize(graph_.nodes.size());
    const auto is_inside = [&](uint32_t node) { return node != header && forest_.loop_of[node] == outer; };
    Nodes order;
    append_postorder(
        graph_, header,
        [&](uint32_t node) { return is_inside(node) && std::exchange(visited_[node], outer) != outer; },
        order);
    std::ranges::reverse(order);

    for (const uint32_t node : order) predecessors_[node].clear();
    for (const uint32_t node : order) {
      for (unsigned i = 0; i < graph_.nodes[node].target_count(); ++i) {
        const uint32_t target = graph_.nodes[node].targets[i];
        if (is_inside(target)) predecessors_[target].push_back(node);
      }
    }

    std::vector<Nodes> cycles;
    for (const uint32_t root : order) {
      if (std::exchange(visited_[root], UINT32_MAX) != outer) continue;
      Nodes component = {root};
      for (size_t i = 0; i < component.size(); ++i) {
        for (const uint32_t source : predecessors_[component[i]]) {
          if (std::exchange(visited_[source], UINT32_MAX) == outer) component.push_back(source);
        }
      }
      if (component.size() > 1 || std::ranges::count(predecessors_[root], root) != 0) {
        cycles.push_back(std::move(component));
      }
    }
    for (const Nodes& cycle : cycles) make_loop(cycle, outer);
  }

  void make_loop(const Nodes& members, uint32_t outer) {
    unsigned depth = 1;
    for (uint32_t around = outer; around != 0; around = forest_.loops[around].parent) ++depth;
    check_nesting(graph_.function, "loops", depth, most_nested_loops);
    const uint32_t loop = forest_.loops.size();
    for (const uint32_t node : members) forest_.loop_of[node] = loop;
    const auto is_outside = [&](uint32_t node) { return forest_.loop_of[node] != loop; };
    Nodes entries;
    for (const uint32_t node : members) {
      if (std::ranges::any_of(predecessors_[node], is_outside)) entries.push_back(node);
    }

    uint32_t header = entries[0];
    uint32_t variable = 0;
    if (entries.size() > 1) {
      variable = graph_.function.new_variable(ir::i32);
      header = add_node(loop);
      dispatch(graph_, header, variable, entries);
    }
    const uint32_t latch = add_node(loop);
    graph_.nodes[latch].jump(header);
    forest_.loops.push_back({header, latch, outer});

    for (uint32_t index = 0; index < entries.size(); ++index) {
      for (const uint32_t source : predecessors_[entries[index]]) {
        uint32_t target = is_outside(source) ? header : latch;
        if (entries.size() > 1) {
          const uint32_t chooser = add_node(is_outside(source) ? outer : loop);
          ir::Builder builder(graph_.function, graph_.nodes[chooser].code);
          builder.set(variable, builder.constant(ir::i32, index));
          graph_.nodes[chooser].jump(std::exchange(target, chooser));
        }
        std::ranges::replace(graph_.nodes[source].targets, entries[index], target);
      }
    }
  }

  ir::Graph& graph_;
  LoopForest forest_;
  Nodes visited_;  // The loop whose search has reached the node and not yet given it a component.
  std::vector<Nodes> predecessors_;
};

}  // namespace

LoopForest normalize_loops(ir::Graph& graph) { return Normalizer(graph).run(); }

void check_nesting(const ir::Function& function, const char* what, unsigned depth, unsigned most) {
  if (depth > most) {
    fail(ErrorKind::Unsupported, "kernel {} cannot run: its {} are nested more than {} deep. Split it up.",
         demangle(function.name), what, most);
  }
}

std::vector<uint32_t> reverse_postorder(const ir::Graph& graph, uint32_t entry) {
  std::vector<uint8_t> seen(graph.nodes.size());
  seen[entry] = 1;
  Nodes order;
  append_postorder(graph, entry, [&](uint32_t node) { return std::exchange(seen[node], 1) == 0; }, order);
  std::ranges::reverse(order);
  return order;
}

}  // namespace anywarp::passes

#include "passes/structurize.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "ir/builder.h"
#include "passes/normalize_loops.h"

namespace anywarp::passes {
namespace {

using End = ir::Node::End;
using ir::Op;

constexpr uint32_t none = UINT32_MAX;

// Below this depth a chain of tests nests as plain if-else. Past it the chain is laid out flat, with
// multi-level breaks, so that the passes' recursion stays shallow.
constexpr unsigned nesting_limit = 24;
// Every pass recurses this deep, on the stack of whichever of the program's threads launches the kernel.
constexpr unsigned most_depth = 1024;

// Points each edge past the empty nodes that it leads through.
void skip_empty_nodes(ir::Graph& graph) {
  for (ir::Node& node : std::views::reverse(graph.nodes)) {
    for (uint32_t& target : std::span(node.targets).first(node.target_count())) {
      // The bound ends the walk round a cycle of empty nodes.
      for (unsigned steps = 0; steps < 16; ++steps) {
        const ir::Node& next = graph.nodes[target];
        if (next.end != End::Jump || !next.code.instructions.empty()) break;
        target = next.targets[0];
      }
    }
  }
}

// Follows Ramsey, "Beyond Relooper": a node with one predecessor is placed where that jumps to it, and any
// other after a construct that encloses all its predecessors, which reach it by a break.
class Structurizer {
 public:
  explicit Structurizer(ir::Graph& graph)
      : graph_(graph),
        forest_(normalize_loops(graph)),
        places_(graph.nodes.size()),
        builder_(graph.function, graph.function.body) {}

  void run() {
    place_nodes();
    emit_from(forest_.loops[0].header, none);
  }

 private:
  struct Place {
    uint32_t rank = 0;  // In reverse postorder.
    uint32_t dominator = none;
    uint32_t predecessor_count = 0;
    uint64_t weight = 0;               // How much code it dominates.
    std::vector<uint32_t> merges;      // The nodes placed after its branch, in order.
    std::vector<uint32_t> after_loop;  // Of a header: the nodes placed after its loop, in order.
    ir::Label label = none;            // The innermost open construct that a break leaves to get here.
  };

  const LoopForest::Loop& loop_of(uint32_t node) const { return forest_.loops[forest_.loop_of[node]]; }
  bool is_header(uint32_t node) const { return forest_.loop_of[node] != 0 && loop_of(node).header == node; }
  bool is_latch(uint32_t node) const { return loop_of(node).latch == node; }

  // Each edge to such a node gets its own `exit` or `trap`, so an early return leaves no construct open.
  bool only_stops(uint32_t node) const {
    return graph_.nodes[node].target_count() == 0 && graph_.nodes[node].code.instructions.empty();
  }

  uint32_t common_dominator(uint32_t first, uint32_t second) const {
    while (first != second) {
      uint32_t& later = places_[first].rank > places_[second].rank ? first : second;
      later = places_[later].dominator;
    }
    return first;
  }

  void place_nodes() {
    const std::vector<uint32_t> order = reverse_postorder(graph_, forest_.loops[0].header);
    for (uint32_t rank = 0; rank < order.size(); ++rank) places_[order[rank]].rank = rank;
    for (const uint32_t node : order) {
      if (node != order[0] && !only_stops(node)) place(node);
      if (is_latch(node)) continue;
      for (unsigned i = 0; i < graph_.nodes[node].target_count(); ++i) {
        const uint32_t target = graph_.nodes[node].targets[i];
        if (only_stops(target)) continue;
        Place& place = places_[target];
        place.dominator = place.predecessor_count++ == 0 ? node : common_dominator(place.dominator, node);
      }
    }
    for (const uint32_t node : std::views::reverse(order)) {
      Place& place = places_[node];
      if (place.dominator == none) continue;
      // Of two arms that both end the thread, the heavier follows the `if`. A barrier must not be in the
      // other.
      for (const ir::Instruction& instruction : graph_.nodes[node].code.instructions) {
        place.weight += ir::is_barrier(instruction.op) ? uint64_t{1} << 32 : 1;
      }
      places_[place.dominator].weight += ++place.weight;
    }
  }

  void place(uint32_t node) {
    if (is_latch(node)) return places_[loop_of(node).header].merges.push_back(node);
    const uint32_t dominator = places_[node].dominator;
    const uint32_t home = is_header(node) ? loop_of(node).parent : forest_.loop_of[node];
    uint32_t left = forest_.loop_of[dominator];
    if (left != home) {
      while (forest_.loops[left].parent != home) left = forest_.loops[left].parent;
      places_[forest_.loops[left].header].after_loop.push_back(node);
    } else if (places_[node].predecessor_count > 1) {
      places_[dominator].merges.push_back(node);
    }
  }

  // The functions below append to the current region. `follow` is the node that the region is expected to
  // go on to; a new construct at its end takes over the breaks to that node, which keeps them single-level.
  // Those that return a node leave it to the caller to emit next, or return `none` once the region has ended.

  void emit_from(uint32_t node, uint32_t follow) {
    while (node != none) node = is_header(node) ? emit_loop(node, follow) : emit_node(node, follow);
  }

  uint32_t take_edge(uint32_t target) {
    if (places_[target].label == none) return target;
    builder_.break_to(places_[target].label);
    is_left_[places_[target].label] = true;
    return none;
  }

  uint32_t emit_loop(uint32_t header, uint32_t follow) {
    return emit_followed(places_[header].after_loop, follow, [&](uint32_t next, bool is_own) {
      ir::Instruction loop = open(Op::Loop, 1);
      loop_labels_.push_back(loop.immediate);
      fill(loop, 0, next, [&] { emit_from(emit_node(header, none), none); });
      loop_labels_.pop_back();
      return close(std::move(loop), next, is_own);
    });
  }

  uint32_t emit_node(uint32_t index, uint32_t follow) {
    ir::Node& node = graph_.nodes[index];
    for (ir::Instruction& instruction : node.code.instructions) builder_.append(std::move(instruction));
    if (node.target_count() == 0) {
      builder_.stop(node.end == End::Exit ? Op::Exit : Op::Trap);
      return none;
    }
    if (is_latch(index)) {
      builder_.continue_at(loop_labels_.back());
      return none;
    }
    return emit_followed(places_[index].merges, follow, [&](uint32_t next, bool is_own) {
      if (node.end == End::Branch) return emit_branch(node, next, is_own);
      return is_own ? emit_block(next, [&] { return take_edge(node.targets[0]); })
                    : take_edge(node.targets[0]);
    });
  }

  // Emits a construct through `core(next, is_own)`, and then each of `followers` in turn. `next` is the first
  // of them, and so the construct's own to lead to, or else `follow`.
  uint32_t emit_followed(std::span<const uint32_t> followers, uint32_t follow,
                         const std::function<uint32_t(uint32_t, bool)>& core) {
    if (followers.empty()) return core(follow, false);
    if (followers.size() == 1) return core(followers[0], true);
    return emit_block(followers.back(),
                      [&] { return emit_followed(followers.first(followers.size() - 1), none, core); });
  }

  uint32_t emit_block(uint32_t next, const std::function<uint32_t()>& start) {
    ir::Instruction block = open(Op::Block, 1);
    fill(block, 0, next, [&] { emit_from(start(), next); });
    return close(std::move(block), next, true);
  }

  uint32_t emit_branch(const ir::Node& node, uint32_t next, bool is_own) {
    const auto weight = [&](unsigned arm) {
      const Place& place = places_[node.targets[arm]];
      return place.label == none ? place.weight : 0;
    };
    const unsigned light = weight(0) <= weight(1) ? 0 : 1;
    const unsigned heavy = 1 - light;
    ir::Instruction branch = open(Op::If, 2);
    branch.operands = {node.condition};
    const auto emit_arm = [&](unsigned arm) {
      fill(branch, arm, is_own || depth_ < nesting_limit ? next : none,
           [&] { emit_from(take_edge(node.targets[arm]), next); });
    };

    emit_arm(light);
    if (is_own || is_left_[branch.immediate]) {
      emit_arm(heavy);
      return close(std::move(branch), next, is_own);
    }
    builder_.fill(branch.regions[heavy], [&] { builder_.break_to(branch.immediate); });
    builder_.append(std::move(branch));
    return take_edge(node.targets[heavy]);
  }

  ir::Instruction open(Op op, size_t region_count) {
    is_left_.resize(graph_.function.label_count() + 1);
    return {
        .op = op, .immediate = graph_.function.new_label(), .regions = std::vector<ir::Region>(region_count)};
  }

  void fill(ir::Instruction& construct, unsigned region, uint32_t next, const std::function<void()>& body) {
    ir::Label unused = none;
    ir::Label& label = next == none ? unused : places_[next].label;
    const ir::Label outer = std::exchange(label, construct.immediate);
    check_nesting(graph_.function, "branches", ++depth_, most_depth);
    builder_.fill(construct.regions[region], body);
    --depth_;
    label = outer;
  }

  uint32_t close(ir::Instruction construct, uint32_t next, bool is_own) {
    const bool is_left = is_left_[construct.immediate];
    builder_.append(std::move(construct));
    if (is_own) return next;
    if (is_left) return take_edge(next);
    builder_.stop(Op::Unreachable);
    return none;
  }

  ir::Graph& graph_;
  LoopForest forest_;
  std::vector<Place> places_;
  ir::Builder builder_;
  std::vector<ir::Label> loop_labels_;
  std::vector<bool> is_left_;  // Whether some break names the label.
  unsigned depth_ = 0;
};

}  // namespace

ir::Function structurize(ir::Graph graph) {
  skip_empty_nodes(graph);
  Structurizer(graph).run();
  return std::move(graph.function);
}

}  // namespace anywarp::passes

#include "driver/graph/executable_graph.h"

#include "driver/context.h"
#include "driver/event.h"
#include "driver/function.h"
#include "driver/graph/graph_memory.h"
#include "driver/module.h"
#include "driver/result.h"
#include "driver/stream.h"

namespace anywarp::driver {
namespace {

Context& context_of(const work::Kernel& kernel) { return kernel.launch.function->module().context(); }

// Queues nodes in a stream. One that belongs to another context takes a detour through a stream there.
class Launcher {
 public:
  explicit Launcher(Stream& stream) : stream_(stream) {}

  // The device may be using these until the launch has ended, whatever becomes of the graph.
  std::vector<std::shared_ptr<const void>> needed;

  void operator()(const work::Empty&) {}
  void operator()(const work::Child&) {}  // Its nodes follow.
  void operator()(const work::Copy& node) { stream_.submit(node.copy); }
  void operator()(const work::Fill& node) { stream_.submit(node.fill); }
  void operator()(const work::Host& node) { stream_.submit(node.call); }
  void operator()(const work::WaitForEvent& node) { node.event->hold_up_outside_capture(stream_); }
  void operator()(const work::Conditional&) {}  // The caller knows its bodies.
  void operator()(const work::Allocate& node) { set_allocated(node.allocation->block, true); }
  void operator()(const work::Free& node) { set_allocated(node.allocation->block, false); }

  void operator()(const work::Values& node) {
    for (Operation operation : node.operations) stream_.submit(std::move(operation));
  }

  void operator()(const work::Kernel& node) {
    in_context(context_of(node), [&](Stream& stream) { stream.submit(node.launch); });
  }

  void operator()(const work::RecordEvent& node) {
    in_context(node.event->context(), [&](Stream& stream) { node.event->record(stream); });
  }

 private:
  void set_allocated(const std::shared_ptr<GraphBlock>& block, bool is_allocated) {
    block->set_allocated(is_allocated);
    needed.push_back(block);
  }

  template <typename Submit>
  void in_context(Context& context, const Submit& submit) {
    if (&context == &stream_.context()) return submit(stream_);
    context.check();
    const std::shared_ptr<Stream> detour = context.streams().create(CU_STREAM_NON_BLOCKING);
    detour->follow(stream_.record());
    submit(*detour);
    stream_.follow(detour->record());
    context.streams().retire(*detour);
  }

  Stream& stream_;
};

// Pairs the nodes of two graphs as cuGraphExecUpdate describes: from the exits, along edges in their order.
class Pairing {
 public:
  // Returns whether the graphs can be paired.
  bool add(Graph& old, const Graph& source) {
    if (old.nodes().size() != source.nodes().size()) return fail(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
    graphs_.emplace_back(&old, &source);
    const std::vector<Node*> old_exits = exits(old);
    const std::vector<Node*> new_exits = exits(source);
    std::vector<std::pair<Node*, const Node*>> open;
    for (size_t index = 0; index < new_exits.size(); ++index) {
      if (index >= old_exits.size())
        return fail(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, new_exits[index]);
      pair(*old_exits[index], *new_exits[index], open);
    }
    while (!open.empty()) {
      const auto [ours, theirs] = open.back();
      open.pop_back();
      if (!match_work(*ours, *theirs)) return false;
      if (ours->dependencies().size() != theirs->dependencies().size()) {
        return fail(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, theirs);
      }
      for (size_t index = 0; index < ours->dependencies().size(); ++index) {
        const Node* from = theirs->dependencies()[index].node;
        if (!pair(*ours->dependencies()[index].node, *from, open)) {
          return fail(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, theirs, from);
        }
      }
    }
    // What is left has more exits in the old graph, or lies on a cycle in the new one.
    for (const auto& node : old.nodes()) {
      if (!sources_.contains(node.get())) return fail(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
    }
    return true;
  }

  void copy_parameters() const {
    for (const auto& [ours, theirs] : sources_) {
      if (auto* conditional = std::get_if<work::Conditional>(&ours->work))
        conditional->condition = std::get<work::Conditional>(theirs->work).condition;
      if (graphs_in(ours->work).empty()) ours->work = theirs->work;
    }
    for (const auto& [ours, theirs] : graphs_) ours->resources = theirs->resources;
  }

  CUgraphExecUpdateResultInfo outcome{};

 private:
  static std::vector<Node*> exits(const Graph& graph) {
    std::vector<Node*> nodes;
    for (const auto& node : graph.nodes()) {
      if (node->dependents().empty()) nodes.push_back(node.get());
    }
    return nodes;
  }

  bool pair(Node& ours, const Node& theirs, std::vector<std::pair<Node*, const Node*>>& open) {
    if (const auto found = sources_.find(&ours); found != sources_.end()) return found->second == &theirs;
    if (!paired_.insert(&theirs).second) return false;
    sources_[&ours] = &theirs;
    open.emplace_back(&ours, &theirs);
    return true;
  }

  bool match_work(const Node& ours, const Node& theirs) {
    if (ours.work.index() != theirs.work.index())
      return fail(CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, &theirs);
    const auto* conditional = std::get_if<work::Conditional>(&ours.work);
    const std::span<const OwnedGraph> inner = graphs_in(ours.work);
    if (inner.size() != graphs_in(theirs.work).size() ||
        (conditional != nullptr && conditional->kind != std::get<work::Conditional>(theirs.work).kind))
      return fail(CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, &theirs);
    for (size_t index = 0; index < inner.size(); ++index) {
      if (!add(*inner[index], *graphs_in(theirs.work)[index])) return false;
    }
    const auto* old = std::get_if<work::Kernel>(&ours.work);
    if (old == nullptr) return true;
    const auto& kernel = std::get<work::Kernel>(theirs.work);
    if (&context_of(*old) != &context_of(kernel))
      return fail(CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE, &theirs);
    return old->launch.shape.is_cooperative == kernel.launch.shape.is_cooperative ||
           fail(CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED, &theirs);
  }

  bool fail(CUgraphExecUpdateResult result, const Node* node = nullptr, const Node* from = nullptr) {
    outcome = {result, node != nullptr ? node->handle() : nullptr,
               from != nullptr ? from->handle() : nullptr};
    return false;
  }

  std::map<Node*, const Node*> sources_;
  std::set<const Node*> paired_;
  std::vector<std::pair<Graph*, const Graph*>> graphs_;
};

CUgraphExecUpdateResultInfo copy_parameters(Graph& into, const Graph& source) {
  Pairing pairing;
  if (pairing.add(into, source)) pairing.copy_parameters();
  return pairing.outcome;
}

// One executor runs the whole of a body.
void check_device(const work::Conditional& conditional, std::span<const Node* const> body) {
  const Device& device = conditional.condition->memory->device;
  for (const Node* node : body) {
    const auto* kernel = std::get_if<work::Kernel>(&node->work);
    const auto* nested = std::get_if<work::Conditional>(&node->work);
    if ((kernel != nullptr && &context_of(*kernel).device() != &device) ||
        (nested != nullptr && &nested->condition->memory->device != &device)) {
      refuse(CUDA_ERROR_INVALID_VALUE,
             "a conditional node's body has work for another device. Keep it to one context.");
    }
  }
}

}  // namespace

ExecutableGraph::ExecutableGraph(const Graph& source, uint64_t flags)
    : flags_(flags), graph_(source.clone()) {
  index(*graph_, order_);
}

void ExecutableGraph::index(const Graph& graph, Order& order) {
  if (graph.lacks_kernel) {
    refuse(CUDA_ERROR_NOT_SUPPORTED, "the graph lacks a kernel that cannot be run. See the earlier message.");
  }
  graphs_.push_back(&graph);
  for (Node* node : graph.in_order()) {
    order.push_back(node);
    by_original_[node->original()] = node;
    for (const OwnedGraph& inner : graphs_in(node->work)) {
      const bool is_body = type_of(node->work) == work::Conditional::type;
      if (is_body && inner->has_nested({work::Host::type, work::RecordEvent::type, work::WaitForEvent::type,
                                        work::Allocate::type, work::Free::type, work::Values::type})) {
        refuse(CUDA_ERROR_INVALID_VALUE,
               "a conditional node's body may hold only kernels, copies, fills and graphs of them.");
      }
      index(*inner, is_body ? bodies_[&*inner] : order);
      if (is_body) check_device(std::get<work::Conditional>(node->work), bodies_[&*inner]);
    }
  }
}

// The stream's executor reads the condition, and so picks what to run only when it gets there.
Operation ExecutableGraph::branch_of(const work::Conditional& node) const {
  std::vector<std::vector<Operation>> bodies;
  for (const OwnedGraph& graph : node.bodies) {
    std::vector<Operation>& body = bodies.emplace_back();
    for (const Node* inner : bodies_.at(&*graph)) {
      if (disabled_.contains(inner)) continue;
      if (const auto* kernel = std::get_if<work::Kernel>(&inner->work)) body.emplace_back(kernel->launch);
      if (const auto* copy = std::get_if<work::Copy>(&inner->work)) body.emplace_back(copy->copy);
      if (const auto* fill = std::get_if<work::Fill>(&inner->work)) body.emplace_back(fill->fill);
      if (const auto* host = std::get_if<work::Host>(&inner->work)) body.emplace_back(host->call);
      if (const auto* nested = std::get_if<work::Conditional>(&inner->work))
        body.push_back(branch_of(*nested));
    }
  }
  return operation::Routine{[bodies = std::move(bodies), kind = node.kind,
                             memory = node.condition->memory](Executor& executor) mutable {
    while (executor.may_go_on()) {
      const uint64_t value = executor.read_word(*memory, memory->address, sizeof(uint32_t));
      const uint64_t chosen = kind == CU_GRAPH_COND_TYPE_SWITCH ? value : value == 0 ? 1 : 0;
      if (chosen >= bodies.size()) return;
      for (Operation& operation : bodies[chosen]) executor.start(operation);
      if (kind != CU_GRAPH_COND_TYPE_WHILE) return;
    }
  }};
}

void ExecutableGraph::check_memory() const {
  std::set<const GraphBlock*> own;
  for (const Node* node : order_) {
    if (const auto* allocate = std::get_if<work::Allocate>(&node->work)) {
      own.insert(allocate->allocation->block.get());
      if (!allocate->allocation->block->is_allocated() ||
          (flags_ & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0)
        continue;
      refuse(CUDA_ERROR_INVALID_VALUE,
             "the graph's last launch left {:#x} allocated. Free it, or instantiate with auto-free.",
             allocate->allocation->parameters.dptr);
    }
    const auto* free = std::get_if<work::Free>(&node->work);
    if (free != nullptr && !own.contains(free->allocation->block.get()) &&
        !free->allocation->block->is_allocated()) {
      refuse(CUDA_ERROR_INVALID_VALUE,
             "the graph frees {:#x}, which is not allocated. Launch the graph that allocates it first.",
             free->allocation->parameters.dptr);
    }
  }
}

void ExecutableGraph::launch(Stream& stream) {
  const std::scoped_lock guard(mutex_);
  check_memory();
  stream.follow(last_launch_);
  Launcher launcher(stream);
  for (const Graph* graph : graphs_) {
    if (!graph->resources.is_empty())
      launcher.needed.push_back(std::make_shared<GraphResources>(graph->resources));
    for (const auto& condition : graph->resources.conditions) {
      const auto& [memory, initial] = *condition;
      if (&memory->device != &stream.context().device())
        refuse(CUDA_ERROR_INVALID_VALUE, "the graph's conditions are on device {}. Launch it there.",
               memory->device.ordinal());
      if (initial)
        stream.submit(operation::Fill{{memory->address, *initial, sizeof *initial, sizeof *initial}, memory});
    }
  }
  for (const Node* node : order_) {
    if (const auto* conditional = std::get_if<work::Conditional>(&node->work))
      stream.submit(branch_of(*conditional));
    if (!disabled_.contains(node)) std::visit(launcher, node->work);
  }
  if (!launcher.needed.empty())
    stream.submit(operation::Routine{[needed = std::move(launcher.needed)](Executor&) {}});
  last_launch_ = stream.mark();
}

void ExecutableGraph::set_parameters(CUgraphNode original, const std::function<Work()>& read) {
  const std::scoped_lock guard(mutex_);
  Node& node = instance_of(original);
  Work work = read();
  if (const auto* child = std::get_if<work::Child>(&work)) {
    if (copy_parameters(*node.as<work::Child>().graph, *child->graph).result == CU_GRAPH_EXEC_UPDATE_SUCCESS)
      return;
    refuse(CUDA_ERROR_INVALID_VALUE,
           "the new child graph differs in shape from the old. Instantiate the graph again.");
  }
  const auto* kernel = std::get_if<work::Kernel>(&work);
  if (kernel != nullptr && &context_of(*kernel) != &context_of(node.as<work::Kernel>())) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "the new kernel belongs to another context. Instantiate the graph again.");
  }
  driver::set_parameters(node.work, std::move(work));
}

void ExecutableGraph::set_enabled(CUgraphNode original, bool is_enabled) {
  const std::scoped_lock guard(mutex_);
  const Node* node = &find_switchable(original);
  if (is_enabled) {
    disabled_.erase(node);
  } else {
    disabled_.insert(node);
  }
}

bool ExecutableGraph::is_enabled(CUgraphNode original) {
  const std::scoped_lock guard(mutex_);
  return !disabled_.contains(&find_switchable(original));
}

CUgraphExecUpdateResultInfo ExecutableGraph::update(const Graph& source) {
  const std::scoped_lock guard(mutex_);
  return copy_parameters(*graph_, source);
}

Node& ExecutableGraph::instance_of(CUgraphNode original) const {
  const auto found = by_original_.find(original);
  if (found == by_original_.end()) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "the executable graph has no such node. Pass one that its source had when it was instantiated.");
  }
  return *found->second;
}

Node& ExecutableGraph::find_switchable(CUgraphNode original) const {
  Node& node = instance_of(original);
  const CUgraphNodeType type = type_of(node.work);
  if (type != work::Kernel::type && type != work::Copy::type && type != work::Fill::type) {
    refuse(CUDA_ERROR_INVALID_VALUE, "only kernel, memcpy and memset nodes can be disabled.");
  }
  return node;
}

}  // namespace anywarp::driver

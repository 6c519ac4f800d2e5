#pragma once

// From each of the ways in which a program describes a node to its work.

#include "driver/api/graph_arguments.h"
#include "driver/context.h"
#include "driver/event.h"
#include "driver/function.h"
#include "driver/graph/graph_memory.h"
#include "driver/transfer.h"
#include "support/bits.h"

namespace anywarp::driver::node_parameters {

// Each `read` checks one way of describing a node's work. Versions of a structure name their members alike.

template <typename Parameters>
  requires requires(Parameters parameters) { parameters.func; }
Work read(const Parameters* pointer) {
  const Parameters& kernel = *required(pointer);
  CUfunction function = kernel.func;
  std::shared_ptr<Context> context;
  if constexpr (requires { kernel.kern; }) {
    if (function == nullptr) function = reinterpret_cast<CUfunction>(kernel.kern);
    if (kernel.ctx != nullptr && Kernel::find(function)) context = Context::from(kernel.ctx);
  }
  const LaunchShape shape = {{kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
                             {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
                             kernel.sharedMemBytes};
  return work::Kernel{Function::from_either(function, context.get())
                          ->make_launch(shape, {kernel.kernelParams, kernel.extra})};
}

inline void refuse_if_empty(const Extent& extent) {
  if (extent.is_empty())
    refuse(CUDA_ERROR_INVALID_VALUE, "the node would touch no bytes. Add an empty node instead.");
}

inline Work read(const CUDA_MEMCPY3D* description) {
  const auto [destination, source, extent] = read_box(*required(description));
  refuse_if_empty(extent);
  return work::Copy{make_copy(destination, source, extent), *description};
}

template <typename Parameters>
  requires requires(Parameters parameters) { parameters.elementSize; }
Work read(const Parameters* pointer) {
  const Parameters& fill = *required(pointer);
  if (fill.elementSize != 1 && fill.elementSize != 2 && fill.elementSize != 4) {
    refuse(CUDA_ERROR_INVALID_VALUE, "the element size is {}. Pass 1, 2 or 4.", fill.elementSize);
  }
  const Extent extent = {fill.width, fill.height};
  refuse_if_empty(extent);
  const uint32_t pattern = fill.value & anywarp::low_bits(8 * fill.elementSize);
  return work::Fill{make_fill({fill.dst, true, fill.pitch}, extent, pattern, fill.elementSize)};
}

template <typename Parameters>
  requires requires(Parameters parameters) { parameters.fn; }
Work read(const Parameters* host) {
  return work::Host{{required(required(host)->fn), host->userData}};
}

inline Work read(CUgraph child) { return work::Child{OwnedGraph(Graph::from(child)->clone_for_program())}; }
inline Work read(CUDA_EVENT_RECORD_NODE_PARAMS record) {
  return work::RecordEvent{Event::from(record.event)};
}
inline Work read(CUDA_EVENT_WAIT_NODE_PARAMS wait) { return work::WaitForEvent{Event::from(wait.event)}; }
inline Work read(work::Empty empty) { return empty; }

template <typename Parameters>
  requires requires(Parameters parameters) { parameters.paramArray; }
Work read(const Parameters* pointer) {
  const auto& [context, count, requests, flags] = *required(pointer);
  return read_values(Context::from_or_current(context)->handle(), requests, count, flags);
}

inline Work read(const CUgraphNodeParams* node) {
  switch (required(node)->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return read(&node->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return read(&node->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET: return read(&node->memset);
    case CU_GRAPH_NODE_TYPE_HOST: return read(&node->host);
    case CU_GRAPH_NODE_TYPE_EMPTY: return work::Empty{};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return read(node->eventWait);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return read(node->eventRecord);
    case CU_GRAPH_NODE_TYPE_GRAPH: return read(node->graph.graph);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: return read(&node->memOp);
    default:
      if (static_cast<unsigned>(node->type) > CU_GRAPH_NODE_TYPE_CONDITIONAL)
        refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUgraphNodeType.", static_cast<int>(node->type));
      refuse(CUDA_ERROR_NOT_SUPPORTED, "this call does not take {} nodes.", name_of(node->type));
  }
}

// Each `make` is for a new node. It may change other things, so the node's place has been checked.

template <typename Parameters>
Work make(Graph&, const Dependencies&, Parameters parameters) {
  return read(parameters);
}

template <typename Parameters>
  requires requires(Parameters parameters) { parameters.poolProps; }
Work make(Graph& graph, const Dependencies& dependencies, Parameters* pointer) {
  auto& [pool, accesses, access_count, bytes, address] = *required(pointer);
  work::Allocate node = allocate_in_graph(graph, dependencies, {pool, accesses, access_count, bytes});
  address = node.allocation->parameters.dptr;
  return node;
}

inline Work make(Graph& graph, const Dependencies&, CUDA_MEM_FREE_NODE_PARAMS node) {
  return free_in_graph(graph, node.dptr);
}

inline Work make_conditional(CUDA_CONDITIONAL_NODE_PARAMS& parameters) {
  const unsigned most = parameters.type == CU_GRAPH_COND_TYPE_IF      ? 2
                        : parameters.type == CU_GRAPH_COND_TYPE_WHILE ? 1
                                                                      : 1 << 20;
  if (static_cast<unsigned>(parameters.type) > CU_GRAPH_COND_TYPE_SWITCH || parameters.size - 1 >= most) {
    refuse(CUDA_ERROR_INVALID_VALUE, "a conditional node of type {} cannot have {} bodies.",
           static_cast<int>(parameters.type), parameters.size);
  }
  work::Conditional node = {Condition::from(parameters.handle), parameters.type};
  while (node.bodies.size() < parameters.size)
    node.handles.push_back(node.bodies.emplace_back(Graph::create())->handle());
  parameters.phGraph_out = node.handles.data();
  return node;
}

inline Work take_child(const Graph& parent, CUgraph handle) {
  std::shared_ptr<Graph> child = Graph::from(handle);
  const std::function<bool(const Graph&)> holds_parent = [&](const Graph& graph) {
    return &graph == &parent || std::ranges::any_of(graph.nodes(), [&](const auto& node) {
      return std::ranges::any_of(graphs_in(node->work),
                                 [&](const OwnedGraph& inner) { return holds_parent(*inner); });
    });
  };
  if (child->is_owned || child->captures > 0 || holds_parent(*child))
    refuse(CUDA_ERROR_INVALID_VALUE,
           "that graph is in use, or holds the new node. Move a graph that stands alone.");
  return work::Child{OwnedGraph(std::move(child))};
}

inline Work make(Graph& graph, const Dependencies& dependencies, CUgraphNodeParams* node) {
  const CUgraphNodeType type = required(node)->type;
  if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) return make(graph, dependencies, &node->alloc);
  if (type == CU_GRAPH_NODE_TYPE_MEM_FREE) return make(graph, dependencies, node->free);
  if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) return make_conditional(node->conditional);
  const bool moves =
      type == CU_GRAPH_NODE_TYPE_GRAPH && node->graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
  return moves ? take_child(graph, node->graph.graph) : read(node);
}

}  // namespace anywarp::driver::node_parameters

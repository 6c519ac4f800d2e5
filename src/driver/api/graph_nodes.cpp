// Adding nodes to graphs, and reading and setting their parameters.

#include "driver/api/node_parameters.h"
#include "driver/context.h"
#include "driver/event.h"
#include "driver/function.h"
#include "driver/graph/executable_graph.h"
#include "driver/graph/graph_memory.h"
#include "driver/module.h"
#include "support/error.h"

using namespace anywarp::driver;
using node_parameters::make;
using node_parameters::read;

namespace {

// Where a new node goes.
struct Position {
  CUgraph graph;
  const CUgraphNode* dependencies;
  size_t count;
  const CUgraphEdgeData* edge_data = nullptr;
};

template <typename Parameters>
CUresult add(CUgraphNode* node, const Position& position, Parameters parameters,
             const char* name = __builtin_FUNCTION()) {
  const auto add_node = [&] {
    const Dependencies dependencies =
        read_dependencies(position.dependencies, position.edge_data, position.count);
    const auto graph = Graph::from(position.graph);
    graph->check_dependencies(read_dependencies(position.dependencies, nullptr, position.count), {});
    try {
      return graph->add(make(*graph, dependencies, parameters), dependencies).handle();
    } catch (const anywarp::Error& error) {  // The program's own mistakes are Refusals.
      graph->lacks_kernel |= error.kind() != anywarp::ErrorKind::OutOfMemory;
      throw;
    }
  };
  return api_result(node, add_node, name);
}

template <typename Parameters>
CUresult set(CUgraphNode node, Parameters parameters, const char* name = __builtin_FUNCTION()) {
  return api_call(
      [&] {
        Work& work = Node::from(node)->work;
        set_parameters(work, read(parameters));
      },
      name);
}

template <typename Parameters>
CUresult set(CUgraphExec executable, CUgraphNode node, Parameters parameters,
             const char* name = __builtin_FUNCTION()) {
  return api_call(
      [&] { ExecutableGraph::from(executable)->set_parameters(node, [&] { return read(parameters); }); },
      name);
}

template <typename Kind>
Kind& work_of(CUgraphNode node) {
  return Node::from(node)->as<Kind>();
}

template <typename Parameters>
Parameters describe_kernel(CUgraphNode node) {
  auto& kernel = work_of<work::Kernel>(node);
  const Function& function = *kernel.launch.function;
  const auto& [grid, block, shared_bytes, is_cooperative] = kernel.launch.shape;
  Parameters result = {function.handle(),  grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                       kernel.parameters()};
  if constexpr (requires { result.kern; }) {
    result.kern = function.kernel() != nullptr ? function.kernel()->handle() : nullptr;
    result.ctx = function.module().context().handle();
  }
  return result;
}

}  // namespace

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return api_result(type, [&] { return type_of(Node::from(node)->work); });
}

CUresult cuGraphAddNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                           const CUgraphEdgeData* edge_data, size_t count, CUgraphNodeParams* parameters) {
  return add(node, {graph, dependencies, count, edge_data}, parameters);
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                        CUgraphNodeParams* parameters) {
  return add(node, {graph, dependencies, count}, parameters);
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* parameters) {
  return set(node, parameters);
}

CUresult cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraphNodeParams* parameters) {
  return set(executable, node, parameters);
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                             size_t count) {
  return add(node, {graph, dependencies, count}, work::Empty{});
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                 size_t count, const CUDA_KERNEL_NODE_PARAMS_v2* parameters) {
  return add(node, {graph, dependencies, count}, parameters);
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2* parameters) {
  return set(node, parameters);
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS_v2* parameters) {
  return set(executable, node, parameters);
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2* parameters) {
  return api_result(parameters, [&] { return describe_kernel<CUDA_KERNEL_NODE_PARAMS_v2>(node); });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  return add(node, {graph, dependencies, count}, parameters);
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  return set(node, parameters);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  return set(executable, node, parameters);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  return api_result(parameters, [&] { return describe_kernel<CUDA_KERNEL_NODE_PARAMS_v1>(node); });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue* value) {
  return api_call([&] { work_of<work::Kernel>(node).set_attribute({.id = id, .value = *required(value)}); });
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue* value) {
  return api_result(value, [&] { return work_of<work::Kernel>(node).attribute(id); });
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode destination, CUgraphNode source) {
  return api_call([&] { work_of<work::Kernel>(destination).copy_attributes(work_of<work::Kernel>(source)); });
}

// An address says which device it belongs to, so a copy or a fill needs no context.
CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                              const CUDA_MEMCPY3D* parameters, CUcontext) {
  return add(node, {graph, dependencies, count}, parameters);
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* parameters) {
  return set(node, parameters);
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMCPY3D* parameters, CUcontext) {
  return set(executable, node, parameters);
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* parameters) {
  return api_result(parameters, [&] { return work_of<work::Copy>(node).description; });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                              const CUDA_MEMSET_NODE_PARAMS* parameters, CUcontext) {
  return add(node, {graph, dependencies, count}, parameters);
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* parameters) {
  return set(node, parameters);
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* parameters, CUcontext) {
  return set(executable, node, parameters);
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* parameters) {
  return api_result(parameters, [&] {
    const anywarp::device::Fill& fill = work_of<work::Fill>(node).fill.fill;
    return CUDA_MEMSET_NODE_PARAMS{
        fill.destination, fill.pitch, fill.pattern, fill.pattern_bytes, fill.row_bytes / fill.pattern_bytes,
        fill.rows};
  });
}

CUresult cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                            const CUDA_HOST_NODE_PARAMS* parameters) {
  return add(node, {graph, dependencies, count}, parameters);
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* parameters) {
  return set(node, parameters);
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                      const CUDA_HOST_NODE_PARAMS* parameters) {
  return set(executable, node, parameters);
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* parameters) {
  return api_result(parameters, [&] {
    const operation::HostFunction& call = work_of<work::Host>(node).call;
    return CUDA_HOST_NODE_PARAMS{call.function, call.data};
  });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                  size_t count, CUgraph child) {
  return add(node, {graph, dependencies, count}, child);
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraph child) {
  return set(executable, node, child);
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return api_result(child, [&] { return work_of<work::Child>(node).graph->handle(); });
}

CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                   size_t count, CUevent event) {
  return add(node, {graph, dependencies, count}, CUDA_EVENT_RECORD_NODE_PARAMS{event});
}

CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  return set(node, CUDA_EVENT_RECORD_NODE_PARAMS{event});
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  return set(executable, node, CUDA_EVENT_RECORD_NODE_PARAMS{event});
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  return api_result(event, [&] { return work_of<work::RecordEvent>(node).event->handle(); });
}

CUresult cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                 size_t count, CUevent event) {
  return add(node, {graph, dependencies, count}, CUDA_EVENT_WAIT_NODE_PARAMS{event});
}

CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
  return set(node, CUDA_EVENT_WAIT_NODE_PARAMS{event});
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  return set(executable, node, CUDA_EVENT_WAIT_NODE_PARAMS{event});
}

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  return api_result(event, [&] { return work_of<work::WaitForEvent>(node).event->handle(); });
}

CUresult cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  return add(node, {graph, dependencies, count}, parameters);
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  return api_result(parameters, [&] { return work_of<work::Allocate>(node).allocation->parameters; });
}

CUresult cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                               size_t count, CUdeviceptr address) {
  return add(node, {graph, dependencies, count}, CUDA_MEM_FREE_NODE_PARAMS{address});
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  return api_result(address, [&] { return work_of<work::Free>(node).allocation->parameters.dptr; });
}

CUresult cuGraphAddBatchMemOpNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                  size_t count, const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  return add(node, {graph, dependencies, count}, parameters);
}

CUresult cuGraphBatchMemOpNodeSetParams(CUgraphNode node, const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  return set(node, parameters);
}

CUresult cuGraphExecBatchMemOpNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  return set(executable, node, parameters);
}

CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  return api_result(parameters, [&] {
    auto& [context, requests, operations] = work_of<work::Values>(node);
    return CUDA_BATCH_MEM_OP_NODE_PARAMS{context, static_cast<unsigned>(requests.size()), requests.data(), 0};
  });
}

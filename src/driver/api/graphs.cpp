// The shape of a graph, and making and launching executable graphs.

#include "driver/api/graph_arguments.h"
#include "driver/context.h"
#include "driver/graph/capture.h"
#include "driver/graph/executable_graph.h"
#include "driver/stream.h"

using namespace anywarp::driver;

namespace {

// Without an array, this only counts. Room that is left over is zeroed.
template <typename T>
void store_list(const std::vector<T>& list, T* into, size_t room, size_t* count) {
  *count = into != nullptr ? std::min(room, list.size()) : list.size();
  if (into != nullptr) std::fill(std::copy_n(list.begin(), *count, into), into + room, T{});
}

void store_links(const std::vector<Link>& links, CUgraphNode* nodes, CUgraphEdgeData* data, size_t* count) {
  std::vector<CUgraphNode> handles;
  std::vector<CUgraphEdgeData> all_data;
  for (const Link& link : links) {
    handles.push_back(link.node->handle());
    all_data.push_back(link.data);
  }
  check_edge_query(nodes != nullptr, data != nullptr, all_data);
  const size_t room = *required(count);
  store_list(all_data, data, room, count);
  store_list(handles, nodes, room, count);
}

void store_nodes(CUgraph graph, bool only_roots, CUgraphNode* nodes, size_t* count) {
  std::vector<CUgraphNode> handles;
  for (const auto& node : Graph::from(graph)->nodes()) {
    if (!only_roots || node->dependencies().empty()) handles.push_back(node->handle());
  }
  store_list(handles, nodes, *required(count), count);
}

std::vector<Graph::Edge> read_edges(const CUgraphNode* from, const CUgraphNode* to,
                                    const CUgraphEdgeData* data, size_t count) {
  std::vector<Graph::Edge> edges;
  for (const Dependency& each : read_dependencies(from, data, count))
    edges.push_back({each, required(to)[edges.size()]});
  return edges;
}

std::shared_ptr<Graph> complete_graph(CUgraph handle) {
  std::shared_ptr<Graph> graph = Graph::from(handle);
  if (graph->captures > 0)
    refuse(CUDA_ERROR_ILLEGAL_STATE, "the graph is still being captured. End the capture first.");
  return graph;
}

// All nodes run at the priority of the stream.
CUgraphExec instantiate(CUgraph graph, uint64_t flags) {
  require_flags(flags, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
                           CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH |
                           CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0) {
    refuse(CUDA_ERROR_NOT_SUPPORTED,
           "graphs that a kernel launches are not supported. Launch it from the host.");
  }
  const std::shared_ptr<Graph> source = complete_graph(graph);
  if (source->is_unique() && (source->is_owned || ExecutableGraph::find(source->latest_instance))) {
    refuse(CUDA_ERROR_NOT_SUPPORTED,
           "a graph with memory or conditional nodes has one instance at a time. Destroy the other.");
  }
  return source->latest_instance = ExecutableGraph::create(*source, flags)->handle();
}

}  // namespace

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return api_result(graph, [&] {
    require_flags(flags, 0);
    return Graph::create()->handle();
  });
}

CUresult cuGraphClone(CUgraph* clone, CUgraph original) {
  return api_result(clone, [&] { return Graph::from(original)->clone_for_program()->handle(); });
}

CUresult cuGraphDestroy(CUgraph handle) {
  return release_call([&] {
    const auto graph = complete_graph(handle);
    if (graph->is_owned)
      refuse(CUDA_ERROR_INVALID_VALUE, "the graph belongs to a node. Destroy that node instead.");
    graph->destroy();
  });
}

CUresult cuGraphDestroyNode(CUgraphNode handle) {
  return release_call([&] {
    const auto node = Node::from(handle);
    node->graph().remove(*node);
  });
}

CUresult cuGraphNodeFindInClone(CUgraphNode* twin, CUgraphNode original, CUgraph clone) {
  return api_result(twin, [&] {
    const auto& nodes = Graph::from(clone)->nodes();
    const auto found = std::ranges::find(nodes, Node::from(original)->handle(), &Node::original);
    if (found == nodes.end()) decline(CUDA_ERROR_INVALID_VALUE, "the graph has no clone of that node");
    return (*found)->handle();
  });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return api_call([&] { store_nodes(graph, false, nodes, count); });
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return api_call([&] { store_nodes(graph, true, nodes, count); });
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
                            size_t* count) {
  return api_call([&] {
    if ((from == nullptr) != (to == nullptr))
      refuse(CUDA_ERROR_INVALID_VALUE, "pass an array for both ends of the edges, or for neither.");
    std::vector<Link> sources;
    std::vector<CUgraphNode> targets;
    for (const auto& node : Graph::from(graph)->nodes()) {
      sources.insert(sources.end(), node->dependencies().begin(), node->dependencies().end());
      targets.resize(sources.size(), node->handle());
    }
    const size_t room = *required(count);
    store_links(sources, from, data, count);
    store_list(targets, to, room, count);
  });
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                                       size_t* count) {
  return api_call([&] { store_links(Node::from(node)->dependencies(), nodes, data, count); });
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                                         size_t* count) {
  return api_call([&] { store_links(Node::from(node)->dependents(), nodes, data, count); });
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* data, size_t count) {
  return api_call([&] { Graph::from(graph)->connect(read_edges(from, to, data, count)); });
}

CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                      const CUgraphEdgeData* data, size_t count) {
  return api_call([&] { Graph::from(graph)->disconnect(read_edges(from, to, data, count)); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return api_result(executable, [&] { return instantiate(graph, flags); });
}

// A node's faults are found when it is added, so none is ever named here.
CUresult cuGraphInstantiateWithParams(CUgraphExec* executable, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  return api_result(executable, [&] {
    required(parameters)->hErrNode_out = nullptr;
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    constexpr uint64_t upload = CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    if ((parameters->flags & upload) != 0) usable_stream(parameters->hUploadStream);
    CUgraphExec result = instantiate(graph, parameters->flags & ~upload);
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
  });
}

CUresult cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* failed_node, char* log,
                               size_t log_bytes) {
  store_if_wanted(failed_node, nullptr);
  if (log_bytes > 0) store_if_wanted(log, '\0');
  return cuGraphInstantiateWithFlags(executable, graph, 0);
}

CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) {
  return api_result(flags, [&] { return ExecutableGraph::from(executable)->flags(); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return release_call([&] { ExecutableGraph::from(executable)->revoke(); });
}

// Kernels are compiled when their nodes are made, which leaves nothing to upload.
CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
  return api_call([&] {
    ExecutableGraph::from(executable);
    capture::forbid(*usable_stream(stream), "upload a graph");
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream handle) {
  return api_call([&] {
    const auto stream = usable_stream(handle);
    capture::forbid(*stream, "launch a graph");
    ExecutableGraph::from(executable)->launch(*stream);
  });
}

CUresult cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* outcome) {
  return api_call([&] {
    *required(outcome) = {CU_GRAPH_EXEC_UPDATE_ERROR};
    *outcome = ExecutableGraph::from(executable)->update(*complete_graph(graph));
    return outcome->result == CU_GRAPH_EXEC_UPDATE_SUCCESS ? CUDA_SUCCESS
                                                           : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
  });
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled) {
  return api_call([&] { ExecutableGraph::from(executable)->set_enabled(node, is_enabled != 0); });
}

CUresult cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned* is_enabled) {
  return api_result(is_enabled, [&] { return ExecutableGraph::from(executable)->is_enabled(node); });
}

// Earlier versions.
CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  return cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}
CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  return cuGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}
CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  return cuGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  return cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}
CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   size_t count) {
  return cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}
CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, CUgraphNode* failed_node, char* log,
                            size_t log_bytes) {
  return cuGraphInstantiate_v2(executable, graph, failed_node, log, log_bytes);
}
CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode* failed_node,
                           CUgraphExecUpdateResult* result) {
  CUgraphExecUpdateResultInfo outcome = {CU_GRAPH_EXEC_UPDATE_ERROR};
  const CUresult status = cuGraphExecUpdate_v2(executable, graph, &outcome);
  store_if_wanted(failed_node, outcome.errorNode);
  store_if_wanted(result, outcome.result);
  return status;
}

// What a graph holds besides nodes, and its picture.

#include <climits>

#include "driver/api/api_call.h"
#include "driver/context.h"
#include "driver/function.h"
#include "driver/graph/graph.h"
#include "support/demangle.h"
#include "support/file.h"

using namespace anywarp::driver;

namespace {

unsigned checked_count(unsigned count) {
  if (count == 0 || count > INT_MAX)
    refuse(CUDA_ERROR_INVALID_VALUE, "{} references are not from 1 to INT_MAX.", count);
  return count;
}

std::string label_of(const Work& work) {
  const auto* kernel = std::get_if<work::Kernel>(&work);
  if (kernel == nullptr) return name_of(type_of(work));
  const auto& [grid, block, shared_bytes, is_cooperative] = kernel->launch.shape;
  return fmt::format(R"({}\n<<<({}, {}, {}), ({}, {}, {}), {}>>>)",
                     anywarp::demangle(kernel->launch.function->name()), grid.x, grid.y, grid.z, block.x,
                     block.y, block.z, shared_bytes);
}

// A graph inside a node is a cluster, with a dashed edge from the node to each of its roots.
std::string to_dot(const Graph& graph, const Node* owner) {
  const auto name = [](const Node* node) {
    return fmt::format("\"{}\"", static_cast<const void*>(node->handle()));
  };
  std::string text = fmt::format("subgraph \"cluster_{}\" {{\n", static_cast<const void*>(graph.handle()));
  std::string rest;
  for (const auto& node : graph.nodes()) {
    text += fmt::format("  {} [label=\"{}\"];\n", name(node.get()), label_of(node->work));
    for (const Link& link : node->dependencies())
      rest += fmt::format("{} -> {};\n", name(link.node), name(node.get()));
    if (owner != nullptr && node->dependencies().empty())
      rest += fmt::format("{} -> {} [style=dashed];\n", name(owner), name(node.get()));
    for (const OwnedGraph& inner : graphs_in(node->work)) rest += to_dot(*inner, node.get());
  }
  return text + "}\n" + rest;
}

}  // namespace

CUresult cuUserObjectCreate(CUuserObject* object, void* data, CUhostFn destroy, unsigned references,
                            unsigned flags) {
  return api_result(object, [&] {
    if (flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
      refuse(CUDA_ERROR_INVALID_VALUE, "pass CU_USER_OBJECT_NO_DESTRUCTOR_SYNC as the flags.");
    return UserObject::create(required(destroy), data, checked_count(references))->handle();
  });
}

CUresult cuUserObjectRetain(CUuserObject object, unsigned count) {
  return api_call([&] { UserObject::from(object)->retain(checked_count(count)); });
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
  return release_call([&] { UserObject::from(object)->release(checked_count(count)); });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags) {
  return api_call([&] {
    require_flags(flags, CU_GRAPH_USER_OBJECT_MOVE);
    Graph::from(graph)->resources.retain(UserObject::from(object), checked_count(count), flags != 0);
  });
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
  return release_call(
      [&] { Graph::from(graph)->resources.release(*UserObject::from(object), checked_count(count)); });
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph, CUcontext context,
                                        unsigned initial, unsigned flags) {
  return api_result(handle, [&] {
    require_flags(flags, CU_GRAPH_COND_ASSIGN_DEFAULT);
    auto& conditions = Graph::from(graph)->resources.conditions;
    conditions.push_back(Condition::create(*Context::from_or_current(context),
                                           flags != 0 ? std::optional(initial) : std::nullopt));
    return conditions.back()->memory->address;
  });
}

// The flags ask for more detail in the labels, which are always the same here.
CUresult cuGraphDebugDotPrint(CUgraph graph, const char* path, unsigned) {
  return api_call([&] {
    anywarp::write_file(required(path), "digraph dot {\n" + to_dot(*Graph::from(graph), nullptr) + "}\n");
  });
}

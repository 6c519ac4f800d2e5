#pragma once

#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "driver/operation.h"

namespace anywarp::driver {

class Condition;
class Context;
class Event;
class Graph;
struct GraphAllocation;

// A graph that belongs to a node or to an executable graph. It is copied and destroyed with its owner.
class OwnedGraph {
 public:
  explicit OwnedGraph(std::shared_ptr<Graph> graph);
  OwnedGraph(const OwnedGraph& other);
  OwnedGraph(OwnedGraph&& other) noexcept = default;
  OwnedGraph& operator=(const OwnedGraph& other) { return *this = OwnedGraph(other); }
  OwnedGraph& operator=(OwnedGraph&& other) noexcept {
    graph_.swap(other.graph_);
    return *this;
  }
  ~OwnedGraph();

  Graph& operator*() const { return *graph_; }
  Graph* operator->() const { return graph_.get(); }

 private:
  std::shared_ptr<Graph> graph_;
};

// What a node of a graph does. Each is checked when it is made, as a stream's operation is.
namespace work {

struct Empty {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
};

struct Kernel {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL;

  CUlaunchAttributeValue attribute(CUlaunchAttributeID id) const;
  // These throw as a launch with such attributes would.
  void set_attribute(const CUlaunchAttribute& attribute);
  void copy_attributes(const Kernel& source);
  // What `kernelParams` would be. It points into this object.
  void** parameters();

  operation::Launch launch;
  std::map<CUlaunchAttributeID, CUlaunchAttributeValue> hints;  // Which we only report back.
  std::vector<void*> parameter_pointers;
};

struct Copy {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_MEMCPY;
  operation::Copy copy;
  CUDA_MEMCPY3D description;
};

struct Fill {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_MEMSET;
  operation::Fill fill;
};

struct Host {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_HOST;
  operation::HostFunction call;
};

struct Child {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_GRAPH;
  OwnedGraph graph;
};

struct RecordEvent {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EVENT_RECORD;
  std::shared_ptr<Event> event;
};

struct WaitForEvent {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_WAIT_EVENT;
  std::shared_ptr<Event> event;
};

struct Allocate {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_MEM_ALLOC;
  std::shared_ptr<GraphAllocation> allocation;
};

struct Free {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_MEM_FREE;
  std::shared_ptr<GraphAllocation> allocation;
};

struct Values {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
  CUcontext context;
  std::vector<CUstreamBatchMemOpParams> requests;
  std::vector<Operation> operations;
};

struct Conditional {
  static constexpr CUgraphNodeType type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  std::shared_ptr<Condition> condition;
  CUgraphConditionalNodeType kind;
  std::vector<OwnedGraph> bodies;
  std::vector<CUgraph> handles;  // Those of the first node's bodies, for the program to fill.
};

}  // namespace work

using Work = std::variant<work::Empty, work::Kernel, work::Copy, work::Fill, work::Host, work::Child,
                          work::RecordEvent, work::WaitForEvent, work::Allocate, work::Free, work::Values,
                          work::Conditional>;

CUgraphNodeType type_of(const Work& work);
const char* name_of(CUgraphNodeType type);
// The child graph, or the bodies.
std::span<const OwnedGraph> graphs_in(const Work& work);

// Nothing if no node can stand for the operation.
std::optional<Work> to_work(Operation&& operation);

// Gives a node's work new parameters. The type stays, and so do a kernel's attributes.
void set_parameters(Work& work, Work replacement);

}  // namespace anywarp::driver

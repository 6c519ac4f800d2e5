#include "driver/graph/work.h"

#include "driver/function.h"
#include "driver/graph/graph.h"
#include "driver/launch_attributes.h"
#include "driver/memory.h"
#include "driver/result.h"

namespace anywarp::driver {
namespace {

CUDA_MEMCPY3D describe(const operation::Copy& copy) {
  const auto type = [](const std::shared_ptr<const Allocation>& allocation) {
    return allocation && allocation->use != MemoryUse::Pinned ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
  };
  const device::Copy& slice = copy.slice;
  const bool has_slices = copy.slices > 1;
  return {.srcMemoryType = type(copy.source),
          .srcHost = reinterpret_cast<const void*>(slice.source),
          .srcDevice = slice.source,
          .srcPitch = slice.source_pitch,
          .srcHeight = has_slices ? copy.source_stride / slice.source_pitch : 0,
          .dstMemoryType = type(copy.destination),
          .dstHost = reinterpret_cast<void*>(slice.destination),
          .dstDevice = slice.destination,
          .dstPitch = slice.destination_pitch,
          .dstHeight = has_slices ? copy.destination_stride / slice.destination_pitch : 0,
          .WidthInBytes = slice.row_bytes,
          .Height = slice.rows,
          .Depth = copy.slices};
}

void set_cooperative(work::Kernel& kernel, bool is_cooperative) {
  LaunchShape shape = kernel.launch.shape;
  if (shape.is_cooperative == is_cooperative) return;
  shape.is_cooperative = is_cooperative;
  kernel.launch = kernel.launch.function->make_launch(shape, {kernel.parameters()});
}

}  // namespace

OwnedGraph::OwnedGraph(std::shared_ptr<Graph> graph) : graph_(std::move(graph)) { graph_->is_owned = true; }

OwnedGraph::OwnedGraph(const OwnedGraph& other) : OwnedGraph(other->clone()) {}

OwnedGraph::~OwnedGraph() {
  if (graph_) graph_->destroy();
}

void work::Kernel::set_attribute(const CUlaunchAttribute& attribute) {
  LaunchShape shape = launch.shape;
  apply_attribute(attribute, shape);
  set_cooperative(*this, shape.is_cooperative);
  if (attribute.id != CU_LAUNCH_ATTRIBUTE_COOPERATIVE) hints[attribute.id] = attribute.value;
}

CUlaunchAttributeValue work::Kernel::attribute(CUlaunchAttributeID id) const {
  if (const auto found = hints.find(id); found != hints.end()) return found->second;
  CUlaunchAttributeValue value{};
  if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) value.cooperative = launch.shape.is_cooperative ? 1 : 0;
  LaunchShape unused;
  apply_attribute({.id = id, .value = value}, unused);  // Refuses what a node cannot have.
  return value;
}

void work::Kernel::copy_attributes(const Kernel& source) {
  set_cooperative(*this, source.launch.shape.is_cooperative);
  hints = source.hints;
}

void** work::Kernel::parameters() {
  const std::vector<lower::Parameter>& list = launch.function->layout().parameters;
  parameter_pointers.resize(list.size());
  for (size_t index = 0; index < list.size(); ++index) {
    parameter_pointers[index] = launch.arguments.bytes().data() + list[index].offset;
  }
  return parameter_pointers.data();
}

CUgraphNodeType type_of(const Work& work) {
  return std::visit([](const auto& each) { return each.type; }, work);
}

const char* name_of(CUgraphNodeType type) {
  constexpr std::array names = {"kernel",
                                "memcpy",
                                "memset",
                                "host",
                                "child graph",
                                "empty",
                                "event wait",
                                "event record",
                                "semaphore signal",
                                "semaphore wait",
                                "allocation",
                                "free",
                                "batch of memory operations",
                                "conditional"};
  return names.at(type);
}

std::span<const OwnedGraph> graphs_in(const Work& work) {
  if (const auto* child = std::get_if<work::Child>(&work)) return {&child->graph, 1};
  if (const auto* conditional = std::get_if<work::Conditional>(&work)) return conditional->bodies;
  return {};
}

std::optional<Work> to_work(Operation&& operation) {
  if (auto* launch = std::get_if<operation::Launch>(&operation)) return work::Kernel{std::move(*launch)};
  if (auto* copy = std::get_if<operation::Copy>(&operation)) return work::Copy{*copy, describe(*copy)};
  if (auto* fill = std::get_if<operation::Fill>(&operation)) return work::Fill{std::move(*fill)};
  if (auto* call = std::get_if<operation::HostFunction>(&operation)) return work::Host{*call};
  return std::nullopt;
}

void set_parameters(Work& work, Work replacement) {
  if (work.index() != replacement.index()) refuse_node_type(type_of(work), type_of(replacement));
  if (auto* kernel = std::get_if<work::Kernel>(&replacement))
    kernel->copy_attributes(std::get<work::Kernel>(work));
  work = std::move(replacement);
}

}  // namespace anywarp::driver

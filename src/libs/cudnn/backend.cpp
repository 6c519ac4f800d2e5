#include "libs/cudnn/backend.h"

#include <algorithm>

#include "libs/cudnn/graph.h"

namespace anywarp::cudnn {
namespace {

size_t bytes_of(cudnnBackendAttributeType_t type) {
  switch (at_most(type, CUDNN_TYPE_MOE_GROUPED_MATMUL_MODE, "the attribute's type")) {
    case CUDNN_TYPE_BOOLEAN:
    case CUDNN_TYPE_CHAR: return 1;
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_VOID_PTR: return 8;
    case CUDNN_TYPE_FRACTION: return sizeof(cudnnFraction_t);
    default: return 4;
  }
}

template <typename T>
T element(const Attribute& attribute, size_t index) {
  T value;
  std::memcpy(&value, &attribute.bytes[index * sizeof value], sizeof value);
  return value;
}

const Descriptor& finished(const void* descriptor) {
  const auto& found = required(static_cast<const Descriptor*>(descriptor));
  if (!found.is_final)
    throw_failure({.own = CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED}, "a descriptor has not been finalized.");
  return found;
}

const Descriptor& of_kind(const Descriptor* descriptor, cudnnBackendDescriptorType_t kind) {
  require(descriptor->kind == kind, "a descriptor is of the wrong type");
  return *descriptor;
}

void put(Descriptor& descriptor, Descriptor::Name name, int64_t value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  descriptor.attributes[name] = {CUDNN_TYPE_INT64, {bytes.begin(), bytes.end()}};
}

void put(Descriptor& descriptor, Descriptor::Name name, const Descriptor& part) {
  descriptor.attributes[name] = {
      CUDNN_TYPE_BACKEND_DESCRIPTOR, {}, {std::make_shared<const Descriptor>(part)}};
}

// There is one engine, which has no knobs and no notes.
Descriptor only_configuration(const Descriptor& operations) {
  Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  put(engine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH, operations);
  put(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, 0);
  finalize(&engine);
  Descriptor configuration(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  put(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, engine);
  finalize(&configuration);
  return configuration;
}

}  // namespace

Descriptor::Descriptor(cudnnBackendDescriptorType_t its_kind)
    : kind(at_most(its_kind, CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR, "the descriptor's type")) {}

const Attribute& Descriptor::at(Name name) const {
  const auto found = attributes.find(name);
  if (found == attributes.end()) refuse("attribute {} has not been set.", static_cast<int>(name));
  return found->second;
}

std::vector<Index> Descriptor::integers(Name name) const {
  const Attribute& attribute = at(name);
  if (attribute.type == CUDNN_TYPE_FLOAT || attribute.type == CUDNN_TYPE_DOUBLE || attribute.bytes.empty())
    refuse("attribute {} must hold whole numbers.", static_cast<int>(name));
  const size_t size = bytes_of(attribute.type);
  std::vector<Index> values(attribute.bytes.size() / size);
  for (size_t index = 0; index < values.size(); ++index) {
    if (attribute.type == CUDNN_TYPE_FRACTION) {
      const auto [numerator, denominator] = element<cudnnFraction_t>(attribute, index);
      if (denominator <= 0 || numerator % denominator != 0) unsupported("a fraction that is not whole");
      values[index] = numerator / denominator;
    } else {
      values[index] = size == 8   ? element<int64_t>(attribute, index)
                      : size == 4 ? element<int>(attribute, index)
                                  : element<uint8_t>(attribute, index);
    }
  }
  return values;
}

Index Descriptor::integer(Name name) const { return integers(name).front(); }

double Descriptor::real(Name name, double otherwise) const {
  if (!has(name)) return otherwise;
  const Attribute& attribute = at(name);
  if (attribute.type == CUDNN_TYPE_FLOAT) return element<float>(attribute, 0);
  if (attribute.type != CUDNN_TYPE_DOUBLE)
    refuse("attribute {} must be a float or a double.", static_cast<int>(name));
  return element<double>(attribute, 0);
}

const Descriptor& Descriptor::part(Name name, cudnnBackendDescriptorType_t its_kind) const {
  if (at(name).descriptors.size() != 1)
    refuse("attribute {} must be one descriptor.", static_cast<int>(name));
  return of_kind(at(name).descriptors[0].get(), its_kind);
}

void set_attribute(void* descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                   int64_t count, const void* values) {
  Descriptor& owner = required(static_cast<Descriptor*>(descriptor));
  if (owner.is_final)
    throw_failure({&Statuses::not_initialized}, "a descriptor cannot change once it is finalized.");
  require(count >= 0 && count <= INT32_MAX && (values != nullptr || count == 0),
          "the elements must be given");
  Attribute attribute = {type};
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    for (const void* each : std::span(static_cast<const void* const*>(values), count))
      attribute.descriptors.push_back(std::make_shared<const Descriptor>(finished(each)));
  } else {
    attribute.bytes.assign(static_cast<const std::byte*>(values),
                           static_cast<const std::byte*>(values) + count * bytes_of(type));
  }
  owner.attributes[name] = std::move(attribute);
  if (count == 0) owner.attributes.erase(name);
}

void get_attribute(void* descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                   int64_t room, int64_t* count, void* values) {
  const Descriptor& owner = finished(descriptor);
  require(room >= 0, "the count must not be negative");
  if (name == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION) unsupported("a plan as JSON");
  if (!owner.has(name)) return store_if_wanted(count, 0);
  const Attribute& attribute = owner.at(name);
  require(type == attribute.type, "the attribute has another type");
  const auto held =
      static_cast<int64_t>(attribute.descriptors.size() + attribute.bytes.size() / bytes_of(type));
  const int64_t given = values != nullptr ? std::min(room, held) : 0;
  store_if_wanted(count, given != 0 ? given : held);
  for (int64_t index = 0; index < std::min(given, std::ssize(attribute.descriptors)); ++index) {
    Descriptor& into = required(static_cast<Descriptor**>(values)[index]);
    into = of_kind(attribute.descriptors[index].get(), into.kind);
  }
  if (attribute.descriptors.empty())
    std::copy_n(attribute.bytes.begin(), given * bytes_of(type), static_cast<std::byte*>(values));
}

void finalize(void* descriptor) {
  Descriptor& own = required(static_cast<Descriptor*>(descriptor));
  switch (own.kind) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR: declared(own); break;
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
      own.graph = std::make_shared<const Graph>(own.at(CUDNN_ATTR_OPERATIONGRAPH_OPS).descriptors);
      put(own, CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, 1);
      break;
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
      put(own, CUDNN_ATTR_ENGINEHEUR_RESULTS,
          only_configuration(
              own.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)));
      break;
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR:
      // Programs name engines by NVIDIA's numbers, so any stands for ours.
      require(own.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX) >= 0, "an engine's index must not be negative");
      own.graph = own.part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR).graph;
      break;
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:
      own.graph = own.part(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR).graph;
      put(own, CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE, 0);
      break;
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
      if (own.has(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION)) unsupported("a plan as JSON");
      own.graph = own.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).graph;
      put(own, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 0);
      break;
    case CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:
      require(own.integers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS).size() ==
                  own.integers(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).size(),
              "there must be a pointer for each id");
      break;
    default: break;  // Operations are checked when they join a graph.
  }
  own.is_final = true;
}

void execute(Queue& queue, const void* plan, const void* pack) {
  const Descriptor& variant = of_kind(&finished(pack), CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  const std::vector<Index> ids = variant.integers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const std::vector<Index> addresses = variant.integers(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
  std::map<Index, void*> pointers;
  for (size_t index = 0; index < ids.size(); ++index)
    pointers[ids[index]] = reinterpret_cast<void*>(addresses[index]);
  of_kind(&finished(plan), CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR).graph->run(queue, pointers);
}

}  // namespace anywarp::cudnn

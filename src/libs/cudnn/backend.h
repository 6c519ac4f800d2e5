#pragma once

#include <cudnn.h>

#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "libs/maths/queue.h"

// The graph API's descriptors. Each is a set of attributes, and holds copies of the descriptors that it is
// given.

namespace anywarp::cudnn {

struct Attribute {
  cudnnBackendAttributeType_t type = CUDNN_TYPE_INT64;
  std::vector<std::byte> bytes;
  std::vector<std::shared_ptr<const struct Descriptor>> descriptors;
};

struct Descriptor {
  using Name = cudnnBackendAttributeName_t;

  explicit Descriptor(cudnnBackendDescriptorType_t its_kind);

  bool has(Name name) const { return attributes.contains(name); }
  // These throw if the attribute is missing, or of a type that cannot stand for what they give.
  const Attribute& at(Name name) const;
  std::vector<maths::Index> integers(Name name) const;
  maths::Index integer(Name name) const;
  const Descriptor& part(Name name, cudnnBackendDescriptorType_t its_kind) const;

  maths::Index integer(Name name, maths::Index otherwise) const {
    return has(name) ? integer(name) : otherwise;
  }
  double real(Name name, double otherwise) const;

  cudnnBackendDescriptorType_t kind;
  bool is_final = false;
  std::map<Name, Attribute> attributes;
  std::shared_ptr<const class Graph> graph;  // Of an operation graph, and of all that is made from one.
};

void set_attribute(void* descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                   int64_t count, const void* values);
void get_attribute(void* descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                   int64_t room, int64_t* count, void* values);
void finalize(void* descriptor);
void execute(maths::Queue& queue, const void* plan, const void* pack);

}  // namespace anywarp::cudnn

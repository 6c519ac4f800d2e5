#pragma once

#include <functional>

#include "libs/cudnn/backend.h"
#include "libs/cudnn/tensor.h"

namespace anywarp::cudnn {

// A tensor of a graph. A virtual one is ours to keep, and one by value is a number in the host's memory.
struct Declared {
  Index id;
  Tensor shape;
  bool is_virtual;
  bool is_by_value;
};

Declared declared(const Descriptor& tensor);

// One operation. It is given its tensors in the order in which it asked for them.
struct Node {
  using Tensors = const std::vector<Tensor>&;

  std::vector<Declared> tensors;
  std::vector<Index> inputs, outputs;  // Ids.
  std::function<void(Queue&, Tensors)> run;
};

// Checks the operation, and throws if we lack it.
Node node_of(const Descriptor& operation);

// Operations, which run one after another, each after those that give its inputs.
class Graph {
 public:
  explicit Graph(const std::vector<std::shared_ptr<const Descriptor>>& operations);

  void run(Queue& queue, const std::map<Index, void*>& pointers) const;

 private:
  std::vector<Node> nodes_;
  Type arithmetic_ = Type::F32;  // Virtual tensors have it, whatever they declare.
};

}  // namespace anywarp::cudnn

#include "libs/cudnn/graph.h"

#include <algorithm>
#include <forward_list>

namespace anywarp::cudnn {

Declared declared(const Descriptor& tensor) {
  if (tensor.integer(CUDNN_ATTR_TENSOR_VECTOR_COUNT, 1) != 1 ||
      tensor.has(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC))
    unsupported("a vectorised or ragged tensor");
  const bool is_virtual = tensor.integer(CUDNN_ATTR_TENSOR_IS_VIRTUAL, 0) != 0;
  if (!is_virtual && tensor.integer(CUDNN_ATTR_TENSOR_REORDERING_MODE, 0) != 0)
    unsupported("a reordered tensor");
  const auto type = static_cast<int>(tensor.integer(CUDNN_ATTR_TENSOR_DATA_TYPE));
  const Declared result = {
      tensor.integer(CUDNN_ATTR_TENSOR_UNIQUE_ID),
      described(is_virtual && type == CUDNN_DATA_BOOLEAN ? CUDNN_DATA_FLOAT : type,
                tensor.integers(CUDNN_ATTR_TENSOR_DIMENSIONS), tensor.integers(CUDNN_ATTR_TENSOR_STRIDES)),
      is_virtual, tensor.integer(CUDNN_ATTR_TENSOR_IS_BY_VALUE, 0) != 0};
  require(!result.is_by_value || result.shape.count() == 1,
          "a tensor that is passed by value must be one number");
  return result;
}

Graph::Graph(const std::vector<std::shared_ptr<const Descriptor>>& operations) {
  std::vector<Node> waiting;
  waiting.reserve(operations.size());
  for (const auto& operation : operations) waiting.push_back(node_of(*operation));
  const auto is_made_by = [](const std::vector<Node>& nodes, Index id, const Node* but = nullptr) {
    return std::ranges::any_of(
        nodes, [&](const Node& node) { return &node != but && std::ranges::count(node.outputs, id) != 0; });
  };
  std::map<Index, Axes> shapes;
  while (!waiting.empty()) {
    const auto next = std::ranges::find_if(waiting, [&](const Node& node) {
      return std::ranges::none_of(node.inputs, [&](Index id) { return is_made_by(waiting, id, &node); });
    });
    require(next != waiting.end(), "the operations must not form a cycle");
    for (const Declared& tensor : next->tensors) {
      if (tensor.shape.rank == 0) continue;
      require(shapes.try_emplace(tensor.id, tensor.shape.sizes).first->second == tensor.shape.sizes,
              "tensors with one id must have one shape");
      require(!tensor.is_virtual || std::ranges::count(next->inputs, tensor.id) == 0 ||
                  is_made_by(nodes_, tensor.id),
              "a virtual tensor must be the result of an operation");
      if (!tensor.is_virtual && !tensor.is_by_value && tensor.shape.data.type == Type::F64)
        arithmetic_ = Type::F64;
    }
    nodes_.push_back(std::move(*next));
    waiting.erase(next);
  }
}

void Graph::run(Queue& queue, const std::map<Index, void*>& pointers) const {
  std::map<Index, Tensor> placed;
  // The pool takes temporaries back in any order, and this call has no workspace.
  std::forward_list<TemporaryTensor> memory;
  const auto place = [&](const Declared& tensor) -> Tensor {
    if (tensor.is_virtual) return memory.emplace_front(queue, arithmetic_, tensor.shape);
    const auto found = pointers.find(tensor.id);
    if (found == pointers.end()) refuse("the variant pack has no pointer for tensor {}.", tensor.id);
    const Tensor given = tensor.shape.at(found->second);
    return tensor.is_by_value ? Tensor(read_value(given.data).real()) : given;
  };
  std::vector<std::vector<Tensor>> all;
  for (const Node& node : nodes_) {
    std::vector<Tensor>& tensors = all.emplace_back();
    for (const Declared& tensor : node.tensors) {
      if (tensor.shape.rank != 0 && !placed.contains(tensor.id)) placed[tensor.id] = place(tensor);
      tensors.push_back(tensor.shape.rank != 0 ? placed[tensor.id] : tensor.shape);
    }
  }
  for (size_t index = 0; index < nodes_.size(); ++index) nodes_[index].run(queue, all[index]);
}

}  // namespace anywarp::cudnn

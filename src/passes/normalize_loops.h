#pragma once

#include "ir/graph.h"

namespace anywarp::passes {

// The loops of a graph. Loop 0 stands for the whole graph; its header is the entry, and it has no latch.
struct LoopForest {
  struct Loop {
    uint32_t header = 0;
    uint32_t latch = UINT32_MAX;
    uint32_t parent = 0;
  };

  std::vector<Loop> loops;
  std::vector<uint32_t> loop_of;  // The innermost loop of each node.
};

// Gives every cycle one way in, the header, and one way back, an empty latch that jumps to the header.
// A cycle with several entries gets a header that picks among them by a new variable.
LoopForest normalize_loops(ir::Graph& graph);

// The nodes that `entry` reaches, each before its successors except along an edge that closes a cycle.
std::vector<uint32_t> reverse_postorder(const ir::Graph& graph, uint32_t entry);

// Throws Error(Unsupported) past `most`.
void check_nesting(const ir::Function& function, const char* what, unsigned depth, unsigned most);

}  // namespace anywarp::passes

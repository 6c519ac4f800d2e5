#pragma once

// Lists of nodes and edges, as the entry points of graphs and of stream capture take and give them.

#include <algorithm>

#include "driver/api/api_call.h"
#include "driver/graph/graph.h"
#include "driver/stream_values.h"

namespace anywarp::driver {

inline Dependencies read_dependencies(const CUgraphNode* nodes, const CUgraphEdgeData* data, size_t count) {
  Dependencies list;
  for (size_t index = 0; index < count; ++index) {
    list.push_back({required(nodes)[index], data != nullptr ? data[index] : CUgraphEdgeData{}});
  }
  return list;
}

inline work::Values read_values(CUcontext context, const CUstreamBatchMemOpParams* requests, unsigned count,
                                unsigned flags) {
  require_flags(flags, 0);
  const std::span given(required(requests), count);
  return {context, {given.begin(), given.end()}, value_operations(given)};
}

// A program that asks for edges without their data would take them for plain ones.
inline void check_edge_query(bool wants_nodes, bool wants_data, std::span<const CUgraphEdgeData> data) {
  if (wants_data && !wants_nodes)
    refuse(CUDA_ERROR_INVALID_VALUE, "edge data come only with their nodes. Ask for both.");
  const auto is_plain = [](const CUgraphEdgeData& each) { return each == CUgraphEdgeData{}; };
  if (wants_nodes && !wants_data && !std::ranges::all_of(data, is_plain)) {
    decline(CUDA_ERROR_LOSSY_QUERY, "an edge has data, which the query would lose");
  }
}

}  // namespace anywarp::driver

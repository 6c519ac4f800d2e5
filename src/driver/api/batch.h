#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "driver/api/api_call.h"

namespace anywarp::driver {

// A batch's items fall into groups with the same attributes, each given by its first item. Calls
// visit(item, group) on all.
inline void for_each_in_batch(size_t count, const size_t* firsts, size_t group_count,
                              const std::function<void(size_t item, size_t group)>& visit) {
  const std::span starts(required(firsts), group_count);
  if (starts.empty() || starts.front() != 0 || starts.back() >= count ||
      std::ranges::adjacent_find(starts, std::greater_equal{}) != starts.end()) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "the attributes' indices must rise from 0, and stay below the batch's {} items.", count);
  }
  for (size_t item = 0; item < count; ++item)
    visit(item, std::ranges::upper_bound(starts, item) - starts.begin() - 1);
}

}  // namespace anywarp::driver

#pragma once

#include <vector>

#include "libs/maths/openblas.h"
#include "libs/maths/staging.h"
#include "libs/maths/views.h"

// What work that calls LAPACK shares.

namespace anywarp::maths {

inline constexpr int by_column = LAPACK_COL_MAJOR;

// Arguments have been checked, so a negative result means that memory has run out.
inline int lapack_info(int result) {
  if (result == LAPACK_WORK_MEMORY_ERROR) throw std::bad_alloc();
  return result;
}

// Calls body(index) for each matrix of a batch, on all threads, and stores what it returns in `info`.
template <typename Body>
void for_each_with_info(Staging& staging, Index batch, int* info, const Body& body) {
  int* const results = staging.open(Use::Write, info, batch);
  staging.share(batch, [&](Index index) {
    const int result = lapack_info(body(index));
    if (results != nullptr) results[index] = result;
  });
}

inline std::vector<int> read_pivots(Staging& staging, Data pivots, Index count) {
  if (pivots.type == Type::I32) {
    const int* narrow = staging.open(Use::Read, pivots.as<int>(), count);
    return {narrow, narrow + count};
  }
  const int64_t* wide = staging.open(Use::Read, pivots.as<int64_t>(), count);
  return {wide, wide + count};
}

inline void write_pivots(Staging& staging, Data pivots, const std::vector<int>& values) {
  const auto write = [&](auto* into) {
    std::ranges::copy(values, staging.open(Use::Write, into, std::ssize(values)));
  };
  if (pivots.pointer != nullptr)
    pivots.type == Type::I32 ? write(pivots.as<int>()) : write(pivots.as<int64_t>());
}

}  // namespace anywarp::maths

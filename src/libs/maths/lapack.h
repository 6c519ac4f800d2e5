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

inline void with_info(Staging& staging, int* info, int result) {
  store_if_wanted(staging.open(Use::Write, info, 1), lapack_info(result));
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

inline std::vector<int> read_integers(Staging& staging, Data list, Index count) {
  if (list.type == Type::I32) {
    const int* narrow = staging.open(Use::Read, list.as<int>(), count);
    return {narrow, narrow + count};
  }
  const int64_t* wide = staging.open(Use::Read, list.as<int64_t>(), count);
  return {wide, wide + count};
}

inline void write_integers(Staging& staging, Data list, const std::vector<int>& values) {
  const auto write = [&](auto* into) {
    std::ranges::copy(values, staging.open(Use::Write, into, std::ssize(values)));
  };
  if (list.pointer != nullptr) list.type == Type::I32 ? write(list.as<int>()) : write(list.as<int64_t>());
}

}  // namespace anywarp::maths

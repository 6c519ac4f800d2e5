#pragma once

#include <climits>
#include <vector>

#include "libs/maths/openblas.h"
#include "libs/maths/staging.h"
#include "libs/maths/views.h"

// What work that calls LAPACK shares.

namespace anywarp::maths {

inline constexpr int by_column = LAPACK_COL_MAJOR;

// Queues work(staging, T{}) for the matrix's precision. A large matrix gets all processors.
template <typename Work>
void on_lapack(Queue& queue, const Matrix& matrix, const Work& work) {
  if (std::max({matrix.rows, matrix.columns, matrix.column_stride}) > INT_MAX)
    unsupported("a factorisation with a side of 2^31 or more");
  const bool is_large = matrix.rows * matrix.columns >= 384 * 384;
  on_host(queue, matrix.type, [=](Staging& staging, auto zero) {
    if (is_large) staging.lend_threads();
    work(staging, zero);
  });
}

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

#pragma once

#include <type_traits>

#include "libs/maths/operations.h"

// Everything here runs on the host's LAPACK, which takes its own memory. Each `info` is in the device's.

struct cusolverDnContext : anywarp::maths::Handle {
  // These allow less precision or another order than we use, so they are only reported back.
  int deterministic_mode = 1;
  int math_mode = 1;
  int emulation_strategy = 0;
};

// Jacobi's settings. LAPACK's direct methods serve in its place: they sort, take no sweeps, and leave no
// residual beside the diagonal.
struct syevjInfo {};
struct gesvdjInfo {};
struct cusolverDnParams {};

namespace anywarp::cusolver {

using namespace maths;
using Solver = cusolverDnContext*;

// Answers any _bufferSize function. The size is its last int*, or else each size_t*. It is not zero, since
// programs allocate it and take a null pointer for a failure.
template <typename... Arguments>
void least_workspace(Handle* handle, Arguments... arguments) {
  handled(handle);
  int* count = nullptr;
  const auto take = [&]<typename T>(T argument) {
    if constexpr (std::is_same_v<T, int*>) count = argument;
    if constexpr (std::is_same_v<T, size_t*>) required(argument) = 16;
  };
  (take(arguments), ...);
  if constexpr (!(std::is_same_v<Arguments, size_t*> || ...)) required(count) = 1;
}

inline Queue queue_of(Solver handle) { return handled(handle).queue(); }
inline Matrix square(Data a, Index n, Index leading) { return by_columns(a, n, n, leading); }
inline char half_letter(int fill_mode) { return "LU"[at_most(fill_mode, 1, "the fill mode")]; }

inline void require_type(Type given, Type wanted) {
  require(given == wanted, "the types do not go together");
}

inline Index batch_size(Index count) {
  require(count >= 0, "the batch's size is negative");
  return count;
}

}  // namespace anywarp::cusolver

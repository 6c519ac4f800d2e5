#pragma once

// A move copies the whole of the inline storage, whose unused part GCC takes for a mistake.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <absl/container/inlined_vector.h>
#pragma GCC diagnostic pop

#include <algorithm>

namespace anywarp::ir {

// Holds up to four elements within itself, so a pointer to one does not outlive a move of the vector.
template <typename T>
using SmallVector = absl::InlinedVector<T, 4>;

template <typename T, typename Predicate>
void erase_if(SmallVector<T>& items, const Predicate& matches) {
  items.erase(std::remove_if(items.begin(), items.end(), matches), items.end());
}

}  // namespace anywarp::ir

#include "libs/maths/kernels/device.h"

namespace anywarp::maths {

// A block takes as many of b's columns as it has rows of threads. An unknown is stored before its division by
// the diagonal until the end, so that a step needs one barrier.
template <typename T>
SHARED void substitute(const Substitution& work) {
  if (is_zero(value_of<T>(work.alpha))) return;
  Place place;
  const Index j = place.tile(work.b.columns, threads_y()) + thread_y();
  const Index size = work.a.rows;
  const bool is_wanted = j < work.b.columns;
  const bool is_lower = work.a.above == 0;
  const View<T, Form::Any> a(work.a, place.rest);
  const View<T, Form::Plain> b(work.b, place.rest);

  for (Index step = 0; step + 1 < size; ++step) {
    const Index k = is_lower ? step : size - 1 - step;
    const Index end = is_lower ? least(size, k + work.a.below + 1) : k;
    const Index first = (is_lower ? k + 1 : most<Index>(0, k - work.a.above)) + thread_x();
    if (is_wanted && first < end) {
      const T unknown = quotient(b(k, j), a(k, k));
#pragma nounroll
      for (Index i = first; i < end; i += threads_x()) b.set(i, j, add_product(b(i, j), -unknown, a(i, k)));
    }
    barrier();
  }
#pragma nounroll
  for (Index i = thread_x(); is_wanted && i < size; i += threads_x()) b.set(i, j, quotient(b(i, j), a(i, i)));
}

#if !MIXED
KERNELS(substitute, Substitution, substitute)
#endif

}  // namespace anywarp::maths

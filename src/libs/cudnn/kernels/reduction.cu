#include "libs/cudnn/kernels/functions.h"
#include "libs/cudnn/kernels/operands.h"

namespace anywarp::cudnn {

template <typename T>
SHARED void reduce(const Reduction& work) {
  BLOCK_MEMORY T partial[reduction_threads];
  const Elements<5>& elements = work.elements;
  const auto join = [&](T a, T b) {
    if (work.join == Join::Add) return a + b;
    return work.join == Join::Multiply
               ? a * b
               : extreme<T>(a, b, work.keeps_nan, work.join == Join::Maximum ? 1 : -1);
  };
  Place place;
  const Index kept = work.joins_first ? 0 : place.tile(elements.sizes[0], reduction_threads);
  const Index part = place.next(work.parts);
  Line<T, 5> result(elements);
  result.move(work.last_joined + 1, elements.axes, place);

  T joined = work.join == Join::Add        ? 0
             : work.join == Join::Multiply ? 1
             : work.join == Join::Minimum  ? infinity<T>
                                           : -infinity<T>;
  const Index end = least(work.items, (part + 1) * work.part_items);
#pragma nounroll
  for (Index item = part * work.part_items; item < end; ++item) {
    Place digits = {static_cast<unsigned>(item)};
    const Index top = work.joins_first ? digits.tile(elements.sizes[0], reduction_tile) : kept;
    const int rows =
        least<Index>(elements.sizes[0] - top, work.joins_first ? reduction_tile : reduction_threads);
    Line<T, 5> line = result;
    line.move(1, work.last_joined + 1, digits);
#pragma nounroll
    for (int row = 0; row < rows; row += reduction_threads) {
      if (row + thread_x() >= rows) continue;
      const Index i = top + row + thread_x();
      T term = (line(1, i) - line(2, i)) * (line(3, i) - line(4, i));
      if (work.term == Term::Magnitude) term = magnitude(term);
      if (work.term == Term::Exponential) term = exponential(term);
      if (work.term == Term::OneForZero && term == 0) term = 1;
      joined = join(joined, term);
    }
  }
  if (work.joins_first) joined = join_in_block(partial, 1, thread_x(), reduction_threads, joined, join);
  if (kept + thread_x() < (work.joins_first ? 1 : elements.sizes[0]))
    result.finish(kept + thread_x(), joined, part * work.part_stride);
}

REAL_KERNELS(reduce_tensor, Reduction, reduce)

}  // namespace anywarp::cudnn

#include "libs/maths/kernels/device.h"

namespace anywarp::maths {

// For a c of few columns, a short depth, or matrices with structure. A block takes some rows of one column,
// and its threads share the depth. Adjacent threads take adjacent rows, or adjacent depths, as a's memory
// runs.
template <typename T, Form form, bool runs_along_depth>
SHARED void multiply_thinly(const Product& work) {
  BLOCK_MEMORY T sums[256];
  const int lane = runs_along_depth ? thread_y() : thread_x();
  const int lanes = runs_along_depth ? threads_y() : threads_x();
  const int slice = runs_along_depth ? thread_x() : thread_y();
  const int slices = runs_along_depth ? threads_x() : threads_y();
  Place place;
  const Index j = place.next(work.c.columns);
  const Index i = place.tile(work.c.rows, lanes) + lane;
  const Index part = place.next(work.parts);
  constexpr Form b_form = form == Form::Any ? Form::Any : runs_along_depth ? Form::Columns : Form::Plain;
  const View<T, form> a(work.a, place.rest);
  const View<T, b_form> b(work.b, place.rest);
  const View<T, form == Form::Any ? Form::Any : Form::Plain> c(work.c, place.rest, part * work.part_stride);
  const T alpha = value_of<T>(work.alpha);
  const bool is_wanted = i < work.c.rows && c.stores(i, j);

  Index begin = part * work.part_depth;
  Index end = least(begin + work.part_depth, work.a.columns);
  if constexpr (form == Form::Any) {
    const Index mirrored = work.a.mirror == Mirror::None ? 0 : most(work.a.below, work.a.above);
    begin = most(begin, i - most(work.a.below, mirrored));
    end = least(end, i + most(work.a.above, mirrored) + 1);
  }
  T sum{};
  if (is_wanted && !is_zero(alpha)) {
#pragma nounroll
    for (Index k = begin + slice; k < end; k += slices) sum = add_product(sum, a(i, k), b(k, j));
  }
  sum = join_in_block(sums + (runs_along_depth ? lane * slices : lane), runs_along_depth ? 1 : lanes, slice,
                      slices, sum, [](T x, T y) { return x + y; });
  if (is_wanted && slice == 0) c.update(i, j, scaled(alpha, sum), value_of<T>(work.beta));
}

KERNELS(multiply_columns, Product, multiply_thinly, Form::Columns, false)
KERNELS(multiply_rows, Product, multiply_thinly, Form::Rows, true)
KERNELS(multiply_any, Product, multiply_thinly, Form::Any, false)
KERNEL(multiply_columns_i32, Product, multiply_thinly<int, Form::Columns, false>)
KERNEL(multiply_rows_i32, Product, multiply_thinly<int, Form::Rows, true>)
KERNEL(multiply_any_i32, Product, multiply_thinly<int, Form::Any, false>)

}  // namespace anywarp::maths

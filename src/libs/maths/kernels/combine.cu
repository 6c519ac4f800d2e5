#include "libs/maths/kernels/device.h"

namespace anywarp::maths {

template <typename T, Form form>
SHARED void combine(const Combination& work) {
  const T alpha = value_of<T>(work.alpha);
  const T beta = value_of<T>(work.beta);
  const bool reads_a = work.multiplies_by_zero || !is_zero(alpha);
  for_elements(work.c.rows, work.c.columns, [&](Index i, Index j, Index batch) {
    const View<T, form> c(work.c, batch);
    if (!c.stores(i, j)) return;
    T value{};
    if (reads_a) {
      value = View<T, form>(work.a, batch)(i, j);
#pragma nounroll
      for (Index term = 1; term < work.terms; ++term)
        value = value + View<T, form>(work.a, batch, term * work.term_stride)(i, j);
      value = scaled(alpha, value);
    }
    if (!is_zero(beta)) {
      const T other = scaled(beta, View<T, form>(work.b, batch)(i, j));
      value = reads_a ? value + other : other;
    }
    c.set(i, j, value);
  });
}

KERNELS(combine_columns, Combination, combine, Form::Columns)
KERNELS(combine_plain, Combination, combine, Form::Plain)
KERNELS(combine_any, Combination, combine, Form::Any)
KERNEL(combine_columns_i32, Combination, combine<int, Form::Columns>)
KERNEL(combine_plain_i32, Combination, combine<int, Form::Plain>)
KERNEL(combine_any_i32, Combination, combine<int, Form::Any>)

}  // namespace anywarp::maths

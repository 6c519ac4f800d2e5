#include "libs/cusparse/kernels/entries.h"

namespace anywarp::cusparse {

// For an a that is compressed by rows. Adjacent threads take adjacent rows, or if b lies in rows adjacent
// columns. In a block of several rows of threads they share a row's entries, which suits long rows on a GPU.
// A block of one thread takes many rows, which suits a processor.
template <typename T, Form form>
SHARED void gather_product(const SparseProduct& work) {
  BLOCK_MEMORY T sums[256];
  const bool shares_rows = threads_y() > 1;
  const int slices = shares_rows ? threads_x() : 1;
  const int slice = shares_rows ? thread_x() : 0;
  const int steps = threads_x() == 1 ? serial_rows : 1;
  Place place;
  const Index first = place.tile(form == Form::Rows ? work.c.columns : work.c.rows,
                                 shares_rows ? threads_y() : threads_x() * steps) +
                      (shares_rows ? thread_y() : thread_x());
  const Index other = place.next(form == Form::Rows ? work.c.rows : work.c.columns);
  const T alpha = value_of<T>(work.alpha);
  const T beta = value_of<T>(work.beta);
  const View<T, form> b(work.b, place.rest);
  const View<T, form> c(work.c, place.rest);
  const auto values = values_of<T>(work.a, place.rest);
#pragma nounroll
  for (int step = 0; step < steps; ++step) {
    const Index i = form == Form::Rows ? other : first + step;
    const Index j = form == Form::Rows ? first + step : other;
    const bool is_wanted = i < work.c.rows && j < work.c.columns;
    T sum{};
    if (is_wanted && !is_zero(alpha)) {
      const Index end = start_of(work.a, i + 1, place.rest);
#pragma nounroll
      for (Index entry = start_of(work.a, i, place.rest) + slice; entry < end; entry += slices)
        sum = add_product(sum, values(entry, 0), b(place_of(work.a, entry, place.rest), j));
    }
    sum = join_in_block(sums + thread_y() * slices, 1, slice, slices, sum, [](T x, T y) { return x + y; });
    if (is_wanted && slice == 0) c.update(i, j, scaled(alpha, sum), beta);
  }
}

SHARED void add_atomically(float& sum, float term) { __nvvm_atom_add_gen_f(&sum, term); }
SHARED void add_atomically(double& sum, double term) { __nvvm_atom_add_gen_d(&sum, term); }
SHARED void add_atomically(int& sum, int term) { __nvvm_atom_add_gen_i(&sum, term); }

template <typename T>
SHARED void add_atomically(Complex<T>& sum, Complex<T> term) {
  add_atomically(sum.real, term.real);
  add_atomically(sum.imaginary, term.imaginary);
}

// Adds a * b to c, which is dense and holds T, for any a. A block of one thread takes all entries, and so
// needs no atomics, which are what costs a processor most.
template <typename T>
SHARED void scatter_product(const SparseProduct& work) {
  const bool is_alone = threads_x() == 1;
  const Index count = work.a.values.rows;
  Place place;
  const Index first = is_alone ? 0 : place.tile(count, threads_x()) + thread_x();
  const Index j = place.next(work.c.columns);
  const auto values = values_of<T>(work.a, place.rest);
  const View<T, Form::Plain> b(work.b, place.rest);
  T* const sums = &at<T>(work.c.data, (place.rest * work.c.columns + j) * work.c.rows);
  for_entries(work.a, first, is_alone ? count : 1, place.rest, [&](Index entry, Index line, Index along) {
    T& sum = sums[work.a.is_transposed ? along : line];
    const T term = values(entry, 0) * b(work.a.is_transposed ? line : along, j);
    is_alone ? void(sum = sum + term) : add_atomically(sum, term);
  });
}

template <typename T>
SHARED void sample_product(const SparseProduct& work) {
  const T alpha = value_of<T>(work.alpha);
  for_elements(work.a.values.rows, 1, [&](Index entry, Index, Index batch) {
    const auto [row, column] = position_of(work.a, entry, batch);
    const View<T, Form::Plain> left(work.b, batch);
    const View<T, Form::Plain> right(work.c, batch);
    T sum{};
#pragma nounroll
    for (Index k = is_zero(alpha) ? work.b.columns : 0; k < work.b.columns; ++k)
      sum = add_product(sum, left(row, k), right(k, column));
    values_of<T>(work.a, batch).update(entry, 0, scaled(alpha, sum), value_of<T>(work.beta));
  });
}

template <typename T>
SHARED void place_entries(const Placing& work) {
  for_elements(work.sparse.values.rows, 1, [&](Index entry, Index, Index batch) {
    const auto [row, column] = position_of(work.sparse, entry, batch);
    const View<T, Form::Plain> dense(work.dense, batch);
    const auto values = values_of<T>(work.sparse, batch);
    work.gathers ? values.set(entry, 0, dense(row, column)) : dense.set(row, column, values(entry, 0));
  });
}

template <typename T>
SHARED void select_entries(const Selection& work) {
  const Index line = thread_number();
  const bool is_dense = work.dense.data != nullptr;
  if (line >= work.sparse.lines) return;
  const Real<T> tolerance = real_part(value_of<T>(work.tolerance));
  const bool counts = work.counts.data != nullptr;
  const Index end = is_dense ? work.dense.columns : start_of(work.sparse, line + 1);
  Index next = counts ? 0 : work.starts[line];
#pragma nounroll
  for (Index entry = is_dense ? 0 : start_of(work.sparse, line); entry < end; ++entry) {
    const T value =
        is_dense ? View<T, Form::Plain>(work.dense, 0)(line, entry) : values_of<T>(work.sparse)(entry, 0);
    const Real<T> square = real_part(value * conjugate_if(true, value));
    if (tolerance == 0 ? is_zero(value) : square <= tolerance * tolerance) continue;
    if (!counts) {
      if (!work.result.is_compressed) write(work.result.major, next, line);
      write(work.result.minor, next, is_dense ? entry : place_of(work.sparse, entry));
      values_of<T>(work.result).set(next, 0, value);
    }
    ++next;
  }
  if (counts) write(work.counts, line, next);
}

// A heap has the cursor with the least place on top. This puts a cursor in its slot, or further down.
SHARED void sink(Merging::Cursor* heap, Index size, Index slot, Merging::Cursor cursor) {
  for (Index child = 2 * slot + 1; child < size; slot = child, child = 2 * slot + 1) {
    if (child + 1 < size && heap[child + 1].place < heap[child].place) ++child;
    if (heap[child].place >= cursor.place) break;
    heap[slot] = heap[child];
  }
  heap[slot] = cursor;
}

template <typename T>
SHARED void merge_lines(const Merging& work) {
  const Index line = thread_number();
  if (line >= work.a.lines) return;
  const Index first = work.is_sum ? 2 * line : start_of(work.a, line);
  Merging::Cursor* const heap = work.cursors + first;
  const auto is_in_a = [&](Index source) { return work.is_sum && source == first; };
  const auto place_at = [&](Index source, Index entry, Index end) {
    return entry == end ? unbounded : is_in_a(source) ? place_of(work.a, entry) : place_of(work.b, entry);
  };
  const Index size = work.is_sum ? 2 : start_of(work.a, line + 1) - first;
#pragma nounroll
  for (Index slot = size - 1; slot >= 0; --slot) {
    const Index source = first + slot;
    const Index from = work.is_sum ? line : place_of(work.a, source);
    const Index entry = is_in_a(source) ? start_of(work.a, from) : start_of(work.b, from);
    const Index end = is_in_a(source) ? start_of(work.a, from + 1) : start_of(work.b, from + 1);
    sink(heap, size, slot, {place_at(source, entry, end), entry, end, source});
  }

  const bool stores = work.counts == nullptr;
  const T alpha = stores ? value_of<T>(work.alpha) : T{};
  const T beta = stores ? value_of<T>(work.beta) : T{};
  Index next = stores ? start_of(work.c, line) : 0;
  T sum{};
  while (size > 0 && heap->place != unbounded) {
    const auto [place, entry, end, source] = *heap;
    if (stores) {
      const T value = is_in_a(source) ? values_of<T>(work.a)(entry, 0) : values_of<T>(work.b)(entry, 0);
      sum = add_product(sum,
                        !work.is_sum      ? values_of<T>(work.a)(source, 0)
                        : is_in_a(source) ? alpha
                                          : beta,
                        value);
    }
    sink(heap, size, 0, {place_at(source, entry + 1, end), entry + 1, end, source});
    if (heap->place == place) continue;
    if (stores) {
      write(work.c.minor, next, place);
      values_of<T>(work.c).update(next, 0, work.is_sum ? sum : scaled(alpha, sum), work.is_sum ? T{} : beta);
    }
    sum = {};
    ++next;
  }
  if (!stores) work.counts[line] = next;
}

template <typename T>
SHARED void solve_levels(const LevelSolving& work) {
  Place place;
  const Index share = place.next(work.blocks);
  const View<T, Form::Plain> x(work.x, 0);
  for (Index level = 0; level < work.level_count; ++level) {
#pragma nounroll
    for (Index slot = work.levels[level] + share * threads_x() + thread_x(); slot < work.levels[level + 1];
         slot += work.blocks * threads_x()) {
      const Index row = work.rows[slot];
      T rest = x(row, place.rest);
#pragma nounroll
      for (Index entry = work.starts[slot]; entry < work.starts[slot + 1]; ++entry) {
        rest = add_product(rest, -conjugate_if(work.is_conjugated, at<T>(work.values, entry)),
                           x(work.columns[entry], place.rest));
      }
      if (work.diagonal != nullptr)
        rest = quotient(rest, conjugate_if(work.is_conjugated, at<T>(work.diagonal, row)));
      x.set(row, place.rest, rest);
    }
    barrier();
  }
}

KERNELS(gather_product_plain, SparseProduct, gather_product, Form::Plain)
KERNELS(gather_product_rows, SparseProduct, gather_product, Form::Rows)
KERNELS(scatter_product, SparseProduct, scatter_product)
KERNELS(sample_product, SparseProduct, sample_product)
KERNELS(place_entries, Placing, place_entries)
KERNELS(select_entries, Selection, select_entries)
KERNELS(merge_lines, Merging, merge_lines)
KERNELS(solve_levels, LevelSolving, solve_levels)
KERNEL(gather_product_plain_i32, SparseProduct, gather_product<int, Form::Plain>)
KERNEL(gather_product_rows_i32, SparseProduct, gather_product<int, Form::Rows>)
KERNEL(scatter_product_i32, SparseProduct, scatter_product<int>)
KERNEL(place_entries_i32, Placing, place_entries<int>)
KERNEL(select_entries_i32, Selection, select_entries<int>)

}  // namespace anywarp::cusparse

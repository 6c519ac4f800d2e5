#include "libs/cusparse/patterns.h"

#include <climits>

#include "libs/cusparse/indexing.h"
#include "libs/cusparse/products.h"
#include "libs/cusparse/statuses.h"
#include "support/bits.h"

namespace anywarp::cusparse {
namespace {

template <typename Work>
void for_lines(Queue& queue, Kernel kernel, Index lines, const Work& work) {
  queue.launch(kernel, divide_up<Index>(lines, 64), {64}, work);
}

void select(Queue& queue, const Selection& work) {
  const Type type = work.dense.data != nullptr ? work.dense.type : work.sparse.values.type;
  for_lines(queue, kernel_for("select_entries", arithmetic_for({type}), {type}), work.sparse.lines, work);
}

Selection of_dense(const Matrix& from, bool is_by_columns) {
  const Matrix lines = is_by_columns ? transposed(from) : from;
  require(is_empty(lines) || lines.data != nullptr, "the dense matrix is null");
  Selection work = {.dense = lines, .sparse = {.lines = lines.rows}};
  if (is_empty(lines)) work.dense.data = &work;  // Never read, but it marks the source as dense.
  return work;
}

Selection of_dense(DenseIn from, SparseIn to) {
  const Sparse& result = required(to).sparse;
  require(rows_of(result) == required(from).matrix.rows && columns_of(result) == from->matrix.columns,
          "the operands differ in size");
  require(result.values.type == from->matrix.type, "the operands differ in type");
  Selection work = of_dense(from->matrix, result.is_transposed);
  work.result = result;
  return work;
}

// Where each line's selected entries start, and then their total.
class Starts {
 public:
  // With `counts`, those are stored too, or if they `are_known` read.
  Starts(Queue& queue, Selection work, const int* counts = nullptr, bool are_known = false)
      : memory_(queue, Type::I64, work.sparse.lines + 1),
        first(memory_.as<Index>()),
        total(first + work.sparse.lines) {
    work.counts = counts != nullptr ? indices(counts) : wide(first);
    if (!are_known) select(queue, work);
    scan(queue, wide(first), work.counts, work.sparse.lines);
  }

 private:
  Temporary memory_;

 public:
  Index* const first;
  Index* const total;
};

void store_selected(Queue& queue, Selection work, const Starts& starts) {
  if (work.result.is_compressed)
    copy_indices(queue, work.result.major, wide(starts.first), work.sparse.lines + 1);
  work.starts = starts.first;
  select(queue, work);
}

Scalar tolerance_at(Data place) {
  require(read_value(place).real() >= 0, "the tolerance is negative");
  return known(read_value(place).real());
}

void set_count(cusparseSpMatDescr* matrix, Index count) {
  if (!matrix->sparse.major.is_wide && count >= INT_MAX)
    throw_failure(insufficient_resources,
                  fmt::format("the result has {} entries, too many for 32-bit indices.", count));
  matrix->sparse.values.rows = count;
}

void merge(Queue& queue, Merging work, Type type) {
  const Temporary cursors(queue, Type::I8,
                          (work.is_sum ? 2 * work.a.lines : work.a.values.rows) * sizeof(Merging::Cursor));
  work.cursors = cursors.as<Merging::Cursor>();
  const Kernel kernel = kernel_for(
      "merge_lines", type, {work.a.values.type, work.b.values.type, work.c.values.type, work.alpha.type});
  for_lines(queue, work.counts != nullptr ? Kernel{kernel.stem, type} : kernel, work.a.lines, work);
}

void count_merged(Queue& queue, const Sparse& a, const Sparse& b, bool is_sum, Index* starts) {
  if (!is_sum && (a.values.rows == 0 || b.values.rows == 0))
    return queue.clear(starts, (a.lines + 1) * sizeof(Index));
  merge(queue, {.a = a, .b = b, .counts = starts, .is_sum = is_sum}, Type::F32);
  scan(queue, wide(starts), wide(starts), a.lines);
}

}  // namespace

void count_dense(Context handle, DenseIn from, cusparseSpMatDescr* to) {
  Queue queue = handled(handle).queue();
  const Selection work = of_dense(from, to);
  const Starts starts(queue, work);
  if (work.result.is_compressed && work.result.major.data != nullptr)
    copy_indices(queue, work.result.major, wide(starts.first), work.sparse.lines + 1);
  set_count(to, queue.read(starts.total));
}

void from_dense(Context handle, DenseIn from, SparseIn to) {
  Queue queue = handled(handle).queue();
  const Selection work = of_dense(from, to);
  store_selected(queue, work, Starts(queue, work));
}

void count_in_lines(Context handle, int direction, const Matrix& from, int* counts, int* total) {
  Queue queue = handled(handle).queue();
  give_count(handle, queue, total,
             Starts(queue, of_dense(from, at_most(direction, 1, "the direction") == 1), counts).total);
}

void count_large(Context handle, const Sparse& from, int* counts, int* total, Data tolerance) {
  Queue queue = handled(handle).queue();
  give_count(handle, queue, total,
             Starts(queue, {.sparse = from, .tolerance = tolerance_at(tolerance)}, counts).total);
}

void keep_large(Context handle, const Sparse& from, const int* counts, const Sparse& to, Data tolerance) {
  Queue queue = handled(handle).queue();
  const Selection work = {.sparse = from, .tolerance = tolerance_at(tolerance), .result = to};
  store_selected(queue, work, Starts(queue, work, counts, counts != nullptr));
}

void count_sum(Context handle, const Sparse& a, const Sparse& b, const Sparse& c, int* total) {
  Queue queue = handled(handle).queue();
  const Temporary starts(queue, Type::I64, a.lines + 1);
  count_merged(queue, a, b, true, starts.as<Index>());
  copy_indices(queue, c.major, wide(starts.as<Index>()), a.lines + 1);
  give_count(handle, queue, total, starts.as<Index>() + a.lines);
}

void add(Context handle, Data alpha, const Sparse& a, Data beta, const Sparse& b, const Sparse& c) {
  Queue queue = handled(handle).queue();
  merge(
      queue,
      {.alpha = handle->scalar(alpha), .beta = handle->scalar(beta), .a = a, .b = b, .c = c, .is_sum = true},
      alpha.type);
}

void check_product(Context handle, int op_a, int op_b, SparseIn a, SparseIn b, SparseIn c,
                   cudaDataType compute_type) {
  handled(handle);
  for (SparseIn each : {a, b, c}) {
    if (op_a != 0 || op_b != 0 || format_of(required(each).sparse) != Format::Csr || each->batch != 1)
      unsupported("a product of sparse matrices that are not plain CSR");
    full_precision(arithmetic_of(compute_type, {each->sparse.values.type}));
  }
  require(a->sparse.length == b->sparse.lines && a->sparse.lines == c->sparse.lines &&
              b->sparse.length == c->sparse.length,
          "the operands' sizes do not fit together");
}

void count_product(Context handle, SparseIn a, SparseIn b, cusparseSpMatDescr* c,
                   cusparseSpGEMMDescr* product) {
  Queue queue = handle->queue();
  const Index lines = a->sparse.lines;
  required(product) = {allocate((lines + 1) * sizeof(Index)), lines};
  auto* const starts = static_cast<Index*>(product->starts.get());
  count_merged(queue, a->sparse, b->sparse, false, starts);
  set_count(c, queue.read(starts + lines));
}

void store_product(Context handle, Data alpha, SparseIn a, SparseIn b, Data beta, SparseIn c,
                   const cusparseSpGEMMDescr* product) {
  Queue queue = handle->queue();
  require(required(product).starts && product->lines == c->sparse.lines, "the product has not been computed");
  copy_indices(queue, c->sparse.major, wide(static_cast<Index*>(product->starts.get())), product->lines + 1);
  if (c->sparse.values.rows == 0) return;
  require(c->sparse.minor.data != nullptr && c->sparse.values.data != nullptr,
          "the result has a null pointer");
  merge(queue, {handle->scalar(alpha), handle->scalar(beta), a->sparse, b->sparse, c->sparse},
        facts(alpha.type).arithmetic);
}

}  // namespace anywarp::cusparse

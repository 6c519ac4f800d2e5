#include "libs/cusparse/products.h"

#include "support/bits.h"

namespace anywarp::cusparse {
namespace {

Index batch_of(int result, std::initializer_list<int> operands) {
  for (const int count : operands) require(count == result || count == 1, "the batches differ in size");
  return result;
}

void require_entries(const Sparse& sparse) {
  const bool has_major = sparse.major.data != nullptr || (!sparse.is_compressed && sparse.lines == 1);
  require(
      sparse.values.rows == 0 || (has_major && sparse.minor.data != nullptr && sparse.values.data != nullptr),
      "a sparse operand has a null pointer");
}

void place(Queue& queue, const Sparse& sparse, const Matrix& dense, bool gathers, Index batch = 1) {
  require(rows_of(sparse) == dense.rows && columns_of(sparse) == dense.columns,
          "the operands differ in size");
  require_entries(sparse);
  const std::initializer_list<Type> types = {sparse.values.type, dense.type};
  queue.for_elements(kernel_for("place_entries", arithmetic_for(types), types), sparse.values.rows, 1, batch,
                     Placing{sparse, dense, gathers});
}

// The elements of a dense vector where a sparse one has entries, in temporary memory.
class Gathered {
 public:
  Gathered(Queue& queue, SparseIn x, DenseIn y, Type type)
      : memory_(queue, type, required(x).sparse.values), sparse(x->sparse) {
    sparse.values = memory_.matrix;
    place(queue, sparse, required(y).matrix, true);
  }

 private:
  TemporaryMatrix memory_;

 public:
  Sparse sparse;
};

Kernel product_kernel(const char* stem, Type type, const SparseProduct& work) {
  return kernel_for(stem, type, {work.a.values.type, work.b.type, work.c.type, work.alpha.type});
}

void gather_product(Queue& queue, const SparseProduct& work, Type type, Index batch) {
  const Matrix& c = work.c;
  const bool is_by_rows = c.columns >= 8 && work.b.column_stride == 1 && c.column_stride == 1;
  const bool is_serial = !is_by_rows && queue.shares_host_memory();
  const bool shares_rows = !is_by_rows && !is_serial && work.a.values.rows >= 16 * c.rows;
  const Dim3 block = shares_rows ? Dim3{16, 16}
                                 : Dim3{is_serial                       ? 1U
                                        : is_by_rows && c.columns <= 32 ? 32U
                                                                        : 64U};
  const Index blocks = divide_up<Index>(is_by_rows ? c.columns : c.rows, is_serial ? serial_rows : block.x) *
                       (is_by_rows ? c.rows : c.columns);
  queue.launch(product_kernel(is_by_rows ? "gather_product_rows" : "gather_product_plain", type, work),
               blocks * batch, block, work);
}

}  // namespace

Type arithmetic_of(cudaDataType compute_type, std::initializer_list<Type> types) {
  const Type arithmetic = facts(to_type(compute_type)).arithmetic;
  if (arithmetic == Type::I64 ||
      !std::ranges::all_of(types, [&](Type type) { return widens_to(type, arithmetic); }))
    unsupported("this mixture of types");
  return arithmetic;
}

void spmm(Context handle, int op_a, int op_b, const void* alpha, SparseIn a, DenseIn b, const void* beta,
          DenseIn c, cudaDataType compute_type) {
  Queue queue = handled(handle).queue();
  const SparseProduct work = {handle->scalar({alpha, compute_type}), operated(op_a, required(a).sparse),
                              maths::operated(op_b, required(b).matrix), handle->scalar({beta, compute_type}),
                              required(c).matrix};
  require(
      rows_of(work.a) == work.c.rows && columns_of(work.a) == work.b.rows && work.b.columns == work.c.columns,
      "the operands' sizes do not fit together");
  require_entries(work.a);
  const Type type = arithmetic_of(compute_type, {work.a.values.type, work.b.type, work.c.type});
  const Index batch = batch_of(c->batch, {a->batch, b->batch});
  if (format_of(work.a) == Format::Csr && work.a.values.rows > 0)
    return gather_product(queue, work, type, batch);

  const TemporaryMatrix sums(queue, type, work.c, batch);
  queue.clear(sums.matrix.data, work.c.rows * work.c.columns * batch * facts(type).bytes);
  const Dim3 block = {queue.shares_host_memory() ? 1U : 128U};
  const Index shares = block.x == 1 ? 1 : divide_up<Index>(work.a.values.rows, block.x);
  queue.launch(product_kernel("scatter_product", type, work), shares * work.c.columns * batch, block,
               SparseProduct{.a = work.a, .b = work.b, .c = sums.matrix});
  combine(queue, {work.alpha, sums.matrix, work.beta, work.c, work.c, batch});
}

void sddmm(Context handle, int op_a, int op_b, const void* alpha, DenseIn a, DenseIn b, const void* beta,
           SparseIn c, cudaDataType compute_type) {
  Queue queue = handled(handle).queue();
  const SparseProduct work = {handle->scalar({alpha, compute_type}), required(c).sparse,
                              maths::operated(op_a, required(a).matrix), handle->scalar({beta, compute_type}),
                              maths::operated(op_b, required(b).matrix)};
  require(
      rows_of(work.a) == work.b.rows && columns_of(work.a) == work.c.columns && work.b.columns == work.c.rows,
      "the operands' sizes do not fit together");
  require_entries(work.a);
  const Type type =
      full_precision(arithmetic_of(compute_type, {work.a.values.type, work.b.type, work.c.type}));
  queue.for_elements(product_kernel("sample_product", type, work), work.a.values.rows, 1,
                     batch_of(c->batch, {a->batch, b->batch}), work);
}

void place_entries(Context handle, SparseIn sparse, DenseIn dense, bool gathers) {
  Queue queue = handled(handle).queue();
  place(queue, required(sparse).sparse, required(dense).matrix, gathers);
}

void to_dense(Context handle, SparseIn from, DenseIn to) {
  Queue queue = handled(handle).queue();
  const Sparse& sparse = required(from).sparse;
  require(rows_of(sparse) == required(to).matrix.rows && columns_of(sparse) == to->matrix.columns,
          "the operands differ in size");
  const Index batch = batch_of(to->batch, {from->batch});
  scale(queue, {}, to->matrix, batch);
  place(queue, sparse, to->matrix, false, batch);
}

void axpby(Context handle, const void* alpha, SparseIn x, const void* beta, DenseIn y) {
  Queue queue = handled(handle).queue();
  const Type type = facts(required(y).matrix.type).arithmetic;
  const Scalar factor = handle->scalar({beta, type});
  const Gathered sums(queue, x, y, type);
  combine(queue,
          {handle->scalar({alpha, type}), x->sparse.values, factor, sums.sparse.values, sums.sparse.values});
  scale(queue, factor, y->matrix);
  place(queue, sums.sparse, y->matrix, false);
}

void rot(Context handle, const void* cosine, const void* sine, SparseIn x, DenseIn y) {
  Queue queue = handled(handle).queue();
  const Type type = facts(required(y).matrix.type).arithmetic;
  const Scalar c = handle->scalar({cosine, type});
  const Scalar s = handle->scalar({sine, type});
  const Gathered before(queue, x, y, type);
  const Gathered after(queue, x, y, type);
  const Matrix& xs = x->sparse.values;
  combine(queue, {c, before.sparse.values, with_changes(s, Scalar::Negate), xs, after.sparse.values});
  combine(queue, {c, xs, s, before.sparse.values, xs});
  place(queue, after.sparse, y->matrix, false);
}

void spvv(Context handle, int operation, SparseIn x, DenseIn y, void* result, cudaDataType compute_type) {
  Queue queue = handled(handle).queue();
  const Data place = {&required(static_cast<char*>(result)), compute_type};
  const Matrix& xs = required(x).sparse.values;
  const Gathered ys(queue, x, y, arithmetic_of(compute_type, {xs.type, required(y).matrix.type}));
  const Temporary own(queue, place.type, 1);
  multiply(queue, {known(1),
                   conjugated(transposed(xs), at_most(operation, 2, "the operation") == 2),
                   ys.sparse.values,
                   {},
                   dense(handle->has_device_scalars ? place : own.data(), 1)});
  if (!handle->has_device_scalars) queue.read(result, own.data().pointer, facts(place.type).bytes);
}

}  // namespace anywarp::cusparse

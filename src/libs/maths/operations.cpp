#include "libs/maths/operations.h"

#include <algorithm>
#include <bit>

#include "libs/maths/host_blas.h"
#include "support/bits.h"

namespace anywarp::maths {
namespace {

// A c with fewer columns, or a product of less depth, gains nothing from tiles.
constexpr Index least_tiled = 5;

bool lies_in_rows(const Matrix& matrix) {
  if (matrix.row_curve != matrix.column_curve) return matrix.row_curve != 0;
  if (matrix.rows == 1 || matrix.columns == 1) return matrix.columns > 1;
  return std::abs(matrix.column_stride) < std::abs(matrix.row_stride);
}

bool lies_in_columns(const Matrix& matrix) { return matrix.row_stride == 1 || matrix.rows == 1; }

// Goes on with a plain copy of a or b. A matrix that the whole batch shares is copied once.
void multiply_with_copy(Queue& queue, Product work, Matrix Product::* which, Type type) {
  Matrix& original = work.*which;
  const bool is_shared = original.batch_stride == 0 && !original.is_indirect;
  const bool is_turned = is_plain(original) && lies_in_rows(original);
  const Matrix source = is_turned ? transposed(original) : original;
  const TemporaryMatrix copy(queue, type, source, is_shared ? 1 : work.batch);
  assign(queue, copy.matrix, source, is_shared ? 1 : work.batch);
  original = is_turned ? transposed(copy.matrix) : copy.matrix;
  if (is_shared) original.batch_stride = 0;
  multiply(queue, work);
}

// Computes a * b apart, in `parts` of its depth, and then adds that to c.
template <typename Multiply>
void multiply_apart(Queue& queue, const Product& work, Type type, Index parts,
                    const Multiply& multiply_into) {
  Product apart = work;
  apart.part_depth = align_up<Index>(divide_up(work.a.columns, parts), 16);
  apart.parts = divide_up(work.a.columns, apart.part_depth);
  const TemporaryMatrix sums(queue, type, work.c, work.batch * apart.parts);
  apart.part_stride = work.c.rows * work.c.columns * work.batch;
  apart.alpha = indicator(work.alpha);
  apart.beta = {};
  apart.c = sums.matrix;
  multiply_into(apart);
  combine(queue,
          {work.alpha, sums.matrix, work.beta, work.c, work.c, work.batch, apart.parts, apart.part_stride});
}

void multiply_into_triangle(Queue& queue, const Product& work, Type type) {
  const Index size = work.c.rows;
  const auto piece = [&](Index top, Index left, Index rows, Index columns) {
    Product part = work;
    part.a = block(work.a, top, 0, rows, work.a.columns);
    part.b = block(work.b, 0, left, work.b.rows, columns);
    part.c = block(work.c, top, left, rows, columns);
    multiply(queue, part);
  };
  if (size <= 192)
    return multiply_apart(queue, work, type, 1, [&](const Product& all) { multiply(queue, all); });
  const auto half = align_up<Index>(size / 2, 64);
  piece(0, 0, half, half);
  work.c.above == 0 ? piece(half, 0, size - half, half) : piece(0, half, half, size - half);
  piece(half, half, size - half, size - half);
}

// Halving a triangular a leaves out a quarter that is all zeros.
void multiply_by_halves(Queue& queue, const Product& work) {
  const Index size = work.a.rows;
  const auto piece = [&](Index top, Index left, Index rows, Index depth) {
    multiply(queue, {work.alpha, block(work.a, top, left, rows, depth),
                     block(work.b, left, 0, depth, work.b.columns), top == left ? work.beta : known(1),
                     block(work.c, top, 0, rows, work.c.columns), work.batch});
  };
  const auto half = align_up<Index>(size / 2, 64);
  piece(0, 0, half, half);
  piece(half, half, size - half, size - half);
  work.a.above == 0 ? piece(half, 0, size - half, half) : piece(0, half, half, size - half);
}

// A float holds any sum of 1,024 products of bytes exactly, and OpenBLAS is several times as fast as our
// kernel.
void multiply_bytes_as_floats(Queue& queue, const Product& work) {
  const TemporaryMatrix floats(queue, Type::F32, work.c, work.batch);
  const TemporaryMatrix integers(queue, Type::I32, work.c, work.batch);
  for (Index first = 0; first < work.a.columns; first += 1024) {
    const Index depth = std::min<Index>(1024, work.a.columns - first);
    multiply(queue, {known(1),
                     block(work.a, 0, first, work.a.rows, depth),
                     block(work.b, first, 0, depth, work.b.columns),
                     {},
                     floats.matrix,
                     work.batch});
    assign(queue, integers.matrix, floats.matrix, work.batch);
    combine(queue,
            {work.alpha, integers.matrix, first == 0 ? work.beta : known(1), work.c, work.c, work.batch});
  }
}

// Few blocks with a long depth would leave most of the device idle, so they share it.
void launch_product(Queue& queue, const Product& work, Type type, Kernel kernel, Index blocks, Dim3 block,
                    Index least_depth) {
  const auto launch = [&](const Product& part) {
    kernel.is_mixed =
        kernel.is_mixed || kernel_for({}, type, {part.c.type, part.alpha.type, part.beta.type}).is_mixed;
    queue.launch(kernel, blocks * part.parts, block, part);
  };
  const Index most_parts = work.a.columns / least_depth;
  const Index parts = most_parts > 1 ? std::min(most_parts, queue.wanted_blocks() / blocks) : 1;
  parts > 1 ? multiply_apart(queue, work, type, parts, launch) : launch(work);
}

void multiply_thinly(Queue& queue, const Product& work, Type type) {
  const Matrix& a = work.a;
  const bool all_plain = is_plain(a) && is_plain(work.b) && is_plain(work.c);
  const Index depth = std::min(a.columns, a.below + a.above + 1);
  const bool runs_along_depth = all_plain && a.column_stride == 1 && lies_in_columns(work.b) && depth >= 16;
  const Dim3 block = runs_along_depth ? Dim3{32, 8} : depth < 64 ? Dim3{64} : Dim3{64, 4};
  const char* stem = runs_along_depth                  ? "multiply_rows"
                     : all_plain && lies_in_columns(a) ? "multiply_columns"
                                                       : "multiply_any";
  const Index blocks =
      divide_up<Index>(a.rows, runs_along_depth ? block.y : block.x) * work.c.columns * work.batch;
  launch_product(queue, work, type, kernel_for(stem, type, {a.type, work.b.type}), blocks, block,
                 depth < a.columns ? unbounded : 2048);
}

// Returns false, having done nothing, unless the product is one for kernels/dots.cu.
bool multiply_in_dots(Queue& queue, const Product& work, Type type) {
  const auto is_in_fours = [&](const Matrix& lines) {
    return lines.type == work.a.type && !lines.is_indirect && lines.column_stride == 1 &&
           reinterpret_cast<uintptr_t>(lines.data) % (4 * facts(lines.type).bytes) == 0 &&
           (lines.offset | (work.batch > 1 ? lines.batch_stride : 0) |
            (lines.rows > 1 ? lines.row_stride : 0) | lines.columns) %
                   4 ==
               0;
  };
  if (type != Type::F32 || facts(work.a.type).arithmetic != type || work.c.columns > 32 ||
      work.a.columns < 64 || !is_in_fours(work.a) || !is_in_fours(transposed(work.b)))
    return false;
  const Index width = work.c.columns <= 2 ? 1 : 8;
  const Index blocks = divide_up<Index>(work.c.rows, 32) * divide_up(work.c.columns, width) * work.batch;
  launch_product(queue, work, type, {width == 1 ? "narrow_dots" : "wide_dots", work.a.type}, blocks, {128},
                 1024);
  return true;
}

void multiply_in_tiles(Queue& queue, const Product& work, Type type) {
  const auto tiles = [&](Index side) {
    return divide_up(work.c.rows, side) * divide_up(work.c.columns, side) * work.batch;
  };
  // A large tile does four times the work of a small one in about three times as long.
  const bool is_large =
      facts(type).bytes == 4 && 3 * tiles(128) < tiles(64) && tiles(128) >= queue.wanted_blocks() / 4;
  launch_product(queue, work, type, {is_large ? "large_tiles" : "small_tiles", work.a.type},
                 tiles(is_large ? 128 : 64), {256}, 512);
}

}  // namespace

Type arithmetic_for(std::initializer_list<Type> types) {
  for (const Type arithmetic : {Type::I32, Type::F32, Type::F64, Type::C32, Type::C64}) {
    if (std::ranges::all_of(types, [&](Type type) { return widens_to(type, arithmetic); })) return arithmetic;
  }
  unsupported("this mixture of types");
}

void combine(Queue& queue, Combination work) {
  if (is_empty(work.c) || work.batch == 0) return;
  const std::array all = {&work.a, &work.b, &work.c};
  const bool is_turned = lies_in_rows(work.c);
  bool all_plain = true;
  bool all_in_columns = true;
  bool all_dense = true;
  for (Matrix* matrix : all) {
    if (is_turned) *matrix = transposed(*matrix);
    all_plain = all_plain && is_plain(*matrix);
    all_in_columns = all_in_columns && lies_in_columns(*matrix);
    all_dense = all_dense && matrix->column_stride == matrix->rows;
  }
  if (all_plain && all_in_columns && all_dense) {
    for (Matrix* matrix : all) matrix->rows *= std::exchange(matrix->columns, 1);
  }
  const Type type = arithmetic_for(
      {work.a.type, work.b.type, work.c.type, work.least_type == Type::None ? work.c.type : work.least_type});
  queue.for_elements(
      kernel_for(!all_plain       ? "combine_any"
                 : all_in_columns ? "combine_columns"
                                  : "combine_plain",
                 type, {work.a.type, work.b.type, work.c.type, work.alpha.type, work.beta.type}),
      work.c.rows, work.c.columns, work.batch, work);
}

void multiply(Queue& queue, Product work) {
  if (is_empty(work.c) || work.batch == 0) return;
  if (work.a.columns == 0 || is_known_zero(work.alpha)) return scale(queue, work.beta, work.c, work.batch);
  const Type type = arithmetic_for({work.a.type, work.b.type, work.c.type});
  const auto turn = [&] {
    work.b = transposed(std::exchange(work.a, transposed(work.b)));
    work.c = transposed(work.c);
  };
  if (lies_in_rows(work.c)) turn();
  const auto is_whole = [](const Matrix& matrix) { return is_plain(matrix) || is_full_triangle(matrix); };
  const bool is_thick = work.a.columns >= least_tiled && std::min(work.c.rows, work.c.columns) >= least_tiled;

  if (is_thick && is_whole(work.a) && is_whole(work.b) && is_whole(work.c)) {
    const auto is_large_triangle = [](const Matrix& each) {
      return !is_plain(each) && each.mirror == Mirror::None && each.rows > 256;
    };
    if (is_large_triangle(work.b)) turn();
    if (is_large_triangle(work.a)) return multiply_by_halves(queue, work);
    if (!is_plain(work.a)) return multiply_with_copy(queue, work, &Product::a, work.a.type);
    if (!is_plain(work.b)) return multiply_with_copy(queue, work, &Product::b, work.b.type);
    if (!is_plain(work.c)) return multiply_into_triangle(queue, work, type);
  }
  const bool all_plain = is_plain(work.a) && is_plain(work.b) && is_plain(work.c);
  if (queue.shares_host_memory() && type == Type::I32 && is_thick)
    return multiply_bytes_as_floats(queue, work);
  if (queue.shares_host_memory() && type != Type::I32 && fits_host_blas(work)) {
    if (multiply_on_host(queue, work)) return;
    // Copies pay only where each element is used often.
    if (all_plain && is_thick) {
      if (!suits_host_blas(work.a, type)) return multiply_with_copy(queue, work, &Product::a, type);
      if (!suits_host_blas(work.b, type)) return multiply_with_copy(queue, work, &Product::b, type);
      return multiply_apart(queue, work, type, 1, [&](const Product& all) { multiply(queue, all); });
    }
  }
  if (all_plain && multiply_in_dots(queue, work, type)) return;
  if (all_plain && is_thick && work.c.rows * work.c.columns > 256) {
    const bool has_kernel = work.a.type == work.b.type && (work.a.type == type || facts(type).bytes == 4) &&
                            facts(work.a.type).arithmetic == type;
    if (has_kernel) return multiply_in_tiles(queue, work, type);
    return multiply_with_copy(queue, work, work.a.type != type ? &Product::a : &Product::b, type);
  }
  // The kernel skips what a's structure leaves out, and is quickest down a long column.
  if (!is_plain(work.b) || (is_plain(work.a) && work.c.rows < least_tiled && work.c.columns > work.c.rows))
    turn();
  multiply_thinly(queue, work, type);
}

void solve(Queue& queue, const Substitution& work, Index batch) {
  const auto& [alpha, a, b] = work;
  if (is_empty(b) || batch == 0) return;
  if (is_known_zero(alpha)) return scale(queue, alpha, b, batch);
  if (queue.shares_host_memory() && solve_on_host(queue, work, batch)) return;

  const bool is_indicator = (alpha.changes & Scalar::Indicate) != 0;
  if (!is_indicator && (alpha.pointer != nullptr || alpha.real != 1 || alpha.imaginary != 0))
    scale(queue, alpha, b, batch);
  const Scalar any = indicator(alpha);
  const Index size = a.rows;
  if (size <= 64 || !is_full_triangle(a)) {
    const Dim3 block = b.columns == 1 ? Dim3{64} : Dim3{16, 8};
    return queue.launch({"substitute", b.type}, divide_up<Index>(b.columns, block.y) * batch, block,
                        Substitution{any, a, b});
  }
  // The half that depends on nothing else goes first.
  const auto half = align_up<Index>(size / 2, 32);
  const bool is_lower = a.above == 0;
  const Index first = is_lower ? 0 : size - half;
  const Index second = is_lower ? half : 0;
  const Matrix solved = block(b, first, 0, half, b.columns);
  const Matrix rest = block(b, second, 0, size - half, b.columns);
  solve(queue, {any, block(a, first, first, half, half), solved}, batch);
  multiply(queue, {with_changes(any, Scalar::Negate), block(a, second, first, size - half, half), solved,
                   known(1), rest, batch});
  solve(queue, {any, block(a, second, second, size - half, size - half), rest}, batch);
}

}  // namespace anywarp::maths

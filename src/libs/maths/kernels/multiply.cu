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

// One thread's share of moving an operand's tiles, each `side` long and `depth` deep, into the block's
// memory.
template <typename T, Type type, int side, int depth>
class TileReader {
 public:
  static constexpr int pitch = side + 4;
  static constexpr int count = side * depth / 256;

  SHARED TileReader(const Matrix& matrix, Index batch, Index length, Index stride, Index depth_stride,
                    Index start, Index first_depth)
      : data_(matrix.is_indirect ? at<void*>(matrix.data, batch) : matrix.data),
        is_conjugated_(matrix.is_conjugated),
        tile_stride_(depth * depth_stride) {
    const bool runs_along_depth = depth_stride == 1;
    across_ = runs_along_depth ? thread_x() / depth : thread_x() % side;
    down_ = runs_along_depth ? thread_x() % depth : thread_x() / side;
    across_step_ = runs_along_depth ? 256 / depth : 0;
    down_step_ = runs_along_depth ? 0 : 256 / side;
    room_ = static_cast<int>(least<Index>(length - start, side));
    place_ = matrix.offset + batch * matrix.batch_stride + (start + across_) * stride +
             (first_depth + down_) * depth_stride;
    step_ = across_step_ * stride + down_step_ * depth_stride;
  }

  // The next tile goes to registers first, so that the wait for it overlaps the work on the last.
  SHARED void fetch(Index depth_left) {
    const int deep = static_cast<int>(least<Index>(depth_left, depth));
#pragma unroll
    for (int n = 0; n < count; ++n) {
      values_[n] = {};
      if (across_ + n * across_step_ < room_ && down_ + n * down_step_ < deep)
        values_[n] = conjugate_if(is_conjugated_, load<T>(data_, type, place_ + n * step_));
    }
    place_ += tile_stride_;
  }

  SHARED void put(T* tile) const {
#pragma unroll
    for (int n = 0; n < count; ++n)
      tile[(down_ + n * down_step_) * pitch + across_ + n * across_step_] = values_[n];
  }

 private:
  const void* data_;
  bool is_conjugated_;
  Index tile_stride_, place_, step_;
  int across_, down_, across_step_, down_step_, room_;
  T values_[count];
};

// For plain matrices, of which a and b hold `type`. A block of 16 x 16 threads takes a square of c, and each
// thread `groups` squared patches of 4 x 4.
template <typename T, Type type, int groups>
SHARED void multiply_tiles(const Product& work) {
  constexpr int side = 64 * groups;
  constexpr int depth = sizeof(T) * groups > 4 ? 8 : 16;
  constexpr int each = 4 * groups;
  using Reader = TileReader<T, type, side, depth>;
  alignas(16) BLOCK_MEMORY T a_tile[depth * Reader::pitch];
  alignas(16) BLOCK_MEMORY T b_tile[depth * Reader::pitch];

  Place place;
  const Index top = place.tile(work.c.rows, side);
  const Index left = place.tile(work.c.columns, side);
  const Index part = place.next(work.parts);
  const Index begin = part * work.part_depth;
  const T alpha = value_of<T>(work.alpha);
  Index depth_left = is_zero(alpha) ? 0 : least(work.part_depth, work.a.columns - begin);
  Reader a(work.a, place.rest, work.a.rows, work.a.row_stride, work.a.column_stride, top, begin);
  Reader b(work.b, place.rest, work.b.columns, work.b.column_stride, work.b.row_stride, left, begin);
  const int x = thread_x() % 16 * 4;
  const int y = thread_x() / 16 * 4;
  const auto spread = [](int n) { return n / 4 * 64 + n % 4; };

  T sums[each][each] = {};
  a.fetch(depth_left);
  b.fetch(depth_left);
  while (depth_left > 0) {
    a.put(a_tile);
    b.put(b_tile);
    barrier();
    depth_left -= depth;
    a.fetch(depth_left);
    b.fetch(depth_left);
#pragma unroll 2
    for (int k = 0; k < depth; ++k) {
      T column[each];
#pragma unroll
      for (int i = 0; i < each; ++i) column[i] = a_tile[k * Reader::pitch + x + spread(i)];
#pragma unroll
      for (int j = 0; j < each; ++j) {
        const T factor = b_tile[k * Reader::pitch + y + spread(j)];
#pragma unroll
        for (int i = 0; i < each; ++i) sums[j][i] = add_product(sums[j][i], column[i], factor);
      }
    }
    barrier();
  }

  // The sums leave through the block's memory, a few columns at a time. So the stores run down c's columns,
  // and the code that converts and stores is there once and not once for each sum.
  const View<T, Form::Plain> c(work.c, place.rest, part * work.part_stride);
  const T beta = value_of<T>(work.beta);
  const auto slot = [&](int n) { return (n < 8 ? a_tile : b_tile) + n % 8 * Reader::pitch; };
#pragma nounroll
  for (int j = 0; j < each; ++j) {
#pragma unroll
    for (int i = 0; i < each; ++i) {
      slot(y / 4)[x + spread(i)] = sums[0][i];
#pragma unroll
      for (int later = 1; later < each; ++later) sums[later - 1][i] = sums[later][i];
    }
    barrier();
#pragma nounroll
    for (int n = thread_x() / side; n < 16; n += 256 / side) {
      const Index row = top + thread_x() % side;
      const Index column = left + 4 * n + spread(j);
      if (row < work.c.rows && column < work.c.columns)
        c.update(row, column, scaled(alpha, slot(n)[thread_x() % side]), beta);
    }
    barrier();
  }
}

KERNELS(multiply_columns, Product, multiply_thinly, Form::Columns, false)
KERNELS(multiply_rows, Product, multiply_thinly, Form::Rows, true)
KERNELS(multiply_any, Product, multiply_thinly, Form::Any, false)
KERNEL(multiply_columns_i32, Product, multiply_thinly<int, Form::Columns, false>)
KERNEL(multiply_rows_i32, Product, multiply_thinly<int, Form::Rows, true>)
KERNEL(multiply_any_i32, Product, multiply_thinly<int, Form::Any, false>)

KERNEL(small_tiles_f32, Product, multiply_tiles<float, Type::F32, 1>)
KERNEL(large_tiles_f32, Product, multiply_tiles<float, Type::F32, 2>)
KERNEL(small_tiles_f16, Product, multiply_tiles<float, Type::F16, 1>)
KERNEL(large_tiles_f16, Product, multiply_tiles<float, Type::F16, 2>)
KERNEL(small_tiles_bf16, Product, multiply_tiles<float, Type::BF16, 1>)
KERNEL(large_tiles_bf16, Product, multiply_tiles<float, Type::BF16, 2>)
KERNEL(small_tiles_i8, Product, multiply_tiles<int, Type::I8, 1>)
KERNEL(large_tiles_i8, Product, multiply_tiles<int, Type::I8, 2>)
KERNEL(small_tiles_f64, Product, multiply_tiles<double, Type::F64, 1>)
KERNEL(small_tiles_c32, Product, multiply_tiles<Complex<float>, Type::C32, 1>)
KERNEL(small_tiles_c64, Product, multiply_tiles<Complex<double>, Type::C64, 1>)

}  // namespace anywarp::maths

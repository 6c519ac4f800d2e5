#include "libs/maths/kernels/device.h"

namespace anywarp::maths {

// Adjacent elements that one access can move.
template <typename T, int count>
struct alignas(count * sizeof(T) < 16 ? count * sizeof(T) : 16) Run {
  T values[count];
};

// One thread's share of moving an operand's tiles, each `side` long and `depth` deep, into the block's
// memory: a run of elements in the direction that the operand lies in.
template <typename T, typename Stored, Type type, int side, int depth>
class TileReader {
 public:
  static constexpr int pitch = side + 4;
  static constexpr int count = side * depth / 256;

  SHARED TileReader(const Matrix& matrix, Index batch, Index length, Index stride, Index depth_stride,
                    Index start, Index first_depth)
      : is_conjugated_(matrix.is_conjugated),
        runs_along_depth_(depth_stride == 1),
        step_(runs_along_depth_ ? 1 : stride),
        tile_stride_(depth * depth_stride) {
    const unsigned first = thread_x() * count;
    const int across = runs_along_depth_ ? first / depth : first % side;
    down_ = runs_along_depth_ ? first % depth : first / side;
    slot_ = down_ * pitch + across;
    room_ = static_cast<int>(least<Index>(length - start, side)) - across;
    next_ = &at<Stored>(matrix.is_indirect ? at<void*>(matrix.data, batch) : matrix.data,
                        matrix.offset + batch * matrix.batch_stride + (start + across) * stride +
                            (first_depth + down_) * depth_stride);
    is_whole_ = step_ == 1 && room_ >= (runs_along_depth_ ? 1 : count) &&
                __builtin_bit_cast(Index, next_) % alignof(Run<Stored, count>) == 0;
  }

  // The next tile goes to registers first, so that the wait for it overlaps the work on the last.
  SHARED void fetch(Index depth_left) {
    if (is_whole_ && depth_left >= depth) {
      run_ = at<Run<Stored, count>>(next_, 0);
      asm volatile("");  // Or clang loads the last element again, in code that both branches share.
    } else {
      const int deep = static_cast<int>(least<Index>(depth_left, depth)) - down_;
      const int present = least(deep, room_) <= 0 ? 0 : runs_along_depth_ ? deep : room_;
#pragma unroll
      for (int n = 0; n < count; ++n) run_.values[n] = n < present ? next_[n * step_] : Stored{};
    }
    next_ += tile_stride_;
  }

  SHARED void put(T* tile) const {
    Run<T, count> values;
#pragma unroll
    for (int n = 0; n < count; ++n)
      values.values[n] = conjugate_if(is_conjugated_, load<T>(run_.values, type, n));
    if (runs_along_depth_) {
#pragma unroll
      for (int n = 0; n < count; ++n) tile[slot_ + n * pitch] = values.values[n];
    } else {
      at<Run<T, count>>(tile + slot_, 0) = values;
    }
  }

 private:
  bool is_conjugated_, runs_along_depth_, is_whole_;
  Index step_, tile_stride_;
  const Stored* next_;
  int down_, slot_, room_;
  Run<Stored, count> run_;
};

// For plain matrices, of which a and b hold `type`. A block of 16 x 16 threads takes a square of c, and each
// thread `groups` squared patches of 4 x 4.
template <typename T, typename Stored, Type type, int groups>
SHARED void multiply_tiles(const Product& work) {
  constexpr int side = 64 * groups;
  constexpr int depth = sizeof(T) == 16 ? 4 : sizeof(T) * groups > 4 ? 8 : 16;
  constexpr int each = 4 * groups;
  using Reader = TileReader<T, Stored, type, side, depth>;
  // Two pairs of tiles: one is filled while the other is read.
  constexpr int tile = depth * Reader::pitch;
  alignas(16) BLOCK_MEMORY T tiles[4 * tile];

  Place place;
  const Index top = place.tile(work.c.rows, side);
  const Index left = place.tile(work.c.columns, side);
  const Index part = place.next(work.parts);
  const Index begin = part * work.part_depth;
  const T alpha = value_of<T>(work.alpha);
  Index depth_left = is_zero(alpha) ? 0 : least(work.part_depth, work.a.columns - begin);
  Reader a(work.a, place.rest, work.a.rows, work.a.row_stride, work.a.column_stride, top, begin);
  Reader b(work.b, place.rest, work.b.columns, work.b.column_stride, work.b.row_stride, left, begin);
  // A warp takes 8 x 4 patches, in an order that lets neighbours share each read of the tiles.
  const int t = thread_x();
  const int x = ((t >> 1 & 1) | (t >> 2 & 14)) * 4;
  const int y = ((t & 1) | (t >> 1 & 2) | (t >> 4 & 12)) * 4;
  const auto spread = [](int n) { return n / 4 * 64 + n % 4; };

  T sums[each][each] = {};
  a.fetch(depth_left);
  b.fetch(depth_left);
  for (int pair = 0; depth_left > 0; pair ^= 2 * tile) {
    a.put(tiles + pair);
    b.put(tiles + pair + tile);
    barrier();
    depth_left -= depth;
    a.fetch(depth_left);
    b.fetch(depth_left);
#pragma unroll
    for (int k = 0; k < depth; ++k) {
      Run<T, 4> column[groups], row[groups];
#pragma unroll
      for (int n = 0; n < groups; ++n) {
        column[n] = at<Run<T, 4>>(tiles + pair + x + k * Reader::pitch + 64 * n, 0);
        row[n] = at<Run<T, 4>>(tiles + pair + y + tile + k * Reader::pitch + 64 * n, 0);
      }
#pragma unroll
      for (int j = 0; j < each; ++j) {
#pragma unroll
        for (int i = 0; i < each; ++i)
          sums[j][i] = add_product(sums[j][i], column[i / 4].values[i % 4], row[j / 4].values[j % 4]);
      }
    }
  }

  // The sums leave through the block's memory, a few columns at a time. So the stores run down c's columns,
  // and the code that converts and stores is there once and not once for each sum.
  const View<T, Form::Plain> c(work.c, place.rest, part * work.part_stride);
  const T beta = value_of<T>(work.beta);
#pragma nounroll
  for (int j = 0; j < each; ++j) {
    barrier();
#pragma unroll
    for (int i = 0; i < each; ++i) {
      tiles[y / 4 * Reader::pitch + x + spread(i)] = sums[0][i];
#pragma unroll
      for (int later = 1; later < each; ++later) sums[later - 1][i] = sums[later][i];
    }
    barrier();
#pragma nounroll
    for (int n = thread_x() / side; n < 16; n += 256 / side) {
      const Index row = top + thread_x() % side;
      const Index column = left + 4 * n + spread(j);
      if (row < work.c.rows && column < work.c.columns)
        c.update(row, column, scaled(alpha, tiles[n * Reader::pitch + thread_x() % side]), beta);
    }
  }
}

KERNEL(small_tiles_f32, Product, multiply_tiles<float, float, Type::F32, 1>)
KERNEL(large_tiles_f32, Product, multiply_tiles<float, float, Type::F32, 2>)
KERNEL(small_tiles_f16, Product, multiply_tiles<float, unsigned short, Type::F16, 1>)
KERNEL(large_tiles_f16, Product, multiply_tiles<float, unsigned short, Type::F16, 2>)
KERNEL(small_tiles_bf16, Product, multiply_tiles<float, unsigned short, Type::BF16, 1>)
KERNEL(large_tiles_bf16, Product, multiply_tiles<float, unsigned short, Type::BF16, 2>)
KERNEL(small_tiles_i8, Product, multiply_tiles<int, signed char, Type::I8, 1>)
KERNEL(large_tiles_i8, Product, multiply_tiles<int, signed char, Type::I8, 2>)
KERNEL(small_tiles_f64, Product, multiply_tiles<double, double, Type::F64, 1>)
KERNEL(small_tiles_c32, Product, multiply_tiles<Complex<float>, Complex<float>, Type::C32, 1>)
KERNEL(small_tiles_c64, Product, multiply_tiles<Complex<double>, Complex<double>, Type::C64, 1>)

}  // namespace anywarp::maths

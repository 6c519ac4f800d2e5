#include "libs/cublas/kernels/vectors.h"
#include "libs/maths/kernels/device.h"

namespace anywarp::cublas {

using namespace maths;

template <typename T, Form form>
SHARED void rotate(const Rotation& work) {
  const Real<T> flag = real_part(value_of<T>(work.flag));
  if (flag == -2) return;
  const T h00 = flag == 0 ? number<T>(1) : value_of<T>(work.h[0]);
  const T h10 = flag > 0 ? number<T>(-1) : value_of<T>(work.h[1]);
  const T h01 = flag > 0 ? number<T>(1) : value_of<T>(work.h[2]);
  const T h11 = flag == 0 ? number<T>(1) : value_of<T>(work.h[3]);
  const View<T, form> xs(work.x, 0);
  const View<T, form> ys(work.y, 0);
  for_elements(work.x.rows, 1, [&](Index i, Index, Index) {
    const T x = xs(i, 0);
    const T y = ys(i, 0);
    xs.set(i, 0, work.only_swaps ? y : add_product(h00 * x, h01, y));
    ys.set(i, 0, work.only_swaps ? x : add_product(h10 * x, h11, y));
  });
}

template <typename T>
SHARED void weigh(const Weighting& work) {
  const View<T, Form::Plain> x(work.x, 0);
  for_elements(work.c.rows, work.c.columns, [&](Index i, Index j, Index) {
    View<T, Form::Columns>(work.c, 0).set(
        i, j, View<T, Form::Columns>(work.a, 0)(i, j) * (work.weights_rows ? x(i, 0) : x(j, 0)));
  });
}

// A reduction's state starts as {}, takes elements, joins other states, and stores its result.

template <typename T>
struct Dot {
  static constexpr bool reads_y = true;
  SHARED void take(Index, T x, T y) { sum = add_product(sum, x, y); }
  SHARED void join(const Dot& other) { sum = sum + other.sum; }
  SHARED void finish(void* result, Type type) const { store(result, type, 0, sum); }
  T sum;
};

template <typename T>
SHARED Real<T> size_of(T value) {
  return magnitude(real_part(value)) + magnitude(imaginary_part(value));
}

template <typename T>
struct Sizes : Dot<Real<T>> {
  static constexpr bool reads_y = false;
  SHARED void take(Index, T x, T) { this->sum += size_of(x); }
};

// Blue's method: squares that would overflow or vanish are scaled, and summed apart.
template <typename T>
struct Norm {
  using Part = Real<T>;
  static constexpr bool reads_y = false;
  static constexpr bool is_single = sizeof(Part) == 4;
  static constexpr Part limit = is_single ? 0x1p40 : 0x1p450;
  static constexpr Part scale = is_single ? 0x1p90 : 0x1p600;

  SHARED void take(Index, T x, T) {
    add(magnitude(real_part(x)));
    if constexpr (has_two_parts<T>) add(magnitude(imaginary_part(x)));
  }

  SHARED void add(Part size) {
    const bool is_large = size > limit;
    const bool is_small = size < 1 / limit;
    const Part fitted = size * (is_large ? 1 / scale : is_small ? scale : 1);
    large += is_large ? fitted * fitted : 0;
    small += is_small ? fitted * fitted : 0;
    medium += is_large || is_small ? 0 : fitted * fitted;
  }

  SHARED void join(const Norm& other) {
    small += other.small;
    medium += other.medium;
    large += other.large;
  }

  SHARED void finish(void* result, Type type) const {
    store(result, type, 0,
          large > 0     ? square_root(large + medium / scale / scale) * scale
          : medium == 0 ? square_root(small) / scale
                        : square_root(medium + small / scale / scale));
  }

  Part small, medium, large;
};

// Finds the first of the largest or smallest elements. Positions count from 1, and 0 is none.
template <typename T, bool is_largest>
struct Extreme {
  static constexpr bool reads_y = false;

  SHARED void take(Index i, T x, T) { join({i + 1, size_of(x)}); }

  SHARED void join(const Extreme& other) {
    const bool is_better = is_largest ? other.size > size : other.size < size;
    const bool is_as_good = other.size == size && other.position < position;
    const bool takes =
        (other.position != 0) & (other.size == other.size) & ((position == 0) | is_better | is_as_good);
    position = takes ? other.position : position;
    size = takes ? other.size : size;
  }

  SHARED void finish(void* result, Type type) const {
    if (type == Type::I64) {
      at<Index>(result, 0) = most<Index>(position, 1);
    } else {
      at<int>(result, 0) = static_cast<int>(most<Index>(position, 1));
    }
  }

  Index position;
  Real<T> size;
};

template <typename T>
using Largest = Extreme<T, true>;
template <typename T>
using Smallest = Extreme<T, false>;

template <typename T, Form form, typename State>
SHARED void take_share(const Reduction& work, State& state) {
  const View<T, form> x(work.x, 0);
  const View<T, form> y(work.y, 0);
  const Index begin = block_number() * work.share;
  const Index end = least(work.x.rows, begin + work.share);
#pragma nounroll
  for (Index first = begin; first < end; first += reduction_threads) {
    if (const Index i = first + thread_x(); i < end) state.take(i, x(i, 0), State::reads_y ? y(i, 0) : T{});
  }
}

template <typename T, template <typename> typename Kind>
SHARED void reduce(const Reduction& work) {
  using State = Kind<T>;
  static_assert(sizeof(State) <= partial_bytes);
  BLOCK_MEMORY State states[reduction_threads];
  State state{};
  if (work.joins) {
#pragma nounroll
    for (Index i = thread_x(); i < work.share; i += reduction_threads)
      state.join(at<State>(work.partials, i));
  } else if (work.is_contiguous) {
    take_share<T, Form::Columns>(work, state);
  } else {
    take_share<T, Form::Plain>(work, state);
  }
  state = join_in_block(states, 1, thread_x(), reduction_threads, state, [](State a, const State& b) {
    a.join(b);
    return a;
  });
  if (thread_x() != 0) return;
  if (block_count() == 1) {
    state.finish(work.result, work.result_type);
  } else {
    at<State>(work.partials, block_number()) = state;
  }
}

KERNELS(rotate_columns, Rotation, rotate, Form::Columns)
KERNELS(rotate_plain, Rotation, rotate, Form::Plain)
KERNELS(weigh, Weighting, weigh)
KERNELS(dot, Reduction, reduce, Dot)
KERNELS(sizes, Reduction, reduce, Sizes)
KERNELS(norm, Reduction, reduce, Norm)
KERNELS(largest, Reduction, reduce, Largest)
KERNELS(smallest, Reduction, reduce, Smallest)

}  // namespace anywarp::cublas

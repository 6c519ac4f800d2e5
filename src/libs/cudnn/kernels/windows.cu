#include "libs/cudnn/kernels/functions.h"
#include "libs/cudnn/kernels/windows.h"
#include "libs/maths/kernels/device.h"

namespace anywarp::cudnn {

template <typename T>
using Image = View<T, Form::Plain>;

struct Point {
  SHARED Point(unsigned position, const int (&sizes)[3])
      : at{static_cast<int>(position / sizes[2] / sizes[1]), static_cast<int>(position / sizes[2] % sizes[1]),
           static_cast<int>(position % sizes[2])} {}

  int at[3];
};

// Calls visit(tap, position) for each tap. `place_along(axis, step)` is negative outside, and then so is
// that.
template <typename PlaceAlong, typename Visit>
SHARED void for_taps(const Window& window, const int (&sizes)[3], const PlaceAlong& place_along,
                     const Visit& visit) {
  int tap = window.is_flipped ? window.taps() - 1 : 0;
#pragma nounroll
  for (int deep = 0; deep < window.size[0]; ++deep) {
    const int z = place_along(0, deep);
#pragma nounroll
    for (int down = 0; down < window.size[1]; ++down) {
      const int y = place_along(1, down);
#pragma nounroll
      for (int across = 0; across < window.size[2]; ++across, tap += window.is_flipped ? -1 : 1) {
        const int x = place_along(2, across);
        visit(tap, (x | y | z) < 0 ? -1 : (z * sizes[1] + y) * sizes[2] + x);
      }
    }
  }
}

// The input positions under an output's window.
template <typename Visit>
SHARED void for_inputs(const Window& window, int output, const Visit& visit) {
  const Point point(output, window.output);
  const auto place_along = [&](int axis, int step) {
    const int place =
        point.at[axis] * window.stride[axis] - window.padding[axis] + step * window.dilation[axis];
    return place < window.input[axis] ? place : -1;
  };
  for_taps(window, window.input, place_along, visit);
}

// The output positions whose windows hold an input. Only those that there are get a visit.
template <typename Visit>
SHARED void for_outputs(const Window& window, int input, const Visit& visit) {
  const Point point(input, window.input);
  const auto place_along = [&](int axis, int step) {
    const int start = point.at[axis] + window.padding[axis] - step * window.dilation[axis];
    const int place = window.stride[axis] == 1 ? start : start / window.stride[axis];
    return place * window.stride[axis] == start && place < window.output[axis] ? place : -1;
  };
  for_taps(window, window.output, place_along, [&](int tap, int output) {
    if (output >= 0) visit(tap, output);
  });
}

// Calls visit(position, channel, sample).
template <typename Visit>
SHARED void for_pixels(const Sliding& work, Index positions, Index channels, const Visit& visit) {
  const bool is_turned = work.runs_along_channels;
  for_elements(is_turned ? channels : positions, is_turned ? positions : channels,
               [&](Index i, Index j, Index sample) {
                 visit(static_cast<int>(is_turned ? j : i), static_cast<int>(is_turned ? i : j), sample);
               });
}

template <typename T, typename Compute>
SHARED void set_pixels(const Sliding& work, const Matrix& result, const Compute& compute) {
  for_pixels(work, result.rows, result.columns, [&](int position, int channel, Index sample) {
    Image<T>(result, sample)
        .update(position, channel, value_of<T>(work.alpha) * compute(position, channel, sample),
                value_of<T>(work.beta));
  });
}

SHARED int unfolded_column(const Sliding& work, int channel) {
  const int within = channel % work.group_inputs;
  return (channel - within) * work.window.taps() + within * work.channel_step;
}

template <typename T>
SHARED void unfold(const Sliding& work) {
  for_pixels(work, work.output.rows, work.input.columns, [&](int row, int channel, Index sample) {
    const Image<T> input(work.input, sample);
    const Image<T> unfolded(work.output, sample);
    const int column = unfolded_column(work, channel);
    for_inputs(work.window, work.first + row, [&](int tap, int position) {
      unfolded.set(row, column + tap * work.tap_step, position < 0 ? 0 : input(position, channel));
    });
  });
}

template <typename T>
SHARED void fold(const Sliding& work) {
  set_pixels<T>(work, work.input, [&](int position, int channel, Index sample) {
    const Image<T> unfolded(work.output, sample);
    const int column = unfolded_column(work, channel);
    T sum = 0;
    for_outputs(work.window, position, [&](int tap, int output) {
      const int row = output - work.first;
      if (row >= 0 && row < work.output.rows) sum += unfolded(row, column + tap * work.tap_step);
    });
    return sum;
  });
}

template <typename T>
SHARED void convolve(const Sliding& work) {
  set_pixels<T>(work, work.output, [&](int output, int channel, Index sample) {
    const Image<T> input(work.input, sample);
    const Image<T> filter(work.other, channel);
    const int first = channel / work.group_outputs * work.group_inputs;
    T sum = 0;
    for_inputs(work.window, output, [&](int tap, int position) {
      if (position < 0) return;
#pragma nounroll
      for (int n = 0; n < work.group_inputs; ++n) sum += input(position, first + n) * filter(tap, n);
    });
    return sum;
  });
}

template <typename T>
SHARED void convolve_back(const Sliding& work) {
  set_pixels<T>(work, work.input, [&](int position, int channel, Index sample) {
    const Image<T> gradient(work.output, sample);
    const int first = channel / work.group_inputs * work.group_outputs;
    const int within = channel % work.group_inputs;
    T sum = 0;
    for_outputs(work.window, position, [&](int tap, int output) {
#pragma nounroll
      for (int n = first; n < first + work.group_outputs; ++n)
        sum += gradient(output, n) * Image<T>(work.other, n)(tap, within);
    });
    return sum;
  });
}

SHARED int averaged_count(const Sliding& work, int output) {
  const Window& window = work.window;
  if (work.pooling == Pooling::Average) return window.taps();
  const Point point(output, window.output);
  int count = 1;
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) {
    const int start = point.at[axis] * window.stride[axis] - window.padding[axis];
    count *= most(least(start + window.size[axis], window.input[axis]) - most(start, 0), 1);
  }
  return count;
}

template <typename T>
SHARED void pool(const Sliding& work) {
  const bool is_average = work.pooling == Pooling::Average || work.pooling == Pooling::AverageOfImage;
  set_pixels<T>(work, work.output, [&](int output, int channel, Index sample) {
    const Image<T> input(work.input, sample);
    T sum = 0;
    T best = -infinity<T>;
    int best_tap = -1;
    for_inputs(work.window, output, [&](int tap, int position) {
      if (position < 0) return;
      const T value = input(position, channel);
      sum += value;
      const bool is_better = __builtin_isnan(value) ? work.keeps_nan : value > best || best_tap < 0;
      best = is_better ? value : best;
      best_tap = is_better ? tap : best_tap;
    });
    return is_average                         ? sum / averaged_count(work, output)
           : work.pooling == Pooling::Maximum ? best
                                              : best_tap;
  });
}

template <typename T>
SHARED void pool_back(const Sliding& work) {
  set_pixels<T>(work, work.input, [&](int position, int channel, Index sample) {
    const Image<T> gradient(work.output, sample);
    T sum = 0;
    for_outputs(work.window, position, [&](int tap, int output) {
      if (work.pooling != Pooling::Maximum) {
        sum += gradient(output, channel) / averaged_count(work, output);
      } else if (Image<T>(work.other, sample)(output, channel) == tap) {
        sum += gradient(output, channel);
      }
    });
    return sum;
  });
}

REAL_KERNELS(unfold, Sliding, unfold)
REAL_KERNELS(fold, Sliding, fold)
REAL_KERNELS(convolve, Sliding, convolve)
REAL_KERNELS(convolve_back, Sliding, convolve_back)
REAL_KERNELS(pool, Sliding, pool)
REAL_KERNELS(pool_back, Sliding, pool_back)

}  // namespace anywarp::cudnn

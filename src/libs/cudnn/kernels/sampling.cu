#include "libs/cudnn/kernels/windows.h"
#include "libs/maths/kernels/device.h"

namespace anywarp::cudnn {

using namespace maths;

// Calls visit(position, weight, its slopes across and down) for the pixels round a point that are in the
// image.
template <typename T, typename Visit>
SHARED void for_corners(const Sampling& work, Index point, Index sample, const Visit& visit) {
  const View<T, Form::Plain> grid(work.grid, sample);
  const T half_width = T(work.width - 1) / 2;
  const T half_height = T(work.height - 1) / 2;
  const T x = (grid(point, 0) + 1) * half_width;
  const T y = (grid(point, 1) + 1) * half_height;
#pragma nounroll
  for (int corner = 0; corner < 4; ++corner) {
    const T column = __builtin_elementwise_floor(x) + corner % 2;
    const T row = __builtin_elementwise_floor(y) + corner / 2;
    if (!(column >= 0 && column < work.width && row >= 0 && row < work.height)) continue;
    const T across = 1 - magnitude(x - column);
    const T down = 1 - magnitude(y - row);
    visit(Index{static_cast<int>(row)} * work.width + static_cast<int>(column), across * down,
          (corner % 2 != 0 ? down : -down) * half_width, (corner / 2 != 0 ? across : -across) * half_height);
  }
}

template <typename T>
SHARED void sample_image(const Sampling& work) {
  for_elements(work.output.rows, work.output.columns, [&](Index point, Index channel, Index sample) {
    T sum = 0;
    for_corners<T>(work, point, sample, [&](Index position, T weight, T, T) {
      sum += weight * View<T, Form::Plain>(work.input, sample)(position, channel);
    });
    View<T, Form::Plain>(work.output, sample)
        .update(point, channel, value_of<T>(work.alpha) * sum, value_of<T>(work.beta));
  });
}

SHARED void add_atomically(float& sum, float term) { __nvvm_atom_add_gen_f(&sum, term); }
SHARED void add_atomically(double& sum, double term) { __nvvm_atom_add_gen_d(&sum, term); }

template <typename T>
SHARED void sample_back(const Sampling& work) {
  const Matrix& sums = work.input_gradient;
  for_elements(work.output.rows, 1, [&](Index point, Index, Index sample) {
    T slopes[2] = {};
    for_corners<T>(work, point, sample, [&](Index position, T weight, T across, T down) {
#pragma nounroll
      for (Index channel = 0; channel < work.output.columns; ++channel) {
        const T gradient = View<T, Form::Plain>(work.output, sample)(point, channel);
        const T product = gradient * View<T, Form::Plain>(work.input, sample)(position, channel);
        slopes[0] += across * product;
        slopes[1] += down * product;
        add_atomically(at<T>(sums.data, sample * sums.batch_stride + channel * sums.column_stride +
                                            position * sums.row_stride),
                       weight * gradient);
      }
    });
    for (int axis = 0; axis < 2; ++axis)
      View<T, Form::Plain>(work.grid_gradient, sample)
          .update(point, axis, value_of<T>(work.alpha) * slopes[axis], value_of<T>(work.beta));
  });
}

// Each pixel's own place, and a one.
template <typename T>
SHARED void plain_grid(const Sampling& work) {
  const auto centred = [](int place, int size) { return size > 1 ? T(2 * place) / T(size - 1) - 1 : 0; };
  for_elements(work.grid.rows, 1, [&](Index point, Index, Index) {
    const View<T, Form::Plain> grid(work.grid, 0);
    grid.set(point, 0, centred(static_cast<int>(point) % work.width, work.width));
    grid.set(point, 1, centred(static_cast<int>(point) / work.width, work.height));
    grid.set(point, 2, 1);
  });
}

REAL_KERNELS(plain_grid, Sampling, plain_grid)
REAL_KERNELS(sample_image, Sampling, sample_image)
REAL_KERNELS(sample_back, Sampling, sample_back)

}  // namespace anywarp::cudnn

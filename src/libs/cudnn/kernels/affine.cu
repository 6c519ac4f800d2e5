#include "libs/cudnn/kernels/operands.h"

namespace anywarp::cudnn {

template <typename T>
SHARED void affine(const Affine& work) {
  const T floor = value_of<T>(work.floor);
  map<T>(work.elements, [&](const T* values) {
    const T sum = (values[0] - values[1]) * values[2] + values[3] + values[4] * values[5];
    return sum < floor ? floor : sum;
  });
}

REAL_KERNELS(affine, Affine, affine)

}  // namespace anywarp::cudnn

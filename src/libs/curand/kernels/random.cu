// Each product is rounded, as on the host, so that both make the same numbers.
#pragma clang fp contract(off)

#include "libs/curand/kernels/distributions.h"
#include "libs/maths/kernels/device.h"

namespace anywarp::curand {

using namespace maths;

template <typename T, Distribution distribution>
SHARED void shape_all(const Shaping<T>& work) {
  for_elements(work.items, 1, [&](Index item, Index, Index) { shape<T, distribution>(work, item); });
}

template <typename T>
SHARED void sobol(const Draw& work) {
  for_elements(work.items, work.threads,
               [&](Index item, Index dimension, Index) { draw_sobol<T>(work, item, dimension); });
}

SHARED void advance(const Advance& work) { *work.position += work.steps; }
template <typename Engine>
SHARED void in_turns(const Draw& work) {
  draw_in_turns<Engine>(work, thread_number());
}
SHARED void philox(const Draw& work) { draw_philox(work, thread_number()); }
SHARED void mtgp32(const Draw& work) {
  draw_mtgp32(work, block_number(), thread_x(), Mtgp32::turn, [] { barrier(); });
}

KERNEL(advance_i64, Advance, advance)
KERNEL(xorwow_i32, Draw, in_turns<Xorwow>)
KERNEL(mrg32k3a_i32, Draw, in_turns<Mrg32k3a>)
KERNEL(philox_i32, Draw, philox)
KERNEL(mtgp32_i32, Draw, mtgp32)
KERNEL(sobol_i32, Draw, sobol<Word>)
KERNEL(sobol_i64, Draw, sobol<Wide>)
KERNEL(bits_f32, Shaping<float>, shape_all<float, Distribution::Bits>)
KERNEL(poisson_f32, Shaping<float>, shape_all<float, Distribution::Poisson>)
KERNEL(uniform_f32, Shaping<float>, shape_all<float, Distribution::Uniform>)
KERNEL(uniform_f64, Shaping<double>, shape_all<double, Distribution::Uniform>)
KERNEL(normal_f32, Shaping<float>, shape_all<float, Distribution::Normal>)
KERNEL(normal_f64, Shaping<double>, shape_all<double, Distribution::Normal>)

}  // namespace anywarp::curand

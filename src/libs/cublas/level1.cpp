#include "libs/cublas/level1.h"

#include "libs/cublas/kernels/vectors.h"
#include "libs/maths/openblas.h"
#include "libs/maths/staging.h"
#include "support/bits.h"

namespace anywarp::cublas {
namespace {

// Throws unless the vectors hold one floating type, and the scalars fit its arithmetic, which this returns.
Type arithmetic_of(Type x, Type y, std::initializer_list<Type> scalars = {}) {
  const Type arithmetic = full_precision(facts(x).arithmetic);
  if (x != y || !std::ranges::all_of(scalars, [&](Type type) { return widens_to(type, arithmetic); }))
    unsupported("this mixture of types");
  return arithmetic;
}

void reduce(const char* stem, Blas handle, const Matrix& x, const Matrix& y, Data result) {
  Queue queue = handled(handle).queue();
  const bool is_position = result.type == Type::I32 || result.type == Type::I64;
  const Kernel kernel =
      kernel_for(stem, arithmetic_of(x.type, y.type, {is_position ? x.type : result.type}), {x.type});
  const size_t bytes = facts(result.type).bytes;
  required(result.as<char>());
  if (x.rows == 0) {
    if (handle->has_device_scalars) return queue.clear(result.pointer, bytes);
    std::fill_n(result.as<char>(), bytes, 0);
    return;
  }
  // The shares depend on the length alone, so the result is the same on any number of processors.
  const auto share = std::max<Index>(8192, align_up<Index>(x.rows / 4096, reduction_threads));
  const Index blocks = divide_up(x.rows, share);
  std::optional<Temporary> memory;
  if (blocks > 1 || !handle->has_device_scalars)
    memory.emplace(queue, Type::I8, (blocks + 1) * partial_bytes);
  Reduction work = {.x = x,
                    .y = y,
                    .share = share,
                    .partials = memory ? memory->as<char>() + partial_bytes : nullptr,
                    .result = handle->has_device_scalars ? result.pointer : memory->as<char>(),
                    .result_type = result.type,
                    .is_contiguous = x.row_stride == 1 && y.row_stride == 1};
  queue.launch(kernel, blocks, {reduction_threads}, work);
  work.share = blocks;
  work.joins = true;
  if (blocks > 1) queue.launch(kernel, 1, {reduction_threads}, work);
  if (!handle->has_device_scalars) queue.read(result.pointer, work.result, bytes);
}

void rotate(Blas handle, Index n, Data x, Index incx, Data y, Index incy, Rotation work, Type scalars) {
  Queue queue = handled(handle).queue();
  work.x = vector(x, n, incx);
  work.y = vector(y, n, incy);
  const char* stem = incx == 1 && incy == 1 ? "rotate_columns" : "rotate_plain";
  queue.for_elements(
      kernel_for(stem, arithmetic_of(x.type, y.type, {scalars}), {x.type, work.h[0].type, work.h[1].type}), n,
      1, 1, work);
}

// Calls work(T{}, open), where open(data, count) gives the host a pointer to scalars: now if they are the
// host's, and otherwise in the stream's order.
template <typename Work>
void with_scalars(Blas handle, Type type, std::initializer_list<Data> all, const Work& work) {
  Queue queue = handled(handle).queue();
  for (const Data& data : all) {
    required(data.as<char>());
    if (facts(data.type).real != facts(type).real) unsupported("this mixture of types");
  }
  if (!handle->has_device_scalars)
    return with_precision(type, [&](auto zero) { work(zero, [](auto* data, Index) { return data; }); });
  on_host(queue, type, [work](Staging& staging, auto zero) {
    work(zero, [&](auto* data, Index count) { return staging.open(Use::Change, data, count); });
  });
}

}  // namespace

void measure(const char* kernel, Blas handle, Index n, Data x, Index incx, Data result) {
  const Matrix all = vector(x, n > 0 && incx > 0 ? n : 0, incx);
  reduce(kernel, handle, all, all, result);
}

void dot(bool conjugates, Blas handle, Index n, Data x, Index incx, Data y, Index incy, Data result) {
  n = std::max<Index>(n, 0);
  reduce("dot", handle, conjugated(vector(x, n, incx), conjugates), vector(y, n, incy), result);
}

void scal(Blas handle, Index n, Data alpha, Data x, Index incx) {
  Queue queue = handled(handle).queue();
  arithmetic_of(x.type, x.type, {alpha.type});
  if (n <= 0 || incx <= 0) return;
  const Matrix all = vector(x, n, incx);
  combine(queue, {.alpha = handle->scalar(alpha), .a = all, .b = all, .c = all, .multiplies_by_zero = true});
}

void axpy(Blas handle, Index n, Data alpha, Data x, Index incx, Data y, Index incy) {
  Queue queue = handled(handle).queue();
  arithmetic_of(x.type, y.type, {alpha.type});
  if (n <= 0) return;
  const Matrix sums = vector(y, n, incy);
  combine(queue, {handle->scalar(alpha), vector(x, n, incx), known(1), sums, sums});
}

void copy(Blas handle, Index n, Data x, Index incx, Data y, Index incy) {
  Queue queue = handled(handle).queue();
  arithmetic_of(x.type, y.type);
  if (n > 0) assign(queue, vector(y, n, incy), vector(x, n, incx));
}

void swap(Blas handle, Index n, Data x, Index incx, Data y, Index incy) {
  rotate(handle, std::max<Index>(n, 0), x, incx, y, incy, {.only_swaps = true}, x.type);
}

void rot(Blas handle, Index n, Data x, Index incx, Data y, Index incy, Data c, Data s) {
  if (handled(handle); n <= 0) return;
  const Scalar cosine = handle->scalar({c.pointer, facts(c.type).real});
  const Scalar sine = handle->scalar(s);
  const Scalar opposite = with_changes(sine, Scalar::Negate | Scalar::Conjugate);
  rotate(handle, n, x, incx, y, incy, {.flag = known(-1), .h = {cosine, opposite, sine, cosine}}, s.type);
}

void rotm(Blas handle, Index n, Data x, Index incx, Data y, Index incy, Data parameters) {
  if (handled(handle); n <= 0) return;
  Rotation work = {.flag = handle->scalar(parameters)};
  for (int index = 0; index < 4; ++index) work.h[index] = handle->scalar(parameters + (index + 1));
  rotate(handle, n, x, incx, y, incy, work, parameters.type);
}

void rotg(Blas handle, Data a, Data b, Data c, Data s) {
  with_scalars(handle, a.type, {a, b, c, s}, [=]<typename T>(T, const auto& open) {
    BLAS(rotg)(open(a.as<T>(), 1), open(b.as<T>(), 1), open(c.as<RealOf<T>>(), 1), open(s.as<T>(), 1));
  });
}

void rotmg(Blas handle, Data d1, Data d2, Data x1, Data y1, Data parameters) {
  if (is_complex(d1.type)) unsupported("a complex rotmg");
  with_scalars(handle, d1.type, {d1, d2, x1, y1, parameters}, [=]<typename T>(T, const auto& open) {
    if constexpr (is_real<T>) {
      for_precision<T>(cblas_srotmg, cblas_drotmg)(open(d1.as<T>(), 1), open(d2.as<T>(), 1),
                                                   open(x1.as<T>(), 1), *open(y1.as<T>(), 1),
                                                   open(parameters.as<T>(), 5));
    }
  });
}

}  // namespace anywarp::cublas

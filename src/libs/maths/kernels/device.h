#pragma once

#include "libs/maths/kernels/number.h"

// What kernels share: their place in the grid, and access to memory of any type.

// A kernel takes one structure. The host finds it by its name, which ends with its arithmetic type. A file
// that uses View or cuDNN's operands is compiled twice, since the code that converts between types is most of
// a kernel and seldom needed.
#ifdef MIXED
#define KERNEL_NAME(name) mixed_##name
#else
#define MIXED false
#define KERNEL_NAME(name) name
#endif
#define KERNEL(name, Parameters, ...)                                                      \
  extern "C" __attribute__((global)) void KERNEL_NAME(name)(const Parameters parameters) { \
    __VA_ARGS__(parameters);                                                               \
  }
#define REAL_KERNELS(name, Parameters, function, ...)                        \
  KERNEL(name##_f32, Parameters, function<float __VA_OPT__(, ) __VA_ARGS__>) \
  KERNEL(name##_f64, Parameters, function<double __VA_OPT__(, ) __VA_ARGS__>)
#define KERNELS(name, Parameters, function, ...)                                      \
  REAL_KERNELS(name, Parameters, function, __VA_ARGS__)                               \
  KERNEL(name##_c32, Parameters, function<Complex<float> __VA_OPT__(, ) __VA_ARGS__>) \
  KERNEL(name##_c64, Parameters, function<Complex<double> __VA_OPT__(, ) __VA_ARGS__>)
#define BLOCK_MEMORY __attribute__((shared))

namespace anywarp::maths {

SHARED int thread_x() { return __nvvm_read_ptx_sreg_tid_x(); }
SHARED int thread_y() { return __nvvm_read_ptx_sreg_tid_y(); }
SHARED int threads_x() { return __nvvm_read_ptx_sreg_ntid_x(); }
SHARED int threads_y() { return __nvvm_read_ptx_sreg_ntid_y(); }
SHARED unsigned block_number() { return __nvvm_read_ptx_sreg_ctaid_x(); }
SHARED unsigned block_count() { return __nvvm_read_ptx_sreg_nctaid_x(); }
SHARED Index thread_number() { return Index{block_number()} * threads_x() + thread_x(); }
SHARED void barrier() { __syncthreads(); }

// A grid has one dimension, since the others are short. This takes its blocks' numbers apart, fastest first.
struct Place {
  // Where the block's tile starts, in a length that is cut into tiles of `size`.
  SHARED Index tile(Index length, Index size) { return size * next((length + size - 1) / size); }

  SHARED Index next(Index count) {
    const unsigned whole = rest;
    rest /= static_cast<unsigned>(count);
    return whole - rest * static_cast<unsigned>(count);
  }

  unsigned rest = block_number();
};

// Calls visit(row, column, batch) for the thread's share of the elements. Queue::for_elements gives the grid.
template <typename Visit>
SHARED void for_elements(Index rows, Index columns, const Visit& visit) {
  const bool is_flat = threads_y() == 1;
  const int steps = steps_for(threads_x() * threads_y());
  Place place;
  const Index top = place.tile(rows, threads_x() * (is_flat ? steps : 1));
  const Index left = place.tile(columns, is_flat ? 1 : threads_y() * steps);
  const int stride = is_flat ? threads_x() : threads_y();
  const int end = static_cast<int>(least<Index>(is_flat ? rows - top : columns - left, steps * stride));
#pragma nounroll
  for (int step = 0; step < end; step += stride) {
    const Index i = top + (is_flat ? step : 0) + thread_x();
    const Index j = left + (is_flat ? 0 : step) + thread_y();
    if (i < rows && j < columns) visit(i, j, Index{place.rest});
  }
}

SHARED float from_f16(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

SHARED float from_bf16(unsigned short bits) { return __builtin_bit_cast(float, unsigned{bits} << 16); }

SHARED unsigned short narrow(Type type, float value) {
  unsigned short bits;
  if (type == Type::F16 || type == Type::C16) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  } else {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  }
  return bits;
}

SHARED int rounded(float value) {
  int result;
  asm("cvt.rni.s32.f32 %0, %1;" : "=r"(result) : "f"(value));
  return result;
}

template <typename T>
SHARED T& at(const void* data, Index place) {
  return static_cast<T*>(const_cast<void*>(data))[place];
}

// Reads memory of any type that `widens_to` T.
template <typename T>
SHARED T load(const void* data, Type type, Index place) {
  if constexpr (__is_same(T, int)) {
    return type == Type::I8 ? at<signed char>(data, place) : at<int>(data, place);
  } else if constexpr (__is_same(T, float)) {
    if (type == Type::F32) return at<float>(data, place);
    if (type == Type::F16) return from_f16(at<unsigned short>(data, place));
    if (type == Type::BF16) return from_bf16(at<unsigned short>(data, place));
    return load<int>(data, type, place);
  } else if constexpr (__is_same(T, Complex<float>)) {
    if (type == Type::C32) return at<T>(data, place);
    if (type != Type::C16 && type != Type::ComplexBF16 && type != Type::ComplexI8)
      return {load<float>(data, type, place), 0};
    const Type part = type == Type::C16 ? Type::F16 : type == Type::ComplexI8 ? Type::I8 : Type::BF16;
    return {load<float>(data, part, 2 * place), load<float>(data, part, 2 * place + 1)};
  } else if constexpr (has_two_parts<T>) {
    return type == Type::C64 ? at<T>(data, place) : T{at<double>(data, place), 0};
  } else {
    return at<double>(data, place);
  }
}

// A real type takes the real part. Integers saturate.
template <typename T>
SHARED void store(void* data, Type type, Index place, T value) {
  if constexpr (__is_same(T, int)) {
    if (type == Type::I8) {
      at<signed char>(data, place) = least(most(value, -128), 127);
    } else {
      at<int>(data, place) = value;
    }
  } else if constexpr (__is_same(T, float)) {
    if (type == Type::F32) {
      at<float>(data, place) = value;
    } else if (type == Type::F16 || type == Type::BF16) {
      at<unsigned short>(data, place) = narrow(type, value);
    } else {
      store(data, type, place, rounded(value));
    }
  } else if constexpr (has_two_parts<T>) {
    if (type == Type::C32 || type == Type::C64) {
      at<T>(data, place) = value;
    } else if (sizeof(T) == 8 && (type == Type::C16 || type == Type::ComplexBF16)) {
      at<unsigned short>(data, 2 * place) = narrow(type, value.real);
      at<unsigned short>(data, 2 * place + 1) = narrow(type, value.imaginary);
    } else {
      store(data, type, place, value.real);
    }
  } else {
    at<double>(data, place) = value;
  }
}

template <typename T>
SHARED T value_of(const Scalar& scalar) {
  if (scalar.pointer != nullptr) {
    if constexpr (MIXED) return changed(load<T>(scalar.pointer, scalar.type, 0), scalar.changes);
    const bool is_whole = has_two_parts<T> && (scalar.type == Type::C32 || scalar.type == Type::C64);
    return changed(number<T>(at<Real<T>>(scalar.pointer, 0), is_whole ? at<Real<T>>(scalar.pointer, 1) : 0),
                   scalar.changes);
  }
  if constexpr (__is_same(T, int)) {
    return changed(scalar.integer, scalar.changes);
  } else if constexpr (sizeof(Real<T>) == 4) {
    return changed(number<T>(scalar.real32, scalar.imaginary32), scalar.changes);
  } else {
    return changed(number<T>(scalar.real, scalar.imaginary), scalar.changes);
  }
}

// What a kernel is compiled to know of a matrix.
enum class Form {
  Any,
  Plain,    // All of it is stored, without curves.
  Columns,  // It is plain, and its row stride is one.
  Rows,     // It is plain, and its column stride is one.
};

// One matrix of a batch.
template <typename T, Form form>
class View {
 public:
  SHARED View(const Matrix& matrix, Index batch, Index shift = 0)
      : matrix_(matrix),
        data_(matrix.is_indirect ? at<void*>(matrix.data, batch) : matrix.data),
        start_(matrix.offset + batch * matrix.batch_stride + shift) {}

  SHARED bool stores(Index i, Index j) const {
    return form != Form::Any || (i - j <= matrix_.below && j - i <= matrix_.above);
  }

  SHARED T operator()(Index i, Index j) const {
    if constexpr (form != Form::Any) return stored(i, j, false);
    if (i == j && matrix_.has_unit_diagonal) return number<T>(1);
    const bool is_mirrored = !stores(i, j);
    if (is_mirrored && (matrix_.mirror == Mirror::None || !stores(j, i))) return {};
    const bool conjugates = is_mirrored && matrix_.mirror == Mirror::Hermitian;
    return fitted(i, j, stored(is_mirrored ? j : i, is_mirrored ? i : j, conjugates));
  }

  SHARED void set(Index i, Index j, T value) const { store(data_, type(), place(i, j), fitted(i, j, value)); }

  // Sets the element to value + beta * element, without reading it if beta is zero.
  SHARED void update(Index i, Index j, T value, T beta) const {
    set(i, j, is_zero(beta) ? value : value + scaled(beta, fitted(i, j, stored(i, j, false))));
  }

 private:
  SHARED Type type() const {
    if constexpr (MIXED) return matrix_.type;
    if constexpr (has_two_parts<T>) return sizeof(T) == 8 ? Type::C32 : Type::C64;
    return __is_same(T, int) ? Type::I32 : sizeof(T) == 4 ? Type::F32 : Type::F64;
  }

  SHARED Index place(Index i, Index j) const {
    if constexpr (form == Form::Columns) return start_ + j * matrix_.column_stride + i;
    if constexpr (form == Form::Rows) return start_ + i * matrix_.row_stride + j;
    const Index straight = start_ + i * matrix_.row_stride + j * matrix_.column_stride;
    if (form == Form::Plain || (matrix_.row_curve == 0 && matrix_.column_curve == 0)) return straight;
    return straight + matrix_.row_curve * (i * (i + 1) / 2) + matrix_.column_curve * (j * (j + 1) / 2);
  }

  SHARED T stored(Index i, Index j, bool conjugates) const {
    return conjugate_if(conjugates != matrix_.is_conjugated, load<T>(data_, type(), place(i, j)));
  }

  // A Hermitian matrix's diagonal is real, whatever its memory holds.
  SHARED T fitted(Index i, Index j, T value) const {
    return form == Form::Any && i == j && matrix_.mirror == Mirror::Hermitian ? number<T>(real_part(value))
                                                                              : value;
  }

  const Matrix& matrix_;
  void* data_;
  Index start_;
};

// Joins the values of `count` threads, a power of two, which lie `stride` apart in `values`. The thread whose
// `rank` among them is 0 gets the result. All of the block's threads must call this.
template <typename T, typename Join>
SHARED T join_in_block(T* values, int stride, int rank, int count, T value, const Join& join) {
  for (int half = count / 2; half > 0; half /= 2) {
    if (rank >= half && rank < 2 * half) values[rank * stride] = value;
    barrier();
    if (rank < half) value = join(value, values[(rank + half) * stride]);
  }
  return value;
}

}  // namespace anywarp::maths

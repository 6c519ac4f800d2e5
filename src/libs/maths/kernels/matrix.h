#pragma once

// What the host and the kernels share: types, scalars, and one description for every vector and matrix.

#ifdef __CUDA__
#define SHARED __attribute__((device, always_inline)) inline
#else
#define SHARED inline
#endif

namespace anywarp::maths {

using Index = long long;

// The numbers are those of cudaDataType.
enum class Type : int {
  None = -1,
  F32 = 0,
  F64 = 1,
  F16 = 2,
  I8 = 3,
  C32 = 4,
  C64 = 5,
  C16 = 6,
  ComplexI8 = 7,
  I32 = 10,
  BF16 = 14,
  ComplexBF16 = 15,
  I64 = 24,
};

// A factor, which is either known now or read from the device's memory when the work runs.
struct Scalar {
  enum Change : unsigned char {
    Conjugate = 1,
    Negate = 2,
    Indicate = 4,  // Whatever is not zero becomes one, before the other changes.
  };

  const void* pointer = nullptr;
  // A known value is in each form that a kernel may want, since a GPU may lack doubles.
  double real = 0;
  double imaginary = 0;
  float real32 = 0;
  float imaginary32 = 0;
  int integer = 0;
  Type type = Type::None;  // At the pointer.
  unsigned char changes = 0;
};

enum class Mirror : unsigned char { None, Symmetric, Hermitian };

constexpr Index unbounded = Index{1} << 61;

// Element (i, j) of a batch's matrix is stored if it lies no more than `below` under the diagonal and `above`
// over it. Any other is that of (j, i) if there is a mirror, or else zero. Its place is
//   offset + i * row_stride + j * column_stride + row_curve * i(i + 1)/2 + column_curve * j(j + 1)/2.
// So banded and packed storage, transposes and negative increments need no code of their own.
struct Matrix {
  void* data = nullptr;
  Index rows = 0;
  Index columns = 1;
  Index row_stride = 1;
  Index column_stride = 0;
  Index batch_stride = 0;
  Index offset = 0;
  Index below = unbounded;
  Index above = unbounded;
  Type type = Type::F32;
  signed char row_curve = 0;
  signed char column_curve = 0;
  Mirror mirror = Mirror::None;
  bool has_unit_diagonal = false;
  bool is_conjugated = false;
  bool is_indirect = false;  // Whether `data` is an array of pointers, one for each matrix of the batch.
};

// The parameters of the shared kernels.

// c = alpha * (the sum of `terms` matrices like a, each `term_stride` after the last) + beta * b.
struct Combination {
  Scalar alpha;
  Matrix a;
  Scalar beta;
  Matrix b;
  Matrix c;
  Index batch = 1;
  Index terms = 1;
  Index term_stride = 0;
  bool multiplies_by_zero = false;  // Otherwise a is not read when alpha is zero, as b is not when beta is.
  Type least_type = Type::None;     // Of the factors, where they may be wider than all three matrices.
};

// c = alpha * a * b + beta * c. With several parts, each takes `part_depth` of a's columns, and has its own
// c, `part_stride` after the last.
struct Product {
  Scalar alpha;
  Matrix a;
  Matrix b;
  Scalar beta;
  Matrix c;
  Index batch = 1;
  Index parts = 1;
  Index part_depth = unbounded;
  Index part_stride = 0;
};

// b = inverse(a) * b, for a triangular a, unless alpha is zero.
struct Substitution {
  Scalar alpha;
  Matrix a;
  Matrix b;
};

// How many elements each of a block's threads takes in an element-wise kernel. A processor gets small blocks,
// whose threads take many, so that it seldom has to work out their places.
constexpr int steps_for(int threads) { return threads == 256 ? 4 : 4096 / threads; }

}  // namespace anywarp::maths

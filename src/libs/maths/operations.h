#pragma once

#include "libs/maths/queue.h"
#include "libs/maths/views.h"

// The three operations that dense linear algebra is made of here. Each takes matrices of any layout and
// structure, and writes only what its result stores. Sizes are the caller's to check.

namespace anywarp::maths {

// What a kernel must compute in to read and write all of these. Throws if there is no such type.
Type arithmetic_for(std::initializer_list<Type> types);

// The result may be the same memory as an operand, with the same layout.
void combine(Queue& queue, Combination work);

inline void assign(Queue& queue, const Matrix& to, const Matrix& from, Index batch = 1) {
  combine(queue, {.alpha = known(1), .a = from, .b = to, .c = to, .batch = batch});
}

// A factor of zero clears even a NaN.
inline void scale(Queue& queue, const Scalar& factor, const Matrix& matrix, Index batch = 1) {
  combine(queue, {.alpha = factor, .a = matrix, .b = matrix, .c = matrix, .batch = batch});
}

// A batch of matrices in temporary memory, shaped like another but plain, and lying in columns.
class TemporaryMatrix {
 public:
  TemporaryMatrix(Queue& queue, Type type, const Matrix& like, Index batch = 1)
      : memory_(queue, type, like.rows * like.columns * batch),
        matrix(dense(memory_.data(), like.rows, like.columns)) {}

 private:
  Temporary memory_;

 public:
  const Matrix matrix;
};

void multiply(Queue& queue, Product work);

// b = alpha * inverse(a) * b, for a triangular a.
void solve(Queue& queue, const Substitution& work, Index batch = 1);

}  // namespace anywarp::maths

#pragma once

#include <algorithm>
#include <utility>

#include "libs/maths/status.h"
#include "libs/maths/types.h"

// Makes and reshapes descriptions of matrices. None of this touches their memory.

namespace anywarp::maths {

// Checks the sizes, as BLAS does.
inline Matrix by_columns(Data data, Index rows, Index columns, Index leading, Index batch_stride = 0) {
  require(rows >= 0 && columns >= 0, "a size is negative");
  if (leading < std::max<Index>(rows, 1))
    refuse("a leading dimension is {}, but must be at least {}.", leading, std::max<Index>(rows, 1));
  return {.data = data.pointer,
          .rows = rows,
          .columns = columns,
          .column_stride = leading,
          .batch_stride = batch_stride,
          .type = data.type,
          .is_indirect = data.is_list};
}

// A batch of matrices with nothing between them.
inline Matrix dense(Data data, Index rows, Index columns = 1) {
  return by_columns(data, rows, columns, std::max<Index>(rows, 1), rows * columns);
}

// A column. With a negative increment it starts at the far end of its memory.
inline Matrix vector(Data data, Index length, Index increment = 1, Index batch_stride = 0) {
  Matrix column = dense(data, length);
  column.row_stride = increment;
  column.batch_stride = batch_stride;
  column.offset = increment < 0 ? (1 - length) * increment : 0;
  return column;
}

inline Matrix transposed(Matrix matrix) {
  std::swap(matrix.rows, matrix.columns);
  std::swap(matrix.row_stride, matrix.column_stride);
  std::swap(matrix.below, matrix.above);
  std::swap(matrix.row_curve, matrix.column_curve);
  return matrix;
}

inline Matrix conjugated(Matrix matrix, bool does = true) {
  matrix.is_conjugated = is_complex(matrix.type) && matrix.is_conjugated != does;
  return matrix;
}

// Takes N, T or C, which all of NVIDIA's libraries number 0, 1 and 2.
inline Matrix operated(int operation, const Matrix& matrix) {
  return at_most(operation, 2, "an operation") == 0 ? matrix : conjugated(transposed(matrix), operation == 2);
}

// A matrix that has these sizes after the operation.
inline Matrix operand(int operation, Data data, Index rows, Index columns, Index leading,
                      Index batch_stride = 0) {
  if (operation != 0) std::swap(rows, columns);
  return operated(operation, by_columns(data, rows, columns, leading, batch_stride));
}

// Keeps one triangle. The fill modes are 0 for the lower and 1 for the upper.
inline Matrix triangle(int fill_mode, Matrix matrix, Mirror mirror = Mirror::None) {
  (at_most(fill_mode, 1, "the fill mode") == 0 ? matrix.above : matrix.below) = 0;
  matrix.mirror = mirror == Mirror::Hermitian && !is_complex(matrix.type) ? Mirror::Symmetric : mirror;
  return matrix;
}

// Whether all of it is stored, in straight lines.
inline bool is_plain(const Matrix& matrix) { return matrix.below == unbounded && matrix.above == unbounded; }

// Whether it stores a whole triangle in straight lines.
inline bool is_full_triangle(const Matrix& matrix) {
  return matrix.below + matrix.above == unbounded && matrix.row_curve == 0 && matrix.column_curve == 0;
}

// Of a plain matrix or a full triangle. In the second, it must be a square on the diagonal or wholly stored.
inline Matrix block(Matrix matrix, Index top, Index left, Index rows, Index columns) {
  matrix.offset += top * matrix.row_stride + left * matrix.column_stride;
  matrix.rows = rows;
  matrix.columns = columns;
  if (top != left) {
    matrix.below = matrix.above = unbounded;
    matrix.mirror = Mirror::None;
    matrix.has_unit_diagonal = false;
  }
  return matrix;
}

inline bool is_empty(const Matrix& matrix) { return matrix.rows == 0 || matrix.columns == 0; }

}  // namespace anywarp::maths

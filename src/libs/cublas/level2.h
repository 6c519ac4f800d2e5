#pragma once

#include "libs/cublas/handle.h"

// The functions of level 2 differ mostly in how their matrix is stored, so each takes it ready made.

namespace anywarp::cublas {

inline Matrix square(Data a, Index n, Index leading) { return by_columns(a, n, n, leading); }
Matrix band(Data a, Index rows, Index columns, Index below, Index above, Index leading);
// These two store the half that the fill mode names.
Matrix half_band(int fill_mode, Data a, Index n, Index width, Index leading);
Matrix packed(int fill_mode, Data a, Index n);

inline Matrix symmetric(int fill_mode, const Matrix& a) { return triangle(fill_mode, a, Mirror::Symmetric); }
inline Matrix hermitian(int fill_mode, const Matrix& a) { return triangle(fill_mode, a, Mirror::Hermitian); }

struct Strided {
  Data data;
  Index increment;
  Index batch_stride = 0;
};

// y = alpha * a * x + beta * y.
void mv(Blas handle, Data alpha, const Matrix& a, Strided x, Data beta, Strided y, Index batch = 1);
// x = a * x, and x = inverse(a) * x.
void trmv(Blas handle, const Matrix& a, Strided x);
void trsv(Blas handle, const Matrix& a, Strided x);
// a += alpha * x * y', where y is conjugated if asked for, or if a is Hermitian.
void rank_one(Blas handle, Data alpha, Strided x, Strided y, const Matrix& a, bool conjugates = false);
// The same, and then with x and y exchanged.
void rank_two(Blas handle, Data alpha, Strided x, Strided y, const Matrix& a);
void convert(Blas handle, const Matrix& from, const Matrix& to);

}  // namespace anywarp::cublas

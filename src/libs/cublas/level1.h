#pragma once

#include "libs/cublas/handle.h"

namespace anywarp::cublas {

// Takes the stem of a kernel: "sizes", "norm", "largest" or "smallest".
void measure(const char* kernel, Blas handle, Index n, Data x, Index incx, Data result);
void dot(bool conjugates, Blas handle, Index n, Data x, Index incx, Data y, Index incy, Data result);
void scal(Blas handle, Index n, Data alpha, Data x, Index incx);
void axpy(Blas handle, Index n, Data alpha, Data x, Index incx, Data y, Index incy);
void copy(Blas handle, Index n, Data x, Index incx, Data y, Index incy);
void swap(Blas handle, Index n, Data x, Index incx, Data y, Index incy);
void rot(Blas handle, Index n, Data x, Index incx, Data y, Index incy, Data c, Data s);
void rotm(Blas handle, Index n, Data x, Index incx, Data y, Index incy, Data parameters);
void rotg(Blas handle, Data a, Data b, Data c, Data s);
void rotmg(Blas handle, Data d1, Data d2, Data x1, Data y1, Data parameters);

}  // namespace anywarp::cublas

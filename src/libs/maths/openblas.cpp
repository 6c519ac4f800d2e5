#include "libs/maths/openblas.h"

#include <algorithm>
#include <string>

// These serve where OpenBLAS is linked statically.
extern "C" {

// OpenBLAS asks this at start-up, in place of reading OPENBLAS_NUM_THREADS, and so makes no threads.
int __wrap_openblas_num_threads_env() { return 1; }

// Its idle threads spin for 2 to this power of cycles. Its own 26 would starve the kernels that follow.
int __wrap_openblas_thread_timeout() { return 20; }

// The one routine of Fortran's run-time library that LAPACK needs. Fortran pads with blanks.
void _gfortran_concat_string(size_t size, char* result, size_t left_size, const char* left, size_t right_size,
                             const char* right) {
  std::string joined = std::string(left, left_size).append(right, right_size);
  joined.resize(size, ' ');
  std::ranges::copy(joined, result);
}

}  // extern "C"

void anywarp::maths::prepare_openblas() {
  [[maybe_unused]] static const bool is_prepared = [] {
    openblas_set_num_threads(1);
    // A NaN must reach the result, as it does on a GPU. LAPACKE would refuse the call.
    LAPACKE_set_nancheck(0);
    return true;
  }();
}

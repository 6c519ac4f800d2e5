#pragma once

#include "libs/cusparse/descriptors.h"

// Incomplete and tridiagonal factorisations, which run on the host.

namespace anywarp::cusparse {

class Incomplete {
 public:
  enum class Stage { Analyse, Lu, Cholesky };

  void boost(Context handle, int is_on, const double* tolerance, Data value);
  // In place, for sorted rows. An analysis only looks for a missing diagonal entry.
  void run(Stage stage, Context handle, const Sparse& a) const;
  // Waits, and stores the first row with a zero pivot, or -1. Returns whether there is one.
  bool find_zero_pivot(Context handle, int* position) const;

 private:
  std::shared_ptr<int> zero_pivot_ = std::make_shared<int>(-1);
  std::optional<std::pair<Scalar, Scalar>> boost_;
};

// A batch of systems that each have `sides` right-hand sides. An element's neighbour in its system is `step`
// away, and in the next system `stride` away.
struct Tridiagonal {
  Index size;
  Data below, diagonal, above, x;
  Index batch = 1;
  Index stride = 0;
  Index step = 1;
  Index sides = 1;
  Index side_stride = 0;
};

void solve_tridiagonal(Context handle, const Tridiagonal& systems);

}  // namespace anywarp::cusparse

struct csrilu02Info : anywarp::cusparse::Incomplete {};
struct csric02Info : anywarp::cusparse::Incomplete {};

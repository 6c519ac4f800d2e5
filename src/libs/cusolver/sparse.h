#pragma once

#include <complex>
#include <functional>

#include "libs/cusparse/indexing.h"

// Sparse square systems, solved on the host in double precision by Eigen, which chooses its own order of
// unknowns. LU serves for QR. Every call waits, and takes memory of the host or of the device alike.

struct cusolverSpContext : anywarp::maths::Handle {};

namespace anywarp::cusolver {

using namespace maths;

// A matrix by rows, as the program gives it.
struct Given {
  Handle* handle;
  Index size;
  Index count;
  const cusparseMatDescr* description;
  const int* starts;
  const int* columns;
  Data values;
};

cusparse::Positions read_entries(const Given& matrix);
Index square_side(Index rows, Index columns);
// Where each number stands in the permutation.
std::vector<int> inverse(const int* permutation, Index size);

class SparseFactors {
 public:
  // Of the matrix less `shift` times the identity. Cholesky's method reads the lower triangle alone.
  void factor(bool is_cholesky, const Given& matrix, std::complex<double> shift = 0);
  // The unknown whose pivot is the first to be no larger, or -1. It is 0 if the factorisation broke down.
  int first_small_pivot(double tolerance) const;
  // Gives NaNs if the factorisation broke down.
  void solve(Handle* handle, Data b, Data x) const;

  // Of an LU factorisation in which row i of L * U is row p[i] of the matrix, and column j its column q[j].
  struct Parts {
    struct ByRows {
      std::vector<int> starts;
      std::vector<int> columns;
      std::vector<std::complex<double>> values;

      void store(const cusparseMatDescr* description, Data its_values, int* its_starts,
                 int* its_columns) const;
    };

    std::vector<int> p, q;
    ByRows lower, upper;  // The first without its diagonal of ones.
  };

  Parts parts() const;
  void extract(int* p, int* q, const cusparseMatDescr* of_lower, Data lower_values, int* lower_starts,
               int* lower_columns, const cusparseMatDescr* of_upper, Data upper_values, int* upper_starts,
               int* upper_columns) const;

 private:
  template <typename T>
  void factor_as(bool is_cholesky, const Given& matrix, T shift);

  std::vector<double> pivots_;  // By unknown.
  std::function<void(Queue&, Data b, Data x)> solve_;
  std::function<Parts()> parts_;
};

void solve_once(bool is_cholesky, const Given& matrix, Data b, double tolerance, Data x, int* singularity);

// These take the host's memory. An order is of the pattern plus its transpose.
bool is_symmetric(Index size, const cusparseMatDescr* description, const int* starts, const int* ends,
                  const int* columns);
void order_for_band(const Given& matrix, int* order);
void order_for_fill(const Given& matrix, int* order);
// The new row i is the old p[i], and the new column j the old q[j]. `map` is rearranged as the entries are.
void permute(Index rows, Index columns, const cusparseMatDescr* description, int* starts, int* places,
             const int* p, const int* q, int* map);

// It factors each matrix afresh, and so needs neither the earlier factors nor their pivots.
class Refactoring : Handle {
 public:
  void set(int size, int count, const int* starts, const int* columns, const double* values);
  // Returns whether there is no zero pivot.
  bool factor();
  void solve(int sides, double* x, Index leading);

 private:
  std::vector<int> starts_, columns_;
  std::vector<double> values_;
  SparseFactors factors_;
};

}  // namespace anywarp::cusolver

struct csrcholInfo : anywarp::cusolver::SparseFactors {};
struct csrcholInfoHost : anywarp::cusolver::SparseFactors {};
struct csrluInfoHost : anywarp::cusolver::SparseFactors {};
struct csrqrInfo : anywarp::cusolver::SparseFactors {};
struct csrqrInfoHost : anywarp::cusolver::SparseFactors {};
struct cusolverRfCommon : anywarp::cusolver::Refactoring {};

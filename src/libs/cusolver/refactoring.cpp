#include "libs/cusolver/sparse.h"

namespace anywarp::cusolver {

void Refactoring::set(int size, int count, const int* starts, const int* columns, const double* values) {
  require(size > 0 && count > 0, "the matrix's size and its number of entries must be positive");
  Queue from = queue();
  const auto keep = [&]<typename T>(std::vector<T>& copy, const T* given, int length) {
    copy.resize(length);
    from.read(copy.data(), &required(given), length * sizeof(T));
  };
  keep(starts_, starts, size + 1);
  keep(columns_, columns, count);
  keep(values_, values, count);
}

bool Refactoring::factor() {
  const cusparseMatDescr general;
  factors_.factor(false, {this, std::ssize(starts_) - 1, std::ssize(values_), &general, starts_.data(),
                          columns_.data(), values_.data()});
  return factors_.first_small_pivot(0) < 0;
}

void Refactoring::solve(int sides, double* x, Index leading) {
  require(sides >= 0 && leading >= std::ssize(starts_) - 1, "the right-hand sides do not fit the matrix");
  for (Index side = 0; side < sides; ++side) factors_.solve(this, x + side * leading, x + side * leading);
}

}  // namespace anywarp::cusolver

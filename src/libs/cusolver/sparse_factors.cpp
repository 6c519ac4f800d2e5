#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>

#include "libs/cusolver/sparse.h"

namespace anywarp::cusolver {
namespace {

template <typename T>
using Column = Eigen::Matrix<T, Eigen::Dynamic, 1>;

template <typename T>
Column<T> read_column(Queue& queue, Data from, Index count) {
  std::vector<char> bytes(count * facts(from.type).bytes);
  queue.read(bytes.data(), from.pointer, bytes.size());
  Column<T> values(count);
  for (Index at = 0; at < count; ++at)
    values[at] = narrowed<T>(read_value(Data(bytes.data(), from.type) + at));
  return values;
}

template <typename T>
void write_column(Queue& queue, Data to, const Column<T>& values) {
  std::vector<char> bytes(values.size() * facts(to.type).bytes);
  for (Index at = 0; at < values.size(); ++at) write_value(Data(bytes.data(), to.type) + at, values[at]);
  queue.read(to.pointer, bytes.data(), bytes.size());
}

// With `added` on each element of the diagonal.
template <typename T>
Eigen::SparseMatrix<T> assemble(const cusparse::Positions& positions, const Column<T>& values, Index size,
                                T added) {
  std::vector<Eigen::Triplet<T>> entries;
  entries.reserve(values.size() + size);
  for (Index at = 0; at < values.size(); ++at)
    entries.emplace_back(positions.rows[at], positions.columns[at], values[at]);
  for (int at = 0; at < size; ++at) entries.emplace_back(at, at, added);
  Eigen::SparseMatrix<T> matrix(size, size);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

// The diagonal of U lies in L's blocks.
template <typename T>
struct Lu : Eigen::SparseLU<Eigen::SparseMatrix<T>> {
  double pivot(Index unknown) const {
    const Index column = this->colsPermutation().indices()[unknown];
    typename Lu::SCMatrix::InnerIterator entry(this->m_Lstore, column);
    while (entry && entry.index() != column) ++entry;
    return entry ? std::abs(entry.value()) : 0;
  }

  SparseFactors::Parts parts() const {
    const Index size = this->cols();
    std::vector<Eigen::Triplet<T>> halves[2];
    for (int column = 0; column < size; ++column) {
      const auto take = [&](auto entry) {
        for (; entry; ++entry)
          halves[entry.index() <= column ? 1 : 0].emplace_back(entry.index(), column, entry.value());
      };
      take(typename Lu::SCMatrix::InnerIterator(this->m_Lstore, column));
      take(typename decltype(this->m_Ustore)::InnerIterator(this->m_Ustore, column));
    }
    const auto by_rows = [&](const std::vector<Eigen::Triplet<T>>& entries) {
      Eigen::SparseMatrix<T, Eigen::RowMajor> half(size, size);
      half.setFromTriplets(entries.begin(), entries.end());
      return SparseFactors::Parts::ByRows{{half.outerIndexPtr(), half.outerIndexPtr() + size + 1},
                                          {half.innerIndexPtr(), half.innerIndexPtr() + half.nonZeros()},
                                          {half.valuePtr(), half.valuePtr() + half.nonZeros()}};
    };
    return {inverse(this->rowsPermutation().indices().data(), size),
            inverse(this->colsPermutation().indices().data(), size), by_rows(halves[0]), by_rows(halves[1])};
  }
};

template <typename T>
struct Cholesky : Eigen::SimplicialLLT<Eigen::SparseMatrix<T>> {
  double pivot(Index unknown) const {
    const Index column = this->permutationP().indices()[unknown];
    return std::abs(this->m_matrix.coeff(column, column));
  }
};

}  // namespace

template <typename T>
void SparseFactors::factor_as(bool is_cholesky, const Given& given, T shift) {
  const cusparse::Positions positions = read_entries(given);
  Queue queue = given.handle->queue();
  const Eigen::SparseMatrix<T> matrix =
      assemble(positions, read_column<T>(queue, given.values, given.count), given.size, -shift);

  const auto finish = [&](const auto& factors) {
    factors->compute(matrix);
    const bool is_whole = factors->info() == Eigen::Success;
    pivots_.assign(given.size, 0);
    parts_ = nullptr;
    if constexpr (requires { factors->parts(); }) {
      if (is_whole) parts_ = [=] { return factors->parts(); };
    }
    for (Index unknown = 0; is_whole && unknown < given.size; ++unknown)
      pivots_[unknown] = factors->pivot(unknown);
    solve_ = [=, size = given.size](Queue& its_queue, Data b, Data x) {
      Column<T> result = Column<T>::Constant(size, NAN);
      if (is_whole) result = factors->solve(read_column<T>(its_queue, b, size));
      write_column(its_queue, x, result);
    };
  };
  is_cholesky ? finish(std::make_shared<Cholesky<T>>()) : finish(std::make_shared<Lu<T>>());
}

void SparseFactors::factor(bool is_cholesky, const Given& matrix, std::complex<double> shift) {
  is_complex(matrix.values.type) ? factor_as(is_cholesky, matrix, shift)
                                 : factor_as(is_cholesky, matrix, shift.real());
}

int SparseFactors::first_small_pivot(double tolerance) const {
  require(solve_ != nullptr, "the matrix has not been factored");
  const auto found =
      std::ranges::find_if(pivots_, [&](double pivot) { return !(pivot > std::max(tolerance, 0.0)); });
  return found == pivots_.end() ? -1 : static_cast<int>(found - pivots_.begin());
}

void SparseFactors::solve(Handle* handle, Data b, Data x) const {
  Queue queue = handled(handle).queue();
  require(solve_ != nullptr, "the matrix has not been factored");
  solve_(queue, b, x);
}

SparseFactors::Parts SparseFactors::parts() const {
  require(parts_ != nullptr, "the matrix has no LU factors");
  return parts_();
}

void solve_once(bool is_cholesky, const Given& matrix, Data b, double tolerance, Data x, int* singularity) {
  SparseFactors factors;
  factors.factor(is_cholesky, matrix);
  required(singularity) = factors.first_small_pivot(tolerance);
  factors.solve(matrix.handle, b, x);
}

void order_for_fill(const Given& matrix, int* order) {
  const cusparse::Positions positions = read_entries(matrix);
  const Eigen::SparseMatrix<double> pattern =
      assemble<double>(positions, Column<double>::Ones(matrix.count), matrix.size, 1);
  Eigen::AMDOrdering<int>::PermutationType found;
  Eigen::AMDOrdering<int>()(pattern, found);
  std::ranges::copy(found.indices(), &required(order));
}

}  // namespace anywarp::cusolver

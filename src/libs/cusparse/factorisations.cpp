#include "libs/cusparse/factorisations.h"

#include <cmath>

#include "libs/maths/lapack.h"

namespace anywarp::cusparse {
namespace {

// A square matrix by rows, in the host's memory, with indices from 0.
template <typename T>
struct Rows {
  std::vector<int> starts;
  std::vector<int> columns;
  T* values;
  std::vector<int> diagonals;  // The first entry of each row that is not left of the diagonal.

  bool has_diagonal(int row) const {
    return diagonals[row] < starts[row + 1] && columns[diagonals[row]] == row;
  }
  T pivot(int row) const { return has_diagonal(row) ? values[diagonals[row]] : T{}; }
};

template <typename T>
Rows<T> open_rows(Staging& staging, const Sparse& a) {
  const auto fetch = [&](const Indices& from, Index count) {
    std::vector<int> values = read_integers(staging, static_cast<int*>(from.data), count);
    for (int& value : values) value -= from.base;
    return values;
  };
  Rows<T> rows = {fetch(a.major, a.lines + 1), fetch(a.minor, a.values.rows),
                  staging.open<T>(Use::Change, a.values)[0]};
  require(
      rows.starts.front() == 0 && rows.starts.back() == a.values.rows && std::ranges::is_sorted(rows.starts),
      "the matrix's offsets must rise from its base to its number of entries");
  for (int row = 0; row < a.lines; ++row) {
    const auto places =
        std::span(rows.columns).subspan(rows.starts[row], rows.starts[row + 1] - rows.starts[row]);
    require(
        places.empty() || (std::ranges::is_sorted(places) && places.front() >= 0 && places.back() < a.lines),
        "each row's indices must be sorted, and lie inside the matrix");
    rows.diagonals.push_back(rows.starts[row] + (std::ranges::lower_bound(places, row) - places.begin()));
  }
  return rows;
}

// `entry_at` gives the row's entry in each column, or -1.
template <typename T>
void eliminate(Rows<T>& a, int row, const std::vector<int>& entry_at) {
  for (int entry = a.starts[row]; entry < a.diagonals[row]; ++entry) {
    const int earlier = a.columns[entry];
    const T factor = a.values[entry] /= a.pivot(earlier);
    for (int other = a.diagonals[earlier]; other < a.starts[earlier + 1]; ++other) {
      const int target = entry_at[a.columns[other]];
      if (target > entry) a.values[target] -= factor * a.values[other];
    }
  }
}

template <typename T>
void take_root(Rows<T>& a, int row, const std::vector<int>& entry_at) {
  for (int entry = a.starts[row]; entry < a.diagonals[row] + (a.has_diagonal(row) ? 1 : 0); ++entry) {
    const int earlier = a.columns[entry];
    T rest = a.values[entry];
    for (int other = a.starts[earlier]; other < a.diagonals[earlier]; ++other) {
      if (const int own = entry_at[a.columns[other]]; own >= 0)
        rest -= a.values[own] * conjugate(a.values[other]);
    }
    a.values[entry] =
        earlier == row ? T(std::sqrt(std::max<RealOf<T>>(std::real(rest), 0))) : rest / a.pivot(earlier);
  }
}

}  // namespace

void Incomplete::boost(Context handle, int is_on, const double* tolerance, Data value) {
  boost_.reset();
  if (is_on != 0) boost_.emplace(handled(handle).scalar(tolerance), handle->scalar(value));
}

void Incomplete::run(Stage stage, Context handle, const Sparse& matrix) const {
  Queue queue = handled(handle).queue();
  on_host(queue, matrix.values.type,
          [=, zero_pivot = zero_pivot_, boost = boost_]<typename T>(Staging& staging, T) {
            Rows<T> a = open_rows<T>(staging, matrix);
            const double least = boost ? staging.value(boost->first).real() : -1;
            const T replacement = boost ? narrowed<T>(staging.value(boost->second)) : T{};
            std::vector<int> entry_at(matrix.lines, -1);
            *zero_pivot = -1;
            for (int row = 0; row < matrix.lines; ++row) {
              for (int entry = a.starts[row]; entry < a.starts[row + 1]; ++entry)
                entry_at[a.columns[entry]] = entry;
              if (stage == Stage::Cholesky) take_root(a, row, entry_at);
              if (stage == Stage::Lu) eliminate(a, row, entry_at);
              if (stage == Stage::Lu && a.has_diagonal(row) && std::abs(a.pivot(row)) <= least)
                a.values[a.diagonals[row]] = replacement;
              for (int entry = a.starts[row]; entry < a.starts[row + 1]; ++entry)
                entry_at[a.columns[entry]] = -1;
              const bool is_zero = stage == Stage::Analyse ? !a.has_diagonal(row) : a.pivot(row) == T{};
              if (is_zero && *zero_pivot < 0) *zero_pivot = row + matrix.minor.base;
            }
          });
}

bool Incomplete::find_zero_pivot(Context handle, int* position) const {
  Queue queue = handled(handle).queue();
  queue.wait();
  queue.read(&required(position), zero_pivot_.get(), sizeof(int));
  return *zero_pivot_ >= 0;
}

void solve_tridiagonal(Context handle, const Tridiagonal& all) {
  Queue queue = handled(handle).queue();
  require(all.size >= 0 && all.batch >= 0 && all.sides >= 0, "a size is negative");
  require((all.sides <= 1 || all.side_stride >= all.size) &&
              (all.batch <= 1 || all.step > 1 || all.stride >= all.size),
          "a stride is less than the systems' size");
  if (all.size == 0 || all.batch == 0 || all.sides == 0) return;
  on_host(queue, all.x.type, [=]<typename T>(Staging& staging, T) {
    const Index extent = (all.size - 1) * all.step + (all.batch - 1) * all.stride + 1;
    const std::array bands = {staging.open(Use::Read, all.below.as<T>(), extent),
                              staging.open(Use::Read, all.diagonal.as<T>(), extent),
                              staging.open(Use::Read, all.above.as<T>(), extent)};
    T* const x = staging.open(Use::Change, all.x.as<T>(), extent, all.sides, all.side_stride);
    staging.share(all.batch, [&](Index system) {
      // The bands, and then the sides.
      std::vector<T> own((3 + all.sides) * all.size);
      const auto column = [&](Index which) { return own.data() + which * all.size; };
      const auto given = [&](Index which) {
        return (which < 3 ? bands[which] : x + (which - 3) * all.side_stride) + system * all.stride;
      };
      for (Index which = 0; which < 3 + all.sides; ++which)
        BLAS(copy)(all.size, given(which), all.step, column(which), 1);
      if (LAPACK(gtsv)(by_column, all.size, all.sides, column(0) + 1, column(1), column(2), column(3),
                       all.size) != 0)
        std::ranges::fill(own, T(NAN));  // It is singular.
      for (Index which = 3; which < 3 + all.sides; ++which)
        BLAS(copy)(all.size, column(which), 1, given(which), all.step);
    });
  });
}

}  // namespace anywarp::cusparse

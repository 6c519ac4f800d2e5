#include <numeric>
#include <set>

#include "libs/cusolver/sparse.h"

namespace anywarp::cusolver {
namespace {

int base_of(const cusparseMatDescr* description) {
  constexpr Cause matrix_type_not_supported = {.own = 8};
  if (required(description).type != 0)
    throw_failure(matrix_type_not_supported, "the matrix's type must be general.");
  return description->base;
}

}  // namespace

std::vector<int> inverse(const int* permutation, Index size) {
  std::vector<int> places(size, -1);
  for (int at = 0; at < size; ++at) {
    const int number = (&required(permutation))[at];
    require(number >= 0 && number < size && std::exchange(places[number], at) < 0,
            "an order is not a permutation");
  }
  return places;
}

void SparseFactors::Parts::ByRows::store(const cusparseMatDescr* description, Data its_values,
                                         int* its_starts, int* its_columns) const {
  const auto from_base = [base = base_of(description)](int index) { return index + base; };
  std::ranges::transform(starts, &required(its_starts), from_base);
  std::ranges::transform(columns, its_columns, from_base);
  for (Index at = 0; at < std::ssize(values); ++at) write_value(its_values + at, values[at]);
}

void SparseFactors::extract(int* p, int* q, const cusparseMatDescr* of_lower, Data lower_values,
                            int* lower_starts, int* lower_columns, const cusparseMatDescr* of_upper,
                            Data upper_values, int* upper_starts, int* upper_columns) const {
  const Parts all = parts();
  std::ranges::copy(all.p, &required(p));
  std::ranges::copy(all.q, &required(q));
  all.lower.store(of_lower, lower_values, lower_starts, lower_columns);
  all.upper.store(of_upper, upper_values, upper_starts, upper_columns);
}

Index square_side(Index rows, Index columns) {
  if (rows != columns) unsupported("a sparse system that is not square");
  return rows;
}

cusparse::Positions read_entries(const Given& matrix) {
  Queue queue = handled(matrix.handle).queue();
  require(matrix.size > 0 && matrix.count > 0,
          "the matrix's size and its number of entries must be positive");
  return cusparse::read_positions(
      queue, cusparse::make_sparse(cusparse::Format::Csr, matrix.size, matrix.size, matrix.count,
                                   cusparse::indices(matrix.starts, base_of(matrix.description)),
                                   cusparse::indices(matrix.columns, matrix.description->base), {}));
}

bool is_symmetric(Index size, const cusparseMatDescr* description, const int* starts, const int* ends,
                  const int* columns) {
  const int base = base_of(description);
  std::set<std::pair<int, int>> entries;
  for (int row = 0; row < size; ++row) {
    for (int at = starts[row]; at < ends[row]; ++at) entries.emplace(row, columns[at - base] - base);
  }
  return std::ranges::all_of(
      entries, [&](const auto& entry) { return entries.contains({entry.second, entry.first}); });
}

// Cuthill and McKee's order, reversed: breadth first, with those of fewer neighbours sooner.
void order_for_band(const Given& matrix, int* order) {
  const auto [rows, columns] = read_entries(matrix);
  std::vector<std::vector<int>> neighbours(matrix.size);
  for (Index at = 0; at < matrix.count; ++at) {
    neighbours[rows[at]].push_back(static_cast<int>(columns[at]));
    neighbours[columns[at]].push_back(static_cast<int>(rows[at]));
  }
  const auto by_degree = [&](std::vector<int> nodes) {
    std::ranges::sort(nodes, {}, [&](int node) { return std::pair(neighbours[node].size(), node); });
    return nodes;
  };
  std::vector<int> all(matrix.size);
  std::iota(all.begin(), all.end(), 0);
  std::vector<int> visited;
  std::vector<bool> is_visited(matrix.size);
  const auto visit = [&](int node) {
    if (!is_visited[node]) visited.push_back(node);
    is_visited[node] = true;
  };
  size_t next = 0;
  for (const int start : by_degree(all)) {
    for (visit(start); next < visited.size(); ++next)
      std::ranges::for_each(by_degree(neighbours[visited[next]]), visit);
  }
  std::ranges::reverse_copy(visited, &required(order));
}

void permute(Index rows, Index columns, const cusparseMatDescr* description, int* starts, int* places,
             const int* p, const int* q, int* map) {
  const int base = base_of(description);
  inverse(p, rows);
  const std::vector<int> new_place = inverse(q, columns);
  std::vector<int> new_starts = {base};
  std::vector<std::pair<int, int>> entries;
  for (Index row = 0; row < rows; ++row) {
    for (int at = starts[p[row]] - base; at < starts[p[row] + 1] - base; ++at)
      entries.emplace_back(new_place.at(places[at] - base) + base, map != nullptr ? map[at] : 0);
    std::sort(entries.begin() + new_starts.back() - base, entries.end());
    new_starts.push_back(static_cast<int>(entries.size()) + base);
  }
  std::ranges::copy(new_starts, starts);
  std::ranges::transform(entries, places, &std::pair<int, int>::first);
  if (map != nullptr) std::ranges::transform(entries, map, &std::pair<int, int>::second);
}

}  // namespace anywarp::cusolver

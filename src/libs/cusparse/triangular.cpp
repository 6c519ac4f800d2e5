#include "libs/cusparse/triangular.h"

#include <numeric>

#include "libs/cusparse/indexing.h"
#include "support/bits.h"

namespace anywarp::cusparse {
namespace {

constexpr Index block_threads = 64;
// A level of more rows is worth a launch of its own. Others share one, but not so many that it runs for long.
constexpr Index wide_level = 1024;
constexpr Index most_levels_a_launch = 4096;

// Items in the order of their groups, which are numbered from 0.
struct Grouped {
  Grouped(const std::vector<Index>& group_of, Index groups) : starts(groups + 1), items(group_of.size()) {
    for (const Index group : group_of) ++starts[group];
    std::inclusive_scan(starts.begin(), starts.end(), starts.begin());
    for (Index item = std::ssize(group_of) - 1; item >= 0; --item) items[--starts[group_of[item]]] = item;
  }

  std::span<const Index> operator[](Index group) const {
    return {items.data() + starts[group], items.data() + starts[group + 1]};
  }

  std::vector<Index> starts;
  std::vector<Index> items;
};

}  // namespace

void Triangle::analyse(Context handle, int operation, SparseIn a, cudaDataType compute_type) {
  Queue queue = handled(handle).queue();
  const Sparse sparse = operated(operation, required(a).sparse);
  require(sparse.lines == sparse.length, "the matrix is not square");
  if (full_precision(to_type(compute_type)) != sparse.values.type) unsupported("this mixture of types");
  const bool is_lower = (a->fill_mode == 0) == (operation == 0);
  const Index size = sparse.lines;
  const auto [rows, columns] = read_positions(queue, sparse);
  const Grouped by_row(rows, size);
  const auto is_beside = [&](Index entry) {
    return is_lower ? columns[entry] < rows[entry] : columns[entry] > rows[entry];
  };

  std::vector<Index> lists[ListCount];
  std::vector<Index> level_of(size);
  lists[DiagonalSources].assign(size, -1);
  for (Index step = 0; step < size; ++step) {
    const Index row = is_lower ? step : size - 1 - step;
    for (const Index entry : by_row[row]) {
      if (is_beside(entry)) level_of[row] = std::max(level_of[row], level_of[columns[entry]] + 1);
      if (columns[entry] != row) continue;
      require(lists[DiagonalSources][row] < 0, "an element of the diagonal has two entries");
      lists[DiagonalSources][row] = entry;
    }
  }
  const Grouped by_level(level_of, size == 0 ? 0 : std::ranges::max(level_of) + 1);
  lists[Levels] = levels_ = by_level.starts;
  lists[Rows] = by_level.items;
  lists[Starts] = {0};
  for (const Index row : by_level.items) {
    std::ranges::copy_if(by_row[row], std::back_inserter(lists[Sources]), is_beside);
    lists[Starts].push_back(std::ssize(lists[Sources]));
  }
  for (const Index entry : lists[Sources]) lists[Columns].push_back(columns[entry]);

  std::ranges::transform(lists, lists_, upload<Index>);
  type_ = sparse.values.type;
  size_ = size;
  count_ = std::ssize(lists[Sources]);
  is_conjugated_ = sparse.values.is_conjugated;
  is_unit_ = a->diagonal == 1;
  values_ = allocate(count_ * facts(type_).bytes);
  diagonal_ = allocate(size * facts(type_).bytes);
  update(handle, sparse.values.data, 0);
}

void Triangle::update(Context handle, const void* values, int part) {
  Queue queue = handled(handle).queue();
  require(type_ != Type::None, "the matrix has not been analysed");
  if (at_most(part, 1, "the part") == 1)
    return queue.copy(diagonal_.get(), values, size_ * facts(type_).bytes);
  take(queue, values_.get(), {values, type_}, list(Sources), count_);
  take(queue, diagonal_.get(), {values, type_}, list(DiagonalSources), size_);
}

void Triangle::solve(Context handle, int op_b, const void* alpha, DenseIn b, DenseIn x) const {
  Queue queue = handled(handle).queue();
  require(type_ != Type::None, "the matrix has not been analysed");
  Matrix sides = maths::operated(op_b, required(b).matrix);
  const Matrix& result = required(x).matrix;
  require(sides.rows == size_ && result.rows == size_ && sides.columns == result.columns,
          "the operands' sizes do not fit together");
  if (sides.type != type_ || result.type != type_) unsupported("this mixture of types");
  std::optional<TemporaryMatrix> copy;
  if (sides.data == result.data && sides.row_stride != result.row_stride) {
    assign(queue, copy.emplace(queue, type_, sides).matrix, sides);
    sides = copy->matrix;
  }
  combine(queue, {handle->scalar({alpha, type_}), sides, {}, result, result});

  const auto width = [&](Index level) { return levels_[level + 1] - levels_[level]; };
  const Index level_count = std::ssize(levels_) - 1;
  for (Index first = 0, end = 0; first < level_count; first = end) {
    const bool is_wide = width(end++) > wide_level;
    while (!is_wide && end < std::min(level_count, first + most_levels_a_launch) && width(end) <= wide_level)
      ++end;
    const Index blocks = is_wide ? divide_up(width(first), block_threads) : 1;
    queue.launch(
        {"solve_levels", type_}, blocks * result.columns, {block_threads},
        LevelSolving{result, list(Levels) + first, end - first, blocks, list(Rows), list(Starts),
                     list(Columns), values_.get(), is_unit_ ? nullptr : diagonal_.get(), is_conjugated_});
  }
}

}  // namespace anywarp::cusparse

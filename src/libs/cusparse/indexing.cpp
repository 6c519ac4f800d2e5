#include "libs/cusparse/indexing.h"

#include <bit>

#include "support/bits.h"

namespace anywarp::cusparse {
namespace {

template <typename Work>
void step(Queue& queue, const char* stem, const Work& work) {
  queue.launch({stem, Type::I64}, divide_up<Index>(work.count, 128), {128}, work);
}

// For a kernel whose threads each walk a share of `size` entries: on a processor few, each in a block of its
// own.
Indexing with_shares(const Queue& queue, Indexing work) {
  const bool is_serial = queue.shares_host_memory();
  work.share = is_serial ? std::max<Index>(4096, divide_up(work.size, queue.wanted_blocks() / 2)) : 128;
  work.count = divide_up(work.size, work.share);
  return work;
}

void walk(Queue& queue, const char* stem, const Indexing& work) {
  queue.shares_host_memory() ? queue.launch({stem, Type::I64}, work.count, {1}, work)
                             : step(queue, stem, work);
}

// A matrix's entries in the order of their lines and places, or turned, of their places and lines.
class Sorted {
 public:
  Sorted(Queue& queue, const Sparse& sparse, bool is_turned)
      : count_(sparse.values.rows),
        // No base is given for a list of coordinates, so there is room for one past the last index.
        low_bits_(std::bit_width<uint64_t>(is_turned ? sparse.lines : sparse.length)),
        memory_(queue, Type::I64, 4 * count_) {
    const int bits = low_bits_ + std::bit_width<uint64_t>(is_turned ? sparse.length : sparse.lines);
    Index* const start = memory_.as<Index>();
    work = with_shares(queue, {0,
                               sparse,
                               {},
                               {},
                               start,
                               start + count_,
                               start + 2 * count_,
                               start + 3 * count_,
                               count_,
                               is_turned});
    work.shift = low_bits_;
    walk(queue, "make_keys", work);
    // Turned keys are in the order of their lines already.
    const int first_bit = is_turned ? low_bits_ : 0;
    const int passes = divide_up(bits - first_bit, queue.shares_host_memory() ? 11 : 5);
    for (int pass = 0; pass < passes && count_ > 0; ++pass)
      sort_by(queue, first_bit, divide_up(bits - first_bit, passes), pass);
  }

  // Stores the indices of each entry, and if `finds_starts` those of the lines.
  void store(Queue& queue, const Sparse& into, bool finds_starts) const {
    step(queue, "split_keys",
         Indexing{.count = count_, .sparse = into, .keys = work.keys, .shift = low_bits_});
    if (!finds_starts) return;
    step(queue, "find_starts",
         Indexing{.count = into.lines + 1,
                  .from = wide(work.keys),
                  .to = into.major,
                  .size = count_,
                  .shift = low_bits_});
  }

  Indexing work;

 private:
  void sort_by(Queue& queue, int first_bit, int digit_bits, int pass) {
    work.shift = first_bit + pass * digit_bits;
    work.digits = Index{1} << digit_bits;
    const Index tally_count = work.digits * work.count;
    const Temporary tallies(queue, Type::I64, tally_count + 1);
    work.tallies = tallies.as<Index>();
    Indexing counting = work;
    counting.other_keys = nullptr;
    queue.clear(work.tallies, tally_count * sizeof(Index));
    walk(queue, "sort_digits", counting);
    scan(queue, wide(work.tallies), wide(work.tallies), tally_count);
    walk(queue, "sort_digits", work);
    std::swap(work.keys, work.other_keys);
    std::swap(work.order, work.other_order);
  }

  Index count_;
  int low_bits_;
  Temporary memory_;
};

std::vector<Index> fetch(Queue& queue, const Indices& from, Index count) {
  require(count == 0 || from.data != nullptr, "an array of indices is null");
  std::vector<Index> values(count);
  std::vector<int> narrow(from.is_wide ? 0 : count);
  queue.read(from.is_wide ? static_cast<void*>(values.data()) : narrow.data(), from.data,
             count * (from.is_wide ? 8 : 4));
  std::ranges::copy(narrow, values.begin());
  for (Index& value : values) value -= from.base;
  return values;
}

}  // namespace

Positions read_positions(Queue& queue, const Sparse& sparse) {
  const Index count = sparse.values.rows;
  std::vector<Index> places = fetch(queue, sparse.minor, count);
  std::vector<Index> lines = fetch(queue, sparse.major,
                                   count == 0             ? 0
                                   : sparse.is_compressed ? sparse.lines + 1
                                                          : count);
  if (sparse.is_compressed && count > 0) {
    const std::vector<Index> starts = std::exchange(lines, std::vector<Index>(count));
    require(starts.front() == 0 && starts.back() == count && std::ranges::is_sorted(starts),
            "the matrix's offsets must rise from its base to its number of entries");
    for (Index line = 0; line < sparse.lines; ++line)
      std::fill(&lines[0] + starts[line], &lines[0] + starts[line + 1], line);
  }
  const auto is_inside = [&](Index index) { return index >= 0 && index < sparse.lines; };
  require(std::ranges::all_of(lines, is_inside) && std::ranges::all_of(places, is_inside),
          "an index lies outside the matrix");
  if (sparse.is_transposed) lines.swap(places);
  return {std::move(lines), std::move(places)};
}

void copy_indices(Queue& queue, Indices to, Indices from, Index count) {
  require(count == 0 || to.data != nullptr, "an array of indices is null");
  step(queue, "copy_indices", Indexing{.count = count, .from = from, .to = to});
}

void scan(Queue& queue, Indices to, Indices from, Index count) {
  const Index shares = count / serial_share + 1;
  Indexing work = {.count = shares, .from = from, .to = to, .size = count};
  if (shares == 1) return step(queue, "scan_shares", work);
  const Temporary sums(queue, Type::I64, shares + 1);
  work.keys = sums.as<Index>();
  step(queue, "sum_shares", work);
  scan(queue, wide(work.keys), wide(work.keys), shares);
  step(queue, "scan_shares", work);
}

void take(Queue& queue, void* to, Data from, const Index* order, Index count) {
  step(queue, "take", Taking{count, from.pointer, to, order, static_cast<int>(facts(from.type).bytes)});
}

void give_count(Context handle, Queue& queue, int* result, const Index* count) {
  if (result == nullptr) return;
  if (handle->has_device_scalars)
    return copy_indices(queue, indices(result), wide(const_cast<Index*>(count)), 1);
  *result = static_cast<int>(queue.read(count));
}

void identity(Context handle, Index count, int* permutation) {
  Queue queue = handled(handle).queue();
  require(count >= 0, "a size is negative");
  copy_indices(queue, indices(permutation), {}, count);
}

void list_lines(Context handle, const int* starts, Index count, Index lines, int* result, int base) {
  Queue queue = handled(handle).queue();
  const Sparse sparse = make_sparse(Format::Csr, lines, 1, count, indices(starts, base), {}, {});
  walk(queue, "list_lines",
       with_shares(queue, {.sparse = sparse, .to = indices(result, base), .size = count}));
}

void find_starts(Context handle, const int* of_entries, Index count, Index lines, int* starts, int base) {
  Queue queue = handled(handle).queue();
  require(count >= 0 && lines >= 0 && starts != nullptr, "a size is negative, or the result null");
  step(
      queue, "find_starts",
      Indexing{
          .count = lines + 1, .from = indices(of_entries, base), .to = indices(starts, base), .size = count});
}

void sort_entries(Context handle, const Sparse& sparse, int* permutation) {
  Queue queue = handled(handle).queue();
  const Sorted sorted(queue, sparse, false);
  sorted.store(queue, sparse, false);
  if (permutation == nullptr) return;
  take(queue, sorted.work.other_keys, permutation, sorted.work.order, sparse.values.rows);
  queue.copy(permutation, sorted.work.other_keys, sparse.values.rows * sizeof(int));
}

void transpose(Context handle, Index m, Index n, Index count, const void* values, const int* starts,
               const int* places, void* new_values, int* new_starts, int* new_places, cudaDataType type,
               int action, int base) {
  Queue queue = handled(handle).queue();
  const Sparse from =
      make_sparse(Format::Csr, m, n, count, indices(starts, base), indices(places, base), {values, type});
  const Sparse to = make_sparse(Format::Csc, m, n, count, indices(&required(new_starts), base),
                                indices(new_places, base), {});
  const bool has_values = at_most(action, 1, "the action") == 1;
  const Sorted sorted(queue, from, true);
  sorted.store(queue, to, true);
  if (has_values) take(queue, new_values, {values, type}, sorted.work.order, count);
}

}  // namespace anywarp::cusparse

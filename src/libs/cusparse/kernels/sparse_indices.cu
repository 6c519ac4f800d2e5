#include "libs/cusparse/kernels/entries.h"

// Each of these is the work of one of `count` threads.
#define STEP(name, Parameters)                                     \
  SHARED void name(const Parameters& work, Index i);               \
  SHARED void name##_all(const Parameters& work) {                 \
    if (thread_number() < work.count) name(work, thread_number()); \
  }                                                                \
  KERNEL(name##_i64, Parameters, name##_all)                       \
  SHARED void name(const Parameters& work, Index i)

namespace anywarp::cusparse {

// Without a source, the identity.
STEP(copy_indices, Indexing) { write(work.to, i, work.from.data != nullptr ? read(work.from, i) : i); }

STEP(list_lines, Indexing) {
  for_entries(work.sparse, i * work.share, work.share, 0,
              [&](Index entry, Index line, Index) { write(work.to, entry, line); });
}

// Where each line starts, among `size` sorted numbers that have theirs above `shift` bits.
STEP(find_starts, Indexing) {
  write(work.to, i,
        first_not(0, work.size, [&](Index entry) { return read(work.from, entry) >> work.shift < i; }));
}

// A key is a line above `shift` bits of its place, or if `is_turned` the other way round.
STEP(make_keys, Indexing) {
  for_entries(work.sparse, i * work.share, work.share, 0, [&](Index entry, Index line, Index place) {
    work.keys[entry] = work.is_turned ? place << work.shift | line : line << work.shift | place;
    work.order[entry] = entry;
  });
}

STEP(split_keys, Indexing) {
  if (!work.sparse.is_compressed) write(work.sparse.major, i, work.keys[i] >> work.shift);
  write(work.sparse.minor, i, work.keys[i] & ((Index{1} << work.shift) - 1));
}

// One pass of a stable sort of `size` keys by their digit at `shift`. A tally, one for each digit of each
// thread's share, first counts its keys, and after a scan says where the next goes.
STEP(sort_digits, Indexing) {
#pragma nounroll
  for (Index from = i * work.share; from < least((i + 1) * work.share, work.size); ++from) {
    const Index key = work.keys[from];
    const Index to = work.tallies[(key >> work.shift & (work.digits - 1)) * work.count + i]++;
    if (work.other_keys == nullptr) continue;
    work.other_keys[to] = key;
    work.other_order[to] = work.order[from];
  }
}

// The two halves of a scan of `size` numbers: each share's sum, and then what precedes each number.
STEP(sum_shares, Indexing) {
  Index sum = 0;
#pragma nounroll
  for (Index from = i * serial_share; from < least((i + 1) * serial_share, work.size); ++from)
    sum += read(work.from, from);
  work.keys[i] = sum;
}

STEP(scan_shares, Indexing) {
  Index sum = work.keys != nullptr ? work.keys[i] : 0;
#pragma nounroll
  for (Index from = i * serial_share; from < least((i + 1) * serial_share, work.size + 1); ++from) {
    const Index term = from < work.size ? read(work.from, from) : 0;
    write(work.to, from, sum);
    sum += term;
  }
}

template <typename Word>
SHARED void take_words(const Taking& work, Index i) {
  const int words = work.bytes / sizeof(Word);
  const Index from = work.order[i];
#pragma nounroll
  for (int word = 0; word < words; ++word)
    at<Word>(work.to, i * words + word) = from < 0 ? 0 : at<Word>(work.from, from * words + word);
}

STEP(take, Taking) {
  work.bytes % 4 == 0 ? take_words<unsigned>(work, i) : take_words<unsigned char>(work, i);
}

}  // namespace anywarp::cusparse

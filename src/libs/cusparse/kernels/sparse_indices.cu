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

STEP(list_lines, Indexing) { write(work.to, i, line_of(work.sparse, i)); }

// Where each line starts, among `size` sorted numbers of which each line has `sparse.length`.
STEP(find_starts, Indexing) {
  write(work.to, i, first_not(0, work.size, [&](Index entry) {
          return read(work.from, entry) < i * work.sparse.length;
        }));
}

// Keys order entries by line and then place, or if `is_turned` by place and then line.
STEP(make_keys, Indexing) {
  const Index line = line_of(work.sparse, i);
  const Index place = place_of(work.sparse, i);
  work.keys[i] = work.is_turned ? place * work.sparse.lines + line : line * work.sparse.length + place;
  work.order[i] = i;
}

STEP(split_keys, Indexing) {
  const Index line = work.keys[i] / work.sparse.length;
  if (!work.sparse.is_compressed) write(work.sparse.major, i, line);
  write(work.sparse.minor, i, work.keys[i] - line * work.sparse.length);
}

// Merges pairs of sorted runs of `sparse.length` keys, stably, into the other arrays. There are `size` keys.
STEP(merge_runs, Indexing) {
  const Index run = work.sparse.length;
  const Index first = i * least<Index>(2 * run, serial_share);
  const Index start = first & -(2 * run);
  const Index middle = least(start + run, work.size);
  const Index end = least(start + 2 * run, work.size);
  // The two cursors that have together passed as many keys as lie before the thread's share.
  Index left = first_not(most(start, first - (end - middle)), least(first, middle), [&](Index tried) {
    return work.keys[tried] <= work.keys[middle + first - tried - 1];
  });
  Index right = middle + first - left;
#pragma nounroll
  for (Index to = first; to < least(first + serial_share, end); ++to) {
    const bool takes_left = left < middle && (right == end || work.keys[left] <= work.keys[right]);
    const Index from = takes_left ? left++ : right++;
    work.other_keys[to] = work.keys[from];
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

#pragma once

#include "libs/maths/kernels/matrix.h"

// One description for every sparse matrix and vector, and the kernels' parameters.

namespace anywarp::cusparse {

using maths::Index;

// Integers of 32 or 64 bits, which count from `base`. Without data they are all zero.
struct Indices {
  void* data = nullptr;
  int base = 0;
  bool is_wide = false;
};

// Entries lie in lines: rows, or if it `is_transposed` columns. `major` gives each line's first entry if it
// `is_compressed`, and otherwise each entry's line. `minor` gives each entry's place in its line.
struct Sparse {
  Index lines = 0;
  Index length = 0;
  Indices major;
  Indices minor;
  maths::Matrix values;    // A column.
  Index major_stride = 0;  // Between the matrices of a batch. That of `minor` is the values'.
  bool is_compressed = true;
  bool is_transposed = false;
};

// c = alpha * a * b + beta * c. To sample, a = alpha * b * c + beta * a at a's entries.
struct SparseProduct {
  maths::Scalar alpha;
  Sparse a;
  maths::Matrix b;
  maths::Scalar beta;
  maths::Matrix c;
};

// Copies each entry to or from its place in a dense matrix.
struct Placing {
  Sparse sparse;
  maths::Matrix dense;
  bool gathers;
};

// Finds the elements of each line that are larger than a tolerance, in a dense matrix's rows or, if that has
// no data, in a sparse one. It counts them, or if there are no `counts` stores them in the result.
struct Selection {
  maths::Matrix dense;
  Sparse sparse;
  maths::Scalar tolerance;
  Indices counts;
  const Index* starts;
  Sparse result;
};

// c = alpha * a * b + beta * c, or for a sum alpha * a + beta * b, by merging sorted lines. It counts each
// line's entries if there are `counts`, and otherwise stores them.
struct Merging {
  struct Cursor {
    Index place;  // In its line, of the entry that it is at.
    Index entry;
    Index end;
    Index source;  // The entry of a that it is multiplied by, or in a sum which operand it is in.
  };

  maths::Scalar alpha;
  maths::Scalar beta;
  Sparse a;
  Sparse b;
  Sparse c;
  Index* counts;
  Cursor* cursors;  // For each entry of a, or in a sum two for each line.
  bool is_sum;
};

// Solves for the rows of some levels, whose rows depend only on earlier levels. Rows and their entries are
// stored in the order of the levels. With several blocks a column, there is one level.
struct LevelSolving {
  maths::Matrix x;
  const Index* levels;
  Index level_count;
  Index blocks;
  const Index* rows;
  const Index* starts;
  const Index* columns;
  const void* values;
  const void* diagonal;  // By row, or null for ones.
  bool is_conjugated;
};

// For the kernels that work on indices alone, each of which says what it does with these.
struct Indexing {
  Index count;
  Sparse sparse;
  Indices from;
  Indices to;
  Index* keys;
  Index* order;
  Index* other_keys;
  Index* other_order;
  Index size;
  bool is_turned;
  Index share;  // Of one thread, where it takes several.
  int shift;
  Index digits;
  Index* tallies;
};

// to[i] = from[order[i]], or zero where that is negative, for elements of `bytes` each.
struct Taking {
  Index count;
  const void* from;
  void* to;
  const Index* order;
  int bytes;
};

// How many elements one thread of a scan sums.
constexpr int serial_share = 32;
// How many rows of a product a block of one thread takes.
constexpr int serial_rows = 256;

}  // namespace anywarp::cusparse

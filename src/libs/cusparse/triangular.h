#pragma once

#include "libs/cusparse/descriptors.h"

namespace anywarp::cusparse {

// One triangle of a matrix, with its rows sorted into levels that depend only on earlier ones. The sorting is
// done on the host, once; solving is the device's.
class Triangle {
 public:
  void analyse(Context handle, int operation, SparseIn a, cudaDataType compute_type);
  // Takes values in the matrix's own order, or with part 1 the diagonal alone.
  void update(Context handle, const void* values, int part);
  void solve(Context handle, int op_b, const void* alpha, DenseIn b, DenseIn x) const;

 private:
  const Index* list(int which) const { return static_cast<const Index*>(lists_[which].get()); }

  enum List { Levels, Rows, Starts, Columns, Sources, DiagonalSources, ListCount };

  Type type_ = Type::None;
  Index size_ = 0;
  Index count_ = 0;
  bool is_conjugated_ = false;
  bool is_unit_ = false;
  std::vector<Index> levels_;  // Where each starts, and the last ends.
  Buffer lists_[ListCount];
  Buffer values_;
  Buffer diagonal_;
};

}  // namespace anywarp::cusparse

struct cusparseSpSVDescr : anywarp::cusparse::Triangle {};
struct cusparseSpSMDescr : anywarp::cusparse::Triangle {};

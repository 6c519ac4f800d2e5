#pragma once

#include <functional>

#include "ir/function.h"

namespace anywarp::passes {

// A set of threads, as the axes along which their thread ids differ.
struct ThreadSet {
  bool x = true;
  bool y = true;
  bool z = true;
  bool is_within_warp = false;
  bool shares_loads = false;  // Whether one load serves all that read one address.
};

// The threads of one gang, once form_gangs has made each a row of the block. A gang is at most a warp.
inline constexpr ThreadSet gang_threads{.y = false, .z = false, .is_within_warp = true};
// The same threads, as the lanes of the vectors that they will be.
inline constexpr ThreadSet gang_lanes{.y = false, .z = false, .is_within_warp = true, .shares_loads = true};

// Which values and which control flow are the same for every thread of a set within one block.
// Threads that have exited do not count. Needs SSA form.
class Uniformity {
 public:
  // The default set is the whole block.
  explicit Uniformity(const ir::Function& function, ThreadSet threads = {});

  // The same for what one construct computes, if the results of `is_source` are all that varies.
  Uniformity(const ir::Function& function, const ir::Instruction& construct,
             const std::function<bool(const ir::Instruction&)>& is_source);

  // Whether the threads that compute the value together all get the same.
  bool is_uniform(ir::Value value) const { return !varying_[value.id]; }

  // Whether threads that enter the construct together may leave it, or restart it, at different places or
  // in different rounds.
  bool is_divergent(ir::Label construct) const { return divergent_[construct]; }

  // The same, or some of them may exit inside it while others go on.
  bool is_uneven(const ir::Instruction& construct) const;

 private:
  std::vector<bool> varying_;
  std::vector<bool> divergent_;
};

}  // namespace anywarp::passes

#pragma once

#include <algorithm>

#include "ir/builder.h"
#include "passes/thread_values.h"
#include "passes/vector/strides.h"

namespace anywarp::passes {

// A set of a gang's lanes, in both of the forms that code wants it in. Whichever goes unused is dropped.
struct Mask {
  ir::Value lanes;  // An i1 vector.
  ir::Value bits;   // An i64.
};

// Whether that many copies of its code would be too many accesses to compile quickly.
bool has_many_accesses(const ir::Function& function, unsigned copies);

// Emits one thread's straight-line code for a whole gang, and knows what has become of its values.
// Parameters called `old` are values of the thread's function, and all others of the gang's.
class Gang {
 public:
  Gang(const ir::Function& source, ir::Builder& builder, bool has_vector_accesses);

  unsigned width() const { return source_.block.x; }
  const Uniformity& uniformity() const { return uniformity_; }
  ir::Type type(ir::Value old) const;  // A scalar if it is uniform, else a vector.

  Mask full_mask();
  Mask mask_of(ir::Value old);
  Mask without(Mask mask, Mask removed);
  Mask combine(ir::Op op, Mask left, Mask right);

  ir::Value scalar(ir::Value old) const;  // Of a uniform value.
  ir::Value vector(ir::Value old);
  ir::Value as(ir::Type type, ir::Value old) { return type.is_vector() ? vector(old) : scalar(old); }

  // Gives a value that no instruction below computes: a parameter, or the result of a construct.
  void define(ir::Value old, ir::Value value, Mask mask);

  // Lanes outside the mask, which is not empty, get any value and have no effect.
  void emit_pure(const ir::Instruction& instruction, Mask mask);
  void emit_access(const ir::Instruction& access, Mask mask);
  void emit_barrier_sum(const ir::Instruction& barrier, Mask mask);
  void emit_warp_operation(const ir::Instruction& operation, Mask mask);

  // For a target without vectors, code with many accesses is not repeated for each lane. The lanes take turns
  // in a loop over each stretch of it in which they have no need of one another.
  struct Stretch {
    std::span<const ir::Instruction> code;
    bool is_in_turn = false;
  };
  Stretch find_stretch(std::span<const ir::Instruction> code) const;  // The one that the code starts with.
  void emit_in_turn(std::span<const ir::Instruction> code, Mask mask);

 private:
  struct Forms {
    ir::Values firsts;  // A uniform value, or the first lane of each run of one that has a stride.
    ir::Value vector;
    ir::Value
        holds;       // Of a stride that is not exact: whether it is true of the lanes that defined the value.
    ir::Value bits;  // Of a mask, where scalar code finds them sooner than a look at its lanes.
    const ir::Instruction* definition = nullptr;
  };

  ir::Value broadcast(ir::Value value);
  unsigned run_of(Stride stride) const { return std::min<unsigned>(stride.run, width()); }
  ir::Value by_stride(ir::Value old, unsigned lane);
  ir::Value ramp(ir::Value old);
  ir::Value holds(ir::Value old);
  ir::Value derivation_holds(const ir::Instruction& instruction);
  ir::Value stays_in_range(ir::Value old, bool is_signed);
  ir::Value divide_lane(ir::Op op, const ir::Instruction& division, unsigned lane);
  ir::Value stays_in_row(const ir::Instruction& division);
  ir::Value rebuild(ir::Value old);
  ir::Value rebuild(ir::Value old, std::map<ir::Value, ir::Value>& rebuilt);
  ir::Value lane(ir::Value old, ir::Value index);
  ir::Value sum(ir::Value old, Mask mask);

  // In gang_masks.cpp.
  ir::Value scalar_bits(const ir::Instruction& instruction);
  ir::Value comparison_bits(const ir::Instruction& comparison);

  // In gang_memory.cpp.
  using LaneBody = std::function<ir::Values(ir::Value index, ir::Values carried)>;
  ir::Values for_each_lane(Mask mask, ir::Values carried, const LaneBody& body);
  ir::Values with_lane(ir::Values vectors, ir::Value index, const ir::Values& values);
  ir::Values access_one_lane(const ir::Instruction& access, ir::Value index, ir::Value address);
  ir::Values access_once(const ir::Instruction& access, Mask mask);
  ir::Value is_full(Mask mask);
  ir::Value slice(ir::Value old, unsigned first, unsigned count);
  ir::Values access_lanes(const ir::Instruction& access, ir::Value place, ir::Value lanes, int64_t step = 0,
                          unsigned first = 0);
  ir::Values access_runs(const ir::Instruction& access, Stride stride);
  ir::Values access_together(const ir::Instruction& access, Mask mask);
  ir::Values access_in_turn(const ir::Instruction& access, Mask mask, ir::Value addresses);
  ir::Values access_unrolled(const ir::Instruction& access, Mask mask);
  ir::Values update_each(const ir::Instruction& atomic, Mask mask);
  ir::Value update_once(const ir::Instruction& atomic, Mask mask);

  // In gang_turns.cpp.
  void copy_for_lane(std::span<const ir::Instruction> code, ir::Value index);

  // In gang_warps.cpp.
  ir::Value ballot(Mask votes);
  ir::Value shuffle(ir::Value old, ir::Value old_source);
  ir::Value fetch(ir::Value old, ir::Value old_source, unsigned index);

  const ir::Function& source_;
  ir::Builder& builder_;
  Uniformity uniformity_;
  Strides strides_;
  ThreadValues thread_values_;
  bool has_vector_accesses_;
  bool compares_scalars_;
  bool takes_turns_;
  std::vector<Forms> forms_;
};

}  // namespace anywarp::passes

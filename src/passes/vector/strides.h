#pragma once

#include "passes/thread_values.h"
#include "passes/uniformity.h"

namespace anywarp::passes {

// Says that lane n of an integer is lane 0 plus n times `step`, with wrapping. Where a gang covers several
// rows of something, that is said of each run of lanes by itself.
struct Stride {
  enum class Basis : uint8_t {
    Exact,    // It always is.
    Derived,  // It is if the operands' strides hold, and a test on scalars passes: see
              // Gang::derivation_holds.
    Guessed,  // It often is, as for a clamped index. Only a look at the lanes can tell.
  };

  int64_t step = 0;
  Basis basis = Basis::Exact;
  uint8_t depth = 0;            // How many derivations lie between it and exact or guessed values.
  uint8_t run = ir::warp_size;  // A power of two, which may exceed the gang.
  bool rests_on_guess = basis == Basis::Guessed;  // Whether testing it takes a look at some value's lanes.
};

// How the values of a function run across a gang. A uniform value has the exact stride 0.
class Strides {
 public:
  // Without `for_accesses` it leaves out the strides that pay only where they save a gather.
  Strides(const ir::Function& function, const Uniformity& uniformity, bool for_accesses);

  std::optional<Stride> operator[](ir::Value value) const {
    return uniformity_.is_uniform(value) ? Stride{} : strides_[value.id];
  }

 private:
  void visit(const ir::Instruction& instruction);
  void guess_from(ir::Value source, ir::Value value);
  std::optional<Stride> find(const ir::Instruction& instruction);
  std::optional<Stride> known_stride(const ir::Instruction& instruction);
  std::optional<int64_t> derived_step(const ir::Instruction& instruction, unsigned run) const;
  std::optional<int64_t> guessed_step(const ir::Instruction& instruction, unsigned run) const;
  std::optional<int64_t> step_of(ir::Value value) const;
  std::optional<int64_t> either_step(ir::Value first, ir::Value second) const;
  int64_t float_step(const ir::Instruction& instruction) const;

  const ir::Function& function_;
  const Uniformity& uniformity_;
  ThreadValues thread_values_;
  unsigned least_run_;
  bool follows_divisions_;
  std::vector<std::optional<Stride>> strides_;
  std::vector<int64_t> float_steps_;  // Guesses, for the integers that floats become. Zero for none.
  std::vector<const ir::Instruction*> constructs_;
};

}  // namespace anywarp::passes

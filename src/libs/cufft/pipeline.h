#pragma once

#include <array>
#include <variant>

#include "libs/cufft/kernels/steps.h"
#include "libs/maths/queue.h"

namespace anywarp::cufft {

using namespace maths;

// Of up to three dimensions, with the fastest first.
using Sizes = std::array<Index, 3>;

// The kernels that transform one member of a batch, from and to memory without gaps.
class Pipeline {
 public:
  // For complex transforms, `run` signals are interleaved. Without tables it can only tell its sizes.
  Pipeline(Type precision, bool has_tables) : precision_(precision), has_tables_(has_tables) {}
  void add_complex(const Sizes& sizes, Index run = 1);
  void add_real(const Sizes& sizes, bool is_backward);

  // How many complex numbers the work buffers need, for each member.
  Index largest() const { return largest_; }
  // What the ends hold. Real signals of even length are taken as pairs.
  Type complex_type() const { return precision_ == Type::F32 ? Type::C32 : Type::C64; }

  // `before` and `after` are for layouts that the passes cannot take as they are. The steps go back and forth
  // between the two work buffers.
  void run(Queue& queue, const void* from, void* to, Index batch, bool is_backward, std::array<void*, 2> work,
           const Move* before = nullptr, const Move* after = nullptr) const;

 private:
  using Step = std::variant<Pass, Halving, Move>;

  void add_axis(Index count, Index length, Index run, bool is_reversed = false);
  void add_convolution(Index count, Index length, Index run);
  Move& add_resizing(Index count, Index from_length, Index to_length, Index run,
                     const void* factors = nullptr);
  template <typename Value>
  void* table(Index count, const Value& value);
  void launch(Queue& queue, Step step, const void* from, void* to, Index batch, bool is_backward) const;

  Type precision_;
  bool has_tables_;
  Index largest_ = 0;
  Index result_bytes_ = 0;
  std::vector<Step> steps_;
  std::vector<Buffer> tables_;
};

}  // namespace anywarp::cufft

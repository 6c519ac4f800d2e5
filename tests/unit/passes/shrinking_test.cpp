#include <gmock/gmock.h>

#include <random>

#include "ir/builder.h"
#include "passes/barriers.h"
#include "passes/rolling/roll_repeats.h"
#include "passes/simplify.h"
#include "passes/warps/map_warps.h"

#include "unit/random_kernel.h"
#include "unit/run_ir.h"

namespace anywarp::test {
namespace {

using ir::Op;
using ir::Value;
using passes::RoundValues;

constexpr unsigned threads = 64;
constexpr unsigned words_per_thread = 256;

// Straight code as a compiler unrolls it: rounds of the same random steps, whose operands come from their own
// round, from earlier ones and from before the first. All values are small whole numbers in f32.
class Unrolled {
 public:
  Unrolled(uint64_t seed, unsigned rounds) : builder_(function_, function_.body), random_(seed) {
    function_.block = {32, threads / 32};
    function_.parameter_bytes = 8;
    const Value memory = builder_.load(ir::i64, number(0), {.space = ir::Space::Parameter});
    const Value offset = builder_.apply_constant(Op::Mul, builder_.linear_thread_id(), 4 * words_per_thread);
    own_ = builder_.add(memory, builder_.resize(ir::i64, offset));
    for (unsigned i = 0; i < inputs; ++i) values_.push_back(load(i));

    const uint64_t steps_seed = random_();
    const unsigned steps = 12 + random_() % 12;
    for (unsigned round = 0; round < rounds; ++round) {
      std::mt19937_64 same(steps_seed);
      for (unsigned step = 0; step < steps; ++step) values_.push_back(add_step(same, round, steps));
    }
    for (unsigned i = 0; i < 8; ++i) store(i, values_[random_() % values_.size()]);
    for (unsigned round = 0; round < rounds; ++round) store(8 + round, values_[inputs + round * steps + 3]);
    builder_.stop(Op::Exit);
  }

  const ir::Function& function() const { return function_; }

 private:
  static constexpr unsigned inputs = 8;
  static constexpr ir::Attributes global{.space = ir::Space::Global};

  Value number(uint32_t bits) { return builder_.constant(ir::i32, bits); }
  Value place(unsigned word) { return builder_.apply_constant(Op::Add, own_, 4 * (word % words_per_thread)); }
  Value load(unsigned word) { return builder_.load(ir::f32, place(word), global); }
  void store(unsigned word, Value value) { builder_.store(place(word), value, global); }

  Value operand(std::mt19937_64& same, unsigned steps) {
    const size_t kind = same() % 12;
    const size_t back = kind == 0 ? steps : kind == 1 ? 2 * steps : 1 + same() % 4;
    if (kind == 2) return values_[random_() % inputs];
    if (kind == 3) return builder_.float_constant(ir::f32, static_cast<double>(random_() % 3));
    return values_[back <= values_.size() ? values_.size() - back : 0];
  }

  Value add_step(std::mt19937_64& same, unsigned round, unsigned steps) {
    const Value left = operand(same, steps);
    const Value right = operand(same, steps);
    const unsigned start = same() % words_per_thread;
    const unsigned word = start + (same() % 2 == 0 ? 3 * round : round * round);
    const auto combine = [&](Value other) { return builder_.apply(Op::FSub, {left, other}); };
    switch (same() % 6) {
      case 0: return combine(load(word));
      case 1: store(word, left); return combine(right);
      case 2: {
        const Value source = builder_.apply_constant(Op::Xor, builder_.geometry(Op::ThreadId, 0),
                                                     same() % 16 == 0 ? round % 32 : 5);
        const Value bits = builder_.bitcast(ir::i32, right);
        return combine(builder_.bitcast(ir::f32, builder_.emit_value(Op::Shuffle, ir::i32, {bits, source})));
      }
      case 3:
        return builder_.if_else(
            builder_.apply(Op::FLess, {left, right}), [&] { return ir::Values{combine(load(word))}; },
            [&] {
              store(word, right);
              return ir::Values{left};
            })[0];
      default: return builder_.apply(Op::FMin, {builder_.apply(Op::FAbs, {combine(right)}), load(word)});
    }
  }

  ir::Function function_;
  ir::Builder builder_;
  std::mt19937_64 random_;
  Value own_;
  ir::Values values_;
};

std::vector<uint32_t> results_of(const ir::Function& function, unsigned lanes = 32) {
  require_valid(function);
  std::vector<uint32_t> memory(threads * words_per_thread);
  std::mt19937 random(1);
  for (uint32_t& word : memory) word = std::bit_cast<uint32_t>(static_cast<float>(random() % 100));
  run(function, {.lanes = lanes}, memory);
  return memory;
}

unsigned count_global_accesses(const ir::Function& function) {
  unsigned found = 0;
  ir::walk(function.body, [&](const ir::Instruction& each) {
    found += ir::is_memory_access(each.op) && each.attributes.space == ir::Space::Global ? 1 : 0;
  });
  return found;
}

TEST(RollRepeats, KeepsTheMeaningOfUnrolledCodeAndShrinksIt) {
  for (const RoundValues kept : {RoundValues::InRegisters, RoundValues::InArrays}) {
    unsigned before = 0;
    unsigned after = 0;
    bool has_arrays = false;
    for (const uint64_t seed : seeds(60)) {
      const Unrolled code(seed, 2 + seed % 40);
      ir::Function function = code.function();
      // That makes the rounds less alike.
      if (seed % 4 == 0) passes::simplify(function);
      passes::roll_repeats(function, kept);
      ASSERT_TRUE(results_of(function) == results_of(code.function())) << "seed " << seed;
      before += count_global_accesses(code.function());
      after += count_global_accesses(function);
      has_arrays |= function.local_bytes != 0;
    }
    EXPECT_LT(4 * after, 3 * before);
    EXPECT_EQ(has_arrays, kept == RoundValues::InArrays);
  }
}

TEST(RollRepeats, LeavesABarrierUniform) {
  std::string text = "kernel k block(32, 2, 1) shared(4096) { %t = thread_id.x; %own = shl %t, 2\n";
  for (unsigned round = 0; round < 16; ++round) {
    text += fmt::format("%a{0} = add {1}, {2}; %v{0}: i32 = load.shared %a{0}; store.shared %own, %v{0}\n",
                        round, round == 0 ? "0" : "%own", 128 * round);
  }
  ir::Function function = parse(text + "%c = equal %v0, 0; if %c { barrier } }");
  passes::roll_repeats(function, RoundValues::InRegisters);
  require_valid(function);
  EXPECT_THAT(ir::to_text(function), testing::HasSubstr("loop"));
  EXPECT_TRUE(passes::has_uniform_barriers(function));
}

TEST(MapWarps, DoesNotRepeatTheAccessesOfALargeKernelForEachThread) {
  for (const uint64_t seed : seeds(30)) {
    const Unrolled code(seed, 12 + seed % 20);
    ir::Function function = code.function();
    const unsigned lanes = seed % 2 == 0 ? 4 : 8;
    passes::simplify(function);
    passes::map_warps(function, lanes);
    passes::simplify(function);
    ASSERT_TRUE(results_of(function, lanes) == results_of(code.function())) << "seed " << seed;
    EXPECT_LE(count_global_accesses(function), std::max(384U, count_global_accesses(code.function())));
  }
}

}  // namespace
}  // namespace anywarp::test

#include "ir/interpreter.h"

#include <algorithm>

#include "ir/interpreter_subgroup.h"

namespace anywarp::ir {
namespace {

using interpreter::BlockState;
using interpreter::Subgroup;

// Every subgroup that has not finished waits at a barrier.
void pass_barrier(const BlockState& block, const std::vector<Subgroup*>& waiting) {
  uint32_t sum = 0;
  uint64_t threads = 0;
  for (Subgroup* subgroup : waiting) {
    if (subgroup->barrier() != waiting.front()->barrier())
      subgroup->reject(ErrorKind::Trap, "waits at one barrier while other threads wait at another");
    sum += subgroup->barrier_operand_sum();
    threads += subgroup->live_threads();
  }
  if (block.launch.needs_full_barriers && threads != 0 && threads != block.function.block.volume())
    waiting.front()->reject(ErrorKind::Trap, "waits at a barrier that other threads have missed by exiting");
  for (Subgroup* subgroup : waiting) subgroup->pass_barrier(sum);
}

// Each sweep gives every runnable subgroup a turn, so none that polls can starve the one that it waits for.
void run_block(BlockState& block, std::vector<Subgroup>& subgroups) {
  std::vector<Subgroup*> unfinished;
  for (Subgroup& subgroup : subgroups) {
    subgroup.start();
    unfinished.push_back(&subgroup);
  }
  const auto is_runnable = [](const Subgroup* subgroup) {
    return subgroup->state() == Subgroup::State::Runnable;
  };
  const std::atomic<bool>* const has_failed = block.launch.has_failed;
  while (!unfinished.empty() && (has_failed == nullptr || !*has_failed)) {
    std::ranges::shuffle(unfinished, block.random);
    for (Subgroup* subgroup : unfinished) {
      if (is_runnable(subgroup)) subgroup->take_turn();
    }
    std::erase_if(unfinished,
                  [](const Subgroup* subgroup) { return subgroup->state() == Subgroup::State::Finished; });
    if (std::ranges::none_of(unfinished, is_runnable)) pass_barrier(block, unfinished);
  }
}

}  // namespace

void interpret(const Function& function, const Interpretation& launch, uint64_t begin, uint64_t end) {
  ANYWARP_ASSERT(launch.lanes >= 1 && launch.lanes <= 64);
  const uint64_t threads = function.block.volume();
  const unsigned width = std::min<uint64_t>(launch.lanes, threads);
  BlockState block{function, launch, width, interpreter::flatten(function, width), {function, launch}};
  std::vector<Subgroup> subgroups;
  for (uint32_t first = 0; first < threads; first += width) subgroups.emplace_back(block, first);

  const Dim3 grid = launch.grid;
  for (uint64_t index = begin; index < end; ++index) {
    // A block's schedule and garbage do not depend on which other blocks this call runs.
    block.random.seed(launch.seed * grid.volume() + index);
    block.id = {static_cast<uint32_t>(index % grid.x), static_cast<uint32_t>(index / grid.x % grid.y),
                static_cast<uint32_t>(index / grid.x / grid.y)};
    block.loop_rounds = 0;
    block.memory.scramble(block.random);
    run_block(block, subgroups);
  }
}

}  // namespace anywarp::ir

#include "support/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

namespace anywarp {
namespace {

template <typename Predicate>
void wait_until(const Predicate& done) {
  while (!done()) std::this_thread::yield();
}

bool visits_each_item_once(uint64_t count) {
  std::vector<uint8_t> visits(count);
  parallel_for(count, [&](uint64_t begin, uint64_t end) {
    for (uint64_t item = begin; item < end; ++item) ++visits.at(item);
  });
  return std::ranges::all_of(visits, [](uint8_t each) { return each == 1; });
}

TEST(ParallelFor, VisitsEachItemOnce) {
  for (const uint64_t count : {0, 1, 2, 3, 63, 64, 65, 1000, 1'000'003}) {
    EXPECT_TRUE(visits_each_item_once(count)) << count;
  }
}

TEST(ParallelFor, CutsAHugeCountIntoFewRanges) {
  constexpr uint64_t count = uint64_t{1} << 62;
  std::atomic<uint64_t> items = 0;
  std::atomic<uint64_t> ranges = 0;
  parallel_for(count, [&](uint64_t begin, uint64_t end) {
    items += end - begin;
    ++ranges;
  });
  EXPECT_EQ(items, count);
  EXPECT_LT(ranges, 256 * thread_count());
}

TEST(ParallelFor, InOrderLetsAnItemWaitForEarlierOnes) {
  std::atomic<uint64_t> done = 0;
  parallel_for_in_order(500, [&](uint64_t index) {
    wait_until([&] { return done == index; });
    done = index + 1;
  });
  EXPECT_EQ(done, 500U);
}

TEST(ParallelFor, UsesEveryProcessorAndNoMore) {
  std::atomic<unsigned> inside = 0;
  std::atomic<bool> all_met = false;
  std::atomic<bool> too_many = false;
  parallel_for(1000, [&](uint64_t, uint64_t) {
    const unsigned present = ++inside;
    if (present > thread_count()) too_many = true;
    if (present == thread_count()) all_met = true;
    wait_until([&] { return all_met.load(); });
    std::this_thread::yield();
    --inside;
  });
  EXPECT_FALSE(too_many);
}

TEST(ParallelFor, StopsAtAnExceptionAndRethrowsIt) {
  std::atomic<unsigned> ranges = 0;
  const auto failing = [&](uint64_t, uint64_t) {
    ++ranges;
    throw std::out_of_range("range");
  };
  EXPECT_THROW(parallel_for(10'000, failing), std::out_of_range);
  EXPECT_LE(ranges, thread_count());
  EXPECT_TRUE(visits_each_item_once(100));
}

TEST(ParallelFor, RunsConcurrentAndNestedLoops) {
  std::atomic<unsigned> right = 0;
  {
    std::vector<std::jthread> callers(6);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        parallel_for(300, [&](uint64_t begin, uint64_t end) {
          for (uint64_t count = begin; count < end; ++count) right += visits_each_item_once(count);
        });
      });
    }
  }
  EXPECT_EQ(right, 6U * 300);
}

struct BlockingTask final : Task {
  void run() noexcept override {
    ++started;
    wait_until([&] { return may_end.load(); });
    --started;
  }
  std::atomic<unsigned> started = 0;
  std::atomic<bool> may_end = false;
};

TEST(Offer, BlockedTasksHoldUpNothing) {
  const unsigned count = 4 * thread_count() + 3;
  static BlockingTask task;
  for (unsigned offered = 0; offered < count; ++offered) offer(task);
  wait_until([&] { return task.started == count; });
  EXPECT_TRUE(visits_each_item_once(1000));
  task.may_end = true;
  wait_until([&] { return task.started == 0; });
}

struct CountingTask final : Task {
  void run() noexcept override { ++runs; }
  std::atomic<unsigned> runs = 0;
};

TEST(Offer, ATaskIsEitherRunOrWithdrawn) {
  CountingTask task;
  unsigned started = 0;
  for (int round = 0; round < 2000; ++round) {
    offer(task);
    if (round % 100 == 0) wait_until([&] { return task.runs > started; });
    if (!withdraw(task)) ++started;
    wait_until([&] { return task.runs >= started; });
  }
  EXPECT_EQ(task.runs, started);
  EXPECT_GE(started, 20U);
  EXPECT_FALSE(withdraw(task));
}

}  // namespace
}  // namespace anywarp

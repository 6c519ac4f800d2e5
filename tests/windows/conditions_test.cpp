// The two ways in which the product waits for a condition. A lost signal hangs them.

#include <gtest/gtest.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace {

using namespace std::chrono_literals;

TEST(Conditions, PassSignalsThatAreSentWithoutTheMutex) {
  constexpr int rounds = 5000;
  std::mutex mutex;
  std::condition_variable wanted;
  int wake_ups = 0;
  std::atomic<int> done = 0;
  {
    std::vector<std::jthread> threads;
    for (int pair = 0; pair < 4; ++pair) {
      threads.emplace_back([&] {
        for (int round = 0; round < rounds; ++round, ++done) {
          std::unique_lock guard(mutex);
          wanted.wait(guard, [&] { return wake_ups > 0; });
          --wake_ups;
        }
      });
      threads.emplace_back([&] {
        for (int round = 0; round < rounds; ++round, std::this_thread::yield()) {
          {
            const std::scoped_lock guard(mutex);
            ++wake_ups;
          }
          wanted.notify_one();
        }
      });
    }
  }
  EXPECT_EQ(done, 4 * rounds);
}

TEST(Conditions, EndTimedWaitsOnTimeOrOnRequest) {
  const auto wait = [](const std::stop_token& stop, std::chrono::milliseconds limit) {
    std::mutex mutex;
    std::unique_lock guard(mutex);
    std::condition_variable_any().wait_for(guard, stop, limit, [] { return false; });
  };
  for (int round = 0; round < 500; ++round) std::jthread(wait, 1h);
  const auto start = std::chrono::steady_clock::now();
  wait({}, 30ms);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 30ms);
}

}  // namespace

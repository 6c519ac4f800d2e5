#include "support/thread_pool.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

#include "support/log.h"
#include "support/os/process.h"
#include "support/spin.h"

namespace anywarp {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Body = std::function<void(uint64_t, uint64_t)>;

// Time for a thread that has queued work to come back and wait for it.
constexpr auto offer_delay = 10us;
// A loop that ends sooner is over before a second processor could fetch its data.
constexpr auto loop_delay = 1us;
// Against a range that ends sooner, the cost of starting one counts.
constexpr auto short_range_time = 4us;
// How long an idle worker polls, and after how long it lets other threads have its processor meanwhile.
constexpr auto polling_time = 200us;
constexpr auto greedy_polling_time = 20us;
constexpr Time never = Time::max();

thread_local constinit unsigned own_urgency = 0;

// The share that this thread took of its last loop.
thread_local constinit size_t own_share = 0;

// One call of parallel_for. Each thread has a share of the items, the same from one loop to the next if it
// can, so that it finds their data in its own cache. When that is done it helps with the others.
class Loop {
 public:
  Loop(uint64_t count, const Body& body)
      : seats(static_cast<unsigned>(std::min<uint64_t>(count, thread_count())) - 1),
        body_(body),
        shares_(seats + 1),
        first_range_(std::max<uint64_t>(1, count / shares_.size() / 32)) {
    uint64_t begin = 0;
    for (size_t index = 0; index < shares_.size(); ++index) {
      shares_[index].next.store(begin, std::memory_order_relaxed);
      shares_[index].end = begin += (count - begin) / (shares_.size() - index);
    }
  }

  // A helper stops early when `bar` rises above the loop's urgency.
  void run_ranges(const std::atomic<unsigned>* bar = nullptr) noexcept {
    const size_t count = shares_.size();
    size_t first = own_share % count;
    for (size_t tries = count; tries != 0 && shares_[first].is_taken.exchange(true); --tries)
      own_share = first = (first + 1) % count;
    uint64_t longest = first_range_;
    for (size_t step = 0; step < count; ++step) run_share(shares_[(first + step) % count], longest, bar);
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  bool has_ranges_left() const {
    return std::ranges::any_of(shares_, [](const Share& share) { return share.next < share.end; });
  }

  const unsigned urgency = own_urgency;

  // These change only under the pool's lock.
  Time due = Clock::now() + loop_delay;
  unsigned seats;  // How many more workers may join.
  std::atomic<unsigned> helpers = 0;
  bool caller_sleeps = false;

 private:
  struct alignas(64) Share {
    std::atomic<uint64_t> next;
    uint64_t end = 0;
    std::atomic<bool> is_taken;
  };

  // Ranges start short, since the costly items may lie together anywhere, grow while they take little time,
  // and shrink towards the end, so that the threads finish together.
  void run_share(Share& share, uint64_t& longest, const std::atomic<unsigned>* bar) noexcept {
    uint64_t begin = share.next.load(std::memory_order_relaxed);
    Time start = Clock::now();
    while (begin < share.end && (bar == nullptr || bar->load(std::memory_order_relaxed) <= urgency)) {
      const uint64_t end = begin + std::clamp<uint64_t>((share.end - begin) / 3, 1, longest);
      if (!share.next.compare_exchange_weak(begin, end, std::memory_order_relaxed)) continue;
      try {
        body_(begin, end);
      } catch (...) {
        for (Share& each : shares_) each.next.store(each.end, std::memory_order_relaxed);
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
      const Time before = std::exchange(start, Clock::now());
      longest = start - before < short_range_time ? 2 * (end - begin) : first_range_;
      begin = share.next.load(std::memory_order_relaxed);
    }
  }

  const Body& body_;
  std::vector<Share> shares_;
  uint64_t first_range_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

// A worker is busy, searching or asleep. While there is more work than there are searchers, another worker
// is woken or made, so no work waits for a busy one.
class Pool {
 public:
  void add(Task& task, Time due) {
    Guard guard(lock_);
    tasks_.push_back({&task, due});
    publish(guard);
  }

  bool remove(Task& task) {
    Guard guard(lock_);
    const auto found = std::ranges::find(tasks_, &task, &Waiting::task);
    if (found == tasks_.end()) return false;
    tasks_.erase(found);
    publish(guard);
    return true;
  }

  void run(Loop& loop) {
    Guard guard(lock_);
    loops_.push_back(&loop);
    ++computing_;
    publish(guard);
    loop.run_ranges();
    guard.lock();
    std::erase(loops_, &loop);
    --computing_;
    publish(guard);

    const auto finished = [&] { return loop.helpers.load(std::memory_order_acquire) == 0; };
    if (spin_until(finished)) return;
    guard.lock();
    loop.caller_sleeps = true;
    guard.unlock();
    std::unique_lock sleep(sleep_mutex_);
    loop_finished_.wait(sleep, finished);
  }

 private:
  using Guard = std::unique_lock<SpinLock>;

  struct Waiting {
    Task* task;
    Time due;
  };

  Loop* open_loop() const {
    if (computing_ >= thread_count()) return nullptr;
    return most_urgent_with_seats();
  }

  Loop* most_urgent_with_seats() const {
    Loop* best = nullptr;
    for (Loop* loop : loops_) {
      if (loop->seats > 0 && (best == nullptr || loop->urgency > best->urgency)) best = loop;
    }
    return best;
  }

  // Ends a change of state: tells the searchers of it, unlocks, and finds more of them if work is left over.
  void publish(Guard& guard) {
    Time due = never;
    for (const Waiting& waiting : tasks_) due = std::min(due, waiting.due);
    size_t wanted = tasks_.size();
    if (const Loop* loop = open_loop()) {
      due = std::min(due, loop->due);
      wanted += std::min(loop->seats, thread_count() - computing_);
    }
    const Loop* const wanting = most_urgent_with_seats();
    if (const unsigned bar = wanting != nullptr ? wanting->urgency : 0; bar != bar_) bar_ = bar;
    due_.store(due, std::memory_order_relaxed);
    changes_.store(changes_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);

    // Each recruit that finds work comes here in its turn, so the cost of waking many is spread.
    const unsigned recruits = wanted > searching_ ? std::min<size_t>(wanted - searching_, 2) : 0;
    const unsigned woken = std::min(recruits, sleeping_);
    searching_ += recruits;
    sleeping_ -= woken;
    guard.unlock();
    for (unsigned index = 0; index < recruits; ++index) index < woken ? wake_worker() : make_worker();
  }

  void wake_worker() {
    {
      const std::scoped_lock sleep(sleep_mutex_);
      ++wake_ups_;
    }
    worker_wanted_.notify_one();
  }

  void make_worker() {
    try {
      std::thread([this] { work(); }).detach();
    } catch (const std::system_error& error) {
      log(LogLevel::Error, "cannot start a thread ({}), so work may wait. Raise the limit on threads.",
          error.what());
      const Guard guard(lock_);
      --searching_;
    }
  }

  [[noreturn]] void work() {
    for (;;) {
      const bool saw_work = poll();
      Guard guard(lock_);
      const Time now = Clock::now();
      const auto ready = std::ranges::find_if(tasks_, [&](const Waiting& each) { return each.due <= now; });
      if (ready != tasks_.end()) {
        Task& task = *ready->task;
        tasks_.erase(ready);
        --searching_;
        publish(guard);
        task.run();
        guard.lock();
        ++searching_;
      } else if (Loop* loop = open_loop()) {
        help(*loop, guard);
      } else if (!saw_work && tasks_.empty()) {
        sleep(guard);
      }
    }
  }

  // Returns true as soon as work is due, and false when this worker should sleep.
  bool poll() const {
    Time last_change = Clock::now();
    unsigned changes = changes_.load(std::memory_order_relaxed);
    for (;;) {
      const Time now = Clock::now();
      const Time due = due_.load(std::memory_order_relaxed);
      if (due <= now) return true;
      if (const unsigned latest = changes_.load(std::memory_order_relaxed); latest != changes) {
        changes = latest;
        last_change = now;
      }
      // One processor is left to the program's own thread.
      const bool surplus = searching_.load(std::memory_order_relaxed) >= thread_count();
      if (due == never && (surplus || now - last_change > polling_time)) return false;
      if (now - last_change > greedy_polling_time) std::this_thread::yield();
      // Every look takes the cache line away from the thread that publishes.
      for (int pauses = 0; pauses < 16; ++pauses) relax_processor();
    }
  }

  void help(Loop& loop, Guard& guard) {
    --loop.seats;
    ++loop.helpers;
    ++computing_;
    --searching_;
    publish(guard);
    loop.run_ranges(&bar_);
    guard.lock();
    loop.seats = loop.has_ranges_left() ? loop.seats + 1 : 0;
    --computing_;
    ++searching_;
    const bool caller_sleeps = loop.caller_sleeps;
    --loop.helpers;  // The caller may now return, and the loop be gone.
    publish(guard);
    if (!caller_sleeps) return;
    const std::scoped_lock sleep(sleep_mutex_);
    loop_finished_.notify_all();
  }

  void sleep(Guard& guard) {
    --searching_;
    ++sleeping_;
    guard.unlock();
    std::unique_lock sleep(sleep_mutex_);
    worker_wanted_.wait(sleep, [&] { return wake_ups_ > 0; });
    --wake_ups_;
  }

  SpinLock lock_;
  std::vector<Waiting> tasks_;
  std::vector<Loop*> loops_;
  unsigned computing_ = 0;  // Threads inside any loop, callers included.
  unsigned sleeping_ = 0;

  // Written under the lock, and polled without it.
  alignas(64) std::atomic<Time> due_ = never;
  std::atomic<unsigned> changes_ = 0;
  std::atomic<unsigned> searching_ = 0;

  alignas(64) std::atomic<unsigned> bar_ = 0;  // The urgency of the loop that most wants help.

  alignas(64) std::mutex sleep_mutex_;
  unsigned wake_ups_ = 0;
  std::condition_variable worker_wanted_;
  std::condition_variable loop_finished_;
};

Pool& pool() {
  static Pool* const instance = new Pool;  // Never destroyed: its workers outlive static destructors.
  return *instance;
}

}  // namespace

unsigned thread_count() {
  static const unsigned count = os::usable_processor_count();
  return count;
}

void set_urgency(unsigned level) { own_urgency = level; }

void offer(Task& task) { pool().add(task, Clock::now() + offer_delay); }

bool withdraw(Task& task) { return pool().remove(task); }

void parallel_for(uint64_t count, const Body& body) {
  if (count == 0) return;
  if (count == 1 || thread_count() == 1) return body(0, count);
  Loop loop(count, body);
  pool().run(loop);
  loop.rethrow_failure();
}

void parallel_for_in_order(uint64_t count, const std::function<void(uint64_t)>& body) {
  std::atomic<uint64_t> next = 0;
  parallel_for(std::min<uint64_t>(count, thread_count()), [&](uint64_t, uint64_t) {
    try {
      for (uint64_t index = next++; index < count; index = next++) body(index);
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace anywarp

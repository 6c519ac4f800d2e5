#include "compiler/compiling.h"

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "support/log.h"
#include "support/settings.h"

namespace anywarp::compiler {
namespace {

using Clock = std::chrono::steady_clock;

// What is left of the user's patience. The notice ends it.
std::atomic<Clock::duration::rep> patience = Clock::duration(std::chrono::seconds(10)).count();
std::atomic<bool> has_told = false;

void watch(const std::stop_token& finished) {
  const Clock::time_point start = Clock::now();
  std::mutex mutex;
  std::unique_lock guard(mutex);
  const Clock::duration limit(settings().has_debug("impatient") ? 0 : patience.load());
  std::condition_variable_any().wait_for(guard, finished, limit, [] { return false; });
  const Clock::duration waited = Clock::now() - start;
  patience -= waited.count();
  if (waited >= limit && !has_told.exchange(true))
    log(LogLevel::Error, "compiling this program's kernels. They are kept, so later runs will start sooner.");
}

}  // namespace

void Compiling::keep_quiet() { has_told = true; }

Compiling::Compiling(std::string_view kernel) : span_("compile", kernel) {
  if (!has_told && !settings().has_debug("patient")) watcher_ = std::jthread(watch);
}

}  // namespace anywarp::compiler

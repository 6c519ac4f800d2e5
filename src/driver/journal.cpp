#include "driver/journal.h"

#include <deque>
#include <mutex>

#include "driver/handles.h"
#include "driver/result.h"

namespace anywarp::driver::journal {
namespace {

constexpr size_t most_kept_bytes = 25'000;
constexpr std::string_view gap = "anywarp: earlier messages are left out\n";

struct Subscriber : Handled<Subscriber, CUlogsCallbackHandle, HandleKind::LogCallback> {
  Subscriber(CUlogsCallback function, void* its_data) : callback(function), data(its_data) {}

  CUlogsCallback callback;
  void* data;
};

struct Lines {
  std::mutex mutex;
  std::deque<std::string> kept;
  size_t bytes = 0;
  unsigned count = 0;
};

Lines& lines() {
  static auto* const instance = new Lines;
  return *instance;
}

}  // namespace

void add(std::string_view message) {
  std::string text = fmt::format("anywarp: {}", message);
  {
    auto& [mutex, kept, bytes, count] = lines();
    const std::scoped_lock guard(mutex);
    bytes += kept.emplace_back(text + '\n').size();
    ++count;
    for (; bytes > most_kept_bytes; kept.pop_front()) bytes -= kept.front().size();
  }
  for (const auto& each : Subscriber::all())
    each->callback(each->data, CU_LOG_LEVEL_ERROR, text.data(), text.size());
}

unsigned end() {
  const std::scoped_lock guard(lines().mutex);
  return lines().count;
}

std::string read(unsigned& position, size_t most_bytes) {
  auto& [mutex, kept, bytes, count] = lines();
  const std::scoped_lock guard(mutex);
  unsigned wanted = count - std::min(position, count);
  std::string text;
  for (auto line = kept.rbegin(); wanted > 0 && line != kept.rend(); ++line, --wanted) {
    if (text.size() + line->size() + (wanted > 1 ? gap.size() : 0) > most_bytes) break;
    text.insert(0, *line);
  }
  if (wanted > 0 && text.empty())
    decline(CUDA_ERROR_INVALID_VALUE, "no message fits in {} bytes", most_bytes);
  position = count;
  return wanted > 0 ? std::string(gap) + text : text;
}

CUlogsCallbackHandle subscribe(CUlogsCallback callback, void* data) {
  return Subscriber::create(callback, data)->handle();
}

void unsubscribe(CUlogsCallbackHandle handle) { Subscriber::from(handle)->revoke(); }

}  // namespace anywarp::driver::journal

#include "support/progress.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/os/streams.h"
#include "support/printable.h"

namespace anywarp {
namespace {

constexpr int bar_width = 30;
constexpr int note_width = 40;

}  // namespace

Progress::Progress() : is_shown_(os::are_errors_on_terminal()) {}

Progress::~Progress() {
  if (is_shown_) os::write_errors(fmt::format("\r{:{}}\r", "", bar_width + note_width + 8));
}

void Progress::show(double fraction, std::string_view note) {
  if (!is_shown_) return;
  const std::scoped_lock guard(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now - last_ < std::chrono::milliseconds(100)) return;
  last_ = now;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string bar(static_cast<size_t>(fraction * bar_width), '#');
  os::write_errors(fmt::format("\r[{:<{}}] {:3.0f}% {:<{}.{}}", bar, bar_width, 100 * fraction,
                               printable(note), note_width, note_width));
}

}  // namespace anywarp

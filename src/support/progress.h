#pragma once

#include <chrono>
#include <mutex>
#include <string_view>

namespace anywarp {

// A bar on standard error, if that is a terminal. It is wiped when it ends. Thread-safe.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(double fraction, std::string_view note);

 private:
  bool is_shown_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point last_;
};

}  // namespace anywarp

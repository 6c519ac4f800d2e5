#pragma once

#include <string_view>
#include <thread>

#include "support/profile.h"

namespace anywarp::compiler {

// Lives while a program waits for a kernel to be compiled. That time goes in the profile. Once a process has
// waited long enough for its user to suspect a hang, it says why, once.
class Compiling {
 public:
  explicit Compiling(std::string_view kernel);

  // For commands that show their own progress.
  static void keep_quiet();

 private:
  ProfiledSpan span_;
  std::jthread watcher_;
};

}  // namespace anywarp::compiler

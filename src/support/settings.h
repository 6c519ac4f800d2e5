#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/log.h"

namespace anywarp {

// The ANYWARP_* environment variables, read once. docs/usage.md describes each.
struct Settings {
  std::string device;
  std::string cache_folder;    // Empty for the default.
  std::string profile_folder;  // Empty for no profile.
  std::string trace_folder;    // The same for the trace.
  bool reports_json = false;
  uint64_t cache_mib = 2048;
  LogLevel log_level = LogLevel::Error;
  bool exact_math = false;
  int compute_capability = 86;
  std::vector<std::string> debug;  // The comma list ANYWARP_DEBUG: switches for tests and bug hunts.

  // One message for each variable that holds a value we do not understand. The driver and the command
  // refuse to start while there is any.
  std::vector<std::string> problems;

  bool checks_memory() const { return device == "memcheck"; }
  bool has_debug(std::string_view name) const;
};

const Settings& settings();

// The non-empty items of a list.
std::vector<std::string> split_list(std::string_view list, char separator = ',');

}  // namespace anywarp

#include "support/log.h"

#include <cstdio>

#include "support/printable.h"
#include "support/settings.h"

namespace anywarp {

bool log_enabled(LogLevel level) { return level <= settings().log_level; }

void write_log_line(std::string_view message) {
  std::fputs(fmt::format("anywarp: {}\n", printable(message, true)).c_str(), stderr);
}

}  // namespace anywarp

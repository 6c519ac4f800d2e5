#include "support/log.h"

#include "support/os/streams.h"
#include "support/printable.h"
#include "support/settings.h"

namespace anywarp {

bool log_enabled(LogLevel level) { return level <= settings().log_level; }

void write_log_line(std::string_view message) {
  os::write_errors(fmt::format("anywarp: {}\n", printable(message, true)));
}

}  // namespace anywarp

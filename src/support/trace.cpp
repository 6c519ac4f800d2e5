#include "support/trace.h"

#include <atomic>

#include "support/error.h"
#include "support/file.h"
#include "support/json.h"
#include "support/os/environment.h"
#include "support/os/private_file.h"
#include "support/os/process.h"
#include "support/os/streams.h"
#include "support/settings.h"

namespace anywarp {

// This runs at loading, which is too early for settings(): a program may still set those until it starts
// CUDA.
const bool is_tracing = !os::variable("ANYWARP_TRACE").value_or("").empty();

void write_trace_line(std::string_view kind, std::string_view text) {
  static std::atomic<unsigned> threads = 0;
  thread_local const unsigned thread = ++threads;
  if (settings().reports_json) {
    os::write_errors(json_text({{"process", os::process_id()}, {"thread", thread}, {kind, text}}));
  } else {
    write_log_line(fmt::format("[{}:{}] {}{}", os::process_id(), thread,
                               kind == "call" ? "" : fmt::format("  {}: ", kind), text));
  }
}

void save_for_trace(std::string_view ptx, std::string_view origin) {
  static std::atomic<unsigned> modules = 0;
  const std::string folder = fmt::format("{}/anywarp-trace-{}", settings().trace_folder, os::process_id());
  const std::string path = fmt::format("{}/module-{}.ptx", folder, ++modules);
  try {
    os::create_private_folders(folder);
    write_file(path, ptx);
    write_trace_line("saved", fmt::format("{}, from {}", path, origin));
  } catch (const Error& error) {
    log(LogLevel::Error, "cannot save {}: {}", path, error.what());
  }
}

}  // namespace anywarp

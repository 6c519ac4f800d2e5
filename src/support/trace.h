#pragma once

#include <string_view>

// A log of a program's calls, if ANYWARP_TRACE asks.

namespace anywarp {

extern const bool is_tracing;

// `kind` is "call", or says what the text adds to the thread's last call.
void write_trace_line(std::string_view kind, std::string_view text);

inline void trace_call(const char* function) {
  if (is_tracing) write_trace_line("call", function);
}

// Keeps a module's PTX in a file of the trace's folder, and logs its path.
void save_for_trace(std::string_view ptx, std::string_view origin);

}  // namespace anywarp

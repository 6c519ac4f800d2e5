#include <unistd.h>

#include <cstdio>

#include "support/os/streams.h"

namespace anywarp::os {

bool write_output(std::string_view bytes) {
  return std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() && std::fflush(stdout) == 0;
}

void write_errors(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

bool are_errors_on_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace anywarp::os

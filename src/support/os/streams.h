#pragma once

#include <string_view>

// The process's standard streams. Text is UTF-8, and nothing is left in a buffer.

namespace anywarp::os {

// Returns false, with errno set, if not all of it was written.
bool write_output(std::string_view bytes);
void write_errors(std::string_view text);

bool are_errors_on_terminal();

}  // namespace anywarp::os

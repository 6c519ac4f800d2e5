#pragma once

#include <string>
#include <string_view>

namespace anywarp {

// Text that cannot steer a terminal, and is valid UTF-8: control characters and stray bytes become \xNN. Line
// ends and tabs stay only if asked.
std::string printable(std::string_view text, bool keeps_layout = false);

}  // namespace anywarp

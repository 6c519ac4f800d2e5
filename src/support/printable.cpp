#include "support/printable.h"

#include <fmt/format.h>

namespace anywarp {

std::string printable(std::string_view text, bool keeps_layout) {
  std::string result;
  fmt::detail::for_each_codepoint(text, [&](uint32_t code, fmt::string_view bytes) {
    const bool is_control =
        code < ' ' || (code >= 0x7f && code < 0xa0) || code == fmt::detail::invalid_code_point;
    if (!is_control || (keeps_layout && (code == '\n' || code == '\t'))) {
      result.append(bytes.begin(), bytes.end());
    } else {
      for (const unsigned char byte : bytes) result += fmt::format("\\x{:02x}", byte);
    }
    return true;
  });
  return result;
}

}  // namespace anywarp

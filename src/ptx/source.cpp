#include "ptx/source.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "support/error.h"

namespace anywarp::ptx {

std::string Source::place(std::string_view part) const {
  const std::string_view before(text.data(), part.data() - text.data());
  return fmt::format("{}:{}", origin, std::count(before.begin(), before.end(), '\n') + 1);
}

std::pair<std::string, unsigned> Source::source_line(std::string_view part) const {
  const std::string_view before(text.data(), part.data() - text.data());
  const size_t last = std::max(before.rfind(".loc\t") + 1, before.rfind(".loc ") + 1);
  unsigned file = 0;
  unsigned line = 0;
  if (last == 0 || !(std::istringstream(text.substr(last + 3, 32)) >> file >> line)) return {};
  for (size_t next = 0; (next = text.find(".file", next)) != std::string::npos;) {
    next += 5;
    std::istringstream directive(text.substr(next, text.find('\n', next) - next));
    unsigned number = 0;
    if (std::string name; directive >> number >> std::quoted(name) && number == file) return {name, line};
  }
  return {};
}

void Source::reject(std::string_view part, std::string_view problem) const {
  fail(ErrorKind::InvalidPtx, "{}: malformed PTX: {}. Correct the PTX, or rebuild the program.", place(part),
       problem);
}

std::string excerpt(std::string_view part) {
  constexpr size_t most = 160;
  std::string result;
  for (const char character : part) {
    if (result.size() >= most) return result + "...";
    if (character > ' ' && character <= '~') {
      result += character;
    } else if (!std::string_view(" \t\r\n").contains(character)) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(character));
    } else if (!result.ends_with(' ')) {
      result += ' ';
    }
  }
  return result;
}

}  // namespace anywarp::ptx

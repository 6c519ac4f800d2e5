#pragma once

#include <string_view>
#include <vector>

namespace anywarp::cli {

// Where each argument lies in a command line of Windows, with its quotes.
inline std::vector<std::wstring_view> words_of(std::wstring_view line) {
  std::vector<std::wstring_view> words;
  for (size_t end = 0, start = 0; (start = line.find_first_not_of(L" \t", end)) != line.npos;) {
    bool is_quoted = false;
    bool is_escaped = false;
    for (end = start; end < line.size() && (is_quoted || (line[end] != L' ' && line[end] != L'\t')); ++end) {
      if (line[end] == L'"' && !is_escaped) is_quoted = !is_quoted;
      is_escaped = line[end] == L'\\' && !is_escaped;
    }
    words.push_back(line.substr(start, end - start));
  }
  return words;
}

}  // namespace anywarp::cli

#pragma once

#include <string>
#include <string_view>

namespace anywarp::ptx {

// A module's text, and its name in messages.
struct Source {
  std::string text;
  std::string origin;

  // "ORIGIN:LINE" for a part of the text. Lines are counted only here, so that parsing need not.
  std::string place(std::string_view part) const;

  // The source file and line that the last `.loc` before a part names. The file is empty if there is none.
  std::pair<std::string, unsigned> source_line(std::string_view part) const;

  // Throws Error(InvalidPtx).
  [[noreturn]] void reject(std::string_view part, std::string_view problem) const;
};

// Text from a module as a message can show it: on one line, printable and short.
std::string excerpt(std::string_view part);

}  // namespace anywarp::ptx

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "container/bytes.h"

namespace anywarp::container {

// What a program or a shared library asks of the system's loader.
struct Linkage {
  std::vector<std::string> libraries;
  std::vector<std::string> functions;  // Those that it cannot do without.
  std::string search_path;             // Its own, with colons between the folders.
};

// Empty for any other file. Throws Error(InvalidImage).
Linkage linkage_of(std::string_view file, const std::string& origin);

// Whether a file that starts with these 8 bytes is of a binary kind that can hold device code.
bool is_container(std::string_view start);

// For the readers. A malformed file could name the same long text without end, so all names share some room.
inline uint64_t room_for_names(Bytes file) { return 4 * file.size(); }
void add_name(std::vector<std::string>& names, Bytes text, uint64_t& room);

}  // namespace anywarp::container

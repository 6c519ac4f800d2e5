#pragma once

namespace anywarp::cli {

struct Soname {
  char text[64];
};

// Whether the file is a 64-bit ELF library that names itself. A longer name is cut short.
bool read_soname(const char* path, Soname& soname);

}  // namespace anywarp::cli

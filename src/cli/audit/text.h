#pragma once

// The few string functions that the audit library needs, since it has no libc.

namespace anywarp::cli {

// What follows `prefix`, or null if the text does not start with it.
inline const char* after(const char* text, const char* prefix) {
  while (*prefix != '\0') {
    if (*text++ != *prefix++) return nullptr;
  }
  return text;
}

inline bool equal(const char* first, const char* second) {
  const char* rest = after(first, second);
  return rest != nullptr && *rest == '\0';
}

inline const char* end_of(const char* text, char separator = '\0') {
  while (*text != '\0' && *text != separator) ++text;
  return text;
}

inline const char* file_name(const char* path, const char* end) {
  while (end != path && end[-1] != '/') --end;
  return end;
}

inline const char* file_name(const char* path) { return file_name(path, end_of(path)); }

// Returns the terminator that it wrote.
inline char* append(char* into, const char* begin, const char* end) {
  while (begin != end) *into++ = *begin++;
  *into = '\0';
  return into;
}

inline char* append(char* into, const char* text) { return append(into, text, end_of(text)); }

}  // namespace anywarp::cli

#include <cerrno>

#include "support/os/streams.h"
#include "support/os/windows.h"

// The program has a C library of its own, and ours would not notice when that redirects a stream.

namespace anywarp::os {
namespace {

bool is_console(HANDLE stream) {
  DWORD mode = 0;
  return GetConsoleMode(stream, &mode) != 0;
}

bool write(DWORD which, std::string_view bytes) {
  const HANDLE stream = GetStdHandle(which);
  DWORD written = 0;
  if (is_console(stream)) {
    const std::wstring text = widen(bytes);
    return WriteConsoleW(stream, text.data(), text.size(), &written, nullptr) != 0;
  }
  return WriteFile(stream, bytes.data(), bytes.size(), &written, nullptr) != 0 && written == bytes.size();
}

}  // namespace

bool write_output(std::string_view bytes) {
  if (write(STD_OUTPUT_HANDLE, bytes)) return true;
  errno = GetLastError() == ERROR_DISK_FULL ? ENOSPC : EIO;
  return false;
}

void write_errors(std::string_view text) { write(STD_ERROR_HANDLE, text); }

bool are_errors_on_terminal() { return is_console(GetStdHandle(STD_ERROR_HANDLE)); }

}  // namespace anywarp::os

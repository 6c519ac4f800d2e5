#include <fstream>

#include "support/error.h"
#include "support/os/environment.h"
#include "support/os/private_file.h"
#include "support/os/windows.h"
#include "support/path.h"

// A file takes its folder's access list, and that of %LOCALAPPDATA% admits no other ordinary user.

namespace anywarp::os {

std::string user_cache_folder() { return variable("LOCALAPPDATA").value_or(""); }

void create_private_folders(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(to_path(path), error);
  if (error) fail(ErrorKind::System, "{}", error.message());
}

void create_private_file(const std::string& path, std::initializer_list<std::string_view> pieces) {
  const HANDLE file = CreateFileW(widen(path).c_str(), GENERIC_WRITE, 0, nullptr, CREATE_NEW, 0, nullptr);
  bool has_worked = file != INVALID_HANDLE_VALUE;
  DWORD written = 0;
  for (const std::string_view piece : pieces)
    has_worked = has_worked && WriteFile(file, piece.data(), piece.size(), &written, nullptr) != 0;
  const DWORD error = GetLastError();
  CloseHandle(file);
  if (!has_worked) fail(ErrorKind::System, "{}", error_text(error));
}

std::optional<std::string> read_private_file(const std::string& path, size_t limit) {
  std::ifstream file(to_path(path), std::ios::binary | std::ios::ate);
  const std::streamoff size = file.tellg();
  if (size < 0 || static_cast<size_t>(size) > limit) return std::nullopt;
  std::string bytes(size, '\0');
  if (!file.seekg(0).read(bytes.data(), size)) return std::nullopt;
  return bytes;
}

}  // namespace anywarp::os

#include "support/file.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "support/error.h"
#include "support/large_string.h"
#include "support/path.h"

namespace anywarp {

std::string read_file(const std::string& path) {
  std::string bytes;
  std::error_code has_no_size;
  if (const uintmax_t size = std::filesystem::file_size(to_path(path), has_no_size); !has_no_size)
    bytes = with_room_for(size);
  std::ifstream file(to_path(path), std::ios::binary);
  std::array<char, 16 << 10> piece;
  while (file.read(piece.data(), piece.size()).gcount() > 0) bytes.append(piece.data(), file.gcount());
  if (!file.eof()) fail(ErrorKind::NotFound, "cannot read {}: {}.", path, std::strerror(errno));
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
  std::ofstream file(to_path(path), std::ios::binary);
  file << bytes;
  if (!file.flush()) fail(ErrorKind::System, "cannot write {}: {}.", path, std::strerror(errno));
}

}  // namespace anywarp

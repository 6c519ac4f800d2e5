#include "cli/audit/soname.h"

#include <elf.h>
#include <fcntl.h>

#include <cstddef>

#include "cli/audit/system_call.h"
#include "cli/audit/text.h"

namespace anywarp::cli {
namespace {

class ElfFile {
 public:
  explicit ElfFile(const char* path) : file_(system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)) {}
  ElfFile(const ElfFile&) = delete;
  ~ElfFile() {
    if (file_ >= 0) system_call(SYS_close, file_, 0, 0);
  }

  bool read_soname(Soname& soname) {
    if (file_ < 0 || !read(0, header_) ||
        after(reinterpret_cast<char*>(header_.e_ident), ELFMAG) == nullptr ||
        header_.e_ident[EI_CLASS] != ELFCLASS64) {
      return false;
    }
    Elf64_Phdr segment;
    if (!find(segment, [&] { return segment.p_type == PT_DYNAMIC; })) return false;
    Elf64_Addr strings = 0;
    Elf64_Xword name = 0;
    Elf64_Dyn entry;
    for (size_t offset = segment.p_offset; read(offset, entry) && entry.d_tag != DT_NULL;
         offset += sizeof entry) {
      if (entry.d_tag == DT_STRTAB) strings = entry.d_un.d_ptr;
      if (entry.d_tag == DT_SONAME) name = entry.d_un.d_val;
    }
    const auto holds_strings = [&] {
      return segment.p_type == PT_LOAD && strings - segment.p_vaddr < segment.p_filesz;
    };
    if (name == 0 || !find(segment, holds_strings)) return false;
    if (!read(segment.p_offset + strings - segment.p_vaddr + name, soname)) return false;
    soname.text[sizeof soname.text - 1] = '\0';
    return true;
  }

 private:
  bool read(size_t offset, auto& value) const {
    return system_call(SYS_pread64, file_, &value, sizeof value, offset) == sizeof value;
  }

  bool find(Elf64_Phdr& segment, const auto& is_wanted) const {
    for (size_t index = 0; index < header_.e_phnum; ++index) {
      if (read(header_.e_phoff + index * sizeof segment, segment) && is_wanted()) return true;
    }
    return false;
  }

  long file_;
  Elf64_Ehdr header_;
};

}  // namespace

bool read_soname(const char* path, Soname& soname) { return ElfFile(path).read_soname(soname); }

}  // namespace anywarp::cli

#include "container/linkage.h"

#include "container/archive.h"
#include "container/elf.h"
#include "container/fatbin.h"
#include "container/pe.h"
#include "support/error.h"

namespace anywarp::container {

Linkage linkage_of(std::string_view file, const std::string& origin) try {
  if (file.starts_with(pe_magic)) return Pe(Bytes(file)).linkage();
  return file.starts_with(elf_magic) ? Elf(Bytes(file)).linkage() : Linkage();
} catch (const Error& error) {
  fail(error.kind(), "cannot read {}: {}. If it is damaged, rebuild or reinstall it.", origin, error.what());
}

bool is_container(std::string_view start) {
  return start.starts_with(elf_magic) || start.starts_with(pe_magic) || start.starts_with(fatbin_magic) ||
         start.starts_with(archive_magic);
}

void add_name(std::vector<std::string>& names, Bytes text, uint64_t& room) {
  const std::string_view name = Bytes(text.first(room + 1)).until_nul("imports");
  if (name.size() >= room) fail(ErrorKind::InvalidImage, "the names of its imports overlap");
  room -= name.size() + 1;
  names.emplace_back(name);
}

}  // namespace anywarp::container

#include "container/elf.h"

#include "support/error.h"

namespace anywarp::container {
namespace {

// The System V ABI's structures, declared here because Windows has no <elf.h>.
struct FileHeader {
  uint32_t magic;
  uint8_t word_size, byte_order, format_version, abi, abi_version, padding[7];
  uint16_t type, machine;
  uint32_t version;
  uint64_t entry, segment_table, section_table;
  uint32_t flags;
  uint16_t header_size, segment_size, segment_count, section_size, section_count, names_section;
};

struct SectionHeader {
  uint32_t name, type;
  uint64_t flags, address, offset, size;
  uint32_t link, info;
  uint64_t alignment, entry_size;
};

struct Symbol {
  uint32_t name;
  uint8_t kind, visibility;
  uint16_t section;
  uint64_t value, size;
};

struct DynamicEntry {
  enum Tag : uint64_t { Needed = 1, OldSearchPath = 15, SearchPath = 29 } tag;
  uint64_t value;
};

static_assert(sizeof(FileHeader) == 64 && sizeof(SectionHeader) == 64);

constexpr uint8_t sixty_four_bits = 2;
constexpr uint8_t little_endian = 1;
constexpr uint16_t cuda_machine = 190;
constexpr uint16_t index_is_in_first_section = 0xffff;
constexpr uint32_t section_without_contents = 8;
constexpr unsigned strong_binding = 1;
constexpr const char* table = "section table";

}  // namespace

Elf::Elf(Bytes file) : file_(file) {
  const auto header = file.read<FileHeader>(0, "ELF header");
  if (header.word_size != sixty_four_bits || header.byte_order != little_endian) {
    fail(ErrorKind::InvalidImage, "it is not a 64-bit little-endian ELF file");
  }
  // Version 8 of NVIDIA's ABI moved the target up by a byte.
  if (header.machine == cuda_machine)
    cubin_target_ = (header.flags >> (header.abi_version >= 8 ? 8 : 0)) & 0xff;
  if (header.section_table == 0) return;
  if (header.section_size != sizeof(SectionHeader)) {
    fail(ErrorKind::InvalidImage, "its section headers claim to be {} bytes long", header.section_size);
  }

  // Numbers that do not fit the file header's 16 bits are in the first section's header.
  const auto first = file.read<SectionHeader>(header.section_table, table);
  const uint64_t count = header.section_count != 0 ? header.section_count : first.size;
  const uint64_t names =
      header.names_section != index_is_in_first_section ? header.names_section : first.link;
  if (count > UINT32_MAX) fail(ErrorKind::InvalidImage, "it claims to have {} sections", count);
  section_table_ =
      Bytes(file.slice(header.section_table, count * sizeof(SectionHeader), table).contents(table));
  const auto section = section_table_.read<SectionHeader>(names * sizeof(SectionHeader), table);
  section_names_ = Bytes(file.slice(section.offset, section.size, "string table").contents("string table"));
}

std::vector<Bytes> Elf::sections(std::string_view name) const {
  std::vector<Bytes> found;
  for (uint64_t offset = 0; offset < section_table_.size(); offset += sizeof(SectionHeader)) {
    const auto section = section_table_.read<SectionHeader>(offset, table);
    const std::string_view start = section_names_.from(section.name, "string table").first(name.size() + 1);
    if (!start.starts_with(name) || section.type == section_without_contents) continue;
    if (start.ends_with('\0') || start.ends_with('.')) {
      found.push_back(file_.slice(section.offset, section.size, "device code"));
    }
  }
  return found;
}

Linkage Elf::linkage() const {
  constexpr const char* what = "imports";
  const auto first = [&](std::string_view name) {
    const std::vector<Bytes> found = sections(name);
    return found.empty() ? Bytes({}) : found[0];
  };
  const Bytes names = first(".dynstr");
  const Bytes entries = first(".dynamic");
  const Bytes symbols = first(".dynsym");
  Linkage linkage;
  std::vector<std::string> paths;
  uint64_t room = room_for_names(file_);
  for (uint64_t offset = 0; offset < entries.size(); offset += sizeof(DynamicEntry)) {
    const auto [tag, value] = entries.read<DynamicEntry>(offset, what);
    if (tag == DynamicEntry::Needed) add_name(linkage.libraries, names.from(value, what), room);
    if (tag == DynamicEntry::SearchPath || tag == DynamicEntry::OldSearchPath)
      add_name(paths, names.from(value, what), room);
  }
  for (uint64_t offset = 0; offset < symbols.size(); offset += sizeof(Symbol)) {
    const auto symbol = symbols.read<Symbol>(offset, what);
    if (symbol.section == 0 && symbol.kind >> 4 == strong_binding)
      add_name(linkage.functions, names.from(symbol.name, what), room);
  }
  for (const std::string& path : paths) linkage.search_path += path + ':';
  return linkage;
}

}  // namespace anywarp::container

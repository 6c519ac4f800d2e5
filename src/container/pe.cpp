#include "container/pe.h"

#include <algorithm>

#include "support/error.h"

namespace anywarp::container {
namespace {

// From Microsoft's "PE Format".
struct Header {
  uint32_t signature;
  uint16_t machine, section_count;
  uint32_t time, symbols, symbol_count;
  uint16_t optional_size, flags;
};

struct Import {
  uint32_t lookups, time, forwarder, name, addresses;
};

struct DelayedImport {
  uint32_t flags, name, handle, addresses, lookups, unused[3];
};

constexpr uint64_t header_pointer = 0x3c;
constexpr uint32_t signature = 'P' | 'E' << 8;
constexpr uint16_t sixty_four_bits = 0x20b;
constexpr uint64_t first_directory = 112;
constexpr uint64_t imports_directory = 1;
constexpr uint64_t delayed_imports_directory = 13;
constexpr uint64_t by_ordinal = uint64_t{1} << 63;
constexpr unsigned most_sections = 96;
constexpr const char* what = "PE header";

}  // namespace

Pe::Pe(Bytes file) : file_(file) {
  const Bytes rest = file.from(file.read<uint32_t>(header_pointer, what), what);
  const auto header = rest.read<Header>(0, what);
  if (header.signature != signature || header.section_count > most_sections)
    fail(ErrorKind::InvalidImage, "its PE header is malformed");
  const Bytes optional = rest.slice(sizeof header, header.optional_size, what);
  if (optional.read<uint16_t>(0, what) != sixty_four_bits)
    fail(ErrorKind::InvalidImage, "it is a 32-bit Windows file. Use a 64-bit build");
  directories_ = optional.from(first_directory, what);
  for (uint64_t index = 0; index < header.section_count; ++index)
    sections_.push_back(
        rest.read<Section>(sizeof header + header.optional_size + index * sizeof(Section), "section table"));
}

Bytes Pe::contents(const Section& section) const {
  return file_.slice(section.offset, std::min(section.size, section.loaded_size), "section");
}

std::vector<Bytes> Pe::sections(std::string_view name) const {
  std::vector<Bytes> found;
  for (const Section& section : sections_) {
    if (Bytes({section.name, sizeof section.name}).until_nul(what) == name.substr(0, sizeof section.name))
      found.push_back(contents(section));
  }
  return found;
}

Bytes Pe::at(uint32_t address) const {
  const auto found = std::ranges::find_if(
      sections_, [&](const Section& each) { return address - each.address < each.loaded_size; });
  if (found == sections_.end()) fail(ErrorKind::InvalidImage, "its imports lie outside its sections");
  return contents(*found).from(address - found->address, "imports");
}

Linkage Pe::linkage() const {
  Linkage linkage;
  uint64_t room = room_for_names(file_);
  const auto add_library = [&](uint32_t name, uint32_t lookups) {
    add_name(linkage.libraries, at(name), room);
    for (Bytes rest = at(lookups);; rest = rest.from(sizeof(uint64_t), "imports")) {
      const auto entry = rest.read<uint64_t>(0, "imports");
      if (entry == 0) return;
      add_name(linkage.functions, (entry & by_ordinal) != 0 ? Bytes("#") : at(entry).from(2, "imports"),
               room);
    }
  };
  const auto add_all = [&]<typename Entry>(uint64_t directory, Entry entry) {
    const uint32_t start =
        directories_.size() >= 8 * (directory + 1) ? directories_.read<uint32_t>(8 * directory, what) : 0;
    if (start == 0) return;
    for (Bytes rest = at(start);; rest = rest.from(sizeof entry, "imports")) {
      entry = rest.read<Entry>(0, "imports");
      if (entry.name == 0) return;
      add_library(entry.name, entry.lookups != 0 ? entry.lookups : entry.addresses);
    }
  };
  add_all(imports_directory, Import{});
  add_all(delayed_imports_directory, DelayedImport{});
  return linkage;
}

}  // namespace anywarp::container

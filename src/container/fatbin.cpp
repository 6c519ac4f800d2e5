#include "container/fatbin.h"

#include <lz4.h>
#include <zstd.h>

#include <cstring>

#include "support/bits.h"
#include "support/error.h"
#include "support/large_string.h"

namespace anywarp::container {
namespace {

struct WrapperHeader {
  uint32_t magic, version;
  const void* fatbin;
  const void* objects;  // In version 2, a list of fatbins that ends with null.
};

struct FatbinHeader {
  uint32_t magic;
  uint16_t version, header_size;
  uint64_t entries_size;
};

struct EntryHeader {
  Code::Kind kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t payload_size;  // With padding.
  uint32_t compressed_size, options;
  uint16_t isa_minor, isa_major;
  uint32_t target, name_offset, name_size;
  uint64_t flags, unknown, uncompressed_size;
};

static_assert(sizeof(FatbinHeader) == 16 && sizeof(EntryHeader) == 64);

constexpr uint64_t lz4_flag = 0x2000;
constexpr uint64_t zstd_flag = 0x8000;
constexpr uint64_t architecture_flag = 0x100000;
constexpr uint64_t family_flag = 0x200000;

// The largest module of PyTorch has 33 MB of PTX.
constexpr uint64_t unpacked_size_limit = uint64_t{1} << 30;
// A byte of LZ4 lengthens a match by at most this.
constexpr uint64_t lz4_ratio_limit = 255;

Code read_code(const EntryHeader& header, Bytes payload) {
  Code code{.kind = header.kind,
            .target = static_cast<uint16_t>(header.target),
            .extras = (header.flags & architecture_flag) != 0 ? Code::Extras::Architecture
                      : (header.flags & family_flag) != 0     ? Code::Extras::Family
                                                              : Code::Extras::None,
            .bytes = payload};
  if (header.compressed_size == 0 && (header.flags & (lz4_flag | zstd_flag)) == 0) return code;
  code.bytes = payload.slice(0, header.compressed_size, "compressed code");
  code.unpacked_size = header.uncompressed_size;
  code.packing = (header.flags & zstd_flag) != 0  ? Code::Packing::Zstd
                 : (header.flags & lz4_flag) != 0 ? Code::Packing::Lz4
                                                  : Code::Packing::Unknown;
  return code;
}

// Spares a damaged size field from costing an allocation.
bool can_unpack_to(Code::Packing packing, std::string_view packed, uint64_t size) {
  if (packing == Code::Packing::Lz4)
    return packed.size() <= INT32_MAX && size <= packed.size() * lz4_ratio_limit;
  const uint64_t stated = ZSTD_getFrameContentSize(packed.data(), packed.size());
  return stated == size || stated == ZSTD_CONTENTSIZE_UNKNOWN;
}

bool unpack_exactly(Code::Packing packing, std::string_view packed, char* into, size_t size) {
  if (packing == Code::Packing::Zstd)
    return ZSTD_decompress(into, size, packed.data(), packed.size()) == size;
  return LZ4_decompress_safe(packed.data(), into, packed.size(), size) == static_cast<int>(size);
}

}  // namespace

Bytes Code::unpack(std::string& storage) const {
  if (packing == Packing::None) return bytes;
  if (packing == Packing::Unknown) fail(ErrorKind::InvalidImage, "its code is compressed in an unknown way");
  if (unpacked_size > unpacked_size_limit) {
    fail(ErrorKind::InvalidImage, "its code claims to unpack to {} bytes, and the limit is {}", unpacked_size,
         unpacked_size_limit);
  }
  const std::string_view packed = bytes.contents("compressed code");
  storage.clear();
  if (can_unpack_to(packing, packed, unpacked_size)) {
    storage = with_room_for(unpacked_size);
    storage.resize_and_overwrite(unpacked_size, [&](char* into, size_t /*capacity*/) {
      return unpack_exactly(packing, packed, into, unpacked_size) ? unpacked_size : 0;
    });
  }
  if (storage.empty()) {
    fail(ErrorKind::InvalidImage, "its {} data does not unpack to the {} bytes that it claims",
         packing == Packing::Zstd ? "zstd" : "LZ4", unpacked_size);
  }
  return Bytes(storage);
}

Fatbin read_fatbin(Bytes bytes) {
  const auto header = bytes.read<FatbinHeader>(0, "fatbin header");
  if (bytes.first(fatbin_magic.size()) != fatbin_magic || header.header_size < sizeof header) {
    fail(ErrorKind::InvalidImage, "its fatbin header is malformed");
  }
  if (header.version != 1)
    fail(ErrorKind::InvalidImage, "its fatbin has the unknown version {}", header.version);

  Bytes rest = bytes.slice(header.header_size, header.entries_size, "fatbin");
  Fatbin fatbin{.size = header.header_size + header.entries_size};
  while (rest.size() != 0) {
    constexpr const char* what = "fatbin entry";
    const auto entry = rest.read<EntryHeader>(0, what);
    if (entry.header_size < sizeof entry)
      fail(ErrorKind::InvalidImage, "a fatbin entry's header is malformed");
    fatbin.versions.push_back(read_code(entry, rest.slice(entry.header_size, entry.payload_size, what)));
    rest = rest.from(entry.header_size + entry.payload_size, what);
  }
  return fatbin;
}

std::vector<Fatbin> read_fatbins(Bytes section) {
  std::vector<Fatbin> fatbins;
  const std::string_view all = section.contents("device code");
  // The linker pads with zeros between objects.
  for (size_t offset = 0; (offset = all.find_first_not_of('\0', offset)) != std::string_view::npos;) {
    offset += fatbins.emplace_back(read_fatbin(Bytes(all.substr(offset)))).size;
  }
  return fatbins;
}

std::string write_fatbin(std::span<const std::string_view> texts) {
  std::string bytes(sizeof(FatbinHeader), '\0');
  for (const std::string_view text : texts) {
    const EntryHeader entry{.kind = Code::Kind::Ptx,
                            .header_size = sizeof entry,
                            .payload_size = align_up<uint64_t>(text.size() + 1, 8)};
    bytes.append(reinterpret_cast<const char*>(&entry), sizeof entry);
    bytes.append(text).append(entry.payload_size - text.size(), '\0');
  }
  const FatbinHeader header{
      .version = 1, .header_size = sizeof header, .entries_size = bytes.size() - sizeof header};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes.replace(0, fatbin_magic.size(), fatbin_magic);
}

Wrapper read_wrapper(Bytes bytes) {
  const auto header = bytes.read<WrapperHeader>(0, "fatbin wrapper");
  if (header.version != 1 && header.version != 2) {
    fail(ErrorKind::InvalidImage, "its fatbin wrapper has the unknown version {}", header.version);
  }
  Wrapper wrapper{.module = read_fatbin(Bytes::unsized(header.fatbin))};
  if (header.version == 1 || header.objects == nullptr) return wrapper;
  const Bytes list = Bytes::unsized(header.objects);
  while (const auto* object = list.read<const void*>(wrapper.objects.size() * sizeof(void*), "object list")) {
    wrapper.objects.push_back(read_fatbin(Bytes::unsized(object)));
  }
  return wrapper;
}

}  // namespace anywarp::container

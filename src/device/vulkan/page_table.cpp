#include "device/vulkan/page_table.h"

#include <cstring>

#include "support/bits.h"
#include "support/error.h"
#include "target/spirv/interface.h"

namespace anywarp::vulkan {
namespace {

using spirv::page_bits;
using spirv::page_bytes;
using spirv::table_bits;

uint64_t* entries(const Buffer& table) { return reinterpret_cast<uint64_t*>(table.mapped); }
uint64_t upper_index(uint64_t pointer) { return pointer >> (page_bits + table_bits); }

}  // namespace

PageTable::PageTable(const Context& context) : context_(context), upper_(new_table()) {}

Buffer PageTable::new_table() const {
  constexpr uint64_t bytes = sizeof(uint64_t) * ((uint64_t{1} << table_bits) + 1);
  Buffer table = context_.allocate(bytes, Placement::Table);
  std::memset(table.mapped, 0, bytes);
  return table;
}

uint64_t& PageTable::entry(uint64_t pointer) {
  return entries(lower_.at(upper_index(pointer)))[pointer >> page_bits & low_bits(table_bits)];
}

void PageTable::make_room(uint64_t pointer, uint64_t bytes) {
  const uint64_t last = upper_index(pointer + bytes - 1);
  if (last > low_bits(table_bits))
    fail(ErrorKind::OutOfMemory,
         "the system gave memory at {:#x}, beyond the 48 bits that kernels can reach.", pointer);
  for (uint64_t index = upper_index(pointer); index <= last; ++index) {
    if (!lower_.contains(index))
      entries(upper_)[index] = lower_.emplace(index, new_table()).first->second.address;
  }
}

void PageTable::set(uint64_t pointer, uint64_t bytes, uint64_t device_address) {
  for (uint64_t page = pointer - pointer % page_bytes; page < pointer + bytes; page += page_bytes)
    entry(page) = device_address != 0 ? device_address + (page - pointer) : 0;
}

}  // namespace anywarp::vulkan

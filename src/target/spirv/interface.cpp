#include "target/spirv/interface.h"

#include <algorithm>
#include <cstring>

#include "ir/attributes.h"
#include "support/bits.h"
#include "support/error.h"

namespace anywarp::spirv {

void check_fault(Fault fault, std::string_view culprit) {
  if (fault == Fault::None) return;
  if (fault == Fault::IllegalAddress) {
    fail(ErrorKind::IllegalAddress,
         "{} used an illegal address, which is neither this device's memory nor pinned. Check its pointers "
         "and its indices.",
         culprit);
  }
  const ir::TrapCause cause{static_cast<uint32_t>(fault) - static_cast<uint32_t>(Fault::Trap)};
  fail(ErrorKind::Trap, "{} {}", culprit, ir::describe(cause));
}

uint32_t Interface::spill_pitch(uint32_t dynamic_shared_bytes) const {
  constexpr uint32_t cache_line = 128;
  if (spill_start == 0) return 0;
  return align_up(std::max(shared_bytes + dynamic_shared_bytes, spill_start + 1) - spill_start, cache_line);
}

std::string serialize(const Interface& kernel) {
  std::vector<uint32_t> words{kernel.header_offset, kernel.shared_bytes,          kernel.subgroup_size,
                              kernel.spill_start,   kernel.needs_argument_buffer, kernel.flushes32,
                              kernel.uses_counters};
  for (const std::vector<uint32_t>* offsets :
       {&kernel.pushed_words, &kernel.traced_words, &kernel.pointer_words}) {
    words.push_back(offsets->size());
    words.insert(words.end(), offsets->begin(), offsets->end());
  }
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

Interface deserialize(std::string_view& bytes) {
  const auto next = [&] {
    ANYWARP_ASSERT(bytes.size() >= sizeof(uint32_t));
    uint32_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    bytes.remove_prefix(sizeof word);
    return word;
  };
  Interface kernel;
  for (uint32_t* number :
       {&kernel.header_offset, &kernel.shared_bytes, &kernel.subgroup_size, &kernel.spill_start})
    *number = next();
  for (bool* flag : {&kernel.needs_argument_buffer, &kernel.flushes32, &kernel.uses_counters})
    *flag = next() != 0;
  for (std::vector<uint32_t>* offsets : {&kernel.pushed_words, &kernel.traced_words, &kernel.pointer_words}) {
    offsets->resize(next());
    for (uint32_t& offset : *offsets) offset = next();
  }
  return kernel;
}

void gather_push_constants(const Interface& kernel, std::span<const std::byte> arguments,
                           const LaunchHeader& header, std::vector<uint32_t>& words) {
  words.clear();
  for (const uint32_t offset : kernel.pushed_words) {
    const bool is_translated = offset >= kernel.translated_offset();
    const bool is_header = !is_translated && offset >= kernel.header_offset;
    const auto source = is_header ? std::as_bytes(std::span(&header, 1)) : arguments;
    const size_t place = offset - (is_translated ? kernel.translated_offset()
                                   : is_header   ? kernel.header_offset
                                                 : 0);
    const size_t start = place - place % 8;
    uint64_t pair = 0;
    if (start < source.size()) std::memcpy(&pair, &source[start], std::min<size_t>(8, source.size() - start));
    if (is_translated) pair += header.window_distance;
    const auto word = static_cast<uint32_t>(pair >> 8 * (place % 8));
    words.push_back(word);
  }
}

}  // namespace anywarp::spirv

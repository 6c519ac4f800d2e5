#pragma once

#include <cstdint>
#include <string>

#include "support/os/memory.h"

namespace anywarp {

// An empty string with room for that much. Filling megabytes takes less time than faulting in their small
// pages.
inline std::string with_room_for(size_t bytes) {
  std::string text;
  text.reserve(bytes);
  if (bytes >= 2 * os::huge_page_size) {
    const size_t skipped = -reinterpret_cast<uintptr_t>(text.data()) % os::huge_page_size;
    os::advise_huge_pages(text.data() + skipped, bytes - skipped);
  }
  return text;
}

}  // namespace anywarp

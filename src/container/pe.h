#pragma once

#include <vector>

#include "container/bytes.h"
#include "container/linkage.h"

namespace anywarp::container {

inline constexpr std::string_view pe_magic = "MZ";

// A Windows program or DLL.
class Pe {
 public:
  explicit Pe(Bytes file);

  // A section's name has at most 8 letters, so a longer one is cut to that.
  std::vector<Bytes> sections(std::string_view name) const;
  Linkage linkage() const;

 private:
  struct Section {
    char name[8];
    uint32_t loaded_size, address, size, offset, unused[4];
  };

  Bytes contents(const Section& section) const;
  // From an address of the loaded image to the end of its section.
  Bytes at(uint32_t address) const;

  Bytes file_;
  Bytes directories_{{}};
  std::vector<Section> sections_;
};

}  // namespace anywarp::container

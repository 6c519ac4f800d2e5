#pragma once

#include <optional>
#include <vector>

#include "container/bytes.h"
#include "container/linkage.h"

namespace anywarp::container {

inline constexpr std::string_view elf_magic = "\177ELF";

// A cubin, or a host executable, shared object or object file.
class Elf {
 public:
  explicit Elf(Bytes file);

  // 86 for a cubin with machine code for sm_86; nothing for a host file.
  std::optional<int> cubin_target() const { return cubin_target_; }
  bool has_sections() const { return section_table_.size() != 0; }

  // The contents of each section that is called `name`, or `name.SUFFIX`.
  std::vector<Bytes> sections(std::string_view name) const;
  Linkage linkage() const;

 private:
  Bytes file_;
  Bytes section_table_{{}};
  Bytes section_names_{{}};
  std::optional<int> cubin_target_;
};

}  // namespace anywarp::container

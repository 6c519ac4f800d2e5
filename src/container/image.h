#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace anywarp::container {

// The device code of one CUDA module: PTX text, a cubin, or a fatbin with a version for each target.
//
// Making one reads only headers, and throws Error(InvalidImage) if they are malformed. It points into the
// bytes that it was made from, which must stay until the last call that asks for PTX. Thread-safe.
class Image {
 public:
  // Takes what cuModuleLoadData and cuLibraryLoadData receive, a fatbin's wrapper included.
  static Image from_pointer(const void* image);
  // Takes the contents of a .ptx, .cubin or .fatbin file. `origin` names it in messages.
  static Image from_buffer(std::string_view bytes, std::string origin);
  // Also takes an ELF or PE program or library, an ELF object file or a static library, which has any number
  // of modules. The objects that one ELF file has from -rdc make one.
  static std::vector<Image> all_in_file(std::string_view bytes, const std::string& origin);

  // For a pointer, the file name of the executable or library that holds it.
  const std::string& origin() const;

  // Whether any version but PTX holds a function.
  bool has_machine_code() const;

  // The PTX of each object that the module is linked from: one, unless it was built with -rdc. Each is the
  // version with the highest target not above `capability` (86 for 8.6), else the one with the lowest.
  // Throws Error(NoPtx) if there is machine code alone, naming `kernel` (mangled) if one is given, and
  // Error(InvalidImage) if the data is damaged.
  std::vector<std::string> ptx_objects(int capability, std::string_view kernel = {}) const;

 private:
  struct Contents;
  explicit Image(Contents contents);
  std::shared_ptr<const Contents> contents_;
};

}  // namespace anywarp::container

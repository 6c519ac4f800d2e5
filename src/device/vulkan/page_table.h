#pragma once

#include <map>

#include "device/vulkan/context.h"

namespace anywarp::vulkan {

// The table through which kernels find memory outside the window; target/spirv/interface.h has its layout.
// The host may change it while kernels run, since they read only the entries of memory that they use.
class PageTable {
 public:
  explicit PageTable(const Context& context);

  uint64_t address() const { return upper_.address; }

  // Throws Error if the table cannot grow.
  void make_room(uint64_t pointer, uint64_t bytes);
  // Sets the entry of every page that the range touches. A device address of 0 clears them.
  void set(uint64_t pointer, uint64_t bytes, uint64_t device_address);

 private:
  Buffer new_table() const;
  uint64_t& entry(uint64_t pointer);

  const Context& context_;
  Buffer upper_;
  std::map<uint64_t, Buffer> lower_;
};

}  // namespace anywarp::vulkan

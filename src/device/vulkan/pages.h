#pragma once

#include <vector>

#include "device/vulkan/context.h"

namespace anywarp::vulkan {

// Memory of any size, in as many buffers as the driver's limit on one calls for.
class Pages final : public device::Pages {
 public:
  struct Piece {
    Buffer buffer;
    uint64_t offset;
    uint64_t bytes;
  };

  // Device memory is aligned to 256 bytes, and the host's to a page, of which it has whole ones.
  Pages(const Context& context, uint64_t bytes, Placement placement = Placement::Device);
  Pages(const Context& context, device::Export shared);
  // It has no pieces if the driver cannot import that memory.
  Pages(const Context& context, std::byte* host, uint64_t bytes);

  // A whole number of pages.
  static uint64_t largest_piece(const Context& context);

  const std::vector<Piece>& pieces() const { return pieces_; }
  device::Export share() const override;

 private:
  const Context& context_;
  std::vector<Piece> pieces_;
};

}  // namespace anywarp::vulkan

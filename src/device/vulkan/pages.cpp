#include "device/vulkan/pages.h"

#include "support/bits.h"
#include "support/error.h"
#include "target/spirv/interface.h"

namespace anywarp::vulkan {

uint64_t Pages::largest_piece(const Context& context) {
  constexpr uint64_t unit = 64 << 10;  // Room for any padding, and a multiple of any alignment.
  return (context.adapter().largest_buffer_bytes / unit - 1) * unit;
}

Pages::Pages(const Context& context, uint64_t bytes, Placement placement) : context_(context) {
  if (bytes > uint64_t{1} << (spirv::page_bits + 2 * spirv::table_bits))
    fail(ErrorKind::OutOfMemory, "{} bytes do not fit in the address space. Allocate less.", bytes);
  // The page table has one entry a page. The padding lets a piece start aligned wherever its buffer does.
  const bool is_host = placement == Placement::Host;
  const uint64_t alignment = is_host ? spirv::page_bytes : 256;
  for (uint64_t left = align_up(std::max<uint64_t>(bytes, 1), alignment); left != 0;) {
    const uint64_t size = std::min(left, largest_piece(context));
    Buffer buffer = context.allocate(size + alignment, placement);
    const uint64_t offset =
        -(is_host ? reinterpret_cast<uint64_t>(buffer.mapped) : buffer.address) % alignment;
    pieces_.push_back({std::move(buffer), offset, size});
    left -= size;
  }
}

Pages::Pages(const Context& context, device::Export shared) : context_(context) {
  const device::Export::Layout layout = shared.layout;
  pieces_.push_back({context.import_file(std::move(shared)), layout.offset, layout.bytes});
}

Pages::Pages(const Context& context, std::byte* host, uint64_t bytes) : context_(context) {
  if (context.adapter().host_import_alignment == 0) return;
  const uint64_t alignment = std::max(context.adapter().host_import_alignment, spirv::page_bytes);
  while (bytes != 0) {
    const uint64_t offset = reinterpret_cast<uint64_t>(host) % alignment;
    const uint64_t size = std::min(bytes, largest_piece(context) - offset);
    std::optional<Buffer> buffer = context.import_host(host - offset, align_up(offset + size, alignment));
    if (!buffer) {
      pieces_.clear();
      return;
    }
    pieces_.push_back({std::move(*buffer), offset, size});
    host += size;
    bytes -= size;
  }
}

device::Export Pages::share() const {
  const auto& [buffer, offset, bytes] = pieces_.front();
  if (pieces_.size() > 1 || buffer.exportable == nullptr) {
    fail(ErrorKind::Unsupported, "{} can share only memory of its own, and at most {} bytes in one piece.",
         context_.adapter().description.name, largest_piece(context_));
  }
  return context_.share(buffer, offset, bytes);
}

}  // namespace anywarp::vulkan

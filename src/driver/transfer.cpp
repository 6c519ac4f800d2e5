#include "driver/transfer.h"

#include "driver/array.h"
#include "driver/context.h"
#include "driver/graph/capture.h"
#include "driver/memory.h"
#include "driver/result.h"
#include "driver/stream.h"
#include "support/os/memory.h"

namespace anywarp::driver {
namespace {

// An upload from pageable memory of up to this size is copied aside, so the host need not wait for the
// stream.
constexpr uint64_t largest_snapshot = 64 * 1024;

// count * step + rest
uint64_t advance(uint64_t count, uint64_t step, uint64_t rest) {
  uint64_t result = 0;
  if (__builtin_mul_overflow(count, step, &result) || __builtin_add_overflow(result, rest, &result)) {
    refuse(CUDA_ERROR_INVALID_VALUE, "the range runs past the end of the address space. Check its sizes.");
  }
  return result;
}

struct Located {
  Address address;
  uint64_t stride;  // From one slice to the next.
  std::shared_ptr<const Allocation> allocation;
};

bool is_mapped(Address address) { return os::readable_bytes(reinterpret_cast<const void*>(address), 1) == 1; }

Located locate(const Place& place, const Extent& extent, const char* role) {
  const bool has_slices = extent.depth > 1 || place.z > 0;
  const bool has_rows = extent.height > 1 || place.y > 0 || has_slices;
  if (has_rows && place.pitch < extent.width) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "the {}'s pitch is {}, less than a row of {} bytes. Give the pitch in bytes.", role, place.pitch,
           extent.width);
  }
  if (has_slices && place.slice_rows < extent.height) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "the {}'s slices have {} rows, fewer than the {} to copy. Set its height.", role, place.slice_rows,
           extent.height);
  }
  const uint64_t stride = has_slices ? advance(place.slice_rows, place.pitch, 0) : 0;
  const Address first =
      advance(place.z, stride, advance(place.y, place.pitch, advance(place.x, 1, place.base)));
  const uint64_t span =
      advance(extent.depth - 1, stride, advance(extent.height - 1, place.pitch, extent.width));
  const Address last = advance(span - 1, 1, first);

  std::shared_ptr<const Allocation> allocation = find_allocation(place.base);
  // A program may register just part of a buffer, and the rest is as pageable as ever.
  if (allocation && allocation->origin == Origin::Registered &&
      last - allocation->address >= allocation->bytes)
    allocation = nullptr;
  if (allocation) {
    if (const uint64_t usable = usable_bytes(*allocation); last - allocation->address >= usable) {
      refuse(CUDA_ERROR_INVALID_VALUE,
             "the {} takes {} bytes from offset {} of an allocation of {}. Check the size and the offset{}.",
             role, span, first - allocation->address, usable,
             allocation->origin == Origin::Mapping ? ", and cuMemSetAccess" : "");
    }
  } else if (place.must_be_allocated) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "the {}, {:#x}, is not in a live CUDA allocation. Check the pointer, and the direction of a copy.",
           role, place.base);
  } else if (!is_mapped(first) || (first / os::page_size() != last / os::page_size() && !is_mapped(last))) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "the {}, {} bytes at {:#x}, is not memory of this process. Check the pointer.", role, span, first);
  }
  return {first, stride, std::move(allocation)};
}

bool is_on_device(const std::shared_ptr<const Allocation>& allocation) {
  return allocation && allocation->use == MemoryUse::Device;
}

bool is_on_host(const std::shared_ptr<const Allocation>& allocation) {
  return !allocation || allocation->use == MemoryUse::Pinned;
}

// Whether even a plain call may return before its work on this memory is done.
bool is_out_of_sight(const Stream& stream, const std::shared_ptr<const Allocation>& allocation) {
  return is_on_device(allocation) && !allocation->sync_memops &&
         (stream.context().flags() & CU_CTX_SYNC_MEMOPS) == 0;
}

bool take_snapshot(operation::Copy& copy) {
  if (copy.slices > 1 || copy.slice.rows > 1 || copy.slice.row_bytes > largest_snapshot) return false;
  const auto* bytes = reinterpret_cast<const std::byte*>(copy.slice.source);
  copy.snapshot = std::make_shared<const std::vector<std::byte>>(bytes, bytes + copy.slice.row_bytes);
  copy.slice.source = reinterpret_cast<Address>(copy.snapshot->data());
  return true;
}

Place side(CUmemorytype type, const void* host, CUdeviceptr device, size_t pitch, size_t x, size_t y) {
  if (type < CU_MEMORYTYPE_HOST || type > CU_MEMORYTYPE_UNIFIED) {
    refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUmemorytype. Set both of the copy's.",
           static_cast<int>(type));
  }
  return {.base = type == CU_MEMORYTYPE_HOST ? reinterpret_cast<Address>(host) : device,
          .must_be_allocated = type == CU_MEMORYTYPE_DEVICE,
          .pitch = pitch,
          .x = x,
          .y = y};
}

// The structures for two and three dimensions give their common members the same names.
template <typename Description>
Box read_any_box(const Description& box) {
  Place to = side(box.dstMemoryType, box.dstHost, box.dstDevice, box.dstPitch, box.dstXInBytes, box.dstY);
  Place from = side(box.srcMemoryType, box.srcHost, box.srcDevice, box.srcPitch, box.srcXInBytes, box.srcY);
  Extent extent = {box.WidthInBytes, box.Height};
  if constexpr (requires { box.Depth; }) {
    extent.depth = box.Depth;
    to.slice_rows = box.dstHeight;
    to.z = box.dstZ;
    from.slice_rows = box.srcHeight;
    from.z = box.srcZ;
  }
  if (box.dstMemoryType == CU_MEMORYTYPE_ARRAY) to = Array::from(box.dstArray)->place(to, extent);
  if (box.srcMemoryType == CU_MEMORYTYPE_ARRAY) from = Array::from(box.srcArray)->place(from, extent);
  return {to, from, extent};
}

}  // namespace

Box read_box(const CUDA_MEMCPY2D& description) { return read_any_box(description); }
Box read_box(const CUDA_MEMCPY3D& description) { return read_any_box(description); }
Box read_box(const CUDA_MEMCPY3D_PEER& description) { return read_any_box(description); }

operation::Copy make_copy(const Place& destination, const Place& source, const Extent& extent) {
  Located to = locate(destination, extent, "destination");
  Located from = locate(source, extent, "source");
  return {.slice = {to.address, from.address, extent.width, extent.height, destination.pitch, source.pitch},
          .slices = extent.depth,
          .destination_stride = to.stride,
          .source_stride = from.stride,
          .destination = std::move(to.allocation),
          .source = std::move(from.allocation)};
}

operation::Fill make_fill(const Place& destination, const Extent& extent, uint32_t pattern,
                          uint32_t pattern_bytes) {
  Located to = locate(destination, {advance(extent.width, pattern_bytes, 0), extent.height}, "destination");
  if (to.address % pattern_bytes != 0 || (extent.height > 1 && destination.pitch % pattern_bytes != 0)) {
    refuse(CUDA_ERROR_INVALID_VALUE, "the pointer and the pitch must be multiples of {}, the element's size.",
           pattern_bytes);
  }
  return {
      {to.address, pattern, pattern_bytes, extent.width * pattern_bytes, extent.height, destination.pitch},
      std::move(to.allocation)};
}

void submit_copy(Stream& stream, operation::Copy copy, Form form) {
  bool returns_early = false;
  if (form == Form::Plain) {
    capture::forbid(stream, "take a copy that is not Async");
    returns_early = is_out_of_sight(stream, copy.destination) && is_out_of_sight(stream, copy.source);
  } else if (capture::includes(stream)) {
    returns_early = true;  // The graph reads the source when it runs.
  } else if (copy.destination && !(is_on_host(copy.destination) && is_on_host(copy.source))) {
    returns_early = copy.source || take_snapshot(copy);
  }
  returns_early ? stream.submit(std::move(copy)) : stream.submit_and_wait(std::move(copy));
}

void submit_fleeting_copy(Stream& stream, operation::Copy copy) {
  capture::forbid(stream, "take a copy that reads its source during the call");
  const bool is_pageable = !copy.source;
  is_pageable ? submit_copy(stream, std::move(copy), Form::Async) : stream.submit_and_wait(std::move(copy));
}

void submit_fill(Stream& stream, operation::Fill fill, Form form) {
  if (form == Form::Plain) capture::forbid(stream, "take a fill that is not Async");
  const bool returns_early = form == Form::Async || is_out_of_sight(stream, fill.destination);
  returns_early ? stream.submit(std::move(fill)) : stream.submit_and_wait(std::move(fill));
}

}  // namespace anywarp::driver

#include "driver/array.h"

#include <algorithm>
#include <bit>

#include "driver/context.h"
#include "driver/graph/capture.h"
#include "driver/memory/release.h"
#include "driver/result.h"
#include "lower/texture_descriptor.h"
#include "support/bits.h"

namespace anywarp::driver {
namespace {

// A dimension that an array lacks has the limit 0.
constexpr Extent largest_1d = {131072, 0, 0};
constexpr Extent largest_2d = {131072, 65536, 0};
constexpr Extent largest_3d = {16384, 16384, 16384};
constexpr Extent largest_deep_3d = {8192, 8192, 32768};
// The side of any other array: layered, a cube, mipmapped or for gathers.
constexpr uint64_t longest_side = 32768;
constexpr uint64_t most_layers = 2048;
constexpr uint64_t most_faces = most_layers / 6 * 6;

static_assert(std::bit_width(longest_side) == lower::most_texture_levels);

Extent limit_for(const CUDA_ARRAY3D_DESCRIPTOR& array, bool is_mipmapped) {
  const bool is_layered = (array.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  const uint64_t height = array.Height == 0 ? 0 : longest_side;
  if ((array.Flags & CUDA_ARRAY3D_CUBEMAP) != 0) {
    if (array.Width != array.Height || array.Depth % 6 != 0) {
      refuse(CUDA_ERROR_INVALID_VALUE, "a cube has square faces. Give it a depth of 6 for each layer.");
    }
    return {longest_side, longest_side, is_layered ? most_faces : 6};
  }
  if (is_layered) return {longest_side, height, most_layers};
  if ((array.Flags & CUDA_ARRAY3D_TEXTURE_GATHER) != 0) return {longest_side, longest_side, 0};
  if (array.Depth != 0) return array.Depth > largest_3d.depth ? largest_deep_3d : largest_3d;
  if (is_mipmapped) return {longest_side, height, 0};
  return array.Height == 0 ? largest_1d : largest_2d;
}

std::shared_ptr<Allocation> allocate_texels(uint64_t bytes, const TexelFormat& format) {
  const auto context = Context::usable();
  capture::forbid_unsafe_call();
  // Kernels count texels in 32 bits.
  if (bytes / format.bytes() > UINT32_MAX) {
    refuse(CUDA_ERROR_OUT_OF_MEMORY, "an array must have fewer than 2^32 texels, not {}. Split it.",
           bytes / format.bytes());
  }
  return allocate(
      {.device = context->device(), .bytes = bytes, .use = MemoryUse::Device, .context = context.get()});
}

}  // namespace

std::optional<int> texture_limit(CUdevice_attribute attribute) {
#define LIMIT(name) case CU_DEVICE_ATTRIBUTE_MAXIMUM_##name
  // clang-format off
  switch (attribute) {
    LIMIT(TEXTURE1D_WIDTH): return largest_1d.width;
    LIMIT(TEXTURE2D_WIDTH): LIMIT(SURFACE2D_WIDTH): return largest_2d.width;
    LIMIT(TEXTURE2D_HEIGHT): LIMIT(SURFACE2D_HEIGHT): return largest_2d.height;
    LIMIT(TEXTURE3D_WIDTH): LIMIT(TEXTURE3D_HEIGHT): LIMIT(TEXTURE3D_DEPTH):
    LIMIT(SURFACE3D_WIDTH): LIMIT(SURFACE3D_HEIGHT): LIMIT(SURFACE3D_DEPTH): return largest_3d.width;
    LIMIT(TEXTURE3D_WIDTH_ALTERNATE): LIMIT(TEXTURE3D_HEIGHT_ALTERNATE): return largest_deep_3d.width;
    LIMIT(TEXTURE3D_DEPTH_ALTERNATE): return largest_deep_3d.depth;
    LIMIT(TEXTURE1D_LINEAR_WIDTH): return most_linear_texels;
    LIMIT(TEXTURE2D_LINEAR_WIDTH): return largest_pitched_texture.width;
    LIMIT(TEXTURE2D_LINEAR_HEIGHT): return largest_pitched_texture.height;
    LIMIT(TEXTURE2D_LINEAR_PITCH): return largest_texture_pitch;
    LIMIT(TEXTURE1D_LAYERED_LAYERS): LIMIT(TEXTURE2D_LAYERED_LAYERS):
    LIMIT(SURFACE1D_LAYERED_LAYERS): LIMIT(SURFACE2D_LAYERED_LAYERS): return most_layers;
    LIMIT(TEXTURECUBEMAP_LAYERED_LAYERS): LIMIT(SURFACECUBEMAP_LAYERED_LAYERS): return most_faces;
    LIMIT(TEXTURE1D_LAYERED_WIDTH): LIMIT(TEXTURE2D_LAYERED_WIDTH): LIMIT(TEXTURE2D_LAYERED_HEIGHT):
    LIMIT(SURFACE1D_LAYERED_WIDTH): LIMIT(SURFACE2D_LAYERED_WIDTH): LIMIT(SURFACE2D_LAYERED_HEIGHT):
    LIMIT(TEXTURE1D_MIPMAPPED_WIDTH): LIMIT(TEXTURE2D_MIPMAPPED_WIDTH): LIMIT(TEXTURE2D_MIPMAPPED_HEIGHT):
    LIMIT(TEXTURE2D_GATHER_WIDTH): LIMIT(TEXTURE2D_GATHER_HEIGHT): LIMIT(SURFACE1D_WIDTH):
    LIMIT(TEXTURECUBEMAP_WIDTH): LIMIT(TEXTURECUBEMAP_LAYERED_WIDTH):
    LIMIT(SURFACECUBEMAP_WIDTH): LIMIT(SURFACECUBEMAP_LAYERED_WIDTH): return longest_side;
    default: return std::nullopt;
  }
    // clang-format on
#undef LIMIT
}

ArrayShape ArrayShape::from(const CUDA_ARRAY3D_DESCRIPTOR& description, bool is_mipmapped) {
  if ((description.Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)) != 0) {
    refuse(CUDA_ERROR_NOT_SUPPORTED, "an array cannot be sparse or be mapped later. Clear those flags.");
  }
  if (description.Flags >= 2 * CUDA_ARRAY3D_VIDEO_ENCODE_DECODE) {
    refuse(CUDA_ERROR_INVALID_VALUE, "{:#x} is not a set of CUDA_ARRAY3D flags.", description.Flags);
  }
  const Extent limit = limit_for(description, is_mipmapped);
  const auto fits = [](uint64_t size, uint64_t most) { return size <= most && (size != 0 || most == 0); };
  if (!fits(description.Width, limit.width) || !fits(description.Height, limit.height) ||
      !fits(description.Depth, limit.depth)) {
    refuse(
        CUDA_ERROR_INVALID_VALUE,
        "such an array cannot be {} x {} x {}. Make it at most {} x {} x {}, with zeros in the same places.",
        description.Width, description.Height, description.Depth, limit.width, limit.height, limit.depth);
  }
  return {description, TexelFormat::from(description.Format, description.NumChannels)};
}

Extent ArrayShape::extent() const {
  return {description.Width, std::max<uint64_t>(description.Height, 1),
          std::max<uint64_t>(description.Depth, 1)};
}

uint64_t ArrayShape::pitch() const { return align_up<uint64_t>(description.Width, lower::row_alignment); }

ArrayShape ArrayShape::level(unsigned index) const {
  const auto shrink = [&](size_t& size) { size = size == 0 ? 0 : std::max<size_t>(size >> index, 1); };
  ArrayShape result = *this;
  shrink(result.description.Width);
  shrink(result.description.Height);
  if (!is_stacked()) shrink(result.description.Depth);
  return result;
}

std::shared_ptr<Array> Array::allocate(const CUDA_ARRAY3D_DESCRIPTOR& description) {
  const ArrayShape shape = ArrayShape::from(description, false);
  return create(shape, allocate_texels(shape.bytes(), shape.format), 0, false);
}

void Array::destroy() {
  if (is_level) refuse(CUDA_ERROR_INVALID_VALUE, "this array is a level of a mipmapped one. Destroy that.");
  if (revoke()) free_allocation(memory->address, false);
}

Place Array::place(Place corner, const Extent& extent) const {
  Extent size = shape.extent();
  size.width *= shape.format.bytes();
  const auto fits = [](uint64_t first, uint64_t count, uint64_t all) {
    return first <= all && count <= all - first;
  };
  if (!fits(corner.x, extent.width, size.width) || !fits(corner.y, extent.height, size.height) ||
      !fits(corner.z, extent.depth, size.depth)) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "{} bytes x {} x {} from ({}, {}, {}) do not fit in an array of {} bytes x {} x {}. Copy less.",
           extent.width, extent.height, extent.depth, corner.x, corner.y, corner.z, size.width, size.height,
           size.depth);
  }
  corner.base = address;
  corner.must_be_allocated = true;
  corner.pitch = shape.pitch() * shape.format.bytes();
  corner.slice_rows = size.height;
  return corner;
}

MipmappedArray::MipmappedArray(const CUDA_ARRAY3D_DESCRIPTOR& description, unsigned level_count) {
  const ArrayShape shape = ArrayShape::from(description, true);
  const size_t longest =
      std::max({description.Width, description.Height, shape.is_stacked() ? 0 : description.Depth});
  level_count = std::clamp<unsigned>(level_count, 1, std::bit_width(longest));
  std::vector<uint64_t> offsets = {0};
  for (unsigned index = 0; index < level_count; ++index)
    offsets.push_back(offsets.back() + shape.level(index).bytes());
  const auto memory = allocate_texels(offsets.back(), shape.format);
  for (unsigned index = 0; index < level_count; ++index) {
    levels_.push_back(Array::create(shape.level(index), memory, offsets[index], true));
  }
}

void MipmappedArray::destroy() {
  if (!revoke()) return;
  for (const auto& level : levels_) level->revoke();
  free_allocation(levels_[0]->memory->address, false);
}

void revoke_arrays_of(const Context& context) {
  for (const auto& array : Array::all()) {
    if (array->memory->context == context.handle()) array->revoke();
  }
  for (const auto& array : MipmappedArray::all()) {
    if (array->levels()[0]->memory->context == context.handle()) array->revoke();
  }
}

}  // namespace anywarp::driver

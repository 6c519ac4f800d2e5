#include "driver/texture_settings.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "driver/array.h"
#include "driver/result.h"

namespace anywarp::driver {
namespace {

namespace mode = lower::mode;
using lower::Addressing;
using lower::TextureDescriptor;
using Number = TexelFormat::Number;

void check_sampling(const CUDA_TEXTURE_DESC& sampling) {
  constexpr unsigned known_flags = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB |
                                   CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | CU_TRSF_SEAMLESS_CUBEMAP;
  const auto is_above = [](unsigned value, unsigned last) { return value > last; };
  if ((sampling.flags & ~known_flags) != 0) {
    refuse(CUDA_ERROR_INVALID_VALUE, "{:#x} is not a set of CU_TRSF flags.", sampling.flags);
  }
  for (const CUfilter_mode filter : {sampling.filterMode, sampling.mipmapFilterMode}) {
    if (is_above(filter, CU_TR_FILTER_MODE_LINEAR)) {
      refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUfilter_mode.", static_cast<int>(filter));
    }
  }
  for (const CUaddress_mode addressing : sampling.addressMode) {
    if (is_above(addressing, CU_TR_ADDRESS_MODE_BORDER)) {
      refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUaddress_mode.", static_cast<int>(addressing));
    }
  }
}

// How many texels its allocation has from that address on.
uint64_t room_at(Address address, const TexelFormat& format, const Device& device) {
  const auto memory = find_allocation(address);
  if (!memory || !memory->is_reachable || !memory->is_usable_by(device) || address % format.bytes() != 0) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "a texture cannot start at {:#x}. Pass an aligned pointer into a live allocation of this device.",
           address);
  }
  return (memory->address + usable_bytes(*memory) - address) / format.bytes();
}

// Programs pass the greatest size to mean "all the rest", so the allocation's end is also the texture's.
TexelFormat lay_out_linear(const CUDA_RESOURCE_DESC& resource, const Device& device,
                           TextureDescriptor& into) {
  const auto& linear = resource.res.linear;
  const TexelFormat format = TexelFormat::from(linear.format, linear.numChannels);
  if (linear.sizeInBytes < format.bytes()) return format;
  const uint64_t count =
      std::min<uint64_t>(linear.sizeInBytes / format.bytes(), room_at(linear.devPtr, format, device));
  if (count > most_linear_texels) {
    refuse(CUDA_ERROR_INVALID_VALUE, "a texture cannot have {} texels of linear memory. Give it at most {}.",
           count, most_linear_texels);
  }
  if (count == 0) return format;
  into.texels = linear.devPtr;
  into.last[0] = count - 1;
  return format;
}

TexelFormat lay_out_pitched(const CUDA_RESOURCE_DESC& resource, const Device& device,
                            TextureDescriptor& into) {
  const auto& [address, name, channels, width, height, pitch_bytes] = resource.res.pitch2D;
  const TexelFormat format = TexelFormat::from(name, channels);
  const uint64_t pitch = pitch_bytes / format.bytes();
  if (width - 1 >= largest_pitched_texture.width || height - 1 >= largest_pitched_texture.height) {
    refuse(CUDA_ERROR_INVALID_VALUE, "a pitched texture cannot be {} x {}. Make it from 1 x 1 to {} x {}.",
           width, height, largest_pitched_texture.width, largest_pitched_texture.height);
  }
  if (pitch < width || pitch_bytes % format.bytes() != 0 || pitch_bytes > largest_texture_pitch) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "rows of {} texels cannot have a pitch of {} bytes. Use cuMemAllocPitch's.", width, pitch_bytes);
  }
  const uint64_t room = std::min<uint64_t>(room_at(address, format, device), UINT32_MAX);
  if ((height - 1) * pitch + width > room) {
    refuse(CUDA_ERROR_INVALID_VALUE, "{} rows, {} texels apart, do not fit in {} texels. Check the sizes.",
           height, pitch, room);
  }
  into.texels = address;
  into.pitch = pitch;
  into.last = {static_cast<uint32_t>(width - 1), static_cast<uint32_t>(height - 1), 0};
  return format;
}

// The levels and the slices that a texture shows.
struct Selection {
  std::span<const std::shared_ptr<Array>> levels;
  uint32_t first_slice;
  uint32_t slices;
  TexelFormat format;
};

void narrow(Selection& selection, const CUDA_RESOURCE_VIEW_DESC& view) {
  const CUDA_ARRAY3D_DESCRIPTOR& array = selection.levels[0]->shape.description;
  const TexelFormat format =
      view.format == CU_RES_VIEW_FORMAT_NONE ? selection.format : TexelFormat::from(view.format);
  if (format.bytes() != selection.format.bytes() || view.width != array.Width ||
      view.height != array.Height || view.depth != array.Depth) {
    refuse(CUDA_ERROR_INVALID_VALUE, "a view must keep the array's sizes, and the size of its texels.");
  }
  const bool is_layered = (array.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  const unsigned faces = is_layered && (array.Flags & CUDA_ARRAY3D_CUBEMAP) != 0 ? 6 : 1;
  if (view.firstMipmapLevel > view.lastMipmapLevel || view.lastMipmapLevel >= selection.levels.size() ||
      view.firstLayer > view.lastLayer || view.lastLayer >= (is_layered ? selection.slices : 1) ||
      view.firstLayer % faces != 0 || (view.lastLayer + 1) % faces != 0) {
    refuse(
        CUDA_ERROR_INVALID_VALUE,
        "the array has no levels {} to {} of layers {} to {}. For cubes, count faces, and take whole cubes.",
        view.firstMipmapLevel, view.lastMipmapLevel, view.firstLayer, view.lastLayer);
  }
  selection = {selection.levels.first(view.lastMipmapLevel + 1).subspan(view.firstMipmapLevel),
               view.firstLayer, is_layered ? view.lastLayer - view.firstLayer + 1 : selection.slices, format};
}

TexelFormat lay_out_array(const TextureSettings& settings, const CUDA_RESOURCE_DESC& resource,
                          const Device& device, TextureDescriptor& into) {
  const bool is_mipmapped = resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
  const auto levels = is_mipmapped ? MipmappedArray::from(resource.res.mipmap.hMipmappedArray)->levels()
                                   : std::vector{Array::from(resource.res.array.hArray)};
  const ArrayShape& whole = levels[0]->shape;
  if (&levels[0]->memory->device != &device) {
    refuse(CUDA_ERROR_INVALID_VALUE, "the array is on another device. Make that device current.");
  }
  Selection selection = {levels, 0, static_cast<uint32_t>(whole.is_stacked() ? whole.extent().depth : 1),
                         whole.format};
  if (settings.view) narrow(selection, *settings.view);

  const auto start_of = [&](const Array& level) {
    return level.address + selection.first_slice * level.shape.slice_texels() * whole.format.bytes();
  };
  const ArrayShape& first = selection.levels[0]->shape;
  const auto [width, height, depth] = first.extent();
  into.texels = start_of(*selection.levels[0]);
  into.pitch = first.pitch();
  into.last = {static_cast<uint32_t>(width - 1), static_cast<uint32_t>(height - 1),
               static_cast<uint32_t>(first.is_stacked() ? 0 : depth - 1)};
  into.last_slice = selection.slices - 1;
  into.last_level = selection.levels.size() - 1;
  for (size_t index = 0; index < selection.levels.size(); ++index) {
    into.level_starts[index] = (start_of(*selection.levels[index]) - into.texels) / whole.format.bytes();
  }
  const bool is_cube = (whole.description.Flags & CUDA_ARRAY3D_CUBEMAP) != 0;
  if ((whole.description.Flags & CUDA_ARRAY3D_LAYERED) != 0)
    into.array_size = selection.slices / (is_cube ? 6 : 1);
  if (is_mipmapped) into.mipmap_levels = selection.levels.size();
  return selection.format;
}

TexelFormat lay_out(const TextureSettings& settings, const CUDA_RESOURCE_DESC& resource, const Device& device,
                    TextureDescriptor& into) {
  if (resource.flags != 0) refuse(CUDA_ERROR_INVALID_VALUE, "a resource has no flags. Clear them.");
  if (settings.is_surface && resource.resType != CU_RESOURCE_TYPE_ARRAY) {
    refuse(CUDA_ERROR_INVALID_VALUE, "a surface must be an array. Copy the memory into one.");
  }
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY || resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    return lay_out_array(settings, resource, device, into);
  }
  if (settings.view) refuse(CUDA_ERROR_INVALID_VALUE, "only an array can have a view. Pass none.");
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) return lay_out_linear(resource, device, into);
  if (resource.resType == CU_RESOURCE_TYPE_PITCH2D) return lay_out_pitched(resource, device, into);
  refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUresourcetype.", static_cast<int>(resource.resType));
}

// OpenCL's numbers, which are the only ones that the PTX manual lists.
void name_format(const TexelFormat& format, bool is_promoted, TextureDescriptor& into) {
  const bool is_signed = format.number == Number::Signed;
  const unsigned size = format.channel_bits / 16;
  if (format.number == Number::Float) {
    into.channel_data_type = 0x10dc + size;
  } else if (is_promoted) {
    into.channel_data_type = format.channel_bits == 10 ? 0x10d6 : (is_signed ? 0x10d0 : 0x10d2) + size;
  } else {
    into.channel_data_type = (is_signed ? 0x10d7 : 0x10da) + size;
  }
  into.channel_order = format.channels == 1 ? 0x10b0 : format.channels == 2 ? 0x10b2 : 0x10b5;
}

void set_format(const TexelFormat& format, unsigned flags, TextureDescriptor& into) {
  const bool is_signed = format.number == Number::Signed;
  const bool is_promoted =
      format.is_fraction ||
      (format.number != Number::Float && format.channel_bits < 32 && (flags & CU_TRSF_READ_AS_INTEGER) == 0);
  const bool is_srgb = is_promoted && !is_signed && format.channel_bits == 8 && (flags & CU_TRSF_SRGB) != 0;
  into.mode |= mode::is_bound.with(1) | mode::texel_shift.with(std::countr_zero(format.bytes())) |
               mode::channel_bits.with(format.channel_bits) | mode::channel_count.with(format.channels) |
               mode::is_signed.with(is_signed) | mode::is_float.with(format.number == Number::Float) |
               mode::is_promoted.with(is_promoted) | mode::is_srgb.with(is_srgb);
  for (unsigned channel = 0; channel < 4; ++channel) {
    const unsigned bits = format.channel_bits == 10 && channel == 3 ? 2 : format.channel_bits;
    const double range = std::ldexp(1, static_cast<int>(bits) - (is_signed ? 1 : 0));
    into.coarse_scale[channel] = static_cast<float>(1 / range);
    into.fine_scale[channel] = static_cast<float>(1 / (range * (range - 1)));
  }
  name_format(format, is_promoted, into);
}

// Only normalised coordinates repeat.
Addressing addressing_for(CUaddress_mode given, unsigned flags) {
  if ((flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0 || given == CU_TR_ADDRESS_MODE_CLAMP) return Addressing::Clamp;
  if (given == CU_TR_ADDRESS_MODE_BORDER) return Addressing::Border;
  if ((flags & CU_TRSF_NORMALIZED_COORDINATES) == 0) return Addressing::Clamp;
  return given == CU_TR_ADDRESS_MODE_WRAP ? Addressing::Wrap : Addressing::Mirror;
}

void set_sampling(const CUDA_TEXTURE_DESC& sampling, TextureDescriptor& into) {
  const unsigned flags = sampling.flags | (into.mipmap_levels != 0 ? CU_TRSF_NORMALIZED_COORDINATES : 0);
  into.mode |= mode::has_normalized_coordinates.with((flags & CU_TRSF_NORMALIZED_COORDINATES) != 0) |
               mode::is_seamless.with((flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0) |
               mode::blends_texels.with(sampling.filterMode == CU_TR_FILTER_MODE_LINEAR) |
               mode::blends_levels.with(sampling.mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR);
  for (unsigned axis = 0; axis < 3; ++axis) {
    into.mode |=
        mode::addressing(axis).with(static_cast<uint32_t>(addressing_for(sampling.addressMode[axis], flags)));
  }
  std::ranges::copy(sampling.borderColor, into.border.begin());
  const auto among_levels = [&](float level) {
    return std::fmin(std::fmax(level, 0.0F), static_cast<float>(into.last_level));
  };
  into.level_bias = sampling.mipmapLevelBias;
  into.least_level = among_levels(sampling.minMipmapLevelClamp);
  into.greatest_level = among_levels(sampling.maxMipmapLevelClamp);
}

}  // namespace

TextureDescriptor make_descriptor(const TextureSettings& settings, const Device& device) {
  check_sampling(settings.sampling);
  TextureDescriptor descriptor{.mode = mode::is_surface.with(settings.is_surface)};
  if (!settings.resource) return descriptor;
  const TexelFormat format = lay_out(settings, *settings.resource, device, descriptor);
  if (descriptor.texels == 0) return descriptor;
  set_format(format, settings.is_surface ? CU_TRSF_READ_AS_INTEGER : settings.sampling.flags, descriptor);
  if (settings.resource->resType == CU_RESOURCE_TYPE_LINEAR) {
    // Linear memory has no modes, and is zero beyond its ends.
    descriptor.mode |= mode::addressing(0).with(static_cast<uint32_t>(Addressing::Border));
  } else {
    set_sampling(settings.sampling, descriptor);
  }
  return descriptor;
}

}  // namespace anywarp::driver

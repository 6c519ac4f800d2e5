#include "driver/texture.h"

#include <cmath>
#include <cstring>
#include <map>

#include "driver/array.h"
#include "driver/context.h"
#include "driver/result.h"

namespace anywarp::driver {
namespace {

using lower::TextureDescriptor;

constexpr uint64_t slot_bytes = 256;
constexpr uint64_t slab_slots = 256;
// With this many slots waiting for a context that is never seen idle, we wait for it.
constexpr size_t most_retired_slots = 65536;
static_assert(sizeof(TextureDescriptor) <= slot_bytes);

// A context's memory for descriptors.
struct Pool {
  std::vector<Address> free;
  // Programs destroy an object right after they queue the kernel that uses it, so its slot must rest.
  std::vector<Address> retired;
  Address srgb_table = 0;
};

struct Object {
  const Context* context;
  TextureSettings settings;
  uint32_t mode;
};

struct Registry {
  std::mutex mutex;
  std::map<const Context*, Pool> pools;
  std::map<Address, Object> objects;
  std::atomic<bool> has_had_objects = false;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

// It lasts as long as the context.
Address allocate_for(const Context& context, uint64_t bytes) {
  return allocate({.device = context.device(),
                   .bytes = bytes,
                   .use = MemoryUse::Device,
                   .context = &context,
                   .origin = Origin::Driver})
      ->address;
}

template <typename T>
void upload(const Context& context, Address address, const T& value) {
  context.device().run_now(
      [&](device::Queue& queue) { queue.copy({address, reinterpret_cast<Address>(&value), sizeof value}); });
}

Address take_slot(Context& context) {
  const std::scoped_lock guard(registry().mutex);
  Pool& pool = registry().pools[&context];
  if (pool.free.empty()) {
    const bool must_reuse = pool.retired.size() >= most_retired_slots;
    if (must_reuse) context.wait();
    if (must_reuse || context.streams().all_idle()) pool.free.swap(pool.retired);
  }
  if (pool.free.empty()) {
    const Address slab = allocate_for(context, slab_slots * slot_bytes);
    for (uint64_t slot = slab_slots; slot-- > 0;) pool.free.push_back(slab + slot * slot_bytes);
  }
  const Address slot = pool.free.back();
  pool.free.pop_back();
  return slot;
}

// The transfer function of IEC 61966-2-1.
Address srgb_table(const Context& context) {
  const std::scoped_lock guard(registry().mutex);
  Address& address = registry().pools[&context].srgb_table;
  if (address != 0) return address;
  std::array<float, 256> table{};
  for (unsigned code = 0; code < table.size(); ++code) {
    const double value = code / 255.0;
    table[code] =
        static_cast<float>(value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4));
  }
  const Address made = allocate_for(context, sizeof table);
  upload(context, made, table);
  return address = made;
}

void write_descriptor(const Context& context, Address address, TextureDescriptor descriptor) {
  if (descriptor.texels != 0) descriptor.texels -= address;
  if ((descriptor.mode & lower::mode::is_srgb.with(1)) != 0)
    descriptor.srgb_table = srgb_table(context) - address;
  upload(context, address, descriptor);
}

// The caller holds the registry's lock.
auto find_object(Address handle, bool is_surface) {
  const auto found = registry().objects.find(handle);
  if (found == registry().objects.end() || found->second.settings.is_surface != is_surface) {
    refuse(CUDA_ERROR_INVALID_VALUE, "{:#x} is not a live {} object. Pass one that has not been destroyed.",
           handle, is_surface ? "surface" : "texture");
  }
  return found;
}

bool is_live(const CUDA_RESOURCE_DESC& resource) {
  switch (resource.resType) {
    case CU_RESOURCE_TYPE_ARRAY: return Array::find(resource.res.array.hArray) != nullptr;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
      return MipmappedArray::find(resource.res.mipmap.hMipmappedArray) != nullptr;
    case CU_RESOURCE_TYPE_LINEAR: return find_allocation(resource.res.linear.devPtr) != nullptr;
    default: return find_allocation(resource.res.pitch2D.devPtr) != nullptr;
  }
}

}  // namespace

Address create_texture_object(Context& context, const TextureSettings& settings) {
  const TextureDescriptor descriptor = make_descriptor(settings, context.device());
  const Address handle = take_slot(context);
  write_descriptor(context, handle, descriptor);
  const std::scoped_lock guard(registry().mutex);
  registry().objects.emplace(handle, Object{&context, settings, descriptor.mode});
  registry().has_had_objects = true;
  return handle;
}

void destroy_texture_object(Address handle, bool is_surface) {
  const std::scoped_lock guard(registry().mutex);
  const auto object = find_object(handle, is_surface);
  registry().pools[object->second.context].retired.push_back(handle);
  registry().objects.erase(object);
}

TextureSettings texture_object_settings(Address handle, bool is_surface) {
  const std::scoped_lock guard(registry().mutex);
  return find_object(handle, is_surface)->second.settings;
}

bool has_had_texture_objects() { return registry().has_had_objects; }

std::vector<KnownWord> texture_modes_in(std::span<const std::byte> arguments) {
  std::vector<KnownWord> modes;
  const std::scoped_lock guard(registry().mutex);
  for (uint32_t offset = 0; offset + sizeof(Address) <= arguments.size(); offset += sizeof(Address)) {
    Address handle = 0;
    std::memcpy(&handle, &arguments[offset], sizeof handle);
    const auto object = registry().objects.find(handle);
    if (object != registry().objects.end()) modes.push_back({offset, object->second.mode});
  }
  return modes;
}

Reference::Reference(std::shared_ptr<Context> context, std::weak_ptr<const Allocation> variable,
                     bool is_surface)
    : context_(std::move(context)), variable_(std::move(variable)) {
  state_.is_surface = is_surface;
}

std::shared_ptr<Reference> Reference::of(Context& context, const std::shared_ptr<const Allocation>& variable,
                                         bool is_surface) {
  const std::scoped_lock guard(registry().mutex);
  for (const auto& reference : all()) {
    if (reference->variable_.lock() == variable) return reference;
  }
  return create(context.shared_from_this(), variable, is_surface);
}

Reference::State Reference::state() const {
  const std::scoped_lock guard(mutex_);
  return state_;
}

void Reference::change(const std::function<void(State&)>& edit) {
  context_->check();
  const std::scoped_lock guard(mutex_);
  State next = state_;
  // Programs free what is bound, and set the modes for the next binding before they make it.
  if (next.resource && !is_live(*next.resource)) next.resource.reset();
  edit(next);
  if (next.resource && next.resource->resType == CU_RESOURCE_TYPE_LINEAR) {
    next.resource->res.linear.format = next.format;
    next.resource->res.linear.numChannels = next.channels;
  }
  const TextureDescriptor descriptor = make_descriptor(next, context_->device());
  if (const auto variable = variable_.lock()) {
    context_->wait();  // A launch keeps the binding that it was queued with.
    write_descriptor(*context_, variable->address, descriptor);
  }
  state_ = next;
}

void revoke_textures_of(const Context& context) {
  revoke_arrays_of(context);
  for (const auto& reference : Reference::all()) {
    if (&reference->context() == &context) reference->revoke();
  }
  const std::scoped_lock guard(registry().mutex);
  std::erase_if(registry().objects, [&](const auto& entry) { return entry.second.context == &context; });
  registry().pools.erase(&context);
}

}  // namespace anywarp::driver

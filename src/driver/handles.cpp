#include "driver/handles.h"

#include <array>
#include <atomic>
#include <mutex>

#include "driver/result.h"
#include "support/bits.h"
#include "support/error.h"

namespace anywarp::driver {
namespace {

// A handle passes for an aligned user-space pointer, since programs keep it as one.
constexpr unsigned kind_shift = 3;
constexpr unsigned slot_shift = 8;
constexpr unsigned generation_shift = 30;
constexpr unsigned handle_bits = 47;
constexpr uintptr_t generation_step = uintptr_t{1} << generation_shift;

struct Kind {
  const char* name;
  CUresult stale = CUDA_ERROR_INVALID_HANDLE;
};

// In the order of HandleKind.
constexpr auto kinds = std::to_array<Kind>({
    {"context", CUDA_ERROR_INVALID_CONTEXT},
    {"stream"},
    {"event"},
    {"library"},
    {"kernel"},
    {"module"},
    {"function"},
    {"link state"},
    {"graph", CUDA_ERROR_INVALID_VALUE},
    {"graph node", CUDA_ERROR_INVALID_VALUE},
    {"executable graph", CUDA_ERROR_INVALID_VALUE},
    {"array"},
    {"mipmapped array"},
    {"texture or surface reference", CUDA_ERROR_INVALID_VALUE},
    {"memory pool", CUDA_ERROR_INVALID_VALUE},
    {"physical memory", CUDA_ERROR_INVALID_VALUE},
    {"user object", CUDA_ERROR_INVALID_VALUE},
    {"log callback", CUDA_ERROR_INVALID_VALUE},
    {"notification callback", CUDA_ERROR_INVALID_VALUE},
});

size_t slot_of(uintptr_t handle) { return (handle & low_bits(generation_shift)) >> slot_shift; }

}  // namespace

void HandleTable::add(std::shared_ptr<void> object, uintptr_t& handle) {
  const std::scoped_lock guard(lock_);
  if (free_slots_.empty()) {
    const uintptr_t slot_bits = slots_.size() << slot_shift;
    if (slot_bits >= generation_step) {
      refuse(CUDA_ERROR_OUT_OF_MEMORY,
             "the program holds too many {} handles. Destroy those it is done with.",
             kinds[static_cast<size_t>(kind_)].name);
    }
    slots_.push_back({generation_step | slot_bits | static_cast<uintptr_t>(kind_) << kind_shift});
    free_slots_.push_back(slots_.size() - 1);
  }
  Slot& slot = slots_[free_slots_.back()];
  free_slots_.pop_back();
  slot.object = std::move(object);
  handle = slot.handle;
}

void HandleTable::replace(uintptr_t handle, std::shared_ptr<void> object) {
  const std::scoped_lock guard(lock_);
  ANYWARP_ASSERT(is_live(handle));
  slots_[slot_of(handle)].object.swap(object);
}

bool HandleTable::remove(uintptr_t handle) {
  std::shared_ptr<void> object;  // Its destructor must not run under the lock.
  const std::scoped_lock guard(lock_);
  if (!is_live(handle)) return false;
  Slot& slot = slots_[slot_of(handle)];
  object.swap(slot.object);
  slot.handle += generation_step;
  // A slot whose generations have run out is never used again.
  if (slot.handle >> handle_bits == 0) free_slots_.push_back(slot_of(handle));
  return true;
}

std::shared_ptr<void> HandleTable::find(uintptr_t handle) const {
  const std::scoped_lock guard(lock_);
  return is_live(handle) ? slots_[slot_of(handle)].object : nullptr;
}

std::vector<std::shared_ptr<void>> HandleTable::all() const {
  std::vector<std::shared_ptr<void>> objects;
  const std::scoped_lock guard(lock_);
  for (const Slot& slot : slots_) {
    if (slot.object) objects.push_back(slot.object);
  }
  return objects;
}

void HandleTable::refuse_handle(uintptr_t handle) const {
  const auto [name, stale] = kinds[static_cast<size_t>(kind_)];
  refuse(stale, "{:#x} is not a live {} handle. Pass one that has not been destroyed.", handle, name);
}

bool HandleTable::is_live(uintptr_t handle) const {
  const size_t index = slot_of(handle);
  return index < slots_.size() && slots_[index].handle == handle && slots_[index].object;
}

uint64_t unique_id() {
  static constinit std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace anywarp::driver

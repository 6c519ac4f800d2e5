#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "support/spin.h"

namespace anywarp::driver {

enum class HandleKind : uint8_t {
  Context,
  Stream,
  Event,
  Library,
  Kernel,
  Module,
  Function,
  Link,
  Graph,
  GraphNode,
  ExecutableGraph,
  Array,
  MipmappedArray,
  Reference,
  Pool,
  PhysicalMemory,
  UserObject,
  LogCallback,
  Notification,
};

// The live objects of one kind. A handle is a number, never a pointer: it holds the kind, a slot and the
// slot's generation, so a stale or foreign one is recognised without being followed. Thread-safe.
class HandleTable {
 public:
  explicit HandleTable(HandleKind kind) : kind_(kind) {}

  // Sets `handle` before any other thread can find the object.
  void add(std::shared_ptr<void> object, uintptr_t& handle);
  // Gives a live handle to another object.
  void replace(uintptr_t handle, std::shared_ptr<void> object);
  // Returns whether the handle was live.
  bool remove(uintptr_t handle);

  std::shared_ptr<void> find(uintptr_t handle) const;
  std::vector<std::shared_ptr<void>> all() const;
  [[noreturn]] void refuse_handle(uintptr_t handle) const;

 private:
  struct Slot {
    uintptr_t handle = 0;  // The live one, or the next to be given out.
    std::shared_ptr<void> object;
  };

  bool is_live(uintptr_t handle) const;

  HandleKind kind_;
  mutable SpinLock lock_;
  std::vector<Slot> slots_;
  std::vector<size_t> free_slots_;
};

// The base of every object that a program names by a handle. Whoever has looked one up keeps it alive, so a
// call that races with the handle's destruction is safe.
template <typename Self, typename Handle, HandleKind kind>
class Handled : public std::enable_shared_from_this<Self> {
 public:
  template <typename... Arguments>
  static std::shared_ptr<Self> create(Arguments&&... arguments) {
    auto object = std::make_shared<Self>(std::forward<Arguments>(arguments)...);
    object->publish();
    return object;
  }

  // Gives a handle to an object that was made without one.
  Handle publish() {
    table().add(this->shared_from_this(), handle_);
    return handle();
  }

  // Null unless the handle is a live one of this kind.
  static std::shared_ptr<Self> find(const void* handle) {
    return std::static_pointer_cast<Self>(table().find(reinterpret_cast<uintptr_t>(handle)));
  }

  // Throws where `find` gives null.
  static std::shared_ptr<Self> from(Handle handle) {
    std::shared_ptr<Self> object = find(handle);
    if (!object) table().refuse_handle(reinterpret_cast<uintptr_t>(handle));
    return object;
  }

  static std::vector<std::shared_ptr<Self>> all() {
    std::vector<std::shared_ptr<Self>> objects;
    for (auto& object : table().all()) objects.push_back(std::static_pointer_cast<Self>(std::move(object)));
    return objects;
  }

  Handle handle() const { return reinterpret_cast<Handle>(handle_); }

  // Makes the handle stale. Returns false if it was already.
  bool revoke() { return table().remove(handle_); }

  void pass_handle_to(const std::shared_ptr<Self>& successor) {
    successor->handle_ = handle_;
    table().replace(handle_, successor);
  }

 private:
  friend Self;
  Handled() = default;

  static HandleTable& table() {
    static auto* const instance = new HandleTable(kind);
    return *instance;
  }

  uintptr_t handle_ = 0;
};

// A number that nothing else in this process has been given.
uint64_t unique_id();

}  // namespace anywarp::driver

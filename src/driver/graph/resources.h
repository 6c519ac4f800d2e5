#pragma once

#include <atomic>
#include <map>
#include <vector>

#include "driver/handles.h"
#include "driver/memory.h"

namespace anywarp::driver {

// A resource of the program's, whose destructor is called when its last reference goes. Thread-safe.
class UserObject : public Handled<UserObject, CUuserObject, HandleKind::UserObject> {
 public:
  UserObject(CUhostFn destroy, void* data, unsigned references)
      : destroy_(destroy), data_(data), references_(references) {}

  void retain(unsigned count) { references_ += count; }
  void release(unsigned count);

 private:
  CUhostFn destroy_;
  void* data_;
  std::atomic<int64_t> references_;
};

// A word of device memory that decides a conditional node. Its handle is its address, which kernels write to.
class Condition {
 public:
  static std::shared_ptr<Condition> create(Context& context, std::optional<uint32_t> initial);
  // Throws if there is none.
  static std::shared_ptr<Condition> from(CUgraphConditionalHandle handle);

  Condition(const Context& context, std::optional<uint32_t> at_launch);
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;
  ~Condition();

  const std::shared_ptr<Allocation> memory;
  const std::optional<uint32_t> initial;  // What each launch of its graph sets it to.
};

// What a graph keeps alive apart from its nodes. Clones and running launches share it.
class GraphResources {
 public:
  void retain(const std::shared_ptr<UserObject>& object, unsigned count, bool takes_over);
  void release(const UserObject& object, unsigned count);
  bool is_empty() const { return objects_.empty() && conditions.empty(); }

  std::vector<std::shared_ptr<Condition>> conditions;

 private:
  // All of a graph's references to an object stand on one real one.
  struct Held {
    std::shared_ptr<const void> reference;
    uint64_t count = 0;
  };

  std::map<const UserObject*, Held> objects_;
};

}  // namespace anywarp::driver

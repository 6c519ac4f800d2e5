#include "driver/graph/resources.h"

#include "driver/context.h"
#include "driver/result.h"

namespace anywarp::driver {
namespace {

struct Conditions {
  std::mutex mutex;
  std::map<Address, std::weak_ptr<Condition>> by_address;
};

Conditions& conditions() {
  static auto* const instance = new Conditions;
  return *instance;
}

}  // namespace

void UserObject::release(unsigned count) {
  int64_t held = references_;
  do {
    if (held < count)
      refuse(CUDA_ERROR_INVALID_VALUE, "the object has only {} references. Release no more.", held);
  } while (!references_.compare_exchange_weak(held, held - count));
  if (held == count && revoke()) destroy_(data_);
}

Condition::Condition(const Context& context, std::optional<uint32_t> at_launch)
    : memory(std::make_shared<Allocation>(
          Allocation::Request{context.device(), sizeof(uint32_t), MemoryUse::Device})),
      initial(at_launch) {
  initialize(*memory, memory->bytes, {});
}

Condition::~Condition() {
  const std::scoped_lock guard(conditions().mutex);
  conditions().by_address.erase(memory->address);
}

std::shared_ptr<Condition> Condition::create(Context& context, std::optional<uint32_t> initial) {
  auto condition = std::make_shared<Condition>(context, initial);
  const std::scoped_lock guard(conditions().mutex);
  conditions().by_address[condition->memory->address] = condition;
  return condition;
}

std::shared_ptr<Condition> Condition::from(CUgraphConditionalHandle handle) {
  const std::scoped_lock guard(conditions().mutex);
  if (const auto found = conditions().by_address.find(handle); found != conditions().by_address.end()) {
    if (std::shared_ptr<Condition> condition = found->second.lock()) return condition;
  }
  refuse(CUDA_ERROR_INVALID_VALUE, "{:#x} is not a live conditional handle. Create one for this graph.",
         handle);
}

void GraphResources::retain(const std::shared_ptr<UserObject>& object, unsigned count, bool takes_over) {
  Held& held = objects_[object.get()];
  if (!held.reference) {
    object->retain(1);
    held.reference = on_release([object] { object->release(1); });
  }
  held.count += count;
  if (takes_over) object->release(count);
}

void GraphResources::release(const UserObject& object, unsigned count) {
  const auto found = objects_.find(&object);
  if (found == objects_.end() || found->second.count < count)
    refuse(CUDA_ERROR_INVALID_VALUE,
           "the graph holds fewer than {} references to the object. Release no more.", count);
  found->second.count -= count;
  if (found->second.count == 0) objects_.erase(found);
}

}  // namespace anywarp::driver

#include "driver/context.h"

#include <bit>
#include <cstdio>
#include <utility>

#include "driver/event.h"
#include "driver/memory.h"
#include "driver/module.h"
#include "driver/result.h"
#include "driver/texture.h"
#include "support/os/streams.h"

namespace anywarp::driver {
namespace {

// Not a container: calls arrive after the main thread's thread-local objects have been destroyed.
struct ContextStack {
  CUcontext top = nullptr;
  ContextStack* below = nullptr;
};
thread_local constinit ContextStack context_stack;

// In the order of CUlimit: stack, printf buffer, heap, launch depth, pending launches, and two L2 hints.
constexpr std::array<size_t, 7> default_limits = {1024, 8 << 20, 8 << 20, 2, 2048, 64, 0};

}  // namespace

CUcontext top_context() { return context_stack.top; }

void push_context(CUcontext context) {
  if (context_stack.top != nullptr) context_stack.below = new ContextStack(context_stack);
  context_stack.top = context;
}

CUcontext pop_context() {
  const std::unique_ptr<ContextStack> below(context_stack.below);
  return std::exchange(context_stack, below ? *below : ContextStack{}).top;
}

void ContextStorage::insert(void* key, void* value, Destructor destructor) {
  const std::scoped_lock guard(mutex_);
  entries_[key] = {value, destructor};
}

void ContextStorage::erase(void* key) {
  const std::scoped_lock guard(mutex_);
  entries_.erase(key);
}

std::optional<void*> ContextStorage::find(void* key) const {
  const std::scoped_lock guard(mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? std::nullopt : std::optional(found->second.value);
}

void ContextStorage::destroy_all(CUcontext context) {
  std::unique_lock guard(mutex_);
  const std::map<void*, Entry> entries = entries_;
  guard.unlock();
  for (const auto& [key, entry] : entries) {
    if (entry.destructor != nullptr) entry.destructor(context, key, entry.value);
  }
  guard.lock();
  entries_.clear();
}

Context::Context(Device& device) : device_(device), id_(unique_id()), streams_(*this) {
  for (size_t index = 0; index < limit_count; ++index) limits_[index] = default_limits[index];
}

std::shared_ptr<Context> Context::current() {
  if (top_context() == nullptr) {
    decline(CUDA_ERROR_INVALID_CONTEXT, "this thread has no context. Make one current with cuCtxSetCurrent.");
  }
  std::shared_ptr<Context> context = find(top_context());
  if (!context) {
    refuse(CUDA_ERROR_CONTEXT_IS_DESTROYED,
           "this thread's context has been destroyed. Make another current.");
  }
  return context;
}

std::shared_ptr<Context> Context::usable() {
  std::shared_ptr<Context> context = current();
  context->check();
  return context;
}

void Context::wait() {
  streams_.wait_for_all();
  flush_output();
}

void Context::tear_down() {
  wait();
  storage_.destroy_all(handle());
  status_ = CUDA_ERROR_CONTEXT_IS_DESTROYED;
  for (const auto& module : Module::all()) {
    if (&module->context() == this) module->unload();
  }
  for (const auto& event : Event::all()) {
    if (&event->context() == this) event->revoke();
  }
  revoke_textures_of(*this);
  streams_.close();
  free_all_of(*this);
}

void Context::set_failure(CUresult result) {
  CUresult healthy = CUDA_SUCCESS;
  status_.compare_exchange_strong(healthy, result);
}

void Context::check() const {
  const CUresult result = status_;
  if (result == CUDA_SUCCESS) return;
  decline(result, "{}",
          is_active() ? "earlier work in this context has failed. Reset the device to go on."
                      : "the context is not active. Retain the primary context first.");
}

void Context::check_flags(unsigned flags) {
  if ((flags & ~CU_CTX_FLAGS_MASK) != 0 || std::popcount(flags & CU_CTX_SCHED_MASK) > 1) {
    refuse(CUDA_ERROR_INVALID_VALUE, "{:#x} is not a set of CU_CTX flags with at most one way to wait.",
           flags);
  }
}

void Context::set_flags(unsigned flags) {
  check_flags(flags);
  flags_ = flags;
}

size_t Context::limit_index(CUlimit which) {
  if (static_cast<size_t>(which) < limit_count) return which;
  decline(static_cast<size_t>(which) < CU_LIMIT_MAX ? CUDA_ERROR_UNSUPPORTED_LIMIT : CUDA_ERROR_INVALID_VALUE,
          "a context has no limit {}", static_cast<int>(which));
}

size_t Context::limit(CUlimit which) const { return limits_[limit_index(which)]; }

void Context::set_limit(CUlimit which, size_t value) {
  constexpr size_t most_stack_bytes = 512 << 10;
  std::atomic<size_t>& limit = limits_[limit_index(which)];
  if (which == CU_LIMIT_STACK_SIZE && value > most_stack_bytes)
    refuse(CUDA_ERROR_INVALID_VALUE, "a thread's stack cannot have {} bytes. Ask for at most {}.", value,
           most_stack_bytes);
  if (which == CU_LIMIT_MALLOC_HEAP_SIZE && value != limit && heap_.exists())
    refuse(CUDA_ERROR_INVALID_VALUE,
           "the heap is in use. Set its size before any kernel that calls malloc or free.");
  limit = value;
}

bool Context::set_peer_access(const Context& peer, bool is_enabled) {
  const std::scoped_lock guard(peers_mutex_);
  return is_enabled ? peers_.insert(peer.id()).second : peers_.erase(peer.id()) != 0;
}

void Context::add_output(const std::string& text) {
  std::unique_lock guard(output_mutex_);
  output_ += text;
  has_output_ = true;
  const bool is_large = output_.size() > limit(CU_LIMIT_PRINTF_FIFO_SIZE);
  guard.unlock();
  if (is_large) flush_output();
}

void Context::flush_output() {
  if (!has_output_) return;
  const std::scoped_lock guard(output_mutex_);
  os::write_output(output_);
  output_.clear();
  has_output_ = false;
}

}  // namespace anywarp::driver

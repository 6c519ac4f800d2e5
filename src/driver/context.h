#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "driver/device.h"
#include "driver/handles.h"
#include "driver/heap.h"
#include "driver/stream_set.h"

namespace anywarp::driver {

// What NVIDIA's runtime keeps with a context. Thread-safe.
class ContextStorage {
 public:
  using Destructor = void (*)(CUcontext context, void* key, void* value);

  void insert(void* key, void* value, Destructor destructor);
  void erase(void* key);
  std::optional<void*> find(void* key) const;
  // Runs the destructors, which may use the context and this storage, and then forgets everything.
  void destroy_all(CUcontext context);

 private:
  struct Entry {
    void* value;
    Destructor destructor;
  };

  mutable std::mutex mutex_;
  std::map<void*, Entry> entries_;
};

// Owns streams, events, modules and memory on one device, and remembers the first failure among its work.
// It is made inactive. Thread-safe.
class Context : public Handled<Context, CUcontext, HandleKind::Context> {
 public:
  explicit Context(Device& device);

  // The calling thread's, in whatever state. Throws if there is none.
  static std::shared_ptr<Context> current();
  // The same, but throws as `check` does.
  static std::shared_ptr<Context> usable();
  static std::shared_ptr<Context> from_or_current(CUcontext handle) {
    return handle ? from(handle) : current();
  }

  Device& device() const { return device_; }
  uint64_t id() const { return id_; }
  StreamSet& streams() { return streams_; }
  ContextStorage& storage() { return storage_; }
  Address heap_address() { return heap_.address(*this); }

  void activate() { status_ = CUDA_SUCCESS; }
  bool is_active() const { return status_ != CUDA_ERROR_CONTEXT_IS_DESTROYED; }
  // Waits for the work of all its streams, and shows what that printed.
  void wait();
  // Waits for its work, and destroys all that it owns. It is then inactive for good.
  void tear_down();

  // The sticky error: after a failure, no more work runs and every use of the context returns it.
  CUresult status() const { return status_; }
  void set_failure(CUresult result);
  void check() const;

  unsigned flags() const { return flags_; }
  static void check_flags(unsigned flags);
  void set_flags(unsigned flags);
  size_t limit(CUlimit which) const;
  void set_limit(CUlimit which, size_t value);

  // What kernels have printed is held until the host next waits, which is when CUDA shows it.
  void add_output(const std::string& text);
  void flush_output();

  // Any kernel that can reach a peer's memory does, so this is only kept track of. Returns whether it
  // changed.
  bool set_peer_access(const Context& peer, bool is_enabled);

  std::atomic<int> attachments = 1;
  // A hint, which we only report back.
  std::atomic<CUfunc_cache> cache_preference = CU_FUNC_CACHE_PREFER_NONE;

 private:
  static constexpr size_t limit_count = CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1;
  static size_t limit_index(CUlimit which);

  Device& device_;
  uint64_t id_;
  std::atomic<CUresult> status_ = CUDA_ERROR_CONTEXT_IS_DESTROYED;
  std::atomic<unsigned> flags_ = 0;
  std::array<std::atomic<size_t>, limit_count> limits_;
  StreamSet streams_;
  ContextStorage storage_;
  Heap heap_;

  std::mutex peers_mutex_;
  std::set<uint64_t> peers_;

  std::atomic<bool> has_output_ = false;
  std::mutex output_mutex_;
  std::string output_;
};

// The calling thread's stack of contexts. The top is null when it is empty.
CUcontext top_context();
void push_context(CUcontext context);
CUcontext pop_context();

}  // namespace anywarp::driver

#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "device/device.h"
#include "driver/cuda_api.h"
#include "driver/identity.h"

namespace anywarp::driver {

using device::Address;
class Context;

// A device as CUDA numbers it, with its primary context. It lives as long as the process.
class Device {
 public:
  struct PrimaryState {
    unsigned flags;
    bool active;
  };

  Device(CUdevice ordinal, const Identity& identity, device::Device& backend);

  // Throws if no device has that number.
  static Device& from(CUdevice ordinal);

  CUdevice ordinal() const { return ordinal_; }
  device::Device& backend() const { return *backend_; }
  const device::Properties& properties() const { return backend_->properties(); }
  const std::array<uint8_t, 16>& uuid() const { return identity_.uuid; }
  int pci_bus() const { return identity_.pci_bus; }
  // Whether its kernels can use the other's device memory.
  bool reaches(const Device& other) const {
    return other.backend_ == backend_ ||
           (properties().shares_host_memory && other.properties().shares_host_memory);
  }

  // Gives `work` a queue that belongs to no stream, and waits for what it puts there.
  void run_now(const std::function<void(device::Queue&)>& work);

  // The primary context keeps its handle for good, but is usable only from a retention to the next reset.
  CUcontext primary_handle() const { return primary_handle_; }
  void retain_primary();
  void release_primary();
  void reset_primary();
  void set_primary_flags(unsigned flags);
  PrimaryState primary_state();

  std::atomic<uint64_t> allocated_bytes = 0;

 private:
  CUdevice ordinal_;
  Identity identity_;
  device::Device* backend_;  // Shared by the devices that a selection names alike.

  std::mutex queue_mutex_;
  std::unique_ptr<device::Queue> queue_;

  std::recursive_mutex primary_mutex_;  // A reset calls into NVIDIA's runtime, which may call back.
  std::shared_ptr<Context> primary_;
  CUcontext primary_handle_;
  uint64_t retentions_ = 0;
};

// Opens the devices that the settings select. Every call has the outcome of the first.
void initialize();
// Throws unless `initialize` has succeeded.
void require_initialized();
std::span<Device* const> devices();

// Every selected device, hidden ones too, with what this process has allocated there. It does not initialise
// the driver, so the program may still fork.
std::vector<Identity> identify_devices();

// Whether this is the child of a process that had initialised the driver. As in CUDA, it cannot use it, since
// the threads are gone and their locks may be held.
bool is_forked();

// Whether the process has begun to exit. From then on the libraries under a device may have run their static
// destructors, so nothing is given back to a device.
bool is_exiting();

}  // namespace anywarp::driver

#include "driver/device.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <numeric>
#include <thread>
#include <utility>

#include "device/catalog.h"
#include "driver/context.h"
#include "driver/result.h"
#include "support/error.h"
#include "support/os/environment.h"
#include "support/os/process.h"
#include "support/profile.h"
#include "support/settings.h"

namespace anywarp::driver {
namespace {

using Backends = std::vector<std::unique_ptr<device::Device>>;

std::atomic<const std::vector<Device*>*> opened_devices = nullptr;
std::atomic<bool> exiting = false;

std::atomic<const std::vector<Identity>*> identities = nullptr;
std::atomic<bool> forked = false;

// A device that is selected twice gets a second UUID.
std::vector<Identity> identify(const Backends& backends) {
  std::vector<Identity> all;
  for (const auto& backend : backends) {
    const device::Properties& properties = backend->properties();
    Identity identity = {.uuid = properties.uuid,
                         .pci_bus = static_cast<int>(all.size() + 1),
                         .compute_capability = settings().compute_capability,
                         .memory_bytes = properties.memory_bytes};
    properties.name.copy(identity.name.data(), identity.name.size() - 1);
    while (std::ranges::count(all, identity.uuid, &Identity::uuid) != 0) ++identity.uuid.back();
    all.push_back(identity);
  }
  return all;
}

// An item is a number or the start of a UUID. As in CUDA, the list ends at the first that names no device.
std::vector<size_t> visible_among(const std::vector<Identity>& all) {
  const std::optional<std::string> list = os::variable("CUDA_VISIBLE_DEVICES");
  std::vector<size_t> visible(list ? 0 : all.size());
  std::iota(visible.begin(), visible.end(), 0);
  for (const std::string& item : split_list(list.value_or(""))) {
    size_t index =
        std::ranges::find_if(all, [&](const Identity& each) { return each.uuid_text().starts_with(item); }) -
        all.begin();
    std::from_chars(item.data(), item.data() + item.size(), index);
    if (index >= all.size() || std::ranges::count(visible, index) != 0) break;
    visible.push_back(index);
  }
  if (visible.empty()) {
    refuse(CUDA_ERROR_NO_DEVICE,
           "CUDA_VISIBLE_DEVICES is \"{}\", which hides every device. Unset it to use one.",
           list.value_or(""));
  }
  return visible;
}

// Work in flight gets time to end before the libraries that run it are torn down. The time is bounded, since
// a program may exit precisely because a kernel never ends.
void wait_for_streams() {
  if (forked) return;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  for (const auto& context : Context::all()) {
    while (!context->streams().all_idle() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    context->flush_output();
  }
}

void prepare_for_exit() {
  exiting = true;
  wait_for_streams();
  if (!forked) report_profile();
}

CUresult open_devices() noexcept {
  try {
    for (const std::string& problem : settings().problems) log(LogLevel::Error, "{}", problem);
    if (!settings().problems.empty()) return CUDA_ERROR_INVALID_VALUE;
    auto opened = std::make_unique<std::vector<Device*>>();
    Backends backends = device::open_devices(settings().device);
    const std::vector<Identity>& all = *(identities = new std::vector(identify(backends)));
    for (const size_t index : visible_among(all)) {
      const device::Properties& properties = backends[index]->properties();
      log(LogLevel::Info, "device {} is {} ({})", opened->size(), properties.id, properties.name);
      const auto twin = std::ranges::find_if(
          *opened, [&](const Device* earlier) { return earlier->properties().id == properties.id; });
      device::Device& backend = twin != opened->end() ? (*twin)->backend() : *backends[index].release();
      opened->push_back(new Device(static_cast<CUdevice>(opened->size()), all[index], backend));
    }
    opened_devices = opened.release();
    os::after_fork([] {
      forked = exiting = true;
      opened_devices = nullptr;
    });
    os::at_exit(prepare_for_exit);  // Registered after the devices' libraries' handlers, so it runs first.
    return CUDA_SUCCESS;
  } catch (...) {
    const CUresult result = report_exception("cuInit");
    return result == CUDA_ERROR_OUT_OF_MEMORY ? result : CUDA_ERROR_NO_DEVICE;
  }
}

}  // namespace

void initialize() {
  if (forked) require_initialized();
  static const CUresult outcome = open_devices();
  if (outcome != CUDA_SUCCESS) decline(outcome, "no device could be opened");
  // A Vulkan driver or layer may register exit handlers long after ours, which then tear down what running
  // work still uses. Only those of the exiting thread come before all others.
  static constinit bool is_guarded = false;
  if (os::is_main_thread() && !std::exchange(is_guarded, true)) os::at_thread_exit(wait_for_streams);
}

void require_initialized() {
  if (exiting && os::are_other_threads_ended()) decline(CUDA_ERROR_DEINITIALIZED, "the process is ending");
  if (opened_devices != nullptr) return;
  if (!forked) decline(CUDA_ERROR_NOT_INITIALIZED, "call cuInit first");
  static constinit std::atomic<bool> has_said = false;
  throw Refusal(CUDA_ERROR_NOT_INITIALIZED, has_said.exchange(true) ? LogLevel::Info : LogLevel::Error,
                "this process was forked after CUDA had started. Fork first, or start a new program "
                "(\"spawn\" in Python).");
}

std::span<Device* const> devices() {
  require_initialized();
  return *opened_devices;
}

std::vector<Identity> identify_devices() {
  if (const std::vector<Identity>* known = identities) {
    std::vector<Identity> all = *known;
    if (const std::vector<Device*>* opened = opened_devices) {
      for (const Device* device : *opened) all[device->pci_bus() - 1].used_bytes = device->allocated_bytes;
    }
    return all;
  }
  static const auto* const bytes = new std::string(os::without_trace([] {
    try {
      const std::vector<Identity> all = identify(device::open_devices(settings().device));
      return std::string(reinterpret_cast<const char*>(all.data()), all.size() * sizeof(Identity));
    } catch (const Error& error) {
      log(LogLevel::Error, "{}", error.what());
      return std::string();
    }
  }));
  std::vector<Identity> all(bytes->size() / sizeof(Identity));
  bytes->copy(reinterpret_cast<char*>(all.data()), bytes->size());
  return all;
}

bool is_forked() { return forked; }

bool is_exiting() { return exiting; }

Device::Device(CUdevice ordinal, const Identity& identity, device::Device& backend)
    : ordinal_(ordinal),
      identity_(identity),
      backend_(&backend),
      primary_(Context::create(*this)),
      primary_handle_(primary_->handle()) {}

Device& Device::from(CUdevice ordinal) {
  if (ordinal < 0 || static_cast<size_t>(ordinal) >= devices().size()) {
    refuse(CUDA_ERROR_INVALID_DEVICE,
           "there is no device {}. Use a number below {}, or select more with --device.", ordinal,
           devices().size());
  }
  return *devices()[ordinal];
}

void Device::run_now(const std::function<void(device::Queue&)>& work) {
  const std::scoped_lock guard(queue_mutex_);
  // A queue that has failed stays so, and is dropped.
  std::unique_ptr<device::Queue> queue = queue_ ? std::move(queue_) : backend_->make_queue();
  work(*queue);
  queue->finish();
  queue_ = std::move(queue);
}

void Device::retain_primary() {
  const std::scoped_lock guard(primary_mutex_);
  ++retentions_;
  if (!primary_->is_active()) primary_->activate();
}

void Device::release_primary() {
  const std::scoped_lock guard(primary_mutex_);
  if (retentions_ == 0) {
    refuse(CUDA_ERROR_INVALID_CONTEXT,
           "the primary context is not retained. Release it once for each retention.");
  }
  if (retentions_ == 1) reset_primary();
  --retentions_;
}

void Device::reset_primary() {
  const std::scoped_lock guard(primary_mutex_);
  primary_->tear_down();
  auto successor = std::make_shared<Context>(*this);
  primary_->pass_handle_to(successor);
  primary_ = std::move(successor);
}

void Device::set_primary_flags(unsigned flags) {
  const std::scoped_lock guard(primary_mutex_);
  primary_->set_flags(flags);
}

Device::PrimaryState Device::primary_state() {
  const std::scoped_lock guard(primary_mutex_);
  return {primary_->flags(), primary_->is_active()};
}

}  // namespace anywarp::driver

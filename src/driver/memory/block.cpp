#include "driver/memory/block.h"

#include <algorithm>
#include <optional>

#include "driver/result.h"
#include "support/bits.h"
#include "support/error.h"
#include "support/os/reservation.h"

namespace anywarp::driver {
namespace {

bool is_gpu(const Device* device) { return !device->properties().shares_host_memory; }

void release_quietly(const std::function<void()>& release) noexcept {
  try {
    if (!is_exiting()) release();
  } catch (...) {
    report_exception("freeing memory");
  }
}

Block from_device(Device& supplier, uint64_t bytes, device::MemoryKind kind) {
  std::shared_ptr<const void> claim =
      kind == device::MemoryKind::Device ? claim_bytes(supplier, bytes) : nullptr;
  const Address address = supplier.backend().allocate(bytes, kind);
  return {address, bytes,
          on_release([&supplier, address, claim = std::move(claim)] { supplier.backend().free(address); })};
}

// CUDA lets every device use pinned memory. The host's devices reach a GPU's, but one GPU does not reach
// another's, so several GPUs borrow the host's own.
Block pinned_for_all(Device& device, uint64_t bytes) {
  const std::span<Device* const> all = devices();
  const auto borrows = [](const Device* each) { return each->properties().borrows_host_memory; };
  if (std::ranges::count_if(all, is_gpu) > 1 && std::ranges::all_of(all, borrows) &&
      bytes <= os::physical_memory_bytes()) {
    struct Lent {
      os::Reservation pages;
      std::optional<Loan> loan;
    };
    const auto lent = std::make_shared<Lent>(os::Reservation(bytes));
    lent->pages.commit();
    if (lent->loan.emplace(lent->pages.address(), bytes).reaches_every_device())
      return {lent->pages.address(), bytes, lent};
  }
  const auto gpu = std::ranges::find_if(all, is_gpu);
  return from_device(is_gpu(&device) || gpu == all.end() ? device : **gpu, bytes, device::MemoryKind::Pinned);
}

}  // namespace

std::shared_ptr<const void> on_release(std::function<void()> release) {
  struct Owner {
    std::function<void()> release;
    ~Owner() { release_quietly(release); }
  };
  return std::make_shared<Owner>(std::move(release));
}

// A Vulkan driver may go on past its memory, by paging to the host's at a crawl.
std::shared_ptr<const void> claim_bytes(Device& device, uint64_t bytes) {
  const uint64_t all = device.properties().memory_bytes;
  uint64_t used = device.allocated_bytes;
  do {
    if (bytes > all - used) {
      fail(ErrorKind::OutOfMemory, "{} bytes do not fit in {}, which has {} left of {}. Ask for less.", bytes,
           device.properties().name, all - used, all);
    }
  } while (!device.allocated_bytes.compare_exchange_weak(used, used + bytes));
  return on_release([&device, bytes] { device.allocated_bytes -= bytes; });
}

Block obtain_block(Device& device, uint64_t bytes, MemoryUse use, uint64_t alignment) {
  if (bytes == 0) refuse(CUDA_ERROR_INVALID_VALUE, "the size is zero. Ask for at least one byte.");
  const bool on_device = use == MemoryUse::Device;
  // Far above any real memory, and low enough that no rounding of a size can wrap.
  constexpr uint64_t largest_bytes = uint64_t{1} << 47;
  if (bytes > largest_bytes) {
    refuse(CUDA_ERROR_OUT_OF_MEMORY, "{} bytes do not fit in {}, which has {}. Ask for less.", bytes,
           device.properties().name, device.properties().memory_bytes);
  }
  constexpr uint64_t device_alignment = 256;
  const uint64_t padded = bytes + (alignment > device_alignment ? alignment : 0);
  Block block =
      on_device ? from_device(device, padded, device::MemoryKind::Device) : pinned_for_all(device, padded);
  return {align_up(block.address, alignment), bytes, std::move(block.owner)};
}

Loan::Loan(Address address, uint64_t bytes) : address_(address) {
  try {
    for (Device* device : devices()) {
      device::Device& backend = device->backend();
      if (!borrowers_.contains(&backend) && backend.borrow(address, bytes)) borrowers_.insert(&backend);
    }
  } catch (...) {
    end();
    throw;
  }
}

bool Loan::reaches_every_device() const {
  return std::ranges::all_of(devices(),
                             [&](const Device* each) { return borrowers_.contains(&each->backend()); });
}

void Loan::end() noexcept {
  for (device::Device* backend : borrowers_) release_quietly([&] { backend->give_back(address_); });
}

}  // namespace anywarp::driver

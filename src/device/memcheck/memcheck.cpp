#include "device/memcheck/memcheck.h"

#include <deque>

#include "compiler/program.h"
#include "device/host/host_device.h"
#include "device/memcheck/ledger.h"
#include "ir/interpreter.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/json.h"
#include "support/os/faults.h"
#include "support/os/streams.h"
#include "support/settings.h"
#include "support/thread_pool.h"

namespace anywarp::device {
namespace {

// An access that strays no further than this from its allocation meets no other.
constexpr uint64_t gap_bytes = 4096;
// Freed memory is not used again until this much more has been freed.
constexpr uint64_t quarantine_bytes = 256 << 20;

class CheckedKernel final : public HostExecutable, ir::Inspector {
 public:
  CheckedKernel(const compiler::Program& program, std::string_view kernel, const compiler::Variant& variant)
      : program_(program), function_(program.prepare(kernel, variant)), block_(variant.block) {}

  void run(const Launch& launch) const override {
    std::atomic<bool> has_failed = false;
    const ir::Interpretation checked = {.grid = launch.grid,
                                        .arguments = launch.arguments,
                                        .dynamic_shared_bytes = launch.dynamic_shared_bytes,
                                        .has_failed = &has_failed,
                                        .inspector = this};
    try {
      parallel_for_in_order(launch.grid.volume(), [&](uint64_t block) {
        try {
          if (const auto address =
                  os::catch_fault([&] { ir::interpret(function_, checked, block, block + 1); }))
            fail_at_address(function_.name, *address);
        } catch (...) {
          has_failed = true;
          throw;
        }
      });
    } catch (const Finding& finding) {
      if (settings().reports_json) os::write_errors(json_text(finding.details));
      throw;
    }
  }

 private:
  struct Finding : Error {
    Finding(const Error& error, Json its_details) : Error(error), details(std::move(its_details)) {}

    Json details;
  };

  std::string problem_with(uint64_t address, uint32_t bytes) const override {
    return problem_with_access(address, bytes);
  }

  void report(ErrorKind kind, const std::array<uint32_t, 3>& block, uint32_t number, std::string_view problem,
              uint32_t site) const override {
    const std::array thread = {number % block_.x, number / block_.x % block_.y, number / block_.x / block_.y};
    const compiler::Site where = program_.site(site);
    const std::string source = where.file.empty() ? "Build with -lineinfo to see the source line."
                                                  : fmt::format("At {}:{}.", where.file, where.line);
    const std::string message = fmt::format(
        "kernel {}: thread ({}, {}, {}) of block ({}, {}, {}) {}.\n         {} The PTX is {}: `{}`.",
        demangle(function_.name), thread[0], thread[1], thread[2], block[0], block[1], block[2], problem,
        source, where.ptx_place, where.instruction);
    throw Finding{{kind, message},
                  {{"kernel", demangle(function_.name)},
                   {"thread", thread},
                   {"block", block},
                   {"problem", problem},
                   {"file", where.file},
                   {"line", where.line},
                   {"ptx", where.ptx_place},
                   {"instruction", where.instruction}}};
  }

  const compiler::Program& program_;  // Its module outlives its kernels.
  ir::Function function_;
  Dim3 block_;
};

class MemcheckDevice final : public HostDevice {
 public:
  MemcheckDevice() : HostDevice("memcheck", "anywarp memcheck") {}

  Address allocate(uint64_t bytes, MemoryKind kind) override {
    const std::scoped_lock guard(mutex_);
    bytes = std::min(bytes, UINT64_MAX - gap_bytes) + gap_bytes;
    while (true) {
      try {
        return sizes_.emplace(HostDevice::allocate(bytes, kind), bytes).first->first;
      } catch (const Error&) {
        if (held_.empty()) throw;
        release_oldest();
      }
    }
  }

  void free(Address address) override {
    const std::scoped_lock guard(mutex_);
    held_bytes_ += sizes_.at(address);
    held_.push_back(address);
    while (held_bytes_ - sizes_.at(held_.front()) > quarantine_bytes) release_oldest();
  }

  std::unique_ptr<Executable> compile(const compiler::Program& program, std::string_view kernel,
                                      compiler::Variant variant) override {
    return std::make_unique<CheckedKernel>(program, kernel, variant);
  }

 private:
  void release_oldest() {
    held_bytes_ -= sizes_.extract(held_.front()).mapped();
    HostDevice::free(held_.front());
    held_.pop_front();
  }

  std::mutex mutex_;
  std::map<Address, uint64_t> sizes_;
  std::deque<Address> held_;
  uint64_t held_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Device> open_memcheck() { return std::make_unique<MemcheckDevice>(); }

}  // namespace anywarp::device

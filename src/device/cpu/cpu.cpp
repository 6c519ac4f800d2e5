#include "device/cpu/cpu.h"

#include <fmt/core.h>

#include "compiler/program.h"
#include "device/host/host_device.h"
#include "device/interpreter/interpreter.h"
#include "ir/attributes.h"
#include "support/error.h"
#include "support/log.h"
#include "support/os/process.h"
#include "support/thread_pool.h"
#include "target/llvm/compile.h"
#include "target/llvm/loaded_kernel.h"

namespace anywarp::device {
namespace {

class CpuKernel final : public HostExecutable {
 public:
  CpuKernel(std::string_view name, std::string_view object) : name_(name), code_(object) {}

  void run(const Launch& launch) const override {
    llvm_target::LoadedKernel::Launch shared{launch.arguments.data(), launch.grid,
                                             launch.dynamic_shared_bytes};
    const auto run_blocks = [&](uint64_t begin, uint64_t end) { code_.run(name_, shared, begin, end); };
    if (!code_.waits_for_blocks()) return parallel_for(launch.grid.volume(), run_blocks);
    parallel_for_in_order(launch.grid.volume(), [&](uint64_t block) { run_blocks(block, block + 1); });
  }

 private:
  std::string name_;
  llvm_target::LoadedKernel code_;
};

class CpuDevice final : public HostDevice {
 public:
  explicit CpuDevice(llvm_target::Host host)
      : HostDevice("cpu", os::processor_name()), host_(std::move(host)) {}

  std::unique_ptr<Executable> compile(const compiler::Program& program, std::string_view kernel,
                                      compiler::Variant variant) override {
    const std::string target = fmt::format("cpu {} {}", host_.cpu, host_.features);
    return std::make_unique<CpuKernel>(kernel, program.cached(kernel, variant, target, [&] {
      return llvm_target::compile(program.prepare(kernel, variant), host_, llvm_target::Output::Object);
    }));
  }

 private:
  llvm_target::Host host_;
};

std::unique_ptr<Device> open_cpu() {
  try {
    return std::make_unique<CpuDevice>(llvm_target::this_host());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotFound) throw;
    static constinit std::atomic<bool> has_said = false;
    log(has_said.exchange(true) ? LogLevel::Debug : LogLevel::Error,
        "the CPU device is interpreting, which is very slow ({}). For the fast path, install LLVM 19 or "
        "later: winget install LLVM.LLVM",
        error.what());
    return open_interpreter("cpu", os::processor_name() + ", interpreted", ir::warp_size);
  }
}

}  // namespace

Candidate cpu_candidate() { return {.id = "cpu", .name = os::processor_name(), .open = open_cpu}; }

}  // namespace anywarp::device

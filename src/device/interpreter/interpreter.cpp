#include "device/interpreter/interpreter.h"

#include "compiler/program.h"
#include "device/host/host_device.h"
#include "device/interpreter/legalized_launch.h"
#include "ir/text.h"
#include "support/error.h"
#include "support/thread_pool.h"
#include "target/spirv/spirv.h"

namespace anywarp::device {
namespace {

// The Vulkan device that the interpreter stands for: it has every instruction, and all are exact.
spirv::Description describe(std::string name, unsigned lanes) {
  spirv::Description device{
      .name = std::move(name),
      .behaviour = {.fuses32 = true,
                    .fuses64 = true,
                    .adds16 = true,
                    .fuses16 = true,
                    .keeps_denormals16 = true,
                    .keeps_denormals32 = true,
                    .keeps_denormals64 = true,
                    .rounds64 = true,
                    .orders_zeros = true,
                    .accurate_functions = true},
      .push_constant_bytes = 256,
      .shared_bytes = INT32_MAX,
      .max_threads = 1024,
      .max_block = {1024, 1024, 1024},
      .subgroup_size = lanes,
  };
#define FEATURE(name, source) device.features.name = true;
#include "target/spirv/features.def"
#undef FEATURE
  device.features.flush32 = false;
  return device;
}

class InterpretedKernel final : public HostExecutable {
 public:
  InterpretedKernel(std::string_view compiled, unsigned lanes)
      : layout_(spirv::deserialize(compiled)), function_(ir::from_text(compiled)), lanes_(lanes) {}

  void run(const Launch& launch) const override {
    const LegalizedLaunch legalized(function_, layout_,
                                    {launch.grid, launch.arguments, launch.dynamic_shared_bytes, lanes_});
    parallel_for_in_order(launch.grid.volume(), [&](uint64_t block) { legalized.run(block, block + 1); });
  }

 private:
  spirv::Interface layout_;
  ir::Function function_;
  unsigned lanes_;
};

class InterpreterDevice final : public HostDevice {
 public:
  InterpreterDevice(std::string id, std::string name, unsigned lanes)
      : HostDevice(std::move(id), std::move(name)), lanes_(lanes) {}

  std::unique_ptr<Executable> compile(const compiler::Program& program, std::string_view kernel,
                                      compiler::Variant variant) override {
    const std::string compiled = program.cached(kernel, variant, properties().id, [&] {
      ir::Function function = program.prepare(kernel, variant);
      const spirv::Interface layout = spirv::legalize(function, describe(properties().id, lanes_));
      return spirv::serialize(layout) + ir::to_text(function);
    });
    return std::make_unique<InterpretedKernel>(compiled, lanes_);
  }

 private:
  unsigned lanes_;
};

}  // namespace

std::unique_ptr<Device> open_interpreter(std::string id, std::string name, unsigned lanes) {
  return std::make_unique<InterpreterDevice>(std::move(id), std::move(name), lanes);
}

Candidate interpreter_candidate(unsigned lanes) {
  if (lanes < 1 || lanes > 64)
    fail(ErrorKind::NoDevice, "the interpreter cannot run {} lanes. Choose 1 to 64, as in interpreter:32.",
         lanes);
  const std::string id = fmt::format("interpreter:{}", lanes);
  const std::string name = fmt::format("anywarp interpreter, {} lanes", lanes);
  return {.id = id, .name = name, .open = [=] { return open_interpreter(id, name, lanes); }};
}

}  // namespace anywarp::device

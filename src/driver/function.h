#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "driver/device.h"
#include "driver/handles.h"
#include "driver/occupancy.h"
#include "driver/operation.h"
#include "lower/layout.h"

namespace anywarp::driver {

class Kernel;
class Library;
class Module;

// The attributes of a function that a program may set.
struct FunctionSettings {
  static constexpr int unset = -1;

  std::atomic<int> max_dynamic_shared_bytes = unset;
  std::atomic<int> shared_carveout = unset;  // A hint, which we only report back.
};

// A launch's arguments, in either form that cuLaunchKernel takes.
struct LaunchArguments {
  void** parameters = nullptr;
  void** extra = nullptr;
};

// A kernel in one context. It is compiled once for each variant that it is launched with. Thread-safe.
class Function : public Handled<Function, CUfunction, HandleKind::Function> {
 public:
  // `kernel` is null unless the module is a library's.
  Function(std::shared_ptr<Module> module, std::string name, std::shared_ptr<Kernel> kernel);

  // Also takes a CUkernel, which stands for its function in `context`, or else in the current one.
  static std::shared_ptr<Function> from_either(CUfunction handle, Context* context = nullptr);

  Module& module() const { return *module_; }
  const std::string& name() const { return name_; }
  const Kernel* kernel() const { return kernel_.get(); }

  bool has_layout() const { return has_layout_; }

  // The rest throws Error if the kernel is malformed or cannot be run.
  const lower::KernelLayout& layout();
  uint32_t max_threads();
  uint32_t max_dynamic_shared_bytes();
  int attribute(CUfunction_attribute attribute);
  void set_attribute(CUfunction_attribute attribute, int value);
  Occupancy occupancy();

  operation::Launch make_launch(const LaunchShape& shape, LaunchArguments arguments);

  // What cuFuncSetBlockShape and cuParamSetv have set for cuLaunchGrid. As in CUDA, one thread uses it at a
  // time.
  struct Preset {
    LaunchShape shape;
    std::vector<std::byte> arguments;
    size_t argument_bytes = 0;
  } preset;

 private:
  // Blocks that would be resident together on the GPU that we report may wait for each other.
  struct Purpose {
    Dim3 block;
    bool are_resident;
    bool is_cooperative;
    uint32_t stack_bytes;
    std::vector<KnownWord> known_words;

    auto operator<=>(const Purpose&) const = default;
  };

  struct Compiled {
    Purpose purpose;
    uint32_t block_state_bytes;
    const device::Executable* executable;
  };

  void check_shape(const LaunchShape& shape);
  bool are_resident(const LaunchShape& shape);
  uint32_t stack_bytes() const;
  Address fixed_address(const lower::HiddenArgument& hidden) const;
  void copy_parameters(LaunchArguments arguments, std::span<std::byte> buffer);
  std::vector<KnownWord> texture_modes(LaunchArguments arguments);
  const Compiled& compiled_for(Purpose purpose, Interval& compiling);
  const device::Executable& executable(const compiler::Variant& variant);

  const std::shared_ptr<Module> module_;  // Holds the program, which must outlive the executables.
  const std::string name_;
  const std::shared_ptr<Kernel> kernel_;
  FunctionSettings settings_;

  // What the atomics point to is complete, and never changes again.
  std::mutex mutex_;
  std::atomic<bool> has_layout_ = false;
  lower::KernelLayout layout_;
  std::vector<Address> fixed_addresses_;  // For each hidden argument; complete once anything is compiled.
  std::map<compiler::Variant, std::unique_ptr<device::Executable>> executables_;
  std::map<Purpose, Compiled> compiled_;
  std::atomic<const Compiled*> latest_ = nullptr;
};

// A library's kernel, which stands for a function in every context. Thread-safe.
class Kernel : public Handled<Kernel, CUkernel, HandleKind::Kernel> {
 public:
  Kernel(std::shared_ptr<Library> library, std::string name);

  Library& library() const { return *library_; }
  const std::string& name() const { return name_; }
  const lower::KernelLayout& layout();
  std::shared_ptr<Function> function_in(Context& context);

  // A function's own settings override these.
  const FunctionSettings& settings(const Device& device) const { return settings_[device.ordinal()]; }
  int attribute(CUfunction_attribute attribute, const Device& device);
  void set_attribute(CUfunction_attribute attribute, int value, const Device& device);

 private:
  struct Instance {
    uint64_t context_id = 0;
    std::weak_ptr<Function> function;
  };

  const std::shared_ptr<Library> library_;
  const std::string name_;
  std::vector<FunctionSettings> settings_;

  std::mutex mutex_;
  std::optional<lower::KernelLayout> layout_;

  SpinLock lock_;
  std::vector<Instance> latest_;  // For each device, so that a launch looks up no name.
};

}  // namespace anywarp::driver

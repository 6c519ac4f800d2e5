#include "driver/function.h"

#include <algorithm>
#include <cstring>

#include "driver/context.h"
#include "driver/hardware.h"
#include "driver/module.h"
#include "driver/result.h"
#include "driver/texture.h"
#include "support/bits.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/profile.h"
#include "support/settings.h"

namespace anywarp::driver {
namespace {

using Hidden = lower::HiddenArgument::Kind;

// A kernel that has been compiled this often is no longer specialised for its textures.
constexpr size_t most_specializations = 8;

std::string to_text(Dim3 shape) { return fmt::format("{} x {} x {}", shape.x, shape.y, shape.z); }

bool fits(Dim3 shape, Dim3 limit) {
  return shape.x - 1 < limit.x && shape.y - 1 < limit.y && shape.z - 1 < limit.z;  // Zero wraps.
}

uint32_t thread_limit(const lower::KernelLayout& layout) {
  const uint64_t required = layout.required_block ? layout.required_block->volume() : max_block_threads;
  return std::min<uint64_t>({required, layout.max_threads, max_block_threads});
}

// What is left for dynamic shared memory, if a block may have `wanted` bytes in all.
uint32_t shared_room(const lower::KernelLayout& layout, const Device& device, uint32_t wanted) {
  const uint32_t total = std::min(wanted, device.properties().shared_bytes_per_block);
  return total - std::min(total, layout.shared_bytes);
}

// A kernel on one device, with the settings that apply to it.
struct Subject {
  Library& library;
  const std::string& name;
  const lower::KernelLayout& layout;
  const Device& device;
  const FunctionSettings& own;
  const FunctionSettings* inherited = nullptr;

  int setting(std::atomic<int> FunctionSettings::* which) const {
    const int value = own.*which;
    return value == FunctionSettings::unset && inherited != nullptr ? (inherited->*which).load() : value;
  }

  int attribute(CUfunction_attribute which) const {
    switch (which) {
      case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return thread_limit(layout);
      case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return layout.shared_bytes;
      case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return layout.local_bytes;
      case CU_FUNC_ATTRIBUTE_NUM_REGS: return reported_thread_registers;
      case CU_FUNC_ATTRIBUTE_PTX_VERSION: return library.program().target(name);
      case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return settings().compute_capability;
      case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return setting(&FunctionSettings::shared_carveout);
      case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: {
        const int chosen = setting(&FunctionSettings::max_dynamic_shared_bytes);
        return chosen != FunctionSettings::unset ? chosen : shared_room(layout, device, default_shared_bytes);
      }
      case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: {
        uint64_t bytes = 0;
        for (const auto& variable : library.variables()) bytes += variable.is_constant ? variable.size : 0;
        return bytes;
      }
      default:
        if (which >= 0 && which < CU_FUNC_ATTRIBUTE_MAX) return 0;  // Clusters, and the cache mode.
        // A newer runtime asks for attributes of its own, and does without them.
        decline(CUDA_ERROR_INVALID_VALUE, "{} is not a CUfunction_attribute", static_cast<int>(which));
    }
  }
};

void change(FunctionSettings& into, const lower::KernelLayout& layout, const Device& device,
            CUfunction_attribute attribute, int value) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    const uint32_t room = shared_room(layout, device, UINT32_MAX);
    if (value < 0 || static_cast<uint32_t>(value) > room) {
      refuse(CUDA_ERROR_INVALID_VALUE,
             "{} has room for {} bytes of dynamic shared memory, not {}. Ask for less.",
             device.properties().name, room, value);
    }
    into.max_dynamic_shared_bytes = value;
  } else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
    if (value < -1 || value > 100)
      refuse(CUDA_ERROR_INVALID_VALUE, "give a percentage or -1, not {}.", value);
    into.shared_carveout = value;
  } else {
    refuse(CUDA_ERROR_INVALID_VALUE, "attribute {} cannot be set. Only those of shared memory can.",
           static_cast<int>(attribute));
  }
}

// The buffer that `extra` names.
std::span<const std::byte> packed_arguments(void** extra) {
  const void* buffer = nullptr;
  const size_t* size = nullptr;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) {
      size = static_cast<const size_t*>(extra[1]);
    } else {
      refuse(CUDA_ERROR_INVALID_VALUE, "`extra` has an unknown key. End the list with CU_LAUNCH_PARAM_END.");
    }
  }
  if (buffer == nullptr || size == nullptr) return {};
  return {static_cast<const std::byte*>(buffer), *size};
}

}  // namespace

Function::Function(std::shared_ptr<Module> module, std::string name, std::shared_ptr<Kernel> kernel)
    : module_(std::move(module)), name_(std::move(name)), kernel_(std::move(kernel)) {}

std::shared_ptr<Function> Function::from_either(CUfunction handle, Context* context) {
  if (const auto kernel = Kernel::find(handle)) {
    return context != nullptr ? kernel->function_in(*context) : kernel->function_in(*Context::usable());
  }
  std::shared_ptr<Function> function = from(handle);
  if (context != nullptr && &function->module().context() != context) {
    refuse(CUDA_ERROR_INVALID_HANDLE,
           "kernel {} was loaded in another context than the stream's. Load it in both.",
           demangle(function->name()));
  }
  return function;
}

const lower::KernelLayout& Function::layout() {
  if (has_layout_) return layout_;
  const std::scoped_lock guard(mutex_);
  if (!has_layout_) layout_ = kernel_ ? kernel_->layout() : module_->library().program().layout(name_);
  has_layout_ = true;
  return layout_;
}

uint32_t Function::max_threads() { return thread_limit(layout()); }

uint32_t Function::max_dynamic_shared_bytes() {
  return attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
}

int Function::attribute(CUfunction_attribute attribute) {
  const Device& device = module_->context().device();
  const FunctionSettings* inherited = kernel_ ? &kernel_->settings(device) : nullptr;
  return Subject{module_->library(), name_, layout(), device, settings_, inherited}.attribute(attribute);
}

void Function::set_attribute(CUfunction_attribute attribute, int value) {
  change(settings_, layout(), module_->context().device(), attribute, value);
}

Occupancy Function::occupancy() {
  return {max_threads(), layout().shared_bytes, max_dynamic_shared_bytes(),
          module_->context().device().properties().shared_bytes_per_block};
}

operation::Launch Function::make_launch(const LaunchShape& shape, LaunchArguments arguments) {
  if (is_tracing) {
    write_trace_line("launch",
                     fmt::format("{} in {} blocks of {}, with {} bytes of dynamic shared memory", name_,
                                 to_text(shape.grid), to_text(shape.block), shape.dynamic_shared_bytes));
  }
  Interval compiling;
  if (!has_layout_) compiling.begin();
  check_shape(shape);
  const Compiled& compiled = compiled_for({shape.block, shape.grid.volume() > 1 && are_resident(shape),
                                           shape.is_cooperative, stack_bytes(), texture_modes(arguments)},
                                          compiling);
  const uint32_t argument_bytes = compiled.block_state_bytes == 0
                                      ? layout_.argument_bytes
                                      : align_up(layout_.argument_bytes, 8U) + sizeof(Address);
  operation::Launch launch = {.function = shared_from_this(),
                              .executable = compiled.executable,
                              .shape = shape,
                              .block_state_bytes = compiled.block_state_bytes,
                              .arguments = Arguments(argument_bytes),
                              .compiling = compiling};
  const std::span<std::byte> buffer = launch.arguments.bytes();
  copy_parameters(arguments, buffer);
  for (size_t index = 0; index < layout_.hidden.size(); ++index) {
    const lower::HiddenArgument& hidden = layout_.hidden[index];
    uint64_t value = 0;
    switch (hidden.kind) {
      case Hidden::Heap:
      case Hidden::VariableAddress: value = fixed_addresses_[index]; break;
      case Hidden::DynamicSharedBytes: value = shape.dynamic_shared_bytes; break;
      case Hidden::GridWorkspace:
        if (shape.is_cooperative) launch.grid_workspace_offset = hidden.offset;
        break;
      case Hidden::Multiprocessors: value = module_->context().device().properties().multiprocessors; break;
      case Hidden::StackBytes: value = compiled.purpose.stack_bytes; break;
      case Hidden::LaunchQueue: launch.launch_queue_offset = hidden.offset; break;
      case Hidden::PrintBuffer: launch.print_buffer_offset = hidden.offset; break;
    }
    std::memcpy(&buffer[hidden.offset], &value, sizeof value);
  }
  return launch;
}

void Function::check_shape(const LaunchShape& shape) {
  const auto& [grid, block, dynamic_shared_bytes, is_cooperative] = shape;
  const auto refuse_launch = [&](const std::string& what, const std::string& remedy) {
    refuse(CUDA_ERROR_INVALID_VALUE, "kernel {} cannot be launched with {}. {}", demangle(name_), what,
           remedy);
  };
  if (!fits(grid, max_grid)) {
    refuse_launch("a grid of " + to_text(grid), "Use from 1 x 1 x 1 to " + to_text(max_grid) + ".");
  }
  if (!fits(block, max_block) || block.volume() > max_threads()) {
    refuse_launch("blocks of " + to_text(block),
                  fmt::format("Use from 1 to {} threads, within {}.", max_threads(), to_text(max_block)));
  }
  if (layout_.required_block && block != *layout_.required_block) {
    refuse_launch("blocks of " + to_text(block),
                  "Use " + to_text(*layout_.required_block) + ", as it requires.");
  }
  if (dynamic_shared_bytes > 0 && dynamic_shared_bytes > max_dynamic_shared_bytes()) {
    refuse_launch(
        fmt::format("{} bytes of dynamic shared memory", dynamic_shared_bytes),
        fmt::format("Use at most {}, or raise that with cudaFuncSetAttribute.", max_dynamic_shared_bytes()));
  }
}

// Refuses a cooperative launch whose blocks are not.
bool Function::are_resident(const LaunchShape& shape) {
  const device::Properties& device = module_->context().device().properties();
  const Occupancy limits = {max_block_threads, layout_.shared_bytes, UINT32_MAX,
                            device.shared_bytes_per_block};
  const uint64_t most =
      device.multiprocessors * limits.resident_blocks(shape.block.volume(), shape.dynamic_shared_bytes);
  if (shape.is_cooperative && shape.grid.volume() > most) {
    refuse(
        CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
        "a cooperative launch of kernel {} can have {} such blocks, not {}. Size the grid by its occupancy.",
        demangle(name_), most, shape.grid.volume());
  }
  return shape.grid.volume() <= most;
}

// The limit is meant for NVIDIA's frames, and ours may be larger: they hold PTX's registers, not the
// machine's.
uint32_t Function::stack_bytes() const {
  const bool is_needed =
      std::ranges::count(layout_.hidden, Hidden::StackBytes, &lower::HiddenArgument::kind) != 0;
  return is_needed ? align_up<uint32_t>(2 * module_->context().limit(CU_LIMIT_STACK_SIZE), 16) : 0;
}

// Zero for an argument that may differ between launches.
Address Function::fixed_address(const lower::HiddenArgument& hidden) const {
  try {
    if (hidden.kind == Hidden::Heap) return module_->context().heap_address();
    return hidden.kind == Hidden::VariableAddress ? module_->variable(hidden.variable)->address : 0;
  } catch (const Error& error) {
    fail(error.kind(), "kernel {} cannot run: {}", demangle(name_), error.what());
  }
}

void Function::copy_parameters(LaunchArguments arguments, std::span<std::byte> buffer) {
  const std::vector<lower::Parameter>& parameters = layout_.parameters;
  if (parameters.empty()) return;
  if ((arguments.parameters == nullptr) == (arguments.extra == nullptr)) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           "kernel {} has parameters. Pass them in one of `kernelParams` and `extra`.", demangle(name_));
  }
  if (arguments.extra != nullptr) {
    const std::span<const std::byte> packed = packed_arguments(arguments.extra);
    const size_t needed = parameters.back().offset + parameters.back().size;
    if (packed.size() < needed) {
      refuse(CUDA_ERROR_INVALID_VALUE,
             "kernel {} takes {} bytes of arguments, but `extra` gives {}. Pass them all.", demangle(name_),
             needed, packed.size());
    }
    std::memcpy(buffer.data(), packed.data(), needed);
    return;
  }
  for (size_t index = 0; index < parameters.size(); ++index) {
    if (arguments.parameters[index] == nullptr) {
      refuse(CUDA_ERROR_INVALID_VALUE, "kernelParams[{}] is null for kernel {}. Pass the argument's address.",
             index, demangle(name_));
    }
    std::memcpy(buffer.data() + parameters[index].offset, arguments.parameters[index],
                parameters[index].size);
  }
}

std::vector<KnownWord> Function::texture_modes(LaunchArguments arguments) {
  if (!has_had_texture_objects()) return {};
  Arguments packed(layout_.argument_bytes);
  copy_parameters(arguments, packed.bytes());
  return texture_modes_in(packed.bytes());
}

const Function::Compiled& Function::compiled_for(Purpose purpose, Interval& compiling) {
  if (const Compiled* latest = latest_; latest != nullptr && latest->purpose == purpose) return *latest;
  const std::scoped_lock guard(mutex_);
  if (compiled_.size() >= most_specializations && !compiled_.contains(purpose)) purpose.known_words.clear();
  auto found = compiled_.find(purpose);
  if (found == compiled_.end()) {
    compiling.begin();
    const ProfiledSpan span("load", name_);
    const compiler::Program& program = module_->library().program();
    compiler::Variant variant = {.block = purpose.block, .stack_bytes = purpose.stack_bytes};
    const uint32_t bytes =
        purpose.are_resident ? program.block_state_bytes(name_, variant, purpose.is_cooperative) : 0;
    variant.is_resumable = bytes != 0;
    // The blocks' state was sized without them.
    if (!variant.is_resumable) variant.known_words = purpose.known_words;
    found = compiled_.emplace(purpose, Compiled{purpose, bytes, &executable(variant)}).first;
    compiling.finish();
  }
  latest_ = &found->second;
  return found->second;
}

const device::Executable& Function::executable(const compiler::Variant& variant) {
  std::unique_ptr<device::Executable>& executable = executables_[variant];
  if (!executable) {
    const Device& device = module_->context().device();
    if (layout_.shared_bytes > device.properties().shared_bytes_per_block) {
      refuse(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
             "kernel {} needs {} bytes of shared memory, and {} has {}. Choose another device with --device.",
             demangle(name_), layout_.shared_bytes, device.properties().name,
             device.properties().shared_bytes_per_block);
    }
    while (fixed_addresses_.size() < layout_.hidden.size()) {
      fixed_addresses_.push_back(fixed_address(layout_.hidden[fixed_addresses_.size()]));
    }
    executable = device.backend().compile(module_->library().program(), name_, variant);
  }
  return *executable;
}

Kernel::Kernel(std::shared_ptr<Library> library, std::string name)
    : library_(std::move(library)),
      name_(std::move(name)),
      settings_(devices().size()),
      latest_(devices().size()) {}

std::shared_ptr<Function> Kernel::function_in(Context& context) {
  Instance& latest = latest_[context.device().ordinal()];
  std::unique_lock guard(lock_);
  std::shared_ptr<Function> function = latest.context_id == context.id() ? latest.function.lock() : nullptr;
  if (function) return function;
  guard.unlock();
  function = library_->module_in(context)->function(name_);
  guard.lock();
  latest = {context.id(), function};
  return function;
}

const lower::KernelLayout& Kernel::layout() {
  const std::scoped_lock guard(mutex_);
  if (!layout_) layout_ = library_->program().layout(name_);
  return *layout_;
}

int Kernel::attribute(CUfunction_attribute attribute, const Device& device) {
  return Subject{*library_, name_, layout(), device, settings(device)}.attribute(attribute);
}

void Kernel::set_attribute(CUfunction_attribute attribute, int value, const Device& device) {
  change(settings_[device.ordinal()], layout(), device, attribute, value);
}

}  // namespace anywarp::driver

#pragma once

#include <atomic>
#include <map>
#include <optional>

#include "device/vulkan/memory.h"

namespace anywarp::ir {
class Function;
}

namespace anywarp::vulkan {

struct Compiled {
  spirv::Interface layout;
  std::string code;
};

Compiled compile(ir::Function prepared, const spirv::Description& device, spirv::Variant variant);

// Where a kernel's code comes from.
struct Source {
  using Make = std::function<std::string()>;

  std::string name;
  Dim3 block;
  std::function<Compiled(spirv::Variant)> compile;
  // Gives what `make` gave for the same variant, now or in an earlier process.
  std::function<std::string(std::string_view variant, const Make& make)> cached =
      [](std::string_view, const Make& make) { return make(); };
};

// How far the pointers among a launch's arguments can be trusted.
enum class Trust : uint8_t {
  None,    // One points into the window, but at no allocation. Every address goes through the page table.
  Window,  // One lies outside the window. The addresses that depend on it are tested against that.
  Full,
};

// A kernel for one block shape. Its pipelines, one for each variant and size of shared memory, are
// made when a launch first needs them. Thread-safe.
class Kernel final : public device::Executable {
 public:
  // Throws Error if the device cannot run it.
  Kernel(const Context& context, Source source);

  struct Choice {
    const spirv::Interface& layout;
    VkPipeline pipeline;
    Trust trust;
  };
  Choice choose(const device::Launch& launch, const Memory& memory) const {
    return select(launch, memory, true).value();
  }
  // Gives nothing if something would have to be compiled.
  std::optional<Choice> find(const device::Launch& launch, const Memory& memory) const {
    return select(launch, memory, false);
  }

  void finish_compiling() const override;

  const std::string& name() const { return source_.name; }
  uint64_t threads_per_block() const { return source_.block.volume(); }

  // Queues keep this estimate up to date. It is 0 until one has measured the kernel.
  mutable std::atomic<double> seconds_per_block = 0;

 private:
  struct Code {
    Compiled compiled;
    std::map<uint32_t, Owned<VkPipeline>> pipelines;  // By the size of shared memory.
  };

  std::optional<Choice> select(const device::Launch& launch, const Memory& memory, bool may_compile) const;
  Code& code_of(spirv::Variant variant) const;
  uint32_t shared_bytes(const spirv::Interface& layout, uint32_t dynamic_bytes) const;
  Owned<VkPipeline> load_pipeline(const Compiled& compiled, spirv::Variant variant,
                                  uint32_t shared_bytes) const;

  const Context& context_;
  Source source_;
  mutable std::mutex mutex_;
  mutable std::map<spirv::Variant, Code> variants_;
};

// `cache` may be null.
Owned<VkPipeline> create_pipeline(const Context& context, const Compiled& compiled, uint32_t shared_bytes,
                                  VkPipelineCache cache);

}  // namespace anywarp::vulkan

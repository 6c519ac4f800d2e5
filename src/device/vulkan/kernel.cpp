#include "device/vulkan/kernel.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "device/vulkan/scratch.h"
#include "passes/run_pass.h"
#include "support/bits.h"
#include "support/error.h"
#include "target/spirv/spirv.h"

namespace anywarp::vulkan {

using spirv::Addressing;

namespace {

std::vector<uint32_t> words_of(std::string_view bytes) {
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(uint32_t));
  return words;
}

std::string name_of(spirv::Variant variant) {
  return fmt::format("{} {} {}", static_cast<int>(variant.addressing), variant.spills, variant.suspects);
}

constexpr spirv::Variant usual{Addressing::Traced};
constexpr spirv::Variant tested{Addressing::Tested};

// Past this many variants of a kernel, one that tests every address serves for any further suspects.
constexpr size_t most_variants = 8;

// Also says, in `variant`, which addresses must be tested.
Trust trust_in(const spirv::Interface& layout, std::span<const std::byte> arguments, const Memory& memory,
               spirv::Variant& variant) {
  static const bool names_suspects = passes::is_enabled("suspect-arguments");
  Trust trust = Trust::Full;
  for (const uint32_t offset : layout.traced_words) {
    uint64_t word = 0;
    ANYWARP_ASSERT(offset + sizeof word <= arguments.size());
    std::memcpy(&word, &arguments[offset], sizeof word);
    if (memory.in_window(word)) {
      if (memory.is_allocated(word)) continue;
      variant = tested;
      return Trust::None;
    }
    if (spirv::is_small_number(word) && !std::ranges::binary_search(layout.pointer_words, offset)) continue;
    trust = Trust::Window;
    if (names_suspects && variant != tested && offset / 8 < 64) {
      variant.suspects |= uint64_t{1} << offset / 8;
    } else {
      variant = tested;
    }
  }
  return trust;
}

}  // namespace

Compiled compile(ir::Function prepared, const spirv::Description& device, spirv::Variant variant) {
  Compiled compiled{spirv::legalize(prepared, device, variant)};
  compiled.code = spirv::emit(prepared, compiled.layout, device);
  return compiled;
}

Owned<VkPipeline> create_pipeline(const Context& context, const Compiled& compiled, uint32_t shared_bytes,
                                  VkPipelineCache cache) {
  const std::vector<uint32_t> words = words_of(compiled.code);
  const Owned<VkShaderModule> module =
      context.create(vk().CreateShaderModule, vk().DestroyShaderModule,
                     VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                              .codeSize = compiled.code.size(),
                                              .pCode = words.data()});

  std::array<uint32_t, spirv::shared_size_constants> sizes{};
  std::array<VkSpecializationMapEntry, spirv::shared_size_constants> entries{};
  for (uint32_t i = 0; i < sizes.size(); ++i) {
    sizes[i] = std::max(1U, divide_up(shared_bytes, 1U << i));
    entries[i] = {i, static_cast<uint32_t>(i * sizeof(uint32_t)), sizeof(uint32_t)};
  }
  const VkSpecializationInfo constants{entries.size(), entries.data(), sizeof sizes, sizes.data()};
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = module.get(),
                                             .pName = "main",
                                             .pSpecializationInfo = &constants},
                                   .layout = context.pipeline_layout()};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = compiled.layout.subgroup_size};
  if (compiled.layout.subgroup_size != 0) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (context.adapter().requests_subgroup_size) info.stage.pNext = &subgroups;
  }
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vk().CreateComputePipelines(context.device(), cache, 1, &info, nullptr, &pipeline),
        "compile a kernel");
  return context.own(pipeline, vk().DestroyPipeline);
}

Kernel::Kernel(const Context& context, Source source) : context_(context), source_(std::move(source)) {
  code_of(usual);
}

Kernel::Code& Kernel::code_of(spirv::Variant variant) const {
  if (const auto found = variants_.find(variant); found != variants_.end()) return found->second;
  const std::string bytes = source_.cached("spirv " + name_of(variant), [&] {
    const Compiled compiled = source_.compile(variant);
    return spirv::serialize(compiled.layout) + compiled.code;
  });
  std::string_view rest = bytes;
  spirv::Interface layout = spirv::deserialize(rest);
  return variants_[variant] = {{std::move(layout), std::string(rest)}};
}

void Kernel::finish_compiling() const {
  const std::scoped_lock lock(mutex_);
  const Compiled& compiled = code_of(usual).compiled;
  load_pipeline(compiled, usual, shared_bytes(compiled.layout, 0));
}

// Dynamic sizes are rounded up, so that a program that varies them needs few pipelines.
uint32_t Kernel::shared_bytes(const spirv::Interface& layout, uint32_t dynamic_bytes) const {
  const uint64_t needed =
      align_up<uint64_t>(uint64_t{layout.shared_bytes} + dynamic_bytes, dynamic_bytes == 0 ? 16 : 512);
  const uint32_t most = context_.adapter().description.shared_bytes;
  return layout.spill_start != 0 ? most : std::min<uint64_t>(needed, most);
}

std::optional<Kernel::Choice> Kernel::select(const device::Launch& launch, const Memory& memory,
                                             bool may_compile) const {
  const std::scoped_lock lock(mutex_);
  const auto needed = [&](const Code& code) {
    return uint64_t{code.compiled.layout.shared_bytes} + launch.dynamic_shared_bytes;
  };
  if (needed(code_of(usual)) > Scratch::spill_area_bytes) {
    fail(ErrorKind::OutOfResources, "kernel {} needs {} bytes of shared memory. Use less.", name(),
         needed(code_of(usual)));
  }
  // Testing addresses may add a counter to shared memory, so each way of addressing has its own need.
  spirv::Variant variant = usual;
  const Trust trust = trust_in(code_of(usual).compiled.layout, launch.arguments, memory, variant);
  if (variants_.size() >= most_variants && !variants_.contains(variant)) variant = tested;
  if (!may_compile && !variants_.contains(variant)) return {};
  variant.spills = code_of(variant).compiled.layout.spill_start == 0 &&
                   needed(code_of(variant)) > context_.adapter().description.shared_bytes;
  if (!may_compile && !variants_.contains(variant)) return {};
  Code& chosen = code_of(variant);
  const uint32_t bytes = shared_bytes(chosen.compiled.layout, launch.dynamic_shared_bytes);
  Owned<VkPipeline>& pipeline = chosen.pipelines[bytes];
  if (!may_compile && !pipeline) return {};
  if (!pipeline) pipeline = load_pipeline(chosen.compiled, variant, bytes);
  return Choice{chosen.compiled.layout, pipeline.get(), trust};
}

// Each pipeline has a driver's cache of its own, kept in the kernel cache, so that a process reads only what
// it uses and never merges its results with another's.
Owned<VkPipeline> Kernel::load_pipeline(const Compiled& compiled, spirv::Variant variant,
                                        uint32_t shared_bytes) const {
  Owned<VkPipeline> pipeline;
  const auto create = [&](std::string_view saved) {
    Owned<VkPipelineCache> cache =
        context_.create(vk().CreatePipelineCache, vk().DestroyPipelineCache,
                        VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                                  .initialDataSize = saved.size(),
                                                  .pInitialData = saved.data()});
    pipeline = create_pipeline(context_, compiled, shared_bytes, cache.get());
    return cache;
  };
  const std::string key =
      fmt::format("pipeline {} {} {}", name_of(variant), shared_bytes, context_.adapter().fingerprint());
  const std::string saved = source_.cached(key, [&] {
    const Owned<VkPipelineCache> cache = create({});
    size_t size = 0;
    check(vk().GetPipelineCacheData(context_.device(), cache.get(), &size, nullptr), "save a kernel");
    std::string data(size, '\0');
    check(vk().GetPipelineCacheData(context_.device(), cache.get(), &size, data.data()), "save a kernel");
    data.resize(size);
    return data;
  });
  if (!pipeline) create(saved);
  return pipeline;
}

}  // namespace anywarp::vulkan

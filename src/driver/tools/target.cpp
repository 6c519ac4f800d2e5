#include "driver/tools/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "device/catalog.h"
#include "device/vulkan/vulkan.h"
#include "ir/text.h"
#include "support/error.h"
#include "support/file.h"
#include "support/path.h"
#include "target/spirv/spirv.h"
#ifdef ANYWARP_HAS_CPU
#include "target/llvm/absent_host.h"
#endif

namespace anywarp::tools {
namespace {

// LLVM knows many more, which a stored description can name.
constexpr std::array<std::string_view, 7> builtin_processors = {
    "x86-64-v2", "x86-64-v3", "x86-64-v4", "haswell", "skylake-avx512", "znver3", "znver4"};

#ifdef ANYWARP_HAS_CPU
Processor this_processor() {
  const auto [cpu, features] = llvm_target::this_host();
  return {cpu, features};
}

std::string processor_code(ir::Function&& function, const Processor& processor, Form form) {
  using enum llvm_target::Output;
  const llvm_target::Host host = llvm_target::absent_host({processor.cpu, processor.features});
  return llvm_target::compile(std::move(function), host,
                              form == Form::Ir       ? Ir
                              : form == Form::LlvmIr ? LlvmIr
                                                     : Assembly);
}
#else
[[noreturn]] Processor this_processor() {
  fail(ErrorKind::Unsupported, "anywarp was built without the CPU device (-DANYWARP_CPU=OFF).");
}

std::string processor_code(ir::Function&& /*function*/, const Processor& /*processor*/, Form /*form*/) {
  this_processor();
}
#endif

Target from_json(const std::string& text) {
  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.contains("cpu")) return spirv::from_json(text);
  if (json.size() != 2 || !json["cpu"].is_string() || !json.contains("features") ||
      !json["features"].is_string()) {
    fail(ErrorKind::InvalidValue, R"(a processor is described by two strings, "cpu" and "features".)");
  }
  return Processor{json["cpu"], json["features"]};
}

std::string emit_for(ir::Function function, const spirv::Description& device, Form form) {
  if (form != Form::Ir && form != Form::Spirv) {
    fail(ErrorKind::InvalidValue, "{} is a Vulkan device. Use --emit ir or --emit spirv.", device.name);
  }
  const auto kernel = spirv::legalize(function, device, {spirv::Addressing::Traced});
  return form == Form::Ir ? ir::to_text(function) : spirv::emit(function, kernel, device);
}

std::string emit_for(ir::Function function, const Processor& processor, Form form) {
  if (form == Form::Spirv) {
    fail(ErrorKind::InvalidValue, "{} is a processor. Use --emit ir, --emit llvm or --emit asm.",
         processor.cpu);
  }
  return processor_code(std::move(function), processor, form);
}

}  // namespace

Target present_target(std::string_view selection) {
  const auto devices = device::open_devices(selection);
  const std::string& id = devices.front()->properties().id;
  if (devices.size() == 1 && id == "cpu") return this_processor();
  if (devices.size() == 1 && id.starts_with("vulkan")) return device::describe_vulkan_device(id);
  fail(ErrorKind::InvalidValue, "no code is made for \"{}\". Name the CPU or one Vulkan device.", selection);
}

Target absent_target(const std::string& name) {
  if (const auto description = spirv::builtin_description(name)) return *description;
  if (std::ranges::count(builtin_processors, name) != 0) return Processor{.cpu = name};
  std::error_code unreadable;
  if (!std::filesystem::exists(to_path(name), unreadable) && !unreadable) {
    fail(ErrorKind::NotFound,
         "there is no target \"{}\". Give a file from `anywarp devices --describe`, or one of:\n"
         "           {}\n           {}",
         name, fmt::join(spirv::builtin_description_names(), ", "), fmt::join(builtin_processors, ", "));
  }
  const std::string text = read_file(name);
  try {
    return from_json(text);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", name, error.what());
  }
}

std::string to_json(const Target& target) {
  const auto* host = std::get_if<Processor>(&target);
  const std::string text = host != nullptr
                               ? nlohmann::json{{"cpu", host->cpu}, {"features", host->features}}.dump(2)
                               : spirv::to_json(std::get<spirv::Description>(target));
  return text.ends_with('\n') ? text : text + '\n';
}

std::string emit(ir::Function prepared, const Target& target, Form form) {
  return std::visit([&](const auto& device) { return emit_for(std::move(prepared), device, form); }, target);
}

}  // namespace anywarp::tools

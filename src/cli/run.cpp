#include "cli/run.h"

#include <algorithm>

#include "cli/driver_tools.h"
#include "cli/launcher.h"
#include "compiler/cache.h"
#include "support/error.h"
#include "support/os/environment.h"
#include "support/settings.h"

namespace anywarp::cli {
namespace {

// The variables that decide which drivers Vulkan's loader finds, and which devices those offer.
std::string vulkan_environment() {
  std::vector<std::string> variables = os::environment();
  std::ranges::sort(variables);
  std::string text;
  for (const std::string& variable : variables) {
    for (const char* prefix : {"VK_", "MESA_", "XDG_CONFIG_", "XDG_DATA_", "LD_LIBRARY_PATH="}) {
      if (variable.starts_with(prefix)) text += variable + '\0';
    }
  }
  return text;
}

// The program opens the same devices next, and its driver logs whatever there is to log.
bool open_quietly(const std::string& selection) {
  const std::optional<std::string> users_level = os::variable("ANYWARP_LOG");
  os::set_environment("ANYWARP_LOG", "off");
  const bool opened = driver_tools().check_devices(selection.c_str());
  os::set_environment("ANYWARP_LOG", users_level);
  return opened;
}

// Opening a device can take longer than the program's whole run, so a selection that opened once is trusted.
// Should the device vanish later, cuInit fails with the same message.
bool can_open(const std::string& selection) {
  const std::string environment = vulkan_environment();
  const compiler::Cache::Key key = {"opens", selection, environment};
  if (compiler::user_cache().find(key)) return true;
  if (!open_quietly(selection)) return false;
  try {
    compiler::user_cache().store_or_throw(key, "");
  } catch (const Error& error) {
    // The program's driver reports the cache to the user, and once is enough.
    log(LogLevel::Debug, "cannot remember that \"{}\" opens: {}.", selection, error.what());
  }
  return true;
}

// llama.cpp fuses products whose result overwrites their operand. That works only where all of a grid's
// blocks have read before any writes, as on a large GPU. It heeds the variable whatever its value, so an
// empty one, or 0, is taken away.
void avoid_racing_fusions() {
  constexpr const char* name = "GGML_CUDA_DISABLE_FUSION";
  const std::string value = os::variable(name).value_or("1");
  os::set_environment(name, value.empty() || value == "0" ? std::nullopt : std::optional(value));
}

}  // namespace

int run(char* const* arguments) {
  const std::string& selection = settings().device;
  if (selection == "native" && !(settings().profile_folder + settings().trace_folder).empty())
    fail(ErrorKind::InvalidValue,
         "NVIDIA's driver cannot be profiled or traced by anywarp. Choose another device.");
  if (selection == "native") return launch(arguments, Libraries::Native);
  if (!selection.empty() && !can_open(selection)) return run_refused;
  avoid_racing_fusions();
  return launch(arguments, Libraries::Ours);
}

}  // namespace anywarp::cli

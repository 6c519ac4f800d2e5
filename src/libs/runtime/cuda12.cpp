#include "libs/runtime/cuda12.h"

#include <atomic>
#include <optional>
#include <vector>

#include "support/error.h"
#include "support/log.h"
#include "support/os/environment.h"
#include "support/os/library.h"
#include "support/os/process.h"
#include "support/path.h"
#include "support/settings.h"

namespace anywarp::runtime {
namespace {

constexpr const char* file_name = "cudart64_12.dll";

std::filesystem::path own_support_folder() {
  return to_path(os::own_module_path()).replace_filename("support");
}

// A program may have narrowed the system's search, as Python does, so the PATH is searched here.
std::vector<std::filesystem::path> folders() {
  const auto variable = [](const char* name) { return os::variable(name).value_or(""); };
  const std::filesystem::path program = to_path(os::program_path()).parent_path();
  constexpr const char* in_wheel = "Lib/site-packages/nvidia/cuda_runtime/bin";
  // In a virtual environment the program is the base installation's Python.
  std::vector all = {own_support_folder(), program, to_path(variable("VIRTUAL_ENV")) / in_wheel,
                     program / in_wheel};
  for (const std::string& folder : split_list(variable("PATH"), ';')) all.push_back(to_path(folder));
  return all;
}

std::optional<os::Library> find() {
  for (const std::filesystem::path& folder : folders()) {
    std::error_code missing;
    if (!folder.is_absolute() || !exists(folder / file_name, missing)) continue;
    try {
      // An older one lacks the function through which nvcc 13 launches kernels.
      const os::Library library(from_path(folder / file_name));
      if (library.symbol("__cudaLaunchKernel") != nullptr) return library;
    } catch (const Error& error) {
      log(LogLevel::Warning, "{}", error.what());
    }
  }
  return std::nullopt;
}

const std::optional<os::Library>& cuda12() {
  static const std::optional<os::Library> library = find();
  return library;
}

}  // namespace

bool has_cuda12() { return cuda12().has_value(); }

void report_missing_cuda12() {
  static constinit std::atomic<bool> has_said = false;
  if (has_said.exchange(true)) return;
  log(LogLevel::Error,
      "this program expects CUDA 13's runtime from NVIDIA's driver. In its place anywarp needs {} of CUDA "
      "12.9.\n         Copy it to {}, from `pip install nvidia-cuda-runtime-cu12` or from the toolkit.",
      file_name, from_path(own_support_folder()));
}

void* cuda12_function(const std::string& name) {
  const std::optional<os::Library>& library = cuda12();
  if (!library) return nullptr;
  const size_t end = name.ends_with("_ptsz") || name.ends_with("_ptds") ? name.rfind('_') : name.size();
  for (const char* version : {"_v3", "_v2", ""}) {
    if (void* const function = library->symbol(std::string(name).insert(end, version).c_str()))
      return function;
  }
  return nullptr;
}

}  // namespace anywarp::runtime

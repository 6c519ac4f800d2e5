#include <atomic>

#include "compiler/cache.h"
#include "compiler/compiling.h"
#include "compiler/program.h"
#include "device/catalog.h"
#include "driver/tools/commands.h"
#include "driver/tools/kernel_choice.h"
#include "driver/tools/survey.h"
#include "support/printable.h"
#include "support/settings.h"

namespace anywarp::tools {

Report precompile(const PrecompileRequest& request) {
  const auto devices = device::open_devices(settings().device);
  compiler::Compiling::keep_quiet();
  try {
    compiler::user_cache().store_or_throw({"writable"}, "");
  } catch (const Error& error) {
    fail(error.kind(), "cannot write the kernel cache in {}: {}. Set ANYWARP_CACHE to another folder.",
         compiler::user_cache().folder(), error.what());
  }
  std::atomic<uint64_t> ready = 0;
  Report report = {{}, {{"path", request.path}, {"failures", Json::array()}}};
  const auto compile_kernel = [&](const compiler::Program& program, const std::string& kernel) {
    if (!is_called(kernel, request.kernel)) return;
    const lower::KernelLayout layout = program.layout(kernel);
    std::vector<Dim3> blocks;
    std::ranges::copy_if(request.blocks, std::back_inserter(blocks),
                         [&](Dim3 block) { return suits(layout, block); });
    if (blocks.empty()) blocks.push_back(layout.likely_block());
    for (const Dim3 block : blocks) {
      // A launch of few blocks asks this first, and takes another variant if they may wait for each other.
      const bool may_resume = program.block_state_bytes(kernel, {block}, false) != 0;
      for (const auto& device : devices) {
        if (may_resume) device->compile(program, kernel, {block, true})->finish_compiling();
        device->compile(program, kernel, {block})->finish_compiling();
      }
    }
    ++ready;
  };
  const auto add_failure = [&](const std::string& file, const std::string& kernel, const Error& error) {
    report.json["failures"].push_back({{"file", file}, {"kernel", kernel}, {"message", error.what()}});
  };
  survey(request.path, {.kernel = compile_kernel, .failure = add_failure});
  const Json& failures = report.json["failures"];
  if (ready == 0 && !failures.empty()) throw Error(ErrorKind::NotFound, failures[0]["message"]);
  if (ready == 0)
    fail(ErrorKind::NotFound, "{} holds no such kernel. See `anywarp check` and `anywarp compile --list`.",
         request.path);
  report.text = fmt::format("{} kernels of {} are compiled.\n", ready.load(), printable(request.path));
  if (!failures.empty())
    report.text +=
        fmt::format("{} kernels or modules cannot run; `anywarp check` says why.\n", failures.size());
  report.json["compiled"] = ready.load();
  return report;
}

}  // namespace anywarp::tools

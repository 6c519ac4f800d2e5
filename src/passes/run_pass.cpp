#include "passes/run_pass.h"

#include <chrono>

#include "ir/text.h"
#include "ir/validate.h"
#include "support/error.h"
#include "support/settings.h"

namespace anywarp::passes {

void run_pass(std::string_view name, ir::Function& function, const std::function<void(ir::Function&)>& pass) {
  const auto start = std::chrono::steady_clock::now();
  pass(function);
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  log(LogLevel::Debug, "{}: {} took {:.2f} ms", function.name, name, taken.count());

  if (settings().has_debug("print-ir"))
    write_log_line(fmt::format("after {}:\n{}", name, ir::to_text(function)));
  if (!settings().has_debug("validate")) return;
  if (const auto problem = ir::validate(function)) {
    ANYWARP_UNREACHABLE(fmt::format("{} left kernel {} invalid: {}", name, function.name, *problem).c_str());
  }
}

bool is_enabled(std::string_view name) { return !settings().has_debug(fmt::format("no-{}", name)); }

void run_optional_pass(std::string_view name, ir::Function& function,
                       const std::function<void(ir::Function&)>& pass) {
  if (is_enabled(name)) run_pass(name, function, pass);
}

}  // namespace anywarp::passes

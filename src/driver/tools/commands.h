#pragma once

#include <string>

#include "driver/tools/report.h"
#include "driver/tools/table.h"

namespace anywarp::tools {

// Each returns what the command prints, and throws Error.

std::string compile(const CompileRequest& request);
Report device_report();
Report check(const std::string& path);
Report precompile(const PrecompileRequest& request);
// One round, or else for that long.
Report selftest(double seconds);

}  // namespace anywarp::tools

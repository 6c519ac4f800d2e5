#include "driver/tools/table.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "device/catalog.h"
#include "driver/api/api_call.h"
#include "driver/context.h"
#include "driver/device.h"
#include "driver/tools/commands.h"
#include "driver/tools/target.h"
#include "support/error.h"
#include "support/log.h"
#include "support/os/streams.h"

namespace anywarp::tools {
namespace {

template <typename Command>
bool print_result(const Command& command) {
  try {
    if (!os::write_output(command())) {
      fail(ErrorKind::System, "cannot write to standard output: {}.", std::strerror(errno));
    }
    return true;
  } catch (const std::exception& error) {
    write_log_line(error.what());
    return false;
  }
}

template <typename Command>
int print_report(bool as_json, const Command& command) {
  Report report;
  const bool is_printed = print_result([&] {
    report = command();
    return as_json ? json_text(report.json, 2) : report.text;
  });
  return is_printed ? report.status : 1;
}

size_t identify_devices(driver::Identity* identities, size_t capacity) {
  try {
    const std::vector<driver::Identity> all = driver::identify_devices();
    std::copy_n(all.begin(), std::min(capacity, all.size()), identities);
    return all.size();
  } catch (const std::exception& error) {
    log(LogLevel::Error, "{}", error.what());
    return 0;
  }
}

constexpr Table the_table{
    .version = ANYWARP_VERSION,
    .check_devices =
        [](const char* selection) {
          return print_result([&] {
            device::open_devices(selection);
            return "";
          });
        },

    .describe_device =
        [](const char* selection) {
          return print_result([&] { return to_json(present_target(selection)); });
        },
    .compile = [](const CompileRequest& request) { return print_result([&] { return compile(request); }); },
    .list_devices = [](bool as_json) { return print_report(as_json, device_report); },
    .check = [](const char* path,
                bool as_json) { return print_report(as_json, [&] { return check(path); }); },
    .precompile = [](const PrecompileRequest& request,
                     bool as_json) { return print_report(as_json, [&] { return precompile(request); }); },
    .selftest = [](double seconds,
                   bool as_json) { return print_report(as_json, [&] { return selftest(seconds); }); },
    .identify_devices = identify_devices,
    .shares_host_memory = [](bool* answer) -> int {
      return driver::api_result(
          answer, [] { return driver::Context::usable()->device().properties().shares_host_memory; },
          "a maths library");
    },
    .submit_host_work = [](void* stream, const char* function, driver::HostWork work) -> int {
      return driver::api_call(
          [&] {
            driver::submit_host_work(*driver::usable_stream(static_cast<CUstream>(stream)), function,
                                     std::move(work));
          },
          "a maths library");
    },
};

}  // namespace

const Table& table() { return the_table; }

}  // namespace anywarp::tools

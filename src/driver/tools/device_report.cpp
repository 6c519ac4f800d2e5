#include <fmt/format.h>

#include <algorithm>

#include "device/catalog.h"
#include "driver/tools/commands.h"
#include "driver/tools/target.h"
#include "support/error.h"
#include "support/settings.h"
#include "target/spirv/spirv.h"

namespace anywarp::tools {
namespace {

std::vector<std::string> default_ids() {
  std::vector<std::string> ids;
  try {
    for (const auto& device : device::open_devices("")) ids.push_back(device->properties().id);
  } catch (const Error&) {
    return {};  // Each device's row gives its own reason.
  }
  return ids;
}

std::string arithmetic_of(const std::string& id) {
  const Target target = id == "cpu" ? Processor{} : present_target(id);
  const auto* const description = std::get_if<spirv::Description>(&target);
  const auto ways =
      description != nullptr ? spirv::inexactness(*description) : std::vector<std::string_view>{};
  std::string text = ways.empty() ? "Arithmetic is exact."
                                  : fmt::format("Unless ANYWARP_EXACT_MATH=1, {}.", fmt::join(ways, "; "));
  if (description != nullptr && !description->features.float64) text += " f64 is done in software, slowly.";
  return text;
}

// Only opening a device shows whether its driver computes rightly.
Json facts_of(const device::Candidate& candidate, bool is_default) {
  Json facts = {{"id", candidate.id},
                {"name", candidate.name},
                {"default", is_default},
                {"unusable", candidate.unusable}};
  if (!candidate.unusable.empty()) return facts;
  try {
    const device::Properties properties = candidate.open()->properties();
    facts.update({{"driver", properties.driver},
                  {"memory_bytes", properties.memory_bytes},
                  {"shared_bytes", properties.shared_bytes_per_block},
                  {"arithmetic", arithmetic_of(candidate.id)}});
  } catch (const Error& error) {
    facts["unusable"] = error.what();
  }
  return facts;
}

std::string status_of(const Json& facts) {
  if (const std::string reason = facts["unusable"]; !reason.empty()) return "Unusable: " + reason;
  return fmt::format("{}. {:.1f} GiB of memory, {} KiB of shared memory a block.\n{:<10} {}",
                     facts["default"] ? "Default" : "Used when asked for",
                     facts["memory_bytes"].get<double>() / (1 << 30),
                     facts["shared_bytes"].get<uint32_t>() >> 10, "", facts["arithmetic"].get<std::string>());
}

}  // namespace

Report device_report() {
  const std::vector<std::string> defaults = default_ids();
  Report report;
  for (const device::Candidate& candidate : device::list_devices()) {
    const Json facts = facts_of(candidate, std::ranges::count(defaults, candidate.id) != 0);
    report.text += fmt::format("{:<10} {}\n{:<10} {}\n", candidate.id, candidate.name, "", status_of(facts));
    report.json["devices"].push_back(facts);
  }
  if (!settings().device.empty())
    report.text += fmt::format("\nANYWARP_DEVICE={} overrides the default.\n", settings().device);
  return report;
}

}  // namespace anywarp::tools

#include <algorithm>
#include <array>

#include "target/spirv/description.h"

namespace anywarp::spirv {
namespace {

// Features and limits are those that RADV 22.3 reports under RADV_FORCE_FAMILY. Behaviour is read from the
// machine code that it makes, since the probe needs the chip.
struct Family {
  std::string_view name;
  int generation;  // In tenths, so that RDNA 2's 10.3 is 103.
};

constexpr std::array<Family, 7> families = {{{"hawaii", 70},
                                             {"fiji", 80},
                                             {"polaris10", 80},
                                             {"vega10", 90},
                                             {"navi10", 100},
                                             {"navi21", 103},
                                             {"gfx1100", 110}}};

}  // namespace

std::vector<std::string> builtin_description_names() {
  std::vector<std::string> names;
  names.reserve(families.size());
  for (const Family& family : families) names.emplace_back(family.name);
  return names;
}

std::optional<Description> builtin_description(std::string_view name) {
  const auto* family = std::ranges::find(families, name, &Family::name);
  if (family == families.end()) return {};
  const auto since = [&](int generation) { return family->generation >= generation; };

  Description device{.name = std::string(name),
                     .push_constant_bytes = 256,
                     .shared_bytes = 65536,
                     .max_threads = 1024,
                     .max_block = {1024, 1024, 1024},
                     .subgroup_size = since(100) ? 32U : 64U};
  Features& has = device.features;
  has.float64 = has.global8 = has.global16 = has.shared_layout = has.shared8 = has.shared16 = true;
  has.global_atomics64 = has.shared_atomics64 = has.full_subgroups = has.subgroup_sizes = true;
  has.specials32 = has.denormals32 = has.flush32 = has.nearest32 = true;
  has.dot_product = true;
  has.device_clock = since(80);
  has.specials64 = has.denormals64 = has.nearest64 = has.shared_float_add32 = since(80);
  has.float16 = has.specials16 = has.denormals16 = has.nearest16 = since(90);
  device.behaviour = {.fuses32 = since(103),
                      .fuses64 = true,
                      .fuses_slowly32 = !since(90),
                      .adds16 = since(90),
                      .fuses16 = since(90),
                      .keeps_denormals16 = since(90),
                      .keeps_denormals32 = true,
                      .keeps_denormals64 = true,
                      .rounds64 = true,
                      .orders_zeros = true,
                      .accurate_functions = true,
                      .has_subgroup_barriers = true,
                      .accurate_reciprocals = true};
  return device;
}

}  // namespace anywarp::spirv

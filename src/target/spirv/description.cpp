#include "target/spirv/description.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/error.h"

namespace anywarp::spirv {
namespace {

using Json = nlohmann::ordered_json;

// These are false in a file that does not name them.
constexpr std::string_view optional_fields[] = {"/features/device_clock",    "/features/dot_product",
                                                "/behaviour/adds16",         "/behaviour/fuses16",
                                                "/behaviour/narrows_slowly", "/behaviour/nests_shallowly"};

// Calls visit(path, field) on every field of a description, const or not.
template <typename DescriptionType, typename Visit>
void visit_fields(DescriptionType& description, const Visit& visit) {
  visit("/name", description.name);
  visit("/limits/push_constant_bytes", description.push_constant_bytes);
  visit("/limits/shared_bytes", description.shared_bytes);
  visit("/limits/max_threads", description.max_threads);
  visit("/limits/max_block/x", description.max_block.x);
  visit("/limits/max_block/y", description.max_block.y);
  visit("/limits/max_block/z", description.max_block.z);
  visit("/limits/subgroup_size", description.subgroup_size);
#define FEATURE(name, source) visit("/features/" #name, description.features.name);
#include "target/spirv/features.def"
#undef FEATURE
  auto& behaviour = description.behaviour;
  visit("/behaviour/fuses32", behaviour.fuses32);
  visit("/behaviour/fuses64", behaviour.fuses64);
  visit("/behaviour/fuses_slowly32", behaviour.fuses_slowly32);
  visit("/behaviour/adds16", behaviour.adds16);
  visit("/behaviour/fuses16", behaviour.fuses16);
  visit("/behaviour/narrows_slowly", behaviour.narrows_slowly);
  visit("/behaviour/keeps_denormals16", behaviour.keeps_denormals16);
  visit("/behaviour/keeps_denormals32", behaviour.keeps_denormals32);
  visit("/behaviour/keeps_denormals64", behaviour.keeps_denormals64);
  visit("/behaviour/flushes_denormals32", behaviour.flushes_denormals32);
  visit("/behaviour/rounds64", behaviour.rounds64);
  visit("/behaviour/orders_zeros", behaviour.orders_zeros);
  visit("/behaviour/accurate_functions", behaviour.accurate_functions);
  visit("/behaviour/has_subgroup_barriers", behaviour.has_subgroup_barriers);
  visit("/behaviour/accurate_reciprocals", behaviour.accurate_reciprocals);
  visit("/behaviour/speculates_loads", behaviour.speculates_loads);
  visit("/behaviour/nests_shallowly", behaviour.nests_shallowly);
  visit("/behaviour/tears_vectors", behaviour.tears_vectors);
}

}  // namespace

std::string to_json(const Description& description) {
  Json json;
  visit_fields(description,
               [&](const char* path, const auto& field) { json[Json::json_pointer(path)] = field; });
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Description from_json(std::string_view text) {
  const Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) fail(ErrorKind::InvalidValue, "the description of the device is not a JSON object.");
  Description description;
  visit_fields(description, [&]<typename Field>(const char* path, Field& field) {
    const Json::json_pointer pointer(path);
    const Json model = field;
    if (!json.contains(pointer) && std::ranges::count(optional_fields, path) != 0) return;
    if (!json.contains(pointer) || json[pointer].type() != model.type()) {
      fail(ErrorKind::InvalidValue, "the description of the device needs a {} at {}.", model.type_name(),
           path);
    }
    // A limit starts at the least that Vulkan allows.
    if (model.is_number() && (json[pointer] < model || json[pointer] > Json(uint32_t{INT32_MAX}))) {
      fail(ErrorKind::InvalidValue, "the description of the device needs a number from {} to {} at {}.",
           model.dump(), INT32_MAX, path);
    }
    field = json[pointer].template get<Field>();
  });
  return description;
}

}  // namespace anywarp::spirv

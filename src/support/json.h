#pragma once

#include <nlohmann/json.hpp>

namespace anywarp {

using Json = nlohmann::ordered_json;

// A line, or with an indent several. A path need not be UTF-8, so bytes that are not become U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace anywarp

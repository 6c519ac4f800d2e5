#include "support/settings.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "support/os/environment.h"

namespace anywarp {
namespace {

struct Variable {
  const char* name;
  const char* expected;
  bool (*parse)(Settings&, std::string_view);
};

bool parse_log_level(Settings& into, std::string_view text) {
  constexpr std::array<std::string_view, 5> names = {"off", "error", "warning", "info", "debug"};
  const auto* found = std::ranges::find(names, text);
  if (found != names.end()) into.log_level = static_cast<LogLevel>(found - names.begin());
  return found != names.end();
}

bool parse_capability(Settings& into, std::string_view text) {
  if (text.size() < 3 || text.size() > 4 || text[text.size() - 2] != '.') return false;
  int capability = 0;
  std::string digits(text);
  digits.erase(text.size() - 2, 1);
  for (const char digit : digits) {
    if (digit < '0' || digit > '9') return false;
    capability = capability * 10 + (digit - '0');
  }
  into.compute_capability = capability;
  return capability >= 30;
}

template <bool Settings::* flag>
bool parse_flag(Settings& into, std::string_view text) {
  into.*flag = text == "1";
  return into.*flag || text == "0";
}

bool parse_cache_size(Settings& into, std::string_view text) {
  uint32_t size = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), size);
  if (error != std::errc() || stop != text.end() || size == 0) return false;
  into.cache_mib = size;
  return true;
}

constexpr std::array variables = {
    Variable{"ANYWARP_DEVICE", "a device",
             [](Settings& into, std::string_view text) { return !(into.device = text).empty(); }},
    Variable{"ANYWARP_CACHE", "a folder",
             [](Settings& into, std::string_view text) { return !(into.cache_folder = text).empty(); }},
    Variable{"ANYWARP_PROFILE", "a folder",
             [](Settings& into, std::string_view text) { return !(into.profile_folder = text).empty(); }},
    Variable{"ANYWARP_LOG", "off, error, warning, info or debug", parse_log_level},
    Variable{"ANYWARP_TRACE", "a folder",
             [](Settings& into, std::string_view text) { return !(into.trace_folder = text).empty(); }},
    Variable{"ANYWARP_JSON", "0 or 1", parse_flag<&Settings::reports_json>},
    Variable{"ANYWARP_CACHE_MIB", "a whole number of MiB, from 1", parse_cache_size},
    Variable{"ANYWARP_EXACT_MATH", "0 or 1", parse_flag<&Settings::exact_math>},
    Variable{"ANYWARP_CAPABILITY", "a compute capability such as 8.6", parse_capability},
    Variable{"ANYWARP_DEBUG", "a comma list of switches",
             [](Settings& into, std::string_view text) { return !(into.debug = split_list(text)).empty(); }},
};

Settings read_environment() {
  Settings result;
  for (const Variable& variable : variables) {
    const std::string text = os::variable(variable.name).value_or("");
    if (text.empty() || variable.parse(result, text)) continue;
    result.problems.push_back(
        fmt::format("{} is \"{}\". Set it to {}, or unset it.", variable.name, text, variable.expected));
  }
  return result;
}

}  // namespace

bool Settings::has_debug(std::string_view name) const { return std::ranges::count(debug, name) != 0; }

const Settings& settings() {
  // Never destroyed: NVIDIA's runtime calls the driver after our static destructors have run.
  static const Settings* const instance = new Settings(read_environment());
  return *instance;
}

std::vector<std::string> split_list(std::string_view list, char separator) {
  std::vector<std::string> items;
  for (size_t begin = 0; begin < list.size();) {
    const size_t end = std::min(list.find(separator, begin), list.size());
    if (end > begin) items.emplace_back(list.substr(begin, end - begin));
    begin = end + 1;
  }
  return items;
}

}  // namespace anywarp

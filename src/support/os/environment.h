#pragma once

#include <optional>
#include <string>
#include <vector>

namespace anywarp::os {

// Every variable, as NAME=VALUE.
std::vector<std::string> environment();

std::optional<std::string> variable(const char* name);

// Nothing unsets the variable. For the command alone: other threads may be reading the environment.
void set_environment(const char* name, const std::optional<std::string>& value);

}  // namespace anywarp::os

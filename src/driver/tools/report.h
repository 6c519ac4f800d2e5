#pragma once

#include <string>

#include "support/json.h"

namespace anywarp::tools {

// What a command has found, in both of its forms.
struct Report {
  std::string text;
  Json json;
  int status = 0;  // The command's.
};

}  // namespace anywarp::tools

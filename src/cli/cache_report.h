#pragma once

#include <string>

namespace anywarp::cli {

// What `anywarp cache` prints. Throws Error if entries could not be removed.
std::string cache_report(bool clears, bool as_json);

}  // namespace anywarp::cli

#pragma once

#include <chrono>
#include <string>
#include <string_view>

// Where a program's time goes, if ANYWARP_PROFILE asks.

namespace anywarp {

bool is_profiling();

// Times its own life. Time inside another span of the same thread counts for the inner one alone.
class ProfiledSpan {
 public:
  // `kind` is a literal. `name` may be mangled.
  ProfiledSpan(const char* kind, std::string_view name);
  ProfiledSpan(const ProfiledSpan&) = delete;
  ProfiledSpan& operator=(const ProfiledSpan&) = delete;
  ~ProfiledSpan();

 private:
  const char* kind_ = nullptr;  // Null if nothing is being timed.
  std::string name_;
  std::chrono::steady_clock::time_point start_;
  std::chrono::steady_clock::duration inner_{};
  ProfiledSpan* outer_ = nullptr;
};

// Prints the table and writes the timeline, if there were any spans.
void report_profile();

}  // namespace anywarp

#include "support/os/environment.h"
#include "support/os/windows.h"

// The C library's copy is in the code page, and misses what the program sets through another C library.

namespace anywarp::os {

std::vector<std::string> environment() {
  std::vector<std::string> variables;
  wchar_t* const block = GetEnvironmentStringsW();
  for (const wchar_t* each = block; *each != L'\0'; each += wcslen(each) + 1)
    variables.push_back(narrow(each));
  FreeEnvironmentStringsW(block);
  return variables;
}

std::optional<std::string> variable(const char* name) {
  std::wstring value(GetEnvironmentVariableW(widen(name).c_str(), nullptr, 0), L'\0');
  if (value.empty()) return std::nullopt;
  GetEnvironmentVariableW(widen(name).c_str(), value.data(), value.size());
  return narrow(value.c_str());
}

void set_environment(const char* name, const std::optional<std::string>& value) {
  SetEnvironmentVariableW(widen(name).c_str(), value ? widen(*value).c_str() : nullptr);
}

}  // namespace anywarp::os

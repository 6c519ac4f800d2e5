#pragma once

// What the CUDA tests need of Linux or Windows.

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

#ifdef _WIN32
#include <process.h>

// As <windows.h> has them, which would bring macros with everyday names.
extern "C" struct HINSTANCE__* GetModuleHandleA(const char*);
extern "C" long long (*GetProcAddress(HINSTANCE__*, const char*))();
#else
#include <dlfcn.h>
#include <sys/wait.h>
#endif

namespace cuda_test {

#ifdef _WIN32

inline constexpr int status_of_fault = static_cast<int>(0xc0000005);

inline int set_variable(const char* name, const char* value) { return _putenv_s(name, value); }

inline void* driver_symbol(const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(GetModuleHandleA("nvcuda.dll"), name));
}

inline int run_self(const std::string& options) {
  return static_cast<int>(_spawnl(_P_WAIT, _pgmptr, "test", options.c_str(), nullptr));
}

#else

inline constexpr int status_of_fault = 128 + SIGSEGV;

// An empty value unsets it.
inline int set_variable(const char* name, const char* value) {
  return *value != '\0' ? setenv(name, value, 1) : unsetenv(name);
}

inline void* driver_symbol(const char* name) { return dlsym(RTLD_DEFAULT, name); }

// Gives the exit status, or 128 plus the signal that ended it.
inline int run_self(const std::string& options) {
  const std::string command = "set -f; exec /proc/" + std::to_string(getpid()) + "/exe " + options + " >&2";
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

#endif

// Runs one of this program's disabled tests.
inline int run_in_new_process(const std::string& test) {
  return run_self("--gtest_brief=1 --gtest_also_run_disabled_tests --gtest_filter=" + test);
}

}  // namespace cuda_test

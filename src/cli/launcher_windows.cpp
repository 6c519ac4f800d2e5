#include <algorithm>

#include "cli/launcher.h"
#include "cli/redirect/command_line.h"
#include "cli/redirect/injection.h"
#include "support/error.h"
#include "support/log.h"
#include "support/os/environment.h"
#include "support/path.h"
#include "support/settings.h"

namespace anywarp::cli {
namespace {

// Programs differ in how they split a command line, so each gets its part of ours as it was typed.
std::wstring command_line_of(char* const* arguments) {
  size_t own = __argc;
  while (*arguments++ != nullptr) --own;
  const std::wstring_view line = GetCommandLineW();
  return {words_of(line).at(own).begin(), line.end()};
}

// For programs that look for the driver's file themselves.
void put_on_path(const std::filesystem::path& folder) {
  std::string list;
  std::error_code missing;
  for (const std::string& item : split_list(os::variable("PATH").value_or(""), ';')) {
    if (!exists(to_path(item) / redirect_library_name, missing)) list += (list.empty() ? "" : ";") + item;
  }
  os::set_environment("PATH", folder.empty() ? list : list + ';' + from_path(folder));
}

void leave_enclosing_run() {
  const HMODULE enclosing = GetModuleHandleA(redirect_library_name);
  if (enclosing != nullptr)
    reinterpret_cast<void (*)()>(GetProcAddress(enclosing, "anywarp_leave_children"))();
}

bool is_32_bit(const char* program) {
  std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
  DWORD type = 0;
  return SearchPathW(nullptr, os::widen(program).c_str(), L".exe", path.size(), path.data(), nullptr) != 0 &&
         GetBinaryTypeW(path.c_str(), &type) != 0 && type == SCS_32BIT_BINARY;
}

int refuse_32_bit(const char* program) {
  write_log_line(fmt::format("cannot run {}: it is a 32-bit program. Use its 64-bit build.", program));
  return cannot_execute;
}

int explain_failed_start(const char* program, DWORD error) {
  if (is_32_bit(program)) return refuse_32_bit(program);
  const bool is_missing = error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND;
  const bool is_foreign = error == ERROR_BAD_EXE_FORMAT || error == ERROR_EXE_MACHINE_TYPE_MISMATCH;
  write_log_line(fmt::format("cannot run {}: {}.", program,
                             is_missing   ? "there is no such program, here or on the PATH"
                             : is_foreign ? "it is not a program for 64-bit Windows"
                                          : os::error_text(error)));
  return is_missing ? not_found : cannot_execute;
}

// The program ends if this process does, as it would in its place. Its own children do not.
void tie_to_this_process(HANDLE process) {
  const HANDLE job = CreateJobObjectW(nullptr, nullptr);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                            JOB_OBJECT_LIMIT_BREAKAWAY_OK |
                                            JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
  SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
  AssignProcessToJobObject(job, process);
}

// The console tells the program too, which decides. A closing window ends us once this returns.
BOOL WINAPI leave_to_program(DWORD event) {
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(INFINITE);
  return TRUE;
}

}  // namespace

std::string driver_path() { return installed_library(driver_library_name); }

int launch(char* const* arguments, Libraries libraries) {
  std::filesystem::path folder;
  if (libraries == Libraries::Ours) {
    for (const char* library : injected_libraries) folder = to_path(installed_library(library)).parent_path();
  }
  put_on_path(folder);
  leave_enclosing_run();
  SetConsoleCtrlHandler(leave_to_program, TRUE);

  STARTUPINFOW start{};
  GetStartupInfoW(&start);
  PROCESS_INFORMATION child{};
  if (CreateProcessW(nullptr, command_line_of(arguments).data(), nullptr, nullptr, TRUE, CREATE_SUSPENDED,
                     nullptr, nullptr, &start, &child) == 0)
    return explain_failed_start(arguments[0], GetLastError());
  tie_to_this_process(child.hProcess);
  try {
    if (!folder.empty()) inject(child.hProcess, child.hThread, folder);
  } catch (const Error& error) {
    TerminateProcess(child.hProcess, cannot_execute);
    if (error.kind() == ErrorKind::Unsupported) return refuse_32_bit(arguments[0]);
    throw;
  }
  ResumeThread(child.hThread);
  WaitForSingleObject(child.hProcess, INFINITE);
  DWORD status = 0;
  GetExitCodeProcess(child.hProcess, &status);
  return static_cast<int>(status);
}

}  // namespace anywarp::cli

int wmain(int count, wchar_t** wide) {
  std::vector<std::string> texts(count);
  std::ranges::transform(std::span(wide, count), texts.begin(), anywarp::os::narrow);
  std::vector<char*> arguments(count + 1);
  std::ranges::transform(texts, arguments.begin(), [](std::string& text) { return text.data(); });
  return anywarp::cli::run_command(count, arguments.data());
}

// The library that the launcher puts first into a program. It makes the loader open our libraries in place of
// NVIDIA's, whatever folder is asked for, and passes itself on to the program's children.

#include "cli/redirect/injection.h"
// It needs the above.
#include <winternl.h>

#include <atomic>

#include "cli/redirect/compilers.h"
#include "support/error.h"
#include "support/log.h"
#include "support/os/process.h"
#include "support/path.h"

namespace anywarp::cli {
namespace {

constinit std::atomic<bool> follows_children = true;

std::filesystem::path own_folder() { return to_path(os::own_module_path()).parent_path(); }

std::wstring_view text_of(const UNICODE_STRING& text) { return {text.Buffer, text.Length / sizeof(wchar_t)}; }

UNICODE_STRING counted(const std::wstring& text) {
  UNICODE_STRING result{};
  RtlInitUnicodeString(&result, text.c_str());
  return result;
}

NTSTATUS (*next_load)(wchar_t*, ULONG*, UNICODE_STRING*, HMODULE*) = nullptr;

// NOLINTNEXTLINE(bugprone-exception-escape): our own path is valid text.
NTSTATUS load(wchar_t* search, ULONG* flags, UNICODE_STRING* name, HMODULE* module) noexcept {
  if (const char* ours = replacement_for(text_of(*name))) {
    const std::wstring path = own_folder() / ours;
    UNICODE_STRING replaced = counted(path);
    return next_load(search, flags, &replaced, module);
  }
  HMODULE known = GetModuleHandleW(std::wstring(text_of(*name)).c_str());
  const NTSTATUS status = next_load(search, flags, name, module);
  if (NT_SUCCESS(status) && *module != known) wrap_imported_compilers();
  return status;
}

// Windows has a second form of the function, with two more parameters.
template <typename... More>
struct LookUp {
  static inline NTSTATUS (*next)(HMODULE, ANSI_STRING*, ULONG, void**, More...) = nullptr;

  static NTSTATUS call(HMODULE module, ANSI_STRING* name, ULONG ordinal, void** function,
                       More... more) noexcept {
    const NTSTATUS status = next(module, name, ordinal, function, more...);
    if (NT_SUCCESS(status) && name != nullptr) *function = wrapped_compiler(name->Buffer, *function);
    return status;
  }
};

NTSTATUS (*next_create)(HANDLE*, HANDLE*, ACCESS_MASK, ACCESS_MASK, void*, void*, ULONG, ULONG,
                        RTL_USER_PROCESS_PARAMETERS*, void*, void*) = nullptr;

// CreateProcess asks for a suspended thread, and resumes it itself.
// NOLINTNEXTLINE(bugprone-exception-escape): our own path is valid text.
NTSTATUS create(HANDLE* process, HANDLE* thread, ACCESS_MASK process_access, ACCESS_MASK thread_access,
                void* process_attributes, void* thread_attributes, ULONG process_flags, ULONG thread_flags,
                RTL_USER_PROCESS_PARAMETERS* parameters, void* outcome, void* attributes) noexcept {
  const UNICODE_STRING line = parameters->CommandLine;
  const std::wstring changed =
      follows_children ? assembler_command(text_of(parameters->ImagePathName), text_of(line)) : L"";
  if (!changed.empty()) parameters->CommandLine = counted(changed);
  const NTSTATUS status =
      next_create(process, thread, process_access, thread_access, process_attributes, thread_attributes,
                  process_flags, thread_flags, parameters, outcome, attributes);
  parameters->CommandLine = line;
  if (!NT_SUCCESS(status) || !follows_children) return status;
  try {
    inject(*process, *thread, own_folder());
  } catch (const Error& error) {
    // A 32-bit helper seldom has a use for CUDA.
    log(error.kind() == ErrorKind::Unsupported ? LogLevel::Warning : LogLevel::Error,
        "{} runs without anywarp: {}", os::narrow(text_of(parameters->ImagePathName)), error.what());
  }
  return status;
}

// This runs before the constructors of the program and of its libraries.
[[gnu::constructor]] void start() {
  os::intercept("LdrLoadDll", load, next_load);
  os::intercept("LdrGetProcedureAddress", LookUp<>::call, LookUp<>::next);
  os::intercept("LdrGetProcedureAddressForCaller", LookUp<ULONG, void*>::call, LookUp<ULONG, void*>::next);
  os::intercept("NtCreateUserProcess", create, next_create);
  wrap_imported_compilers();
}

}  // namespace
}  // namespace anywarp::cli

// For a launcher that runs under another, and prepares its own child.
extern "C" [[gnu::dllexport]] void anywarp_leave_children() { anywarp::cli::follows_children = false; }

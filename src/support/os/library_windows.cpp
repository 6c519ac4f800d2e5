#include "support/os/windows.h"
// It needs the above.
#include <delayimp.h>

#include "support/error.h"
#include "support/os/environment.h"
#include "support/os/library.h"
#include "support/os/process.h"
#include "support/path.h"

namespace anywarp::os {
namespace {

constexpr std::string_view llvm_name = "LLVM-C.dll";

// One that is given by its path finds its own libraries beside it.
HMODULE load(std::filesystem::path file) {
  const HMODULE module = LoadLibraryExW(file.make_preferred().c_str(), nullptr,
                                        file.is_absolute() ? LOAD_WITH_ALTERED_SEARCH_PATH : 0);
  const DWORD error = GetLastError();
  if (module == nullptr) fail(ErrorKind::NotFound, "{}: {}", from_path(file), error_text(error));
  return module;
}

// Other projects' libraries are loaded when first called, so that each process that the launcher starts does
// not pay for them. They lie in a folder that no search reaches. LLVM's own installer serves too.
HMODULE load_late(std::string_view name) {
  const std::filesystem::path ours = to_path(own_module_path()).replace_filename("support") / name;
  std::error_code missing;
  if (name != llvm_name || exists(ours, missing)) return load(ours);
  const std::filesystem::path installed = to_path(variable("ProgramFiles").value_or("")) / "LLVM/bin" / name;
  return load(installed.is_absolute() && exists(installed, missing) ? installed : name);
}

FARPROC WINAPI before_late_load(unsigned event, DelayLoadInfo* details) {
  return event == dliNotePreLoadLibrary ? reinterpret_cast<FARPROC>(load_late(details->szDll)) : nullptr;
}

FARPROC WINAPI after_failed_late_load(unsigned /*event*/, DelayLoadInfo* details) {
  fail(ErrorKind::NotFound, "{} lacks {}. Install a newer one.", details->szDll, details->dlp.szProcName);
}

}  // namespace

Library::Library(const std::string& name) : handle_(load(to_path(name))) {}

void* Library::symbol(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

// Each import names its DLL.
bool is_defined_globally(const char* /*symbol*/) { return false; }

}  // namespace anywarp::os

PfnDliHook __pfnDliNotifyHook2 = anywarp::os::before_late_load;
PfnDliHook __pfnDliFailureHook2 = anywarp::os::after_failed_late_load;

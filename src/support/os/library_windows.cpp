#include <windows.h>

#include <system_error>

#include "support/error.h"
#include "support/os/library.h"
#include "support/path.h"

namespace anywarp::os {

Library::Library(const std::string& name) : handle_(LoadLibraryW(to_path(name).c_str())) {
  if (handle_ == nullptr) {
    fail(ErrorKind::NotFound, "{}: {}", name, std::system_category().message(GetLastError()));
  }
}

void* Library::symbol(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

// Each import names its DLL.
bool is_defined_globally(const char* /*symbol*/) { return false; }

}  // namespace anywarp::os

#include <dlfcn.h>

#include "support/error.h"
#include "support/os/library.h"

namespace anywarp::os {

Library::Library(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail(ErrorKind::NotFound, "{}", dlerror());
}

void* Library::symbol(const char* name) const { return dlsym(handle_, name); }

bool is_defined_globally(const char* symbol) { return dlsym(dlopen(nullptr, RTLD_LAZY), symbol) != nullptr; }

}  // namespace anywarp::os

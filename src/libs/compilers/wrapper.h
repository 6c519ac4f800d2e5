#pragma once

#include <dlfcn.h>

namespace anywarp::compilers {

// The function of the program's own copy of this library; null if its version has none.
template <typename Function>
Function* wrapped(const char* name) {
  // The library stays loaded, as this one depends on it and is never unloaded.
  void* library = dlopen(ANYWARP_WRAPPED_PREFIX ANYWARP_SONAME, RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

}  // namespace anywarp::compilers

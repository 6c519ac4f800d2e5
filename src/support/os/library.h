#pragma once

#include <string>

namespace anywarp::os {

// A shared library. It stays loaded for good, since drivers start threads that outlive any handle.
class Library {
 public:
  // Takes a file name, for the system to search, or a path. Throws Error(NotFound) with the loader's reason.
  explicit Library(const std::string& name);

  // Null if there is no such symbol.
  void* symbol(const char* name) const;

  template <typename FunctionPointer>
  FunctionPointer function(const char* name) const {
    return reinterpret_cast<FunctionPointer>(symbol(name));
  }

 private:
  void* handle_;
};

#ifdef _WIN32
#define ANYWARP_EXPORT [[gnu::dllexport]]
inline constexpr const char* vulkan_loader_name = "vulkan-1.dll";
#else
#define ANYWARP_EXPORT [[gnu::visibility("default")]]
inline constexpr const char* vulkan_loader_name = "libvulkan.so.1";
#endif

// Whether a library that is loaded now would get this symbol from the program, in place of its own.
bool is_defined_globally(const char* symbol);

}  // namespace anywarp::os

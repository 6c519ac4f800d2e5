#pragma once

#include <windows.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>

// What the files that call Windows share.

namespace anywarp::os {

// Between UTF-8 and UTF-16. What is neither becomes U+FFFD.
std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);

// The system's words for an error code, with no full stop.
std::string error_text(DWORD error);

// Null if `address` lies in no executable or library.
HMODULE module_at(const void* address);

// What lies at a relative address in a loaded module.
template <typename T>
T* in_module(HMODULE module, size_t address) {
  return reinterpret_cast<T*>(reinterpret_cast<char*>(module) + address);
}

IMAGE_DATA_DIRECTORY directory_of(HMODULE module, int index);

// Visits the functions that a loaded module imports by name from libraries whose names start with `prefix`,
// each with the place where it keeps the address.
void for_each_import(HMODULE module, std::string_view prefix,
                     const std::function<void(const char* name, void** slot)>& visit);
void store_in_slot(void** slot, void* function);

// Sends to `replacement` the calls that Windows's own libraries make to this function of ntdll, which is
// every call that comes through Win32. No code is changed. `next` first gets the function to go on to.
void intercept(const char* function, void* replacement, void** next);

template <typename Function>
void intercept(const char* function, std::type_identity_t<Function>* replacement, Function*& next) {
  intercept(function, reinterpret_cast<void*>(replacement), reinterpret_cast<void**>(&next));
}

}  // namespace anywarp::os

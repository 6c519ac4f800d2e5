#include <windows.h>

#include <array>
#include <bit>
#include <span>

#include "support/os/process.h"
#include "support/path.h"

namespace anywarp::os {
namespace {

const char own_marker = 0;

HMODULE module_at(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                     static_cast<LPCWSTR>(address), &module);
  return module;
}

}  // namespace

bool is_main_thread() { return false; }

uint32_t process_id() { return GetCurrentProcessId(); }

uint64_t thread_handle() { return GetCurrentThreadId(); }

void after_fork(void (*)()) {}

std::string without_trace(const std::function<std::string()>& make) { return make(); }

unsigned usable_processor_count() {
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  // The mask is empty when the process spans several groups of 64 processors.
  return allowed != 0 ? std::popcount(allowed) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

std::string system_name() { return "Windows"; }

bool are_errors_on_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != 0;
}

std::string processor_name() {
  std::array<char, 256> name{};
  DWORD size = name.size();
  if (RegGetValueA(HKEY_LOCAL_MACHINE, R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
                   "ProcessorNameString", RRF_RT_REG_SZ, nullptr, name.data(), &size) != ERROR_SUCCESS) {
    return "CPU";
  }
  const std::string padded = name.data();
  return padded.substr(0, padded.find_last_not_of(' ') + 1);
}

std::string module_path(const void* address) {
  const HMODULE module = module_at(address);
  if (module == nullptr) return {};
  std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
  path.resize(GetModuleFileNameW(module, path.data(), path.size()));
  return from_path(path);
}

std::string own_module_path() { return module_path(&own_marker); }

std::string own_build_id() {
  const auto* image = reinterpret_cast<const char*>(module_at(&own_marker));
  const LONG headers_offset = reinterpret_cast<const IMAGE_DOS_HEADER*>(image)->e_lfanew;
  const auto* headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(image + headers_offset);
  const IMAGE_DATA_DIRECTORY debug = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_DEBUG];
  const std::span entries(reinterpret_cast<const IMAGE_DEBUG_DIRECTORY*>(image + debug.VirtualAddress),
                          debug.Size / sizeof(IMAGE_DEBUG_DIRECTORY));
  for (const IMAGE_DEBUG_DIRECTORY& entry : entries) {
    if (entry.Type == IMAGE_DEBUG_TYPE_CODEVIEW) return {image + entry.AddressOfRawData, entry.SizeOfData};
  }
  return {};
}

}  // namespace anywarp::os

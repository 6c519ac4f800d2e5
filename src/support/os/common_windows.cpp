#include <array>

#include "support/os/windows.h"

namespace anywarp::os {

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): the sizes go with them.
std::wstring widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), std::ssize(text), wide.data(), std::ssize(wide)));
  return wide;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(3 * text.size(), '\0');
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), std::ssize(text), bytes.data(), std::ssize(bytes),
                                   nullptr, nullptr));
  return bytes;
}
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

std::string error_text(DWORD error) {
  std::array<wchar_t, 512> text{};
  FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
                 nullptr, error, 0, text.data(), text.size(), nullptr);
  const std::string words = narrow(text.data());
  return words.empty() ? "error " + std::to_string(error) : words.substr(0, words.find_last_not_of(". ") + 1);
}

HMODULE module_at(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                     static_cast<LPCWSTR>(address), &module);
  return module;
}

IMAGE_DATA_DIRECTORY directory_of(HMODULE module, int index) {
  const auto& header =
      in_module<IMAGE_NT_HEADERS>(module, in_module<IMAGE_DOS_HEADER>(module, 0)->e_lfanew)->OptionalHeader;
  return header.Magic == IMAGE_NT_OPTIONAL_HDR64_MAGIC ? header.DataDirectory[index] : IMAGE_DATA_DIRECTORY{};
}

void for_each_import(HMODULE module, std::string_view prefix,
                     const std::function<void(const char* name, void** slot)>& visit) {
  const DWORD imports = directory_of(module, IMAGE_DIRECTORY_ENTRY_IMPORT).VirtualAddress;
  if (imports == 0) return;
  for (auto* library = in_module<IMAGE_IMPORT_DESCRIPTOR>(module, imports); library->Name != 0; ++library) {
    // Without the first list, the addresses have overwritten the names.
    if (library->OriginalFirstThunk == 0 ||
        _strnicmp(in_module<char>(module, library->Name), prefix.data(), prefix.size()) != 0)
      continue;
    const auto* names = in_module<uint64_t>(module, library->OriginalFirstThunk);
    for (size_t index = 0; names[index] != 0; ++index) {
      if (IMAGE_SNAP_BY_ORDINAL(names[index])) continue;
      visit(in_module<char>(module, names[index] + offsetof(IMAGE_IMPORT_BY_NAME, Name)),
            in_module<void*>(module, library->FirstThunk) + index);
    }
  }
}

// The slot may share its page with code that another thread is running.
void store_in_slot(void** slot, void* function) {
  void* const address = static_cast<void*>(slot);
  MEMORY_BASIC_INFORMATION page{};
  VirtualQuery(address, &page, sizeof page);
  const bool has_code =
      (page.Protect & (PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY)) != 0;
  DWORD earlier = 0;
  if (VirtualProtect(address, sizeof *slot, has_code ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE, &earlier) ==
      0)
    return;
  InterlockedExchangePointer(slot, function);
  VirtualProtect(address, sizeof *slot, earlier, &earlier);
}

void intercept(const char* function, void* replacement, void** next) {
  for (const wchar_t* library : {L"kernelbase.dll", L"kernel32.dll"}) {
    for_each_import(GetModuleHandleW(library), "ntdll", [&](std::string_view name, void** slot) {
      if (name != function) return;
      if (*next == nullptr) *next = *slot;
      store_in_slot(slot, replacement);
    });
  }
}

}  // namespace anywarp::os

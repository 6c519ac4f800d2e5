#include "cli/redirect/injection.h"

#include <winternl.h>

#include <algorithm>
#include <map>
#include <vector>

#include "support/bits.h"
#include "support/error.h"
#include "support/path.h"

namespace anywarp::cli {
namespace {

void check(bool has_worked) {
  if (!has_worked)
    fail(ErrorKind::System, "cannot prepare the new process: {}.", os::error_text(GetLastError()));
}

// The executable in another process. Addresses count from its start.
class Image {
 public:
  explicit Image(HANDLE process) : process_(process) {
    PROCESS_BASIC_INFORMATION basics{};
    check(NT_SUCCESS(
        NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, nullptr)));
    // The address of the image is the third word of the process's environment block.
    start_ = read<uint64_t>(reinterpret_cast<uint64_t>(basics.PebBaseAddress) + 2 * sizeof(void*));
  }

  void* at(uint64_t address) const { return reinterpret_cast<void*>(start_ + address); }

  template <typename T>
  T read(uint64_t address) const {
    T value{};
    check(ReadProcessMemory(process_, at(address), &value, sizeof value, nullptr) != 0);
    return value;
  }

  std::string read_text(uint64_t address) const {
    std::string text;
    while (const char letter = read<char>(address + text.size())) text += letter;
    return text;
  }

  void write(uint64_t address, const void* bytes, size_t size) const {
    DWORD earlier = 0;
    check(VirtualProtectEx(process_, at(address), size, PAGE_READWRITE, &earlier) != 0 &&
          WriteProcessMemory(process_, at(address), bytes, size, nullptr) != 0 &&
          VirtualProtectEx(process_, at(address), size, earlier, &earlier) != 0);
  }

  // Tables name places by 32 bits, so the memory must follow the image closely.
  uint32_t allocate(size_t size) const {
    constexpr uint64_t granule = 64 << 10;
    for (uint64_t address = 0; address + size < INT32_MAX;) {
      MEMORY_BASIC_INFORMATION region{};
      check(VirtualQueryEx(process_, at(address), &region, sizeof region) != 0);
      if (region.State == MEM_FREE &&
          VirtualAllocEx(process_, at(address), size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) != nullptr)
        return address;
      address = align_up(address + region.RegionSize, granule);
    }
    fail(ErrorKind::OutOfMemory, "cannot prepare the new process: there is no room after its executable.");
  }

 private:
  HANDLE process_;
  uint64_t start_ = 0;
};

// An import's name is in the code page of a process that has not chosen one yet, so only ASCII is safe.
std::string importable(const std::filesystem::path& folder) {
  const auto is_ascii = [](std::wstring_view text) {
    return std::ranges::all_of(text, [](wchar_t letter) { return letter < 128; });
  };
  if (is_ascii(folder.native())) return from_path(folder);
  std::wstring brief(GetShortPathNameW(folder.c_str(), nullptr, 0), L'\0');
  brief.resize(GetShortPathNameW(folder.c_str(), brief.data(), brief.size()));
  if (!brief.empty() && is_ascii(brief)) return os::narrow(brief);
  fail(ErrorKind::InvalidValue,
       "Windows cannot load libraries early from {}, whose drive keeps no short names. Move anywarp to a "
       "folder "
       "whose path is all ASCII.",
       from_path(folder));
}

// Without this entry, the loader would look for the addresses to fill in beside the new table.
IMAGE_DATA_DIRECTORY section_holding(const Image& image, uint64_t headers_at, const IMAGE_NT_HEADERS& headers,
                                     DWORD address) {
  const uint64_t first =
      headers_at + offsetof(IMAGE_NT_HEADERS, OptionalHeader) + headers.FileHeader.SizeOfOptionalHeader;
  for (size_t index = 0; index < headers.FileHeader.NumberOfSections; ++index) {
    const auto section = image.read<IMAGE_SECTION_HEADER>(first + index * sizeof(IMAGE_SECTION_HEADER));
    if (address - section.VirtualAddress < section.Misc.VirtualSize)
      return {section.VirtualAddress, section.Misc.VirtualSize};
  }
  return {};
}

// Returns a table that imports our libraries by their paths, then what `earlier` does.
IMAGE_DATA_DIRECTORY extended_imports(const Image& image, DWORD earlier, const std::string& folder) {
  // The loader skips a library from which nothing is imported, so each gives its first function.
  struct Import {
    uint64_t wanted[2] = {IMAGE_ORDINAL_FLAG64 | 1, 0};
    uint64_t found[2] = {IMAGE_ORDINAL_FLAG64 | 1, 0};
    char path[MAX_PATH] = {};
  };
  std::vector<Import> ours(std::size(injected_libraries));
  std::vector<IMAGE_IMPORT_DESCRIPTOR> table(ours.size());
  for (; earlier != 0; earlier += sizeof(IMAGE_IMPORT_DESCRIPTOR)) {
    const auto library = image.read<IMAGE_IMPORT_DESCRIPTOR>(earlier);
    if (library.Name == 0 || library.FirstThunk == 0) break;
    table.push_back(library);
  }
  table.emplace_back();
  const DWORD ours_bytes = std::span(ours).size_bytes();
  const DWORD table_bytes = std::span(table).size_bytes();
  const DWORD start = image.allocate(ours_bytes + table_bytes);

  std::map<std::string_view, DWORD> paths;
  for (size_t index = 0; index < ours.size(); ++index) {
    const std::string path = folder + '\\' + injected_libraries[index];
    if (path.size() >= MAX_PATH)
      fail(ErrorKind::InvalidValue, "the path {} is too long for Windows. Move anywarp.", path);
    path.copy(ours[index].path, path.size());
    const DWORD place = start + index * sizeof(Import);
    table[index].OriginalFirstThunk = place + offsetof(Import, wanted);
    table[index].FirstThunk = place + offsetof(Import, found);
    table[index].Name = paths[injected_libraries[index]] = place + offsetof(Import, path);
  }
  // Windows loads one table's libraries on several threads, so ours may not be there when it seeks these.
  for (IMAGE_IMPORT_DESCRIPTOR& library : std::span(table.begin() + std::ssize(ours), table.end() - 1)) {
    if (const char* name = replacement_for(os::widen(image.read_text(library.Name))))
      library.Name = paths[name];
  }
  image.write(start, ours.data(), ours_bytes);
  image.write(start + ours_bytes, table.data(), table_bytes);
  return {start + ours_bytes, table_bytes};
}

// The loader ignores the imports of a program that is all .NET. It has no use for CUDA until it runs, so its
// first thread loads the libraries then. LoadLibraryW has the same address in every process.
void load_on_first_thread(HANDLE process, HANDLE thread, const std::filesystem::path& folder) {
  const auto load =
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "LoadLibraryW"));
  for (const char* library : injected_libraries) {
    const std::wstring path = folder / library;
    const size_t bytes = (path.size() + 1) * sizeof(wchar_t);
    void* const copy = VirtualAllocEx(process, nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    check(copy != nullptr && WriteProcessMemory(process, copy, path.c_str(), bytes, nullptr) != 0 &&
          QueueUserAPC(reinterpret_cast<PAPCFUNC>(load), thread, reinterpret_cast<ULONG_PTR>(copy)) != 0);
  }
}

}  // namespace

const char* replacement_for(std::wstring_view request) {
  std::string name = os::narrow(request.substr(request.find_last_of(L"\\/") + 1));
  if (!name.contains('.')) name += ".dll";
  const auto* const found = std::ranges::find_if(
      injected_libraries, [&](const char* each) { return _stricmp(each, name.c_str()) == 0; });
  return found != std::end(injected_libraries) ? *found : nullptr;
}

void inject(HANDLE process, HANDLE thread, const std::filesystem::path& folder) {
  BOOL is_32_bit = FALSE;
  check(IsWow64Process(process, &is_32_bit) != 0);
  if (is_32_bit != FALSE) fail(ErrorKind::Unsupported, "it is a 32-bit program.");

  const Image image(process);
  const uint64_t headers_at = image.read<IMAGE_DOS_HEADER>(0).e_lfanew;
  auto headers = image.read<IMAGE_NT_HEADERS>(headers_at);
  IMAGE_DATA_DIRECTORY* const directories = headers.OptionalHeader.DataDirectory;
  const DWORD managed = directories[IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR].VirtualAddress;
  if (headers.OptionalHeader.Magic != IMAGE_NT_OPTIONAL_HDR64_MAGIC ||
      (managed != 0 && (image.read<IMAGE_COR20_HEADER>(managed).Flags & COMIMAGE_FLAGS_ILONLY) != 0))
    return load_on_first_thread(process, thread, folder);

  const DWORD imports = directories[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  if (directories[IMAGE_DIRECTORY_ENTRY_IAT].VirtualAddress == 0)
    directories[IMAGE_DIRECTORY_ENTRY_IAT] = section_holding(image, headers_at, headers, imports);
  directories[IMAGE_DIRECTORY_ENTRY_IMPORT] = extended_imports(image, imports, importable(folder));
  directories[IMAGE_DIRECTORY_ENTRY_BOUND_IMPORT] = {};
  image.write(headers_at, &headers, sizeof headers);
}

}  // namespace anywarp::cli

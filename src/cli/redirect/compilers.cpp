#include "cli/redirect/compilers.h"

#include "support/os/windows.h"
// It needs the above.
#include <psapi.h>

#include <array>
#include <atomic>

#include "cli/keep_ptx.h"
#include "cli/redirect/command_line.h"
#include "libs/compilers/options.h"
#include "support/path.h"

namespace anywarp::cli {
namespace {

// A process may hold several releases of a compiler, and each function that it finds gets its own wrapper.
constexpr size_t most_functions = 16;
constinit std::array<std::atomic<void*>, most_functions> functions{};

template <auto call, typename Function, size_t... slots>
void* wrapper_of(void* function, std::index_sequence<slots...> /*all*/) {
  static constexpr std::array<Function*, most_functions> wrappers = {[](auto... arguments) {
    return call(reinterpret_cast<Function*>(functions[slots].load()), arguments...);
  }...};
  if (os::module_at(function) == os::module_at(&functions)) return function;
  for (size_t slot = 0; slot < most_functions; ++slot) {
    void* held = nullptr;
    if (functions[slot].compare_exchange_strong(held, function) || held == function)
      return reinterpret_cast<void*>(wrappers[slot]);
  }
  return function;
}

bool is_compiler(std::string_view name) {
  return name == "nvrtcCompileProgram" || name == "nvJitLinkCreate" || name.starts_with("__nvJitLinkCreate_");
}

}  // namespace

void* wrapped_compiler(const char* name, void* function) {
  constexpr std::make_index_sequence<most_functions> all;
  if (!is_compiler(name)) return function;
  return name[2] == 'r' ? wrapper_of<compilers::compile_keeping_ptx, compilers::Compile>(function, all)
                        : wrapper_of<compilers::create_keeping_ptx, compilers::Create>(function, all);
}

void wrap_imported_compilers() {
  DWORD bytes = 0;
  EnumProcessModules(GetCurrentProcess(), nullptr, 0, &bytes);
  std::vector<HMODULE> modules(bytes / sizeof(HMODULE));
  EnumProcessModules(GetCurrentProcess(), modules.data(), bytes, &bytes);
  for (const HMODULE listed : modules) {
    // This keeps another thread from unloading it.
    HMODULE module = nullptr;
    if (listed == nullptr || GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                                                reinterpret_cast<LPCWSTR>(listed), &module) == 0)
      continue;
    os::for_each_import(module, "nv", [](const char* name, void** slot) {
      // Until the loader fills it, a slot holds a small number.
      if (!is_compiler(name) || os::module_at(*slot) == nullptr) return;
      if (void* const wrapper = wrapped_compiler(name, *slot); wrapper != *slot)
        os::store_in_slot(slot, wrapper);
    });
    FreeLibrary(module);
  }
}

std::wstring assembler_command(std::wstring_view program, std::wstring_view line) {
  std::string name = os::narrow(std::filesystem::path(program).stem().native());
  _strlwr(name.data());
  if (!may_assemble(name.c_str())) return {};
  std::wstring changed;
  std::vector<std::string> plain;
  for (const std::wstring_view word : words_of(line)) {
    std::erase(plain.emplace_back(os::narrow(word)), '"');
    if (!drops_ptx(plain.back().c_str())) changed.append(word).append(L" ");
  }
  std::vector<const char*> arguments(plain.size() + 1);
  std::ranges::transform(plain, arguments.begin(), &std::string::c_str);
  const char* const option = plain.size() > 1 ? option_for_ptx(name.c_str(), arguments.data()) : nullptr;
  return option != nullptr ? changed + os::widen(option) : L"";
}

}  // namespace anywarp::cli

#include <array>
#include <bit>
#include <memory>
#include <span>
#include <utility>

#include "support/os/process.h"
#include "support/os/windows.h"
#include "support/path.h"

extern "C" BOOLEAN RtlDllShutdownInProgress();

namespace anywarp::os {
namespace {

const char own_marker = 0;

void (*exit_action)() = nullptr;
void (*next_exit)(LONG) = nullptr;

void leave(LONG status) {
  if (const auto action = std::exchange(exit_action, nullptr)) action();
  next_exit(status);
}

}  // namespace

bool is_main_thread() { return false; }

uint32_t process_id() { return GetCurrentProcessId(); }

uint64_t thread_handle() { return GetCurrentThreadId(); }

// A library's own exit handlers run after the threads have been ended.
void at_exit(void (*action)()) {
  HMODULE pinned = nullptr;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, &own_marker,
                     &pinned);
  exit_action = action;
  intercept("RtlExitUserProcess", leave, next_exit);
}

bool are_other_threads_ended() { return RtlDllShutdownInProgress() != 0; }

// An ending thread holds the loader's lock, which a thread that holds one of ours may be waiting for.
void at_thread_exit(std::function<void()> action) {
  struct Watch {
    std::function<void()> action;
    HANDLE thread = OpenThread(SYNCHRONIZE, FALSE, GetCurrentThreadId());
    HANDLE wait = nullptr;
  };
  const auto finish = [](void* kept, BOOLEAN /*is_late*/) {
    const std::unique_ptr<Watch> watch(static_cast<Watch*>(kept));
    watch->action();
    UnregisterWait(watch->wait);
    CloseHandle(watch->thread);
  };
  auto* const watch = new Watch{std::move(action)};
  RegisterWaitForSingleObject(&watch->wait, watch->thread, finish, watch, INFINITE, WT_EXECUTEONLYONCE);
}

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

std::string program_path() { return module_path(GetModuleHandleW(nullptr)); }

std::string own_build_id() {
  const HMODULE module = module_at(&own_marker);
  const IMAGE_DATA_DIRECTORY debug = directory_of(module, IMAGE_DIRECTORY_ENTRY_DEBUG);
  const std::span entries(in_module<IMAGE_DEBUG_DIRECTORY>(module, debug.VirtualAddress),
                          debug.Size / sizeof(IMAGE_DEBUG_DIRECTORY));
  for (const IMAGE_DEBUG_DIRECTORY& entry : entries) {
    if (entry.Type == IMAGE_DEBUG_TYPE_CODEVIEW)
      return {in_module<char>(module, entry.AddressOfRawData), entry.SizeOfData};
  }
  return {};
}

}  // namespace anywarp::os

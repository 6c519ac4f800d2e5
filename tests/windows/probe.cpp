// What launcher_test.py runs. The first argument says what to do.

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <array>
#include <cstdio>
#include <string>

namespace {

void print(const wchar_t* text) {
  std::array<char, 4096> bytes{};
  WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes.data(), bytes.size(), nullptr, nullptr);
  std::puts(bytes.data());
  std::fflush(stdout);
}

template <typename Function>
Function* find(HMODULE module, const char* name) {
  return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(GetProcAddress(module, name)));
}

// Prints where the library is, and has it report if it is plugin.cpp.
int load(DWORD flags, const wchar_t* name) {
  const HMODULE module = LoadLibraryExW(name, nullptr, flags);
  if (module == nullptr) return 1;
  std::array<wchar_t, MAX_PATH> path{};
  GetModuleFileNameW(module, path.data(), path.size());
  print(path.data());
  if (auto* const report = find<void()>(module, "report")) report();
  return 0;
}

int spawn(std::wstring line) {
  STARTUPINFOW start{.cb = sizeof start};
  PROCESS_INFORMATION child{};
  DWORD status = 1;
  if (CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &start, &child) !=
      0) {
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
  }
  return static_cast<int>(status);
}

int echo() {
  for (int byte = 0; (byte = std::getchar()) != EOF;) std::putchar(byte);
  std::fputs("errors", stderr);
  return 0;
}

// Its answer to Ctrl-C takes a while, which the launcher must outlive.
int wait_for_interrupt() {
  SetConsoleCtrlHandler(
      [](DWORD) -> BOOL {
        Sleep(500);
        ExitProcess(42);
      },
      TRUE);
  print(L"@");
  Sleep(30'000);
  return 1;
}

int compile(const wchar_t* library) {
  const char* const option = "-arch=sm_86";
  return find<int(void*, int, const char* const*)>(LoadLibraryW(library), "nvrtcCompileProgram")(nullptr, 1,
                                                                                                 &option);
}

// Sends a word to the device and back through a runtime.
int use_runtime(const wchar_t* library) {
  const HMODULE runtime = LoadLibraryW(library);
  void* memory = nullptr;
  unsigned word = 0;
  int error = find<int(void**, size_t)>(runtime, "cudaMalloc")(&memory, sizeof word);
  if (error == 0) error = find<int(void*, int, size_t)>(runtime, "cudaMemset")(memory, 0xab, sizeof word);
  if (error == 0)
    error = find<int(void*, void*, size_t, int)>(runtime, "cudaMemcpy")(&word, memory, sizeof word, 2);
  std::printf("%x\n", word);
  return error;
}

}  // namespace

int wmain(int count, wchar_t** arguments) {
  for (const int stream : {0, 1, 2}) _setmode(stream, _O_BINARY);
  const std::wstring_view action = count > 1 ? arguments[1] : L"";
  if (action == L"load") return load(std::stoul(arguments[2], nullptr, 0), arguments[3]);
  if (action == L"spawn") return spawn(arguments[2]);
  if (action == L"echo") return echo();
  if (action == L"wait") return wait_for_interrupt();
  if (action == L"compile") return compile(arguments[2]);
  if (action == L"runtime") return use_runtime(arguments[2]);
  if (action == L"exit") return static_cast<int>(std::stoul(arguments[2], nullptr, 0));
  if (action == L"line") return print(GetCommandLineW()), 0;
  for (int index = 1; index < count; ++index) print(arguments[index]);
  return 0;
}

#include <cxxabi.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <span>

#include "support/bits.h"
#include "support/error.h"
#include "support/os/process.h"
#include "support/os/sharing.h"
#include "support/path.h"

namespace anywarp::os {
namespace {

const char own_marker = 0;

// How many processors a control group's quota is worth. "max" and -1 both mean that there is none.
unsigned processors_in_quota(std::istream& quota_file, std::istream& period_file) {
  int64_t quota = 0;
  int64_t period = 0;
  quota_file >> quota;
  period_file >> period;
  return quota > 0 && period > 0 ? divide_up(quota, period) : UINT_MAX;
}

unsigned control_group_limit() {
  std::ifstream quota_file("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream period_file("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  unsigned limit = processors_in_quota(quota_file, period_file);

  // In version 2 of control groups, every ancestor's quota binds too.
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string group = line.substr(3);; group.erase(group.rfind('/'))) {
      std::ifstream file("/sys/fs/cgroup" + group + "/cpu.max");
      limit = std::min(limit, processors_in_quota(file, file));
      if (group.empty()) break;
    }
  }
  return limit;
}

// The loaded module with a segment that holds `address`. It has no segments if there is none.
dl_phdr_info module_at(const void* address) {
  struct Search {
    uintptr_t address;
    dl_phdr_info found;
  } search{reinterpret_cast<uintptr_t>(address), {}};
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* context) {
        auto& state = *static_cast<Search*>(context);
        for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD) continue;
          if (state.address - module->dlpi_addr - segment.p_vaddr >= segment.p_memsz) continue;
          state.found = {module->dlpi_addr, module->dlpi_name, module->dlpi_phdr, module->dlpi_phnum};
          return 1;
        }
        return 0;
      },
      &search);
  return search.found;
}

}  // namespace

bool is_main_thread() { return gettid() == getpid(); }

uint32_t process_id() { return getpid(); }

uint64_t thread_handle() { return pthread_self(); }

void at_exit(void (*action)()) { std::atexit(action); }

bool are_other_threads_ended() { return false; }

extern "C" void* __dso_handle;

void at_thread_exit(std::function<void()> action) {
  using Action = std::function<void()>;
  abi::__cxa_thread_atexit([](void* kept) { (*std::unique_ptr<Action>(static_cast<Action*>(kept)))(); },
                           new Action(std::move(action)), static_cast<void*>(&__dso_handle));
}

void after_fork(void (*action)()) { pthread_atfork(nullptr, nullptr, action); }

std::string without_trace(const std::function<std::string()>& make) {
  std::array<int, 2> ends{-1, -1};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  const Descriptor input(ends[0]);
  Descriptor output(ends[1]);
  if (child < 0) fail(ErrorKind::System, "cannot start a process: {}.", std::strerror(errno));
  // A last byte marks success, since a program that ignores SIGCHLD takes the exit status away.
  if (child == 0) {
    [&]() noexcept {
      const std::string result = make() + '.';
      _exit(write(output.number(), result.data(), result.size()) < 0 ? 1 : 0);
    }();
  }
  output = {};
  std::string result;
  std::array<char, 4096> buffer{};
  for (ssize_t bytes = 0;
       (bytes = TEMP_FAILURE_RETRY(read(input.number(), buffer.data(), buffer.size()))) > 0;)
    result.append(buffer.data(), bytes);
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  if (result.empty()) fail(ErrorKind::System, "a helper process has failed.");
  result.pop_back();
  return result;
}

unsigned usable_processor_count() {
  std::array<cpu_set_t, 8> allowed{};  // One set holds 1,024 processors; Linux supports 8,192.
  const long count = sched_getaffinity(getpid(), sizeof allowed, allowed.data()) == 0
                         ? CPU_COUNT_S(sizeof allowed, allowed.data())
                         : sysconf(_SC_NPROCESSORS_ONLN);
  return std::clamp<long>(count, 1, control_group_limit());
}

std::string system_name() {
  utsname names{};
  uname(&names);
  return std::string(names.sysname) + ' ' + names.release;
}

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

std::string module_path(const void* address) {
  const dl_phdr_info module = module_at(address);
  if (module.dlpi_phnum == 0) return {};
  return *module.dlpi_name != '\0' ? module.dlpi_name : program_path();
}

std::string program_path() {
  std::error_code unknown;
  return from_path(std::filesystem::read_symlink("/proc/self/exe", unknown));
}

std::string own_module_path() { return module_path(&own_marker); }

std::string own_build_id() {
  const dl_phdr_info module = module_at(&own_marker);
  for (const auto& segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto* notes = reinterpret_cast<const char*>(module.dlpi_addr + segment.p_vaddr);
    const size_t alignment = segment.p_align == 8 ? 8 : 4;
    for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(notes + offset);
      const std::string_view owner(notes + offset + sizeof note, note.n_namesz);
      const size_t contents = align_up(offset + sizeof note + note.n_namesz, alignment);
      if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU"))
        return {notes + contents, note.n_descsz};
      offset = align_up(contents + note.n_descsz, alignment);
    }
  }
  return {};
}

}  // namespace anywarp::os

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "cli/audit.h"
#include "cli/launcher.h"
#include "compiler/cache.h"
#include "support/error.h"
#include "support/log.h"
#include "support/os/environment.h"
#include "support/os/private_file.h"
#include "support/path.h"

namespace anywarp::cli {
namespace {

std::string variable(const char* name) { return os::variable(name).value_or(""); }

std::string joined(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : ":") + second;
}

// Takes out of a list of paths what an enclosing `anywarp run` put there, and adds `ours` unless it is empty.
void replace_our_item(const char* name, const auto& is_ours, const std::string& ours) {
  std::string list = variable(name);
  for (size_t begin = 0; begin < list.size();) {
    const size_t length = std::min(list.find(':', begin), list.size()) - begin;
    if (is_ours(to_path(list.substr(begin, length)))) {
      list.erase(begin == 0 ? 0 : begin - 1, length + 1);
    } else {
      begin += length + 1;
    }
  }
  list = joined(list, ours);
  os::set_environment(name, list.empty() ? std::nullopt : std::optional(list));
}

bool suits_loader(const std::string& path) {
  return path.find_first_of(":;$") == std::string::npos && path.size() <= longest_audit_path;
}

// The loader's lists cannot name every path, so some installations are reached through a link in the cache.
std::string our_audit_library() {
  driver_path();  // Without the driver, the program would only say that it finds no GPU.
  std::string path = installed_library(audit_library_name);
  if (suits_loader(path)) return path;
  const std::string links = compiler::user_cache().folder() + "/links";
  const std::string link = fmt::format("{}/{:016x}", links, std::hash<std::string>()(path));
  std::string linked = link + '/' + audit_library_name;
  std::error_code error;
  if (suits_loader(linked)) {
    os::create_private_folders(links);
    std::filesystem::create_directory_symlink(to_path(path).parent_path(), link, error);
  }
  if (!suits_loader(linked) || !std::filesystem::equivalent(linked, path, error)) {
    fail(ErrorKind::InvalidValue,
         "LD_AUDIT cannot name {}, nor a link to it in {}.\n         Set ANYWARP_CACHE to a short path with "
         "no colon, semicolon or dollar sign.",
         path, links);
  }
  return linked;
}

// Under LD_AUDIT, glibc sizes static thread-local storage before it loads the program's libraries, and keeps
// under 2 KB spare. A library that needs more, as jemalloc does, would stop the program from starting. The
// space comes out of each thread's stack, so we ask for little.
void reserve_thread_local_storage() {
  const std::string tunables = variable("GLIBC_TUNABLES");
  if (tunables.contains("glibc.rtld.optional_static_tls")) return;
  os::set_environment("GLIBC_TUNABLES", joined(tunables, "glibc.rtld.optional_static_tls=6144"));
}

}  // namespace

std::string driver_path() { return installed_library(driver_library_name); }

int launch(char* const* arguments, Libraries libraries) {
  const std::string audit = libraries == Libraries::Ours ? our_audit_library() : "";
  if (!audit.empty()) reserve_thread_local_storage();
  replace_our_item("LD_AUDIT", [](const auto& file) { return file.filename() == audit_library_name; }, audit);
  // For programs that look for the driver's file themselves, as Triton does, and for builds with -lcuda.
  const auto has_driver = [](const auto& folder) {
    return access((folder / audit_library_name).c_str(), F_OK) == 0;
  };
  for (const char* name : {"LD_LIBRARY_PATH", "LIBRARY_PATH"}) {
    replace_our_item(name, has_driver, to_path(audit).parent_path());
  }

  execvp(arguments[0], arguments);
  const int error = errno;
  const std::string_view program = arguments[0];
  const bool is_here = error == ENOENT && !program.contains('/') && access(arguments[0], X_OK) == 0;
  write_log_line(fmt::format("cannot run {}: {}.{}", program, std::strerror(error),
                             is_here ? fmt::format(" It is not on PATH; write ./{}.", program) : ""));
  return error == ENOENT ? not_found : cannot_execute;
}

}  // namespace anywarp::cli

int main(int count, char** arguments) { return anywarp::cli::run_command(count, arguments); }

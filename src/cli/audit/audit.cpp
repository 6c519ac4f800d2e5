// Makes the dynamic loader open our libraries in place of NVIDIA's; see rtld-audit(7). It asks to see no
// symbol binding, so calls cost nothing. There is no libc here. The loader holds its lock during every call.

#include "cli/audit.h"

#include <link.h>
#include <linux/limits.h>

#include "cli/audit/assembler.h"
#include "cli/audit/soname.h"
#include "cli/audit/text.h"

namespace anywarp::cli {
namespace {

struct Replacement {
  const char* stem;
  const char* file;
};

constexpr Replacement replacements[] = {{"libcuda.so", driver_library_name},
                                        {"libnvidia-ml.so", "libnvidia-ml.so.1"}};

// The sonames of the maths libraries, each library's newest first.
constexpr const char* maths_libraries[] = {ANYWARP_MATHS_LIBRARIES};

// The sonames of the libraries in src/libs/compilers. Each stands in front of the program's own copy, which
// it asks for as ANYWARP_WRAPPED_PREFIX and its soname.
constexpr const char* wrappers[] = {ANYWARP_WRAPPERS};
constexpr size_t wrapper_count = sizeof wrappers / sizeof(const char*);
char wrapped_paths[wrapper_count][PATH_MAX];

char own_folder[longest_audit_path + 1];

// The loader does not tell an audit library its own path, but it found the path in this list.
void find_own_folder(const char* list) {
  for (const char* path = list; *path != '\0';) {
    const char* end = end_of(path, ':');
    const char* name = file_name(path, end);
    if (after(name, audit_library_name) == end && static_cast<size_t>(end - path) <= longest_audit_path) {
      append(own_folder, path, name);
      return;
    }
    path = *end == ':' ? end + 1 : end;
  }
}

[[gnu::constructor]] void start(int count, char** arguments, char** environment) {
  make_assembler_keep_ptx(count, arguments, environment);
  for (; *environment != nullptr; ++environment) {
    if (const char* list = after(*environment, "LD_AUDIT=")) return find_own_folder(list);
  }
}

// Valid until the next call, by when the loader has opened it.
const char* own_path(const char* subfolder, const char* file) {
  static char path[sizeof own_folder + 64];
  append(append(append(path, own_folder), subfolder), file);
  return path;
}

// With or without a version: libcuda.so, libcuda.so.1, libcuda.so.580.65.
bool has_stem(const char* name, const char* stem) {
  const char* version = after(name, stem);
  return version != nullptr && (*version == '\0' || *version == '.');
}

// This goes by file name, before any search, so it wins over RPATH and over a dlopen by full path.
const char* replace(const char* path) {
  for (const Replacement& replacement : replacements) {
    if (has_stem(file_name(path), replacement.stem)) return own_path("", replacement.file);
  }
  // A major version that we lack is left alone. A name with none gets the newest.
  for (const char* soname : maths_libraries) {
    const char* version = after(soname, file_name(path));
    const bool is_unversioned = version != nullptr && *version == '.' && *end_of(version + 1, '.') == '\0';
    if (is_unversioned || has_stem(file_name(path), soname)) return own_path("", soname);
  }
  return nullptr;
}

const char* unwrap(const char* request) {
  const char* soname = after(request, ANYWARP_WRAPPED_PREFIX);
  for (size_t index = 0; soname != nullptr && index < wrapper_count; ++index) {
    if (equal(soname, wrappers[index]) && *wrapped_paths[index] != '\0') return wrapped_paths[index];
  }
  return nullptr;
}

// This goes by the file that a search has found, so a program finds a compiler only where it has one.
const char* wrap(const char* path) {
  const char* name = file_name(path);
  if (!has_stem(name, "libnvrtc.so") && !has_stem(name, "libnvJitLink.so")) return nullptr;
  // A program that has asked the loader where its compiler is may open the wrapper itself.
  if (after(path, own_path(ANYWARP_WRAPPER_FOLDER "/", "")) == name) return nullptr;
  Soname soname;
  if (end_of(path) - path + 2 >= PATH_MAX || !read_soname(path, soname)) return nullptr;
  for (size_t index = 0; index < wrapper_count; ++index) {
    if (!equal(soname.text, wrappers[index])) continue;
    // The loader answers a path that it has loaded without asking us, so the wrapped file gets another.
    append(append(append(wrapped_paths[index], path, name), "./"), name);
    return own_path(ANYWARP_WRAPPER_FOLDER "/", wrappers[index]);
  }
  return nullptr;
}

// Null leaves the loader to itself.
const char* redirect(const char* path, bool is_request) {
  if (*own_folder == '\0') return nullptr;
  if (is_request) {
    if (const char* ours = replace(path)) return ours;
    if (const char* theirs = unwrap(path)) return theirs;
    if (file_name(path) == path) return nullptr;  // A search follows.
  }
  return wrap(path);
}

}  // namespace
}  // namespace anywarp::cli

// la_objsearch has not changed since the interface's first version.
[[gnu::visibility("default")]] unsigned la_version(unsigned /*newest*/) { return 1; }

[[gnu::visibility("default")]] char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned flag) {
  const char* other = anywarp::cli::redirect(name, flag == LA_SER_ORIG);
  return const_cast<char*>(other != nullptr ? other : name);
}

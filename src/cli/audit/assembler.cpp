#include "cli/audit/assembler.h"

#include <elf.h>

#include "cli/audit/system_call.h"
#include "cli/audit/text.h"

namespace anywarp::cli {
namespace {

// ptxas takes each option by a short name after one dash, or a long one after two.
bool keeps_ptx(const char* option) {
  if (const char* passed_on = after(option, "-Xptxas=")) option = passed_on;
  return equal(option, "-lineinfo") || equal(option, "--generate-line-info") || equal(option, "-g") ||
         equal(option, "--device-debug");
}

bool drops_ptx(const char* option) {
  return equal(option, "-suppress-debug-info") || equal(option, "--suppress-debug-info");
}

// The path that was executed. /proc/self/exe would need /proc, and may be the dynamic loader.
const char* program_path(char** environment) {
  while (*environment != nullptr) ++environment;
  for (const auto* entry = reinterpret_cast<Elf64_auxv_t*>(environment + 1); entry->a_type != AT_NULL;
       ++entry) {
    if (entry->a_type == AT_EXECFN) return reinterpret_cast<const char*>(entry->a_un.a_val);
  }
  return "";
}

}  // namespace

void make_assembler_keep_ptx(int count, char** arguments, char** environment) {
  if (count < 2) return;
  const char* name = file_name(arguments[0]);
  // nvlink holds a ptxas for link-time optimisation. ptxas-blackwell is Triton's.
  const bool is_linker = equal(name, "nvlink");
  if (!is_linker && !equal(name, "ptxas") && !equal(name, "ptxas-blackwell")) return;

  auto** changed = static_cast<const char**>(__builtin_alloca((count + 2) * sizeof(char*)));
  int length = 0;
  bool is_kept = false;
  bool assembles = !is_linker;
  for (int index = 0; index < count; ++index) {
    assembles = assembles || equal(arguments[index], "-dlto");
    is_kept = is_kept || keeps_ptx(arguments[index]);
    if (!drops_ptx(arguments[index])) changed[length++] = arguments[index];
  }
  if (!assembles || (is_kept && length == count)) return;
  if (!is_kept) changed[length++] = is_linker ? "-Xptxas=-lineinfo" : "-lineinfo";
  changed[length] = nullptr;
  // Should this fail, ptxas runs as it was asked to, and the driver explains the cubin that it cannot load.
  system_call(SYS_execve, program_path(environment), changed, environment);
}

}  // namespace anywarp::cli
